#include "format/container.h"
#include "format/message.h"
#include "format/validate.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/saved_model.pb-c.h"
#include "scratch.h"

#define NODE "\x0A\x09\x0A\1n\x12\4NoOp"
#define META_GRAPH "\x12\x0B" NODE
#define SAVED_MODEL "\x08\1\x12\x0D" META_GRAPH

static bool is_kind(Str bytes, const char *name, ContainerKind kind, bool is_text) {
  Container container;
  bool is_right = container_from_bytes(&context, &container, bytes, name, true) &&
                  container.format.kind == kind && container.format.is_text == is_text &&
                  (is_text || str_equal(container.original, bytes));
  container_free(&context, &container);
  clear_error(&context);
  return is_right;
}

static void test_kinds(void) {
  static const char *const names[] = {"a.pb", "a.meta", "saved_model.pbtxt", "-"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *name = names[i];
    CHECK(is_kind(STR(NODE), name, CONTAINER_GRAPH_DEF, false));
    CHECK(is_kind(STR("\x12\7\x0A\5\x0A\3\x0A\1f"), name, CONTAINER_GRAPH_DEF, false));
    CHECK(is_kind(STR("\x22\2\x08\1"), name, CONTAINER_GRAPH_DEF, false));
    CHECK(is_kind(STR("\x78\1\x70\1\x68\1\x63\x64\x58\1\x50\1\x48\1" NODE), name,
                  CONTAINER_GRAPH_DEF, false));
    CHECK(is_kind(STR(META_GRAPH), name, CONTAINER_META_GRAPH, false));
    CHECK(is_kind(STR("\x0A\3\x22\1t" META_GRAPH), name, CONTAINER_META_GRAPH, false));
    CHECK(is_kind(STR(SAVED_MODEL), name, CONTAINER_SAVED_MODEL, false));
    CHECK(is_kind(STR("\x12\x0D" META_GRAPH), name, CONTAINER_SAVED_MODEL, false));
    CHECK(is_kind(STR("\n\nnode {}"), name, CONTAINER_GRAPH_DEF, true));
    CHECK(is_kind(STR("node { name: '\1' }"), name, CONTAINER_GRAPH_DEF, true));
    CHECK(is_kind(STR("# a\ngraph_def {}"), name, CONTAINER_META_GRAPH, true));
    CHECK(is_kind(STR("meta_graphs {}"), name, CONTAINER_SAVED_MODEL, true));
  }
  // A binary node's lengths can look like text, whatever they are.
  char name[400];
  memset(name, 'n', sizeof name);
  for (size_t size = 0; size < sizeof name; size++) {
    Buffer graph = {.context = &context};
    size_t start = wire_begin(&graph, BYTES_TAG(1));
    wire_put_bytes(&graph, BYTES_TAG(1), (Str){name, size});
    wire_put_bytes(&graph, BYTES_TAG(2), STR("NoOp"));
    wire_end(&graph, start);
    CHECK(is_kind(buffer_str(&graph), "a", CONTAINER_GRAPH_DEF, false));
    buffer_free(&graph);
  }
}

static bool path_is_refused(const char *path, const char *part) {
  Container container;
  container_read(&context, &container, path, true);
  container_free(&context, &container);
  return str_starts_with(str_from(context.message), str_from(path)) && error_says(part);
}

static bool is_refused(Str bytes, const char *part) {
  put_file("bad.pb", bytes);
  return path_is_refused("bad.pb", part);
}

static void test_damage(void) {
  CHECK(is_refused(STR(NODE "\x0A\x09\x0A\1m\x12\4No"),
                   "at byte 16, in GraphDef.node['m'].op: the file is cut short: it ends after 20 "
                   "bytes, at least 2 too soon"));
  for (size_t size = 3; size < sizeof SAVED_MODEL - 1; size++)
    CHECK(is_refused((Str){SAVED_MODEL, size}, "cut short"));
  CHECK(is_refused(STR(NODE "\x0A\3\x12\4N" NODE),
                   "byte 13, in GraphDef.node[1].op: the field runs"));
  CHECK(is_refused(STR(NODE "\x0A\3\x1A\1\xFF" NODE), "input[0]: the string is not valid UTF-8"));
  CHECK(is_refused(STR(NODE "\0\0\0"), "at byte 11, in GraphDef: no protobuf field starts"));
  CHECK(is_refused(STR(NODE "\x63\x08\1"), "a group is not properly"));
  CHECK(is_refused(STR(NODE "\x22\3\x1A\1\x80"), "versions.bad_consumers: the packed values"));
  CHECK(is_refused(STR(NODE "\x18\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1"), "longer than 10"));
  CHECK(truncate("bad.pb", (off_t)WIRE_MAX_SIZE + 1) == 0 && path_is_refused("bad.pb", "2 GiB"));
}

static void test_other_files(void) {
  CHECK(is_refused(STR(""), "the file is empty"));
  CHECK(is_refused(STR(" \n# nothing\n"), "only blank lines and comments"));
  CHECK(is_refused(STR("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"));
  CHECK(is_refused(STR("\x89HDF\r\n\x1A\n"), "HDF5"));
  CHECK(is_refused(STR("PK\3\4\x14\0"), "zip"));
  CHECK(is_refused(STR("\x1C\0\0\0TFL3\x14\0"), "TensorFlow Lite"));
  CHECK(is_refused(STR("\x08\7\x12\7pytorch\x3A\3\x12\1g\x42\2\x10\x0D"), "ONNX"));
  CHECK(is_refused(STR("\x08\1\x10\2\x18\3\x20\4\x28\5\x32\2\x08\1"), "fingerprint"));
  CHECK(is_refused(STR("\x0A\x0D\x1A\4root\x22\1k\x32\2\x08\2"), "Keras metadata"));
  CHECK(is_refused(STR("\x0A\x0C\x0A\3Abs\x12\5\x0A\1x\x18\1"), "OpList"));
  CHECK(is_refused(STR("\x0A\x0B\x0A\x09\x0A\1k\x12\4\x1A\2\x08\1"), "message of another type"));
  CHECK(is_refused(STR("\0\0\0\x57\xFB\x80\x8B\x24\x75\x47\xDB"), "a checkpoint"));
  CHECK(is_refused(STR("\xD3\x07\x91\x01"), "or damaged from the start"));
  CHECK(is_refused(STR("item { id: 1 }"), "a label map"));
  CHECK(is_refused(STR("{\"node\": []}"), "JSON"));
  CHECK(is_refused(STR("nodes {}"), "did you mean 'node'?"));

  CHECK(path_is_refused("absent.pb", "No such file"));
  CHECK(mkdir("export", 0777) == 0 && mkdir("export/1", 0777) == 0);
  put_file("export/1/saved_model.pb", STR(NODE));
  CHECK(path_is_refused("export", "there is one in its subfolder '1'"));
  CHECK(path_is_refused("export/1", "it holds a GraphDef, not a SavedModel"));
}

static bool normalizes_to(const MessageSchema *schema, Str message, Str expected) {
  Buffer storage = {.context = &context};
  bool is_right =
      message_check(&storage, schema, message, &message) && str_equal(message, expected);
  buffer_free(&storage);
  return is_right;
}

static void test_normal_form(void) {
  const MessageSchema *attr = &tensorflow__attr_value__descriptor;
  CHECK(normalizes_to(&tensorflow__graph_def__descriptor,
                      STR(NODE "\x22\6\x08\1\x10\2\x78\1" NODE "\x22\2\x08\3"),
                      STR(NODE "\x22\6\x10\2\x78\1\x08\3" NODE)));
  CHECK(normalizes_to(&tensorflow__meta_graph_def__descriptor, STR(META_GRAPH META_GRAPH),
                      STR("\x12\x16" NODE NODE)));
  // Another member of the oneof clears the list that came before it.
  CHECK(normalizes_to(attr, STR("\x0A\2\x18\1\x18\5\x0A\2\x18\2\x0A\2\x18\3"),
                      STR("\x0A\4\x18\2\x18\3")));
  CHECK(normalizes_to(attr, STR("\x0A\2\x18\1\x18\5"), STR("\x18\5")));
}

static void test_depth_limit(void) {
  Buffer message = {.context = &context}, storage = {.context = &context};
  for (int depth = WIRE_MAX_DEPTH; depth <= WIRE_MAX_DEPTH + 1; depth++) {
    size_t starts[WIRE_MAX_DEPTH + 1];
    message.size = 0;
    for (int i = 0; i < depth; i++) starts[i] = wire_begin(&message, BYTES_TAG(2));
    wire_put_bytes(&message, BYTES_TAG(3), STR("room for the fast path"));
    for (int i = depth; i-- > 0;) wire_end(&message, starts[i]);
    Str normal;
    CHECK(message_check(&storage, &tensorflow__full_type_def__descriptor, buffer_str(&message),
                        &normal)
              ? depth == WIRE_MAX_DEPTH
              : depth > WIRE_MAX_DEPTH && error_says("nested more than 100 deep"));
  }
  buffer_free(&message);
}

static void test_fields_fit_in_a_word(void) {
  const MessageSchema *found[256] = {&tensorflow__saved_model__descriptor,
                                     &tensorflow__bundle_entry_proto__descriptor};
  for (size_t next = 0, count = 2; next < count; next++) {
    const MessageSchema *schema = found[next];
    CHECK(schema->n_fields <= SCHEMA_MAX_FIELDS);
    for (unsigned i = 0; i < schema->n_fields; i++) {
      size_t at = 0;
      while (at < count && found[at] != schema->fields[i].descriptor) at++;
      if (at == count && field_is_message(&schema->fields[i]))
        found[count++] = schema->fields[i].descriptor;
    }
  }
}

// The counts decide what kind of file it is, so no shortcut may leave a field out.
static void test_small_repeats_are_counted(void) {
  const size_t repeats = 50;
  Str typed = STR("\x0A\x09\x2A\7\x0A\1T\x12\2\x30\1");
  Str with_unknown_field = STR("\x0A\x09\x2A\7\x0A\1T\x12\2\x68\1");
  Buffer graph = {.context = &context};
  for (size_t i = 0; i < repeats; i++) buffer_append(&graph, typed);
  for (size_t i = 0; i < repeats; i++) buffer_append(&graph, with_unknown_field);
  Validation validation;
  CHECK(validate_message(&context, &validation, &tensorflow__graph_def__descriptor,
                         buffer_str(&graph)));
  CHECK(!validation.damage && validation.known_fields == 9 * repeats &&
        validation.unknown_fields == repeats);
  buffer_free(&graph);
}

static bool read_joined_file(Context *starved) {
  Container container;
  bool is_read = container_read(starved, &container, "joined.meta", false);
  container_free(starved, &container);
  return is_read;
}

int main(void) {
  enter_scratch();
  test_kinds();
  test_damage();
  test_other_files();
  test_normal_form();
  test_depth_limit();
  test_fields_fit_in_a_word();
  test_small_repeats_are_counted();
  put_file("joined.meta", STR(META_GRAPH META_GRAPH));
  check_each_allocation(read_joined_file);
  return leave_scratch();
}
