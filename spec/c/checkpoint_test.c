// spec/fixtures/checkpoint/make.py says what the checkpoint holds.
#include "format/bundle/crc32c.h"
#include "format/bundle/table.h"
#include "format/checkpoint.h"
#include "scratch.h"

#include <snappy-c.h>

#define BYTES_OF(Type, ...) ((Str){(char *)(Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__})})

enum { INDEX, FIRST_SHARD, SECOND_SHARD, FILE_COUNT };
static const char *const names[FILE_COUNT] = {"model.index", "model.data-00000-of-00002",
                                              "model.data-00001-of-00002"};
static FileBytes files[FILE_COUNT];

static void restore_files(void) {
  for (size_t i = 0; i < FILE_COUNT; i++) put_file(names[i], files[i].bytes);
}

static bool reads_as(Checkpoint *checkpoint, const char *key, Str content) {
  CheckpointTensor tensor;
  return checkpoint_read(checkpoint, str_from(key), &tensor) && str_equal(tensor.content, content);
}

static void test_whole_tensors(Checkpoint *checkpoint) {
  CHECK(checkpoint_count(checkpoint) == 8 && str_is(checkpoint_key(checkpoint, 2), "grid"));
  CHECK(checkpoint_has(checkpoint, STR("words")) && !checkpoint_has(checkpoint, STR("")));
  CHECK(reads_as(checkpoint, "weights", BYTES_OF(float, 1.5F, -2, 0, 4)));
  CHECK(reads_as(checkpoint, "scalar", BYTES_OF(int64_t, -7)));
  CHECK(reads_as(checkpoint, "empty", STR("")));

  CheckpointTensor tensor;
  CHECK(checkpoint_describe(checkpoint, STR("grid"), &tensor));
  CHECK(tensor.dtype == 3 && tensor.element_count == 12);
  CHECK(str_equal(tensor.shape, STR("\x12\x02\x08\x03\x12\x02\x08\x04")));
  CHECK(!checkpoint_read(checkpoint, STR("absent"), &tensor) && error_says("no tensor 'absent'"));
  CHECK(!checkpoint_read(checkpoint, STR("optional"), &tensor));
  CHECK(context.status == STATUS_DECLINED && error_says("variant"));
}

static void test_partitioned_tensors(Checkpoint *checkpoint) {
  CHECK(reads_as(checkpoint, "grid", BYTES_OF(int32_t, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)));
  CHECK(reads_as(checkpoint, "words", STR("\2\0\3abcde")));
  char counted[9000];
  for (size_t i = 0; i < sizeof counted; i++) counted[i] = (char)(i % 251);
  CHECK(reads_as(checkpoint, "long", (Str){counted, sizeof counted}));
}

static bool slice_is(Checkpoint *checkpoint, const char *key, const int64_t box[4], Str content) {
  CheckpointTensor tensor;
  return checkpoint_read_slice(checkpoint, str_from(key), box, box + 2, 2, &tensor) &&
         str_equal(tensor.content, content);
}

static void test_slices(Checkpoint *checkpoint) {
  CHECK(slice_is(checkpoint, "grid", (int64_t[]){0, 0, -1, 1}, BYTES_OF(int32_t, 0, 4, 8)));
  CHECK(slice_is(checkpoint, "grid", (int64_t[]){1, 0, 2, 2}, BYTES_OF(int32_t, 4, 5, 8, 9)));
  CHECK(slice_is(checkpoint, "weights", (int64_t[]){0, 1, -1, 1}, BYTES_OF(float, -2, 4)));
  CHECK(!slice_is(checkpoint, "grid", (int64_t[]){2, 0, 2, 2}, STR("")) && error_says("outside"));

  CheckpointTensor tensor;
  CHECK(checkpoint_read_slice(checkpoint, STR("words"), &(int64_t){2}, &(int64_t){1}, 1, &tensor));
  CHECK(str_is(tensor.content, "\3cde") && str_is(tensor.shape, "\x12\x02\x08\x01"));
}

static bool read_everything(Context *reading) {
  Checkpoint *checkpoint = checkpoint_open(reading, "model", false);
  CheckpointTensor tensor;
  for (size_t i = 0; !failed(reading) && i < checkpoint_count(checkpoint); i++)
    if (!str_is(checkpoint_key(checkpoint, i), "optional"))
      checkpoint_read(checkpoint, checkpoint_key(checkpoint, i), &tensor);
  checkpoint_close(checkpoint);
  return !failed(reading);
}

static bool damage_says(const char *part) {
  bool says = !read_everything(&context) && error_says(part);
  restore_files();
  return says;
}

static void put_with_flipped_bit(size_t file, size_t at) {
  char *byte = (char *)files[file].bytes.data + at;
  *byte ^= 1;
  put_file(names[file], files[file].bytes);
  *byte ^= 1;
}

static void test_damage(void) {
  unlink(names[SECOND_SHARD]);
  CHECK(damage_says("model.data-00001-of-00002: this shard of the checkpoint is missing"));
  unlink(names[INDEX]);
  CHECK(damage_says("model.index: the checkpoint's index is missing"));
  put_file(names[FIRST_SHARD], str_take(files[FIRST_SHARD].bytes, 100));
  CHECK(damage_says("tensor 'long': model.data-00000-of-00002: the shard is cut short"));
  put_file(names[INDEX], str_take(files[INDEX].bytes, 100));
  CHECK(damage_says("model.index: cut short"));
  put_with_flipped_bit(FIRST_SHARD, 1000);
  CHECK(damage_says("fail their checksum"));
  put_with_flipped_bit(SECOND_SHARD, files[SECOND_SHARD].bytes.size - 1);
  CHECK(damage_says("tensor 'words'"));
  put_with_flipped_bit(INDEX, 20);
  CHECK(damage_says("model.index: damaged: the block at byte 0 fails its checksum"));
  for (size_t i = 0; i < FILE_COUNT; i++) {
    put_file(names[i], STR("version https://git-lfs.github.com/spec/v1\n"));
    CHECK(damage_says("Git LFS"));
  }
}

static void put_compressed_block(Buffer *file, Str block) {
  size_t start = file->size, size = snappy_max_compressed_length(block.size);
  if (!buffer_reserve(file, size)) return;
  snappy_compress(block.data, block.size, file->data + start, &size);
  file->size += size;
  buffer_push(file, 1);
  uint32_t crc = crc32c_mask(crc32c_extend(0, str_drop(buffer_str(file), start)));
  buffer_append(file, RAW_BYTES(crc));
}

static void test_checksum_and_snappy(void) {
  CHECK(crc32c_extend(crc32c_extend(0, STR("1")), STR("23456789")) == 0xE3069283);

  Buffer file = {.context = &context};
  put_compressed_block(&file, STR("\0\1\x18kxyzxyzxyzxyzxyzxyzxyzxyz\0\0\0\0"));
  char first_size = (char)(file.size - 5), list_start = (char)file.size;
  put_compressed_block(&file, (Str){(char[]){0, 1, 2, 'k', 0, first_size, 0, 0, 0, 0}, 10});
  char footer[40] = {0, 0, list_start, (char)((char)file.size - list_start - 5)};
  buffer_append(&file, RAW_BYTES(footer));
  buffer_append(&file, STR(TABLE_MAGIC));

  Arena arena = {.context = &context};
  Table table = {0};
  CHECK(table_read(&arena, &table, buffer_str(&file)) && table.count == 1 &&
        str_is(table.items[0].value, "xyzxyzxyzxyzxyzxyzxyzxyz"));
  vec_free(&context, &table);
  buffer_free(&file);
  arena_free(&arena);
}

int main(void) {
  Context fixtures;
  context_init(&fixtures, NULL, NULL);
  if (chdir("spec/fixtures/checkpoint") != 0) return 1;
  for (size_t i = 0; i < FILE_COUNT; i++)
    if (!file_read(&fixtures, &files[i], names[i], false)) return 1;
  enter_scratch();
  restore_files();

  for (int map = 0; map < 2; map++) {
    Checkpoint *checkpoint = checkpoint_open(&context, "model", map);
    if (!CHECK(checkpoint)) break;
    test_whole_tensors(checkpoint);
    test_partitioned_tensors(checkpoint);
    test_slices(checkpoint);
    checkpoint_close(checkpoint);
  }
  test_damage();
  test_checksum_and_snappy();
  check_each_allocation(read_everything);
  for (size_t i = 0; i < FILE_COUNT; i++) file_free(&fixtures, &files[i]);
  return leave_scratch();
}
