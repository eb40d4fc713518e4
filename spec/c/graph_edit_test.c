// What each primitive of the graph core does to the references around a node.
#include "graph_fixture.h"

static Fixture fixture;
static Graph *graph;
static Transaction step;

static void begin(const char *text) {
  fixture_open(&fixture, str_from(text));
  graph = fixture.graph;
  step = graph_begin(graph);
}

static Node *node(const char *name) {
  return body_node(graph->main, str_from(name));
}

static Value value(const char *name) {
  return body_value(graph->main, str_from(name));
}

static Body *function(const char *name) {
  return graph_function(graph, str_from(name));
}

static Node *add(const char *op, Value input) {
  return node_add(graph, (NodeSpec){.op = str_from(op), INPUTS(input)});
}

// Ends the step, and compares what a reader of the saved file sees.
static bool gives(const char *expected) {
  bool holds = graph_end(graph, step);
  if (holds) fixture_reload(&fixture);
  holds = holds && strcmp(describe(&fixture), expected) == 0;
  if (!holds)
    fprintf(stderr, "got: %s\n",
            failed(&fixture.context) ? fixture.context.message : describe(&fixture));
  fixture_close(&fixture);
  return holds;
}

static bool is_refused(const char *reason) {
  bool holds = !graph_end(graph, step) && strstr(fixture.context.message, reason) &&
               !graph_is_changed(graph);
  if (!holds) fprintf(stderr, "got: %s\n", fixture.context.message);
  fixture_close(&fixture);
  return holds;
}

#define CHAIN PLACEHOLDER("x") NODE("a", "Neg", "input: 'x'") NODE("y", "Relu", "input: 'a'")

static void test_kept_names(void) {
  begin(CHAIN);
  graph_keep(graph, STR("y"));
  value_replace_uses(graph, value("y"), node_output(add("Abs", value("a")), 0));
  node_remove(graph, node("y"));
  CHECK(gives("x=Placeholder() a=Neg(x) Abs=Abs(a) y=Identity(Abs)"));

  begin(CHAIN);
  graph_keep(graph, STR("y"));
  Node *heir = add("Abs", value("a"));
  value_replace_uses(graph, value("y"), node_output(heir, 0));
  node_remove(graph, node("y"));
  node_rename(graph, heir, STR("y"));
  CHECK(gives("x=Placeholder() a=Neg(x) y=Abs(a)"));

  begin(CHAIN);
  graph_keep(graph, STR("y"));
  node_rename(graph, node("y"), STR("out"));
  CHECK(gives("x=Placeholder() a=Neg(x) out=Relu(a) y=Identity(out)"));

  begin(CHAIN);
  graph_keep(graph, STR("y"));
  node_remove(graph, node("y"));
  CHECK(is_refused("a kept name needs it"));

  begin(CHAIN);
  node_bypass(graph, node("y"), value("x"));
  CHECK(gives("x=Placeholder() a=Neg(x) y=Identity(x)"));

  begin(CHAIN);
  graph_keep(graph, STR("x"));
  Node *inserted = add("Abs", value("x"));
  value_insert_after(graph, value("x"), node_output(inserted, 0), inserted->id);
  CHECK(gives("x=Placeholder() Abs=Abs(x) a=Neg(Abs) y=Relu(a)"));
}

static void test_references_follow_a_rename(void) {
  begin("graph_def {" CHAIN "} saver_def { filename_tensor_name: 'x:0' restore_op_name: 'y' }"
        "collection_def { key: 'variables' value { bytes_list { value: '\\n\\003x:0' } } }"
        "signature_def { key: 's' value { inputs { key: 'i' value { name: 'x:0' } } } }");
  node_rename(graph, node("x"), STR("input"));
  CHECK(graph_end(graph, step));
  fixture_reload(&fixture);
  Str meta = fixture.graph->meta_graph;
  size_t count = 0;
  for (size_t i = 0; i < meta.size; i++)
    count += str_starts_with(str_drop(meta, i), STR("input:0"));
  CHECK(count == 3 && !str_contains(meta, STR("x:0")));
  CHECK(body_node(fixture.graph->main, STR("input"))->flags & NODE_FED);
  fixture_close(&fixture);
}

#define GUARDED                                                                                    \
  PLACEHOLDER("x")                                                                                 \
  "node { name: 'check' op: 'NoOp' }" NODE("a", "Neg", "input: 'x' input: '^check'")               \
      NODE("y", "Relu", "input: 'a'") "node { name: 'after' op: 'NoOp' input: '^a' }"

static void test_control_edges(void) {
  begin(GUARDED);
  node_bypass(graph, node("a"), value("x"));
  CHECK(gives("x=Placeholder() check=NoOp() a=Identity(x,^check) y=Relu(a) after=NoOp(^a)"));

  begin(GUARDED);
  value_replace_uses(graph, value("a"), node_output(add("Abs", value("x")), 0));
  node_remove(graph, node("a"));
  CHECK(gives("x=Placeholder() check=NoOp() Abs=Abs(x,^check) y=Relu(Abs) after=NoOp(^Abs)"));

  begin(GUARDED);
  node_remove(graph, node("y"));
  node_remove(graph, node("a"));
  CHECK(gives("x=Placeholder() check=NoOp() after=NoOp(^x,^check)"));
}

static void test_colocation_and_shapes(void) {
#define COLOCATED                                                                                  \
  PLACEHOLDER("x") NODE("a", "Neg", "input: 'x'") NODE("y", "Relu", "input: 'x' " CLASS("a"))
  begin(COLOCATED);
  node_rename(graph, node("a"), STR("b"));
  CHECK(gives("x=Placeholder() b=Neg(x) y=Relu(x)[_class=[\"loc:@b\"]]"));

  begin(COLOCATED);
  node_remove(graph, node("a"));
  CHECK(gives("x=Placeholder() y=Relu(x)"));

  begin(PLACEHOLDER("x") NODE("a", "Neg", "input: 'x' " SHAPES("2")) CALL("call", "f", "a")
            NODE("y", "Relu", "input: 'call' " SHAPES("2")) "library {" FUNCTION(
                "f", INNER("n", "Neg", "input: 'arg'"), "n:y:0") "}");
  node_set_op(graph, body_node(function("f"), STR("n")), STR("L2Loss"));
  CHECK(gives(
      "x=Placeholder() a=Neg(x)[_output_shapes=[[2]]] call=PartitionedCall(a)[f=@f] y=Relu(call)"
      " f: arg=_Arg() n=L2Loss(arg) out=_Retval(n:output:0)"));
}

static void test_verifier(void) {
  begin(CHAIN);
  node_set_input(graph, node("a"), 0, value("y"));
  CHECK(is_refused("cycle: 'a' needs 'y', which needs 'a'"));

  begin(CHAIN);
  node_set_op(graph, node("a"), STR("Mul"));
  CHECK(is_refused("it takes 2 inputs, but has 1"));

  begin(CHAIN);
  node_set_input(graph, node("y"), 0, constant_add_int(graph, NULL, DT_INT32, 1));
  CHECK(is_refused("input 1 takes float, but 'Const' gives int32"));

  begin(CHAIN);
  node_rename(graph, node("a"), STR("y"));
  CHECK(is_refused("the name 'y' is taken"));

  // A step answers only for what it changed.
  begin(NODE("a", "Neg", "input: 'b'") NODE("b", "Neg", "input: 'c'")
            NODE("c", "Mul", "input: 'a' input: 'gone'"));
  node_bypass(graph, node("b"), value("c"));
  node_set_op(graph, node("c"), STR("Sub"));
  CHECK(gives("a=Neg(c) c=Sub(a,gone)"));
}

#define CUSTOM_FUNCTION FUNCTION("f", INNER("n", "Custom", "input: 'arg'"), "n:z:0")
#define CALLER PLACEHOLDER("x") CALL("call", "f", "x") "library {" CUSTOM_FUNCTION "}"

static void test_functions(void) {
  begin(CALLER);
  node_rename(graph, body_node(function_clone(graph, function("f"), (Str){0}), STR("n")), STR("m"));
  CHECK(gives("x=Placeholder() call=PartitionedCall(x)[_output_shapes=[[2]]][f=@f]"
              " f: arg=_Arg() n=Custom(arg) out=_Retval(n:z:0) f_1: arg=_Arg() m=Custom(arg) "
              "out=_Retval(m:z:0)"));

  begin(CALLER);
  function_remove(graph, function("f"));
  CHECK(is_refused("names the function 'f', which the graph lacks"));

  begin(CALLER);
  function_add_argument(graph, function("f"), STR("more"), DT_FLOAT);
  CHECK(is_refused("has 2 arguments, but Tin lists 1"));

  begin(CALLER);
  add("Neg", node_output(body_node(function("f"), STR("n")), 0));
  CHECK(is_refused("declare its op"));
}

int main(void) {
  test_kept_names();
  test_references_follow_a_rename();
  test_control_edges();
  test_colocation_and_shapes();
  test_verifier();
  test_functions();
  return check_summary();
}
