// Reading and editing graphs through graft.h.
#include "api_support.h"

static void reads_nodes(graft_engine *engine, graft_document *document) {
  graft_node *x = node_named(document, "x"), *a = node_named(document, "a"), *found = NULL;
  CHECK(graft_graph_engine(graft_document_graph(document, 0)) == engine);
  CHECK(graft_document_format(document) == GRAFT_GRAPH_DEF_TEXT);
  CHECK(!graft_document_graph(document, 1) && !node_named(document, "z"));
  CHECK(text_is(graft_node_name(a), "a") && strcmp(graft_node_op(a), "Neg") == 0);
  CHECK(graft_node_input_count(a) == 1 && graft_node_input(a, 0).node == x);
  CHECK(!graft_node_input(a, 1).node && !graft_node_control_input(a, 0));
  CHECK(graft_node_consumers(&found, 1, x) == 1 && found == a);

  size_t count = 0;
  for (size_t at = 0; graft_body_next_node(main_body(document), "Neg", &at);) count++;
  CHECK(count == 2);

  graft_value y = graft_body_value(main_body(document), "y:0");
  graft_shape shape;
  CHECK(strcmp(graft_value_dtype(y), "float") == 0);
  CHECK(graft_value_shape(&shape, y) == GRAFT_OK);
  CHECK(shape.rank == 2 && shape.dims[0] == 2 && shape.dims[1] == -1);
}

static void keeps_attributes_of_every_kind(graft_engine *engine, graft_document *document) {
  (void)engine;
  const graft_attr numbers[] = {{.kind = GRAFT_ATTR_INT, .integer = 3},
                                {.kind = GRAFT_ATTR_INT, .integer = -4}};
  const graft_attr bound = {.name = "T", .kind = GRAFT_ATTR_TYPE, .dtype = "half"};
  const graft_str words[] = {{"a\0b", 3}, {"", 0}};
  const graft_attr attrs[] = {
      {.name = "_a", .kind = GRAFT_ATTR_STRING, .string = {"x\0y", 3}},
      {.name = "_b", .kind = GRAFT_ATTR_FLOAT, .number = 0.5},
      {.name = "_c", .kind = GRAFT_ATTR_BOOL, .boolean = true},
      {.name = "_d", .kind = GRAFT_ATTR_SHAPE, .shape = {2, (const int64_t[]){-1, 7}}},
      {.name = "_e", .kind = GRAFT_ATTR_LIST, .items = numbers, .item_count = 2},
      {.name = "_f", .kind = GRAFT_ATTR_FUNC, .string = {"", 0}, .items = &bound, .item_count = 1},
      {.name = "_g",
       .kind = GRAFT_ATTR_TENSOR,
       .tensor = {"string", {1, (const int64_t[]){2}}, words, 2}},
  };
  graft_node *a = node_named(document, "a");
  for (size_t i = 0; i < 7; i++) CHECK(graft_node_set_attr(a, &attrs[i]) == GRAFT_OK);
  CHECK(graft_node_remove_attr(a, "T") != GRAFT_OK);

  graft_attr *all;
  if (!CHECK(graft_node_attrs(&all, a) == GRAFT_OK && all->item_count == 8)) return;
  const graft_attr *got = all->items + 1;
  for (size_t i = 0; i < 7; i++)
    CHECK(strcmp(got[i].name, attrs[i].name) == 0 && got[i].kind == attrs[i].kind);
  CHECK(got[0].string.size == 3 && got[0].string.data[2] == 'y');
  CHECK(got[1].number == 0.5 && got[2].boolean);
  CHECK(got[3].shape.rank == 2 && got[3].shape.dims[1] == 7);
  CHECK(got[4].item_count == 2 && got[4].items[1].integer == -4);
  CHECK(got[5].item_count == 1 && strcmp(got[5].items[0].dtype, "half") == 0);
  CHECK(((const graft_str *)got[6].tensor.data)[0].size == 3);
  graft_attr_free(all);

  static const float weights[] = {1, 2};
  const graft_attr lent = {.name = "_h",
                           .kind = GRAFT_ATTR_TENSOR,
                           .tensor = {"float", {1, (const int64_t[]){2}}, weights, 2}};
  CHECK(graft_node_set_attr_borrowed(a, &lent) == GRAFT_OK);
  CHECK(graft_node_attr(&all, a, "_h") == GRAFT_OK && all->tensor.data == weights);
  graft_attr_free(all);

  CHECK(graft_node_remove_attr(a, "_a") == GRAFT_OK);
  CHECK(graft_node_attr(&all, a, "_a") == GRAFT_OK && !all);
}

static void builds_nodes(graft_engine *engine, graft_document *document) {
  graft_body *body = main_body(document);
  float elements[] = {1, 2};
  graft_tensor tensor = {"float", {2, (const int64_t[]){2, 1}}, elements, 2};
  graft_value inputs[] = {graft_body_value(body, "x"), {0}};
  graft_node *sum;
  CHECK(graft_add_constant(&inputs[1], body, "x", &tensor) == GRAFT_OK);
  CHECK(text_is(graft_node_name(inputs[1].node), "x_1"));
  CHECK(graft_add_node(&sum, body, "AddV2", "sum", inputs, 2, NULL, 0) == GRAFT_OK);
  CHECK(graft_replace_uses(graft_body_value(body, "a"), (graft_value){sum, 0}) == GRAFT_OK);
  CHECK(graft_node_remove(node_named(document, "a")) == GRAFT_OK);
  CHECK(graft_node_set_op(sum, "Sub") == GRAFT_OK);
  CHECK(graft_node_rename(sum, "difference") == GRAFT_OK);
  CHECK(graft_node_set_device(sum, "/cpu:0") == GRAFT_OK);
  CHECK(graft_node_add_control_input(node_named(document, "y"), inputs[1].node) == GRAFT_OK);
  elements[1] = 0;

  graft_buffer bytes;
  graft_document *copy;
  CHECK(graft_save_buffer(&bytes, document, GRAFT_GRAPH_DEF) == GRAFT_OK);
  if (!CHECK(graft_load_borrowed(&copy, engine, bytes.data, bytes.size, NULL) == GRAFT_OK)) return;
  graft_node *y = node_named(copy, "y"), *source = graft_node_input(y, 0).node;
  CHECK(text_is(graft_node_name(source), "difference") && !node_named(copy, "a"));
  CHECK(strcmp(graft_node_op(source), "Sub") == 0 && text_is(graft_node_device(source), "/cpu:0"));
  graft_node *constant = graft_node_control_input(y, 0);
  graft_attr *value;
  CHECK(graft_node_attr(&value, constant, "value") == GRAFT_OK && value->tensor.count == 2);
  memcpy(elements, value->tensor.data, sizeof elements);
  CHECK(elements[1] == 2);
  CHECK(graft_node_remove_control_input(y, constant) == GRAFT_OK);
  CHECK(!graft_node_control_input(y, 0));
  graft_attr_free(value);
  graft_document_free(copy);
  graft_buffer_free(engine, &bytes);
}

static void refuses_misuse(graft_engine *engine, graft_document *document) {
  graft_body *body = main_body(document);
  graft_node *a = node_named(document, "a"), *y = node_named(document, "y"), *added = a;
  CHECK(graft_node_remove(a) == GRAFT_FAILED && graft_node_is_live(a));
  CHECK(graft_node_set_input(a, 0, (graft_value){y, 0}) == GRAFT_FAILED);
  CHECK(error_holds(engine, "cycle") && graft_node_input(a, 0).node != y);
  CHECK(graft_node_set_input(a, 0, (graft_value){0}) == GRAFT_USAGE);
  CHECK(graft_add_node(&added, body, "Neg", NULL, NULL, 0, NULL, 0) != GRAFT_OK && !added);

  graft_value value;
  graft_tensor tensor = {"flaot", {0}, NULL, 0};
  CHECK(graft_add_constant(&value, body, NULL, &tensor) == GRAFT_USAGE && !value.node);
  tensor = (graft_tensor){"float", {0}, (const float[]){1, 2}, 2};
  CHECK(graft_add_constant(&value, body, NULL, &tensor) == GRAFT_USAGE);
  graft_attr endless = {.name = "_f", .kind = GRAFT_ATTR_FUNC, .item_count = 1};
  endless.items = &endless;
  CHECK(graft_node_set_attr(a, &endless) == GRAFT_USAGE);

  graft_document *other;
  CHECK(load_negations(&other, engine) == GRAFT_OK);
  CHECK(graft_node_set_input(a, 0, graft_body_value(main_body(other), "x")) == GRAFT_USAGE);
  graft_document_free(other);

  CHECK(graft_node_remove(y) == GRAFT_OK && !graft_node_is_live(y));
  CHECK(graft_node_rename(y, "z") == GRAFT_USAGE && error_holds(engine, "removed"));
}

static void takes_what_was_not_found(graft_engine *engine, graft_document *document) {
  graft_body *body = graft_graph_function(graft_document_graph(document, 1), "absent");
  graft_node *node = graft_body_node(body, "a");
  graft_attr *attr;
  CHECK(!node && !graft_body_next(body) && !graft_body_next_node(body, NULL, &(size_t){0}));
  CHECK(!*graft_node_op(node) && !graft_node_name(node).size && !graft_node_body(node));
  CHECK(!graft_node_consumers(NULL, 0, node) && !graft_value_dtype(graft_body_value(body, "a")));
  CHECK(graft_node_attr(&attr, node, "T") == GRAFT_USAGE && !attr);
  CHECK(graft_node_set_device(node, "/cpu:0") == GRAFT_USAGE);
  CHECK(graft_add_node(&node, body, "NoOp", NULL, NULL, 0, NULL, 0) == GRAFT_USAGE);

  graft_document *unread;
  CHECK(graft_load(&unread, engine, "absent.pb") == GRAFT_IO);
  CHECK(graft_run(unread, "auto_shard", NULL) == GRAFT_USAGE);
  graft_prompt *prompt;
  CHECK(graft_prompt_new(&prompt, unread, NULL, NULL) == GRAFT_USAGE);
  CHECK(graft_prompt_undo(prompt) == GRAFT_USAGE);
  CHECK(graft_save(unread, "out.pb") == GRAFT_USAGE && error_holds(engine, "absent.pb"));
}

static graft_status retype(void *outcome, graft_graph *graph) {
  graft_attr type = {.name = "dtype", .kind = GRAFT_ATTR_TYPE, .dtype = "double"};
  graft_node *node;
  for (size_t at = 0; (node = graft_body_next_node(graft_graph_main(graph), NULL, &at));) {
    CHECK(graft_node_set_attr(node, &type) == GRAFT_OK);
    CHECK(graft_node_set_input(node, 5, (graft_value){node, 0}) != GRAFT_OK);
    type.name = "T";
  }
  return graft_fail(graft_graph_engine(graph), *(graft_status *)outcome, "no, %d", 42);
}

static void transacts(graft_engine *engine, graft_document *document) {
  graft_graph *graph = graft_document_graph(document, 0);
  graft_value y = graft_body_value(main_body(document), "y");
  CHECK(graft_transact(graph, retype, &(graft_status){GRAFT_DECLINED}) == GRAFT_DECLINED);
  CHECK(error_holds(engine, "no, 42") && strcmp(graft_value_dtype(y), "float") == 0);
  CHECK(graft_transact(graph, retype, &(graft_status){GRAFT_OK}) == GRAFT_OK);
  CHECK(strcmp(graft_value_dtype(y), "double") == 0);
}

static void reaches_functions(graft_engine *engine, graft_document *unused) {
  (void)unused;
  graft_document *document;
  if (!CHECK(graft_load(&document, engine, PIPELINE) == GRAFT_OK)) return;
  graft_body *function = graft_body_next(main_body(document)), *copy;
  CHECK(graft_body_name(function).size > 0 && graft_body_name(main_body(document)).size == 0);
  CHECK(graft_clone_function(&copy, function, "copy") == GRAFT_OK);
  CHECK(graft_graph_function(graft_document_graph(document, 0), "copy") == copy);
  CHECK(graft_node_body(graft_body_next_node(copy, NULL, &(size_t){0})) == copy);
  CHECK(graft_clone_function(&copy, main_body(document), "main") == GRAFT_USAGE && !copy);
  graft_document_free(document);
}

int main(void) {
  with_negations(0, reads_nodes);
  with_negations(0, keeps_attributes_of_every_kind);
  with_negations(0, builds_nodes);
  with_negations(0, refuses_misuse);
  with_negations(0, takes_what_was_not_found);
  with_negations(0, transacts);
  with_negations(0, reaches_functions);
  return check_summary();
}
