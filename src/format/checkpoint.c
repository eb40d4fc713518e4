#include "format/checkpoint.h"

#include "base/quote.h"
#include "format/checkpoint_storage.h"
#include "proto/checkpoint.pb-c.h"

Checkpoint *checkpoint_open(Context *context, const char *prefix, bool map) {
  Checkpoint *checkpoint = mem_alloc(context, sizeof *checkpoint);
  if (!checkpoint) return NULL;
  *checkpoint = (Checkpoint){context, .first_tensor = 1, .scratch = {.context = context}};
  if (!bundle_open(context, &checkpoint->bundle, prefix, map)) {
    checkpoint_close(checkpoint);
    return NULL;
  }
  while (checkpoint_count(checkpoint) && checkpoint_key(checkpoint, 0).data[0] == '\0')
    checkpoint->first_tensor++;
  return checkpoint;
}

void checkpoint_page_out(const Checkpoint *checkpoint, Str content) {
  for (size_t i = 0; i < checkpoint->bundle.shard_count; i++)
    file_page_out(&checkpoint->bundle.shards[i].mapping, content);
}

void checkpoint_close(Checkpoint *checkpoint) {
  if (!checkpoint) return;
  bundle_close(&checkpoint->bundle);
  buffer_free(&checkpoint->scratch);
  mem_free(checkpoint->context, checkpoint);
}

const char *checkpoint_path(const Checkpoint *checkpoint) {
  return checkpoint->bundle.prefix;
}

size_t checkpoint_count(const Checkpoint *checkpoint) {
  return checkpoint->bundle.table.count - checkpoint->first_tensor;
}

Str checkpoint_key(const Checkpoint *checkpoint, size_t index) {
  return checkpoint->bundle.table.items[checkpoint->first_tensor + index].key;
}

bool checkpoint_has(const Checkpoint *checkpoint, Str key) {
  size_t row = table_find(&checkpoint->bundle.table, key);
  return row >= checkpoint->first_tensor && row < checkpoint->bundle.table.count;
}

static bool fail_within_tensor(Checkpoint *checkpoint, Str key) {
  return fail_within(checkpoint->context, "tensor %s", QUOTED(key));
}

bool checkpoint_entry(Checkpoint *checkpoint, Str key, BundleEntry *entry) {
  Bundle *bundle = &checkpoint->bundle;
  if (checkpoint_has(checkpoint, key))
    return bundle_entry(bundle, table_find(&bundle->table, key), entry) ||
           fail_within_tensor(checkpoint, key);
  fail(checkpoint->context, STATUS_BAD_INPUT, "%s: the checkpoint has no tensor %s",
       bundle->index_path, QUOTED(key));
  return false;
}

bool checkpoint_slice_entry(Checkpoint *checkpoint, Str key, Str slice, BundleEntry *entry) {
  Bundle *bundle = &checkpoint->bundle;
  Box box;
  size_t row = bundle->table.count;
  if (box_from_slice(&box, slice)) {
    checkpoint->scratch.size = 0;
    box_put_slice_key(&checkpoint->scratch, key, &box);
    row = table_find(&bundle->table, buffer_str(&checkpoint->scratch));
  }
  if (row < bundle->table.count) return bundle_entry(bundle, row, entry);
  bundle_fail(bundle, "a slice has no entry");
  return false;
}

bool checkpoint_describe(Checkpoint *checkpoint, Str key, CheckpointTensor *tensor) {
  BundleEntry entry;
  if (!checkpoint_entry(checkpoint, key, &entry)) return false;
  *tensor = (CheckpointTensor){entry.dtype, entry.shape, box_count(&entry.box), {0}};
  return true;
}

// Gathers one box of a variable from the pieces that it is stored in. Strings travel as Strs.
typedef struct {
  Checkpoint *checkpoint;
  Str key;
  const BundleEntry *variable;
  const Box *wanted;
  int64_t covered;
  size_t width;
  char *elements; // NULL while the pieces are only being checked.
  Str exact;      // The content of a piece that is just what is wanted.
} Gathering;

static bool holds_strings(const BundleEntry *entry) {
  return entry->dtype == TENSORFLOW__DATA_TYPE__DT_STRING;
}

// `content` has been verified.
static Str *split_strings(Context *context, Str content, size_t count) {
  Str *strings = mem_zeroed(context, count, sizeof *strings);
  if (!strings) return NULL;
  uint64_t size;
  for (size_t i = 0; i < count && wire_read_varint(&content, &size); i++) strings[i].size = size;
  for (size_t i = 0; i < count; content = str_drop(content, strings[i++].size))
    strings[i].data = content.data;
  return strings;
}

static Str join_strings(Checkpoint *checkpoint, const Str *strings, size_t count) {
  Buffer *joined = &checkpoint->scratch;
  joined->size = 0;
  for (size_t i = 0; i < count; i++) wire_put_varint(joined, strings[i].size);
  for (size_t i = 0; i < count; i++) buffer_append(joined, strings[i]);
  return arena_copy(&checkpoint->bundle.arena, buffer_str(joined));
}

static bool copy_piece(Gathering *gathering, const Box *box, Str content) {
  Context *context = gathering->checkpoint->context;
  Str *strings = NULL;
  if (holds_strings(gathering->variable)) {
    strings = split_strings(context, content, (size_t)box_count(box));
    if (!strings) return false;
  }
  box_copy(gathering->elements, gathering->wanted, strings ? (char *)strings : content.data, box,
           gathering->width);
  mem_free(context, strings);
  return true;
}

static bool gather_piece(Gathering *gathering, const BundleEntry *piece, const Box *box) {
  Bundle *bundle = &gathering->checkpoint->bundle;
  int64_t count = box_count(box);
  if (piece->dtype != gathering->variable->dtype || box_count(&piece->box) != count)
    return bundle_fail(bundle, "a slice does not match its variable");
  Str content;
  if (!bundle_content(bundle, piece, &content)) return false;
  if (gathering->elements) return copy_piece(gathering, box, content);

  size_t width = holds_strings(piece) ? sizeof(Str) : content.size / (size_t)count;
  if (gathering->width && gathering->width != width)
    return bundle_fail(bundle, "a slice does not match its variable");
  gathering->width = width;
  Box common;
  box_intersect(&common, box, gathering->wanted);
  gathering->covered += box_count(&common);
  if (box_count(&common) == count && count == box_count(gathering->wanted))
    gathering->exact = content;
  return true;
}

static bool gather_slice(Gathering *gathering, Str slice) {
  Checkpoint *checkpoint = gathering->checkpoint;
  Box box, common;
  if (!box_from_slice(&box, slice) || !box_resolve(&box, &gathering->variable->box))
    return bundle_fail(&checkpoint->bundle, "a slice lies outside its variable");
  box_intersect(&common, &box, gathering->wanted);
  if (box_count(&common) == 0) return true;

  BundleEntry piece;
  return checkpoint_slice_entry(checkpoint, gathering->key, slice, &piece) &&
         gather_piece(gathering, &piece, &box);
}

static bool gather_pieces(Gathering *gathering) {
  const BundleEntry *variable = gathering->variable;
  Str rest = variable->message, slice;
  if (!wire_next_bytes(&rest, BUNDLE_ENTRY_SLICES, &slice))
    return gather_piece(gathering, variable, &variable->box);
  do {
    if (!gather_slice(gathering, slice) || !keep_going(gathering->checkpoint->context))
      return false;
  } while (wire_next_bytes(&rest, BUNDLE_ENTRY_SLICES, &slice));
  return true;
}

// The first round checks that the pieces are there, before any memory is spent on the index's word.
static bool gather(Gathering *gathering, Str *content) {
  Bundle *bundle = &gathering->checkpoint->bundle;
  int64_t count = box_count(gathering->wanted);
  *content = STR("");
  if (count == 0) return true;
  if (!gather_pieces(gathering)) return false;
  if (gathering->covered != count)
    return bundle_fail(bundle, gathering->covered < count ? "its slices leave a gap"
                                                          : "its slices overlap");
  *content = gathering->exact;
  if (content->data) return true;

  gathering->elements = arena_zeroed(&bundle->arena, (size_t)count, gathering->width);
  if (!gathering->elements || !gather_pieces(gathering)) return false;
  *content = holds_strings(gathering->variable)
                 ? join_strings(gathering->checkpoint, (Str *)gathering->elements, (size_t)count)
                 : (Str){gathering->elements, (size_t)count * gathering->width};
  return !failed(gathering->checkpoint->context);
}

static bool read_box(Checkpoint *checkpoint, Str key, const BundleEntry *variable, const Box *box,
                     CheckpointTensor *tensor) {
  *tensor = (CheckpointTensor){variable->dtype, variable->shape, box_count(box), {0}};
  if (variable->dtype == TENSORFLOW__DATA_TYPE__DT_VARIANT ||
      variable->dtype == TENSORFLOW__DATA_TYPE__DT_RESOURCE)
    return fail(checkpoint->context, STATUS_DECLINED,
                "tensor %s is a variant or a resource, which only TensorFlow can read",
                QUOTED(key));
  Gathering gathering = {checkpoint, key, variable, .wanted = box};
  return gather(&gathering, &tensor->content) || fail_within_tensor(checkpoint, key);
}

bool checkpoint_read(Checkpoint *checkpoint, Str key, CheckpointTensor *tensor) {
  BundleEntry variable;
  return checkpoint_entry(checkpoint, key, &variable) &&
         read_box(checkpoint, key, &variable, &variable.box, tensor);
}

bool checkpoint_read_slice(Checkpoint *checkpoint, Str key, const int64_t *starts,
                           const int64_t *sizes, size_t rank, CheckpointTensor *tensor) {
  BundleEntry variable;
  if (!checkpoint_entry(checkpoint, key, &variable)) return false;
  Box box = {.rank = rank};
  for (size_t i = 0; i < rank && i < BOX_MAX_RANK; i++) {
    box.starts[i] = starts[i];
    box.sizes[i] = sizes[i];
  }
  if (!box_resolve(&box, &variable.box))
    return fail(checkpoint->context, STATUS_BAD_INPUT,
                "%s: the slice that is wanted lies outside the tensor %s",
                checkpoint->bundle.index_path, QUOTED(key));
  if (!read_box(checkpoint, key, &variable, &box, tensor)) return false;
  checkpoint->scratch.size = 0;
  box_put_shape(&checkpoint->scratch, &box);
  tensor->shape = arena_copy(&checkpoint->bundle.arena, buffer_str(&checkpoint->scratch));
  return !failed(checkpoint->context);
}
