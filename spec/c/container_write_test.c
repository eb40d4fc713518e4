#include "format/container.h"
#include "format/model_folder.h"
#include "format/wire.h"
#include "io/path.h"
#include "scratch.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define OLD STR("\x08\1\x12\x0D\x12\x0B\x0A\x09\x0A\1o\x12\4NoOp")
#define NEW STR("\x08\1\x12\x0D\x12\x0B\x0A\x09\x0A\1n\x12\4NoOp")

enum { NOBODY = 65534, LARGE_SIZE = 1 << 20 };

static void make_model(const char *folder) {
  folder_remove(folder);
  if (mkdir(folder, 0777) != 0 || chdir(folder) != 0 || mkdir("variables", 0777) != 0) abort();
  put_file("saved_model.pb", OLD);
  put_file("fingerprint.pb", STR("print"));
  put_file("variables/data", str_from(folder));
  if (chdir(scratch_path) != 0) abort();
}

// Whether these are all the names in the folder, hidden ones included.
static bool lists(const char *folder, const char *expected) {
  Arena arena = {.context = &context};
  Names names = {0};
  Buffer joined = {.context = &context};
  folder_list(&arena, &names, folder);
  for (size_t i = 0; i < names.count; i++)
    buffer_format(&joined, "%s%s", i ? " " : "", names.items[i]);
  bool is_right = !failed(&context) && str_is(buffer_str(&joined), expected);
  if (!is_right) fprintf(stderr, "%s holds: %.*s\n", folder, (int)joined.size, joined.data);
  buffer_free(&joined);
  vec_free(&context, &names);
  arena_free(&arena);
  return is_right;
}

static bool save_in(Context *saving, const char *from, const char *to, Str message, bool changed) {
  Container input;
  Arena arena = {.context = saving};
  Destination destination;
  Rope rope = rope_new(saving);
  for (size_t i = 0; i < message.size; i += 7)
    rope_copy(&rope, (Str){message.data + i, message.size - i < 7 ? message.size - i : 7});
  bool is_saved = container_read(saving, &input, from, true) &&
                  container_destination(&arena, &destination, to, &input) &&
                  container_write(saving, &destination, &rope, &input,
                                  &(Companions){.graph_is_changed = changed});
  arena_free(&arena);
  container_free(saving, &input);
  rope_free(&rope);
  return is_saved;
}

static bool save(const char *from, const char *to) {
  return save_in(&context, from, to, NEW, true);
}

static bool asks_for(const char *path, ContainerKind kind, bool is_text) {
  ContainerFormat format;
  return container_format_for_path(&context, &format, path, NULL) && format.kind == kind &&
         format.is_text == is_text;
}

static void test_names(void) {
  CHECK(asks_for("a.PB", CONTAINER_GRAPH_DEF, false));
  CHECK(asks_for("a.meta/b.pbtxt", CONTAINER_GRAPH_DEF, true));
  CHECK(asks_for("a.ckpt-1.meta", CONTAINER_META_GRAPH, false));
  CHECK(asks_for("a.Meta.PbTxt", CONTAINER_META_GRAPH, true));
  CHECK(asks_for("a/saved_model.pbtxt", CONTAINER_SAVED_MODEL, true));
  CHECK(asks_for("my_saved_model.pb", CONTAINER_GRAPH_DEF, false));
  static const char *const folders[] = {"a", "a.b/c", "a.tf/", "model_v1.2", ".", ".hidden"};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    CHECK(asks_for(folders[i], CONTAINER_SAVED_MODEL, false));
  CHECK(!asks_for("a.onnx", CONTAINER_GRAPH_DEF, false) && error_says("end it with .pb"));
}

static void test_files(void) {
  make_model("in");
  put_file("real.pb", OLD);
  struct stat status;
  CHECK(chmod("real.pb", 0640) == 0 && symlink("real.pb", "link.pb") == 0);
  CHECK(save("real.pb", "link.pb") && file_holds("real.pb", NEW));
  CHECK(lstat("link.pb", &status) == 0 && S_ISLNK(status.st_mode));
  CHECK(stat("real.pb", &status) == 0 && (status.st_mode & 0777) == 0640);
  CHECK(symlink("later.pb", "early.pb") == 0 && save("in", "early.pb"));
  CHECK(file_holds("later.pb", NEW));
  CHECK(!save("in", "absent/a.pb") && error_says("absent/a.pb: cannot write: No such file"));

  char received[64];
  CHECK(mkfifo("pipe", 0666) == 0);
  int reader = open("pipe", O_RDONLY | O_NONBLOCK);
  CHECK(save("in", "pipe") && path_is_special("pipe"));
  CHECK(str_equal((Str){received, (size_t)read(reader, received, sizeof received)}, NEW));
  close(reader);

  Rope huge = {.size = (size_t)INT32_MAX + 1};
  CHECK(!container_write(&context, &(Destination){.path = "real.pb"}, &huge, NULL, NULL));
  CHECK(error_says("real.pb: too large") && file_holds("real.pb", NEW));
}

// Large pieces are copied from the input's file, but only while that is the one that was mapped.
static void test_mapped_input(void) {
  static char name[LARGE_SIZE];
  for (size_t i = 0; i < sizeof name; i++) name[i] = (char)('a' + i % 23);
  Buffer graph = {.context = &context};
  size_t start = wire_begin(&graph, BYTES_TAG(1));
  wire_put_bytes(&graph, BYTES_TAG(1), (Str){name, sizeof name});
  wire_end(&graph, start);
  put_file("large.pb", buffer_str(&graph));

  Container input;
  Rope rope = rope_new(&context);
  CHECK(container_read(&context, &input, "large.pb", true));
  rope_borrow(&rope, str_drop(input.original, 100));
  for (int round = 0; round < 2; round++) {
    CHECK(container_write(&context, &(Destination){.path = "large.pb"}, &rope, &input,
                          &(Companions){0}));
    CHECK(file_holds("large.pb", str_drop(buffer_str(&graph), 100)));
  }
  container_free(&context, &input);
  rope_free(&rope);
  buffer_free(&graph);
}

static void test_new_folders(void) {
  make_model("in");
  put_file("in/notes", STR("notes"));
  put_file("outside", STR("outside"));
  CHECK(symlink("../outside", "in/far") == 0 && symlink("variables/data", "in/near") == 0);
  CHECK(save_in(&context, "in/", "same//", OLD, false));
  CHECK(lists("same", "far fingerprint.pb near notes saved_model.pb variables"));
  CHECK(save("in/saved_model.pb", "same/deeper") && file_holds("same/deeper/saved_model.pb", NEW));
  CHECK(lists("same/deeper", "far near notes saved_model.pb variables"));
  CHECK(file_holds("same/deeper/far", STR("outside")) && file_holds("same/deeper/near", STR("in")));

  for (int round = 0; round < 2; round++) CHECK(save("in", "in/inner"));
  CHECK(save("in", "in/second") && lists("in/second", "far near notes saved_model.pb variables"));
  CHECK(lists("in/inner", "far near notes saved_model.pb variables"));
  CHECK(!save("in/inner", "in") && error_says("holds the input"));

  CHECK(mkdir("downloads", 0777) == 0 && mkdir("empty", 0777) == 0);
  put_file("downloads/saved_model.pb", OLD);
  put_file("downloads/film", STR("film"));
  CHECK(save("downloads/saved_model.pb", "empty") && lists("empty", "saved_model.pb"));
}

static void test_replaced_folders(void) {
  make_model("in");
  make_model("out");
  put_file("out/variables/stale", STR("stale"));
  put_file("out/notes", STR("notes"));
  CHECK(symlink("out", "current") == 0 && save("in", "current"));
  CHECK(lists("out", "notes saved_model.pb variables") && lists("out/variables", "data"));
  CHECK(file_holds("out/variables/data", STR("in")) && file_holds("out/notes", STR("notes")));

  CHECK(symlink("../out/variables", "in/assets") == 0);
  CHECK(!save("in", "out") && error_says("is a link into"));
  CHECK(!save("in", "out/variables") && error_says("neither empty nor a SavedModel"));
  CHECK(!save("in", "out/notes") && error_says("but this is a file"));

  static const char *const own_names[] = {"in", "in/.", "in/saved_model.pb"};
  for (size_t i = 0; i < COUNT_OF(own_names); i++) {
    make_model("in");
    CHECK(save_in(&context, "in", own_names[i], OLD, false) && path_exists("in/fingerprint.pb"));
    CHECK(save("in", own_names[i]) && file_holds("in/saved_model.pb", NEW));
    CHECK(lists("in", "saved_model.pb variables") && file_holds("in/variables/data", STR("in")));
  }
}

// Each mishap befalls a child process that saves over something in the folder "safe".
static const char *target;

static bool is_untouched(void) {
  return lists("safe", "graph.pb model") && file_holds("safe/graph.pb", OLD) &&
         lists("safe/model", "fingerprint.pb saved_model.pb variables") &&
         file_holds("safe/model/saved_model.pb", OLD) &&
         file_holds("safe/model/variables/data", STR("safe/model"));
}

// Returns the child's exit status, or minus the signal that ended it.
static int in_child(void (*mishap)(int), int argument) {
  pid_t child = fork();
  if (child == 0) {
    mishap(argument);
    _exit((int)context.status);
  }
  int status;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void fill_disk(int room) {
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)room, (rlim_t)room});
  save("in", target);
}

static void lose_permission(int unused) {
  (void)unused;
  if (geteuid() != 0 || setuid(NOBODY) == 0) save("in", target);
}

static void write_and_signal(Output *output, bool as_text, const void *number) {
  (void)as_text;
  static const char large[LARGE_SIZE];
  output_write(output, (Str){large, sizeof large});
  raise(*(const int *)number);
}

static void save_and_signal(int number) {
  Destination destination = {target, .file = target, .folder = "safe", .base = "safe"};
  if (path_is_folder(target)) destination = (Destination){target, .folder = target, .base = "in"};
  model_folder_save(&context,
                    &(ModelSave){&destination, &(Companions){0}, write_and_signal, &number});
}

static void be_interrupted(int number) {
  signal(number, SIG_DFL);
  save_and_signal(number);
}

static void raise_again(int number) {
  raise(number);
}

// As the command has it: the first signal only asks to stop, and the second ends the process.
static void be_interrupted_twice(int number) {
  sigaction(number, &(struct sigaction){.sa_handler = raise_again, .sa_flags = (int)SA_RESETHAND},
            NULL);
  save_and_signal(number);
}

static void write_to_closed_pipe(int unused) {
  (void)unused;
  int ends[2];
  signal(SIGPIPE, SIG_IGN);
  if (pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0) save("in", "-");
}

static void test_mishaps(const char *path) {
  target = path;
  CHECK(in_child(fill_disk, 10) == STATUS_IO && is_untouched());
  CHECK(in_child(be_interrupted, SIGINT) == -SIGINT && is_untouched());
  CHECK(in_child(be_interrupted, SIGTERM) == -SIGTERM && is_untouched());
  CHECK(in_child(be_interrupted_twice, SIGTERM) == -SIGTERM && is_untouched());
  CHECK(chmod(scratch_path, 0755) == 0 && chmod("safe", 0555) == 0);
  CHECK(in_child(lose_permission, 0) == STATUS_IO && is_untouched());
  CHECK(chmod("safe", 0755) == 0);
}

static bool save_over_model(Context *starved) {
  bool is_saved = save_in(starved, "in", "safe/model", NEW, true);
  CHECK(is_saved ? file_holds("safe/model/saved_model.pb", NEW) : is_untouched());
  return is_saved;
}

static void test_safety(void) {
  make_model("in");
  put_file("in/variables/data", STR("more bytes than the graph has, to fill the disk later"));
  CHECK(mkdir("safe", 0777) == 0);
  make_model("safe/model");
  put_file("safe/graph.pb", OLD);
  test_mishaps("safe/graph.pb");
  test_mishaps("safe/model");
  CHECK(in_child(fill_disk, (int)NEW.size) == STATUS_IO && is_untouched());
  CHECK(in_child(write_to_closed_pipe, 0) == STATUS_IO);

  // Nothing can tidy up after SIGKILL but the next save.
  CHECK(in_child(be_interrupted, SIGKILL) == -SIGKILL);
  CHECK(file_holds("safe/model/saved_model.pb", OLD));
  CHECK(save("in", "safe/model") && lists("safe", "graph.pb model"));
  make_model("safe/model");
  check_each_allocation(save_over_model);
  target = "safe/graph.pb";
  CHECK(in_child(be_interrupted, SIGKILL) == -SIGKILL && file_holds(target, OLD));
}

// Its start leaves the page cache while its end is being written.
static void test_huge_file(void) {
  enum { SIZE = 90 << 20, PIECE = 100003 };
  char *bytes = mem_alloc(&context, SIZE);
  for (size_t i = 0; i < SIZE; i++) bytes[i] = (char)(i % 251);
  Output output;
  output_open(&context, &output, "huge");
  for (size_t at = 0; at < SIZE; at += PIECE)
    output_write(&output, (Str){bytes + at, SIZE - at < PIECE ? SIZE - at : PIECE});
  CHECK(output.size_uncached > 0);
  CHECK(output_finish(&output) && file_holds("huge", (Str){bytes, SIZE}));
  mem_free(&context, bytes);
}

int main(void) {
  umask(022);
  enter_scratch();
  test_names();
  test_files();
  test_mapped_input();
  test_new_folders();
  test_replaced_folders();
  test_safety();
  test_huge_file();
  return leave_scratch();
}
