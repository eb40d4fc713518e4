// What the loader's short cuts must not get wrong.
#include "graph_fixture.h"

static Fixture fixture;

static Node *node(const char *name) {
  return body_node(fixture.graph->main, str_from(name));
}

#define T_ENTRY(type) "\x2a\x07\x0a\x01T\x12\x02\x30" type
#define T_ENTRY_WITH_VALUE_FIRST(type) "\x2a\x07\x12\x02\x30" type "\x0a\x01T"
#define T_ENTRY_WITH_LONG_SIZE(type) "\x2a\x08\x0a\x81\x00T\x12\x02\x30" type

static DType first_dtype(const char *op, Str attrs) {
  Context context;
  context_init(&context, NULL, NULL);
  Buffer bytes = {.context = &context};
  size_t start = wire_begin(&bytes, BYTES_TAG(1));
  wire_put_bytes(&bytes, BYTES_TAG(1), STR("n"));
  wire_put_bytes(&bytes, BYTES_TAG(2), str_from(op));
  buffer_append(&bytes, attrs);
  wire_end(&bytes, start);
  fixture_open(&fixture, buffer_str(&bytes));
  DType dtype = value_dtype(node_output(node("n"), 0));
  fixture_close(&fixture);
  buffer_free(&bytes);
  return dtype;
}

static void test_the_last_t_gives_the_type(void) {
  CHECK(first_dtype("Neg", STR(T_ENTRY("\x01"))) == DT_FLOAT);
  CHECK(first_dtype("Neg", STR(T_ENTRY("\x01") T_ENTRY("\x03"))) == DT_INT32);
  CHECK(first_dtype("Neg", STR(T_ENTRY("\x01") T_ENTRY_WITH_VALUE_FIRST("\x03"))) == DT_INT32);
  CHECK(first_dtype("Neg", STR(T_ENTRY("\x01") T_ENTRY_WITH_LONG_SIZE("\x03"))) == DT_INT32);
  CHECK(first_dtype("Neg", STR(T_ENTRY("\x01") "\x2a\x03\x0a\x01T")) == DT_INVALID);
  CHECK(first_dtype("Less", STR(T_ENTRY("\x01"))) == DT_BOOL);
  CHECK(first_dtype("RefIdentity", STR(T_ENTRY("\x01"))) == DT_FLOAT + DT_REF_OFFSET);
  CHECK(first_dtype("Unpack", STR(T_ENTRY("\x01"))) == DT_INVALID); // It lacks its `num`.
}

enum { COUNT = 1000 }; // Several of the loader's batches.

static int far_input(int i) {
  return (i * 7 + 500) % COUNT;
}

static void test_inputs_may_lie_anywhere(void) {
  Context context;
  context_init(&context, NULL, NULL);
  Buffer text = {.context = &context};
  for (int i = 0; i < COUNT; i++)
    buffer_format(&text, NODE("n%d", "Custom", "input: ['^n0', 'n%d:1', 'absent']"), i,
                  far_input(i));
  buffer_format(&text, NODE("n0", "Neg", "input: 'n999'") NODE("last", "Neg", "input: 'n0'"));
  fixture_open(&fixture, buffer_str(&text));

  Node **nodes = fixture.graph->main->nodes.items;
  int sound = 0;
  for (int i = 0; i < COUNT; i++)
    sound += value_equal(node_input(nodes[i], 0), node_output(nodes[far_input(i)], 1)) &&
             (node_input(nodes[i], 1).node->flags & NODE_MISSING) &&
             node_control_input(nodes[i], 0) == nodes[0] && (nodes[i]->flags & NODE_MISORDERED);
  CHECK(sound == COUNT);
  CHECK(nodes[COUNT]->flags & NODE_DUPLICATE);
  CHECK(node_input(node("last"), 0).node == nodes[0]);
  fixture_close(&fixture);
  buffer_free(&text);
}

// The reader looks at many bytes at once, so the faulty one is tried at each place.
static void test_a_name_must_be_utf8_throughout(void) {
  enum { NAME_SIZE = 700 };
  Context context;
  context_init(&context, NULL, NULL);
  OpRegistry *registry = registry_new(&context);
  Buffer bytes = {.context = &context};
  char name[NAME_SIZE];
  memset(name, 'n', sizeof name);
  size_t name_start = 0;
  for (int i = 0; i < 4; i++) {
    size_t start = wire_begin(&bytes, BYTES_TAG(1));
    wire_put_bytes(&bytes, BYTES_TAG(2), STR("NoOp"));
    wire_put_bytes(&bytes, BYTES_TAG(1), (Str){name, i == 2 ? sizeof name : 1});
    wire_end(&bytes, start);
    if (i == 2) name_start = bytes.size - sizeof name;
  }
  int refused = 0;
  for (size_t i = name_start; i < name_start + sizeof name; i++) {
    bytes.data[i] = '\xff';
    document_free(document_from_bytes(&context, registry, buffer_str(&bytes), "graph", false));
    refused += strstr(context.message, "UTF-8") != NULL;
    clear_error(&context);
    bytes.data[i] = 'n';
  }
  CHECK(refused == NAME_SIZE);
  buffer_free(&bytes);
  registry_free(registry);
}

int main(void) {
  test_the_last_t_gives_the_type();
  test_inputs_may_lie_anywhere();
  test_a_name_must_be_utf8_throughout();
  return check_summary();
}
