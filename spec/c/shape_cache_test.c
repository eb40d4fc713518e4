// Inferred shapes stay right under edits and failures, at a cost that follows the edits.
// Work is measured by counting the calls of a declared op's shape function.
#include "graph_fixture.h"
#include "shapes/shapes.h"

enum { LONG = 100000 };

static size_t rule_calls;

static bool count_and_copy(ShapeContext *shapes, void *unused) {
  (void)unused;
  rule_calls++;
  shapes_set_output(shapes, 0, shapes_input(shapes, 0));
  return true;
}

static Graph *open_empty(Fixture *fixture) {
  fixture_open(fixture, STR("versions { producer: 1000 }"));
  registry_declare(fixture->registry, &(OpSpec){.name = "Counted",
                                                .inputs = SPECS("x: float"),
                                                .outputs = SPECS("y: float"),
                                                .shape_function = {count_and_copy, NULL}});
  rule_calls = 0;
  return fixture->graph;
}

static Attr vector_shape(Graph *graph, int64_t size) {
  return attr_shape(&graph->arena, (Shape){1, &size});
}

static Value add_vector(Graph *graph, int64_t size) {
  NodeSpec spec = {
      .op = STR("Placeholder"),
      ATTRS({STR("dtype"), attr_type(DT_FLOAT)}, {STR("shape"), vector_shape(graph, size)})};
  return node_output(node_add(graph, spec), 0);
}

static Value add_unary(Graph *graph, const char *op, Value x) {
  return node_output(node_add(graph, (NodeSpec){.op = str_from(op), INPUTS(x)}), 0);
}

static Value add_concat(Graph *graph, Value a, Value b) {
  Value axis = constant_add_int(graph, a.node, DT_INT32, 0);
  return node_output(node_add(graph, (NodeSpec){.op = STR("ConcatV2"), INPUTS(a, b, axis)}), 0);
}

static Value add_call(Graph *graph, const Body *function, Value x) {
  return node_output(node_add(graph, (NodeSpec){.op = function->name, INPUTS(x)}), 0);
}

static Value begin_function(Graph *graph) {
  Body *function = function_add(graph, STR("f"));
  return node_output(function_add_argument(graph, function, STR("x"), DT_FLOAT), 0);
}

static Body *end_function(Graph *graph, Value result) {
  function_add_result(graph, result.node->body, STR("y"), result);
  return result.node->body;
}

static int64_t length_of(Value vector) {
  Shape shape = value_shape(vector);
  return shape.rank == 1 ? shape.dims[0] : -2;
}

static void test_rewriting_a_chain_is_linear(void) {
  Fixture fixture;
  Graph *graph = open_empty(&fixture);
  Transaction step = graph_begin(graph);
  Value last = add_vector(graph, 3);
  for (int i = 0; i < LONG; i++) last = add_unary(graph, "Counted", last);
  CHECK(length_of(last) == 3 && rule_calls == LONG);

  bool stays = true;
  for (size_t i = 1; i < LONG; i++) {
    Node *node = graph->main->nodes.items[i];
    node_set_input(graph, node, 0, add_unary(graph, "Counted", node_input(node, 0)));
    stays &= length_of(last) == 3;
  }
  CHECK(stays && rule_calls <= 3 * (size_t)LONG);

  node_set_attr(graph, graph->main->nodes.items[0], STR("shape"), vector_shape(graph, 5));
  CHECK(length_of(last) == 5);
  CHECK(graph_end(graph, step));
  fixture_close(&fixture);
}

static void test_deep_calls_are_linear(void) {
  Fixture fixture;
  Graph *graph = open_empty(&fixture);
  Transaction step = graph_begin(graph);
  Value innermost = add_unary(graph, "Counted", begin_function(graph));
  Body *function = end_function(graph, innermost);
  for (int i = 1; i < LONG / 4; i++)
    function = end_function(
        graph, add_call(graph, function, add_unary(graph, "Counted", begin_function(graph))));
  Value result = add_call(graph, function, add_vector(graph, 3));
  CHECK(length_of(result) == 3 && rule_calls == LONG / 4);

  Value argument = node_input(innermost.node, 0);
  node_set_input(graph, innermost.node, 0, add_concat(graph, argument, argument));
  CHECK(length_of(result) == 6);
  graph_rollback(graph, step);
  fixture_close(&fixture);
}

// Each level calls the next twice, on sizes that never repeat: 2^40 calls in all.
static void test_branching_calls_are_bounded(void) {
  Fixture fixture;
  Graph *graph = open_empty(&fixture);
  Transaction step = graph_begin(graph);
  Value x = begin_function(graph);
  Value one =
      node_output(node_add(graph, (NodeSpec){.op = STR("Placeholder"),
                                             .beside = x.node,
                                             ATTRS({STR("dtype"), attr_type(DT_FLOAT)},
                                                   {STR("shape"), vector_shape(graph, 1)})}),
                  0);
  Body *function = end_function(graph, add_unary(graph, "Counted", add_concat(graph, x, one)));
  Body *shallow = NULL;
  for (int depth = 1; depth <= 40; depth++) {
    Value once = add_call(graph, function, begin_function(graph));
    function = end_function(graph, add_call(graph, function, once));
    if (depth == 8) shallow = function;
  }
  CHECK(length_of(add_call(graph, shallow, add_vector(graph, 1))) == 257);
  CHECK(length_of(add_call(graph, function, add_vector(graph, 1))) < 0 && rule_calls < LONG);
  CHECK(!failed(&fixture.context));
  graph_rollback(graph, step);
  fixture_close(&fixture);
}

static void test_recursion_and_cycles_are_unknown(void) {
  Fixture fixture;
  fixture_open(&fixture, STR(PLACEHOLDER("x") CALL("y", "f", "x") NODE("a", "Neg", "input: 'b'")
                                 NODE("b", "Neg", "input: 'a'") "library {" FUNCTION(
                                     "f", "node_def { name: 'again' op: 'f' input: 'arg' }",
                                     "again:out:0") "}"));
  CHECK(value_shape(body_value(fixture.graph->main, STR("y"))).rank == RANK_UNKNOWN);
  CHECK(value_shape(body_value(fixture.graph->main, STR("a"))).rank == RANK_UNKNOWN);
  CHECK(!failed(&fixture.context));
  fixture_close(&fixture);
}

static uint64_t random_state;

static size_t random_below(size_t limit) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(random_state >> 33) % limit;
}

// Three bodies of vectors, in which a value depends only on earlier ones and on earlier bodies.
enum { BODIES = 3, VALUES = 40 };

static void build_random(Graph *graph, Value values[BODIES][VALUES]) {
  for (size_t body = 0; body < BODIES; body++) {
    Value *made = values[body];
    made[0] = body + 1 < BODIES ? begin_function(graph) : add_vector(graph, 2);
    for (size_t i = 1; i < VALUES; i++) {
      Value other = made[random_below(i)];
      size_t choice = random_below(12);
      if (choice == 0)
        made[i] = add_concat(graph, made[i - 1], other);
      else if (choice == 1 && body)
        made[i] = add_call(graph, values[random_below(body)][0].node->body, made[i - 1]);
      else
        made[i] = add_unary(graph, "Neg", made[i - 1]);
    }
    if (body + 1 < BODIES) end_function(graph, made[VALUES - 1]);
  }
}

static void edit_at_random(Graph *graph, Value values[BODIES][VALUES]) {
  Value *made = values[random_below(BODIES)];
  size_t at = random_below(VALUES);
  Value earlier = made[random_below(at ? at : 1)];
  if (at % 8 == 0)
    node_set_attr(graph, values[BODIES - 1][0].node, STR("shape"),
                  vector_shape(graph, (int64_t)random_below(4) - 1));
  else
    node_set_input(graph, made[at].node, 0, at % 2 ? earlier : add_concat(graph, earlier, earlier));
}

static int64_t fresh_length_of(Value vector) {
  Graph *graph = vector.node->body->graph;
  GraphCache kept = graph->shape_cache;
  graph->shape_cache = (GraphCache){0};
  int64_t length = length_of(vector);
  if (graph->shape_cache.release) graph->shape_cache.release(graph->shape_cache.data);
  graph->shape_cache = kept;
  return length;
}

static void test_random_edits(uint64_t seed) {
  Fixture fixture;
  Graph *graph = open_empty(&fixture);
  Value values[BODIES][VALUES];
  random_state = seed;
  Transaction step = graph_begin(graph);
  build_random(graph, values);
  bool agrees = true;
  for (int round = 0; round < 100; round++) {
    Transaction edits = graph_begin(graph);
    for (int turn = 0; turn < 6; turn++) {
      if (random_below(2)) edit_at_random(graph, values);
      Value asked =
          values[random_below(2) ? BODIES - 1 : random_below(BODIES)][random_below(VALUES)];
      if (random_below(2)) agrees &= length_of(asked) == fresh_length_of(asked);
    }
    if (random_below(2))
      graph_rollback(graph, edits);
    else
      graph_end(graph, edits);
  }
  if (!CHECK(agrees && graph_end(graph, step))) fprintf(stderr, "seed %d\n", (int)seed);
  fixture_close(&fixture);
}

static void test_running_out_of_memory(void) {
  bool was_refused = true;
  for (size_t room = 0; was_refused; room += 256) {
    Fixture fixture;
    Graph *graph = open_empty(&fixture);
    Value values[BODIES][VALUES];
    random_state = 1;
    Transaction step = graph_begin(graph);
    build_random(graph, values);
    graph_end(graph, step);
    Value last = values[BODIES - 1][VALUES - 1];

    fixture.context.byte_limit = fixture.context.bytes_in_use + room;
    int64_t length = length_of(last);
    was_refused = failed(&fixture.context);
    CHECK(was_refused == (length < 0));
    fixture.context.byte_limit = SIZE_MAX;
    clear_error(&fixture.context);
    CHECK(length_of(last) > 0 && length_of(last) == fresh_length_of(last));
    fixture_close(&fixture);
  }
}

int main(void) {
  test_rewriting_a_chain_is_linear();
  test_deep_calls_are_linear();
  test_branching_calls_are_bounded();
  test_recursion_and_cycles_are_unknown();
  for (uint64_t seed = 1; seed <= 100; seed++) test_random_edits(seed);
  test_running_out_of_memory();
  return check_summary();
}
