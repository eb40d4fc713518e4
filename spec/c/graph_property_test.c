// Seeded random edits. Undoing them must restore the bytes, keeping them must give a sound graph
// that survives saving and loading, and a refused allocation at any point must lose nothing.
#include "graph_fixture.h"

#include <inttypes.h>

enum { SEEDS = 1500, ROUNDS = 6, EDITS = 8 };

// clang-format off
static const char model[] =
    "meta_info_def { tags: 'serve' }"
    "graph_def {"
      PLACEHOLDER("x")
      PLACEHOLDER("z")
      NODE("s/a", "Neg", "input: 'x' " SHAPES("2"))
      NODE("s/b", "Mul", "input: 's/a' input: 'z' " CLASS("s/a"))
      NODE("c", "Relu", "input: 's/b' input: '^z' " SHAPES("2"))
      CALL("call", "f", "c")
      "node { name: 'done' op: 'NoOp' input: '^c' input: '^call' }"
      NODE("y", "AddN", "input: 'call' input: 'c' attr { key: 'N' value { i: 2 } }")
      "library {"
        FUNCTION("f",
                 INNER("n", "Neg", "input: 'arg'")
                 INNER("t", "Tanh", "input: 'n:y:0' " CLASS("n"))
                 "control_ret { key: 'n' value: 'n' }",
                 "t:y:0")
      "}"
    "}"
    "collection_def { key: 'train_op' value { node_list { value: 'done' } } }"
    "signature_def { key: 's' value {"
    "  inputs { key: 'i' value { name: 'x:0' } }"
    "  outputs { key: 'o' value { name: 'y:0' } } } }";
// clang-format on

static uint64_t state;

static size_t pick(size_t count) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(state >> 33) % count;
}

// Now and then a removed one, or one in the wrong body, which the primitives must refuse.
static Node *pick_node(Graph *graph, const Body *body) {
  for (;;) {
    Node *node = graph_node_by_id(graph, (uint32_t)pick(graph->node_count));
    bool is_usual = node_is_live(node) && (!body || node->body == body) &&
                    (!node_is_pseudo(node) || (node->flags & NODE_ARGUMENT));
    if (is_usual || (pick(60) == 0 && !(node->flags & (NODE_ANCHOR | NODE_MISSING)))) return node;
  }
}

static Node *add_unary(Graph *graph, const Node *beside, Value input) {
  return node_add(
      graph, (NodeSpec){.op = pick(2) ? STR("Tanh") : STR("Abs"), .beside = beside, INPUTS(input)});
}

static void edit_functions(Graph *graph, Node *node, Value value) {
  Body *body = node->body;
  switch (pick(5)) {
  case 0: function_clone(graph, body, (Str){0}); break;
  case 1: function_remove(graph, body); break;
  case 2: function_add_result(graph, body, STR("More"), value); break;
  case 3:
    function_remove_port(graph, function_add_argument(graph, body, STR("p"), DT_INT32));
    break;
  default: function_add_control_result(graph, body, node); break;
  }
}

static void reverse_order(Graph *graph, Body *body) {
  NodeList order = {0};
  for (size_t i = body->nodes.count; i-- > 0;)
    if (node_is_live(body->nodes.items[i]))
      (void)vec_push(graph->context, &order, body->nodes.items[i]);
  body_set_order(graph, body, order.items, order.count);
  vec_free(graph->context, &order);
}

static void edit_at_random(Graph *graph) {
  static const char *const names[] = {"x", "y", "c", "p", "q", "s/a", "done", "n"};
  Node *node = pick_node(graph, NULL), *other = pick_node(graph, node->body);
  Value own = node_output(node, 0), value = node_output(other, 0);
  uint32_t first_new = graph->node_count;
  switch (pick(19)) {
  case 0: add_unary(graph, node, value); break;
  case 1: node_rename(graph, node, str_from(names[pick(COUNT_OF(names))])); break;
  case 2: node_set_op(graph, node, pick(2) ? STR("Relu") : STR("Identity")); break;
  case 3: node_set_input(graph, node, pick(2), value); break;
  case 4: node_set_inputs(graph, node, (Value[]){value, value, value}, 1 + pick(3)); break;
  case 5: node_add_control_input(graph, node, other); break;
  case 6: node_remove_control_input(graph, node, other); break;
  case 7: node_remove(graph, node); break;
  case 8: node_remove_unused(graph, node); break;
  case 9: value_replace_uses(graph, own, value); break;
  case 10:
    value_insert_after(graph, own, node_output(add_unary(graph, node, own), 0), first_new);
    break;
  case 11:
    node_replace(graph, node,
                 add_unary(graph, node, node->input_count ? node_input(node, 0) : value));
    break;
  case 12: node_bypass(graph, node, node->input_count ? node_input(node, 0) : value); break;
  case 13:
    node_set_attr(graph, node, STR("_tag"), pick(3) ? attr_int((int64_t)pick(3)) : (Attr){0});
    break;
  case 14: node_set_attr(graph, node, STR("T"), attr_type(pick(4) ? DT_FLOAT : DT_HALF)); break;
  case 15: node_set_device(graph, node, pick(2) ? STR("/cpu:0") : STR("")); break;
  case 16: graph_keep(graph, node->name); break;
  case 17: reverse_order(graph, node->body); break;
  default: edit_functions(graph, node, value); break;
  }
}

static void print_fault(void *data, const Node *node, Fault fault, const char *text) {
  (void)fault;
  fprintf(stderr, "%s: %s\n", LABEL(node), text);
  ++*(size_t *)data;
}

static bool edges_agree(const Node *node) {
  EACH_USE (use, node)
    if (use->producer != node || !node_is_live(use->consumer) ||
        edge_index(use) >= node_edge_count(use->consumer))
      return false;
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    if (!node_is_live(node->inputs[i].producer)) return false;
  return body_node(node->body, node->name) == node;
}

static bool colocation_holds(const Node *node) {
  Attr entry;
  for (AttrItems items = attr_items(node_own_attr(node, STR("_class"))); attr_next(&items, &entry);)
    if (!body_node(node->body, str_drop(entry.bytes, strlen("loc:@")))) return false;
  return true;
}

static bool is_sound(Graph *graph) {
  size_t faults = 0, count;
  EACH_BODY (body, graph) {
    body_find_cycles(body, print_fault, &faults);
    for (size_t i = 0; i < body->results.count; i++)
      node_verify(body->results.items[i], print_fault, &faults);
    EACH_NODE (node, body) {
      node_verify(node, print_fault, &faults);
      faults += !CHECK(edges_agree(node)) + !CHECK(colocation_holds(node));
    }
  }
  Arena arena = {.context = graph->context};
  const Signature *signature = graph_signatures(&arena, graph, &count);
  faults += !CHECK(body_value(graph->main, signature->inputs[0].tensor).node != NULL);
  faults += !CHECK(body_value(graph->main, signature->outputs[0].tensor).node != NULL);
  arena_free(&arena);
  return faults == 0;
}

static AllocateFunction real_allocate;
static long allocations_left = -1;

static void *allocate_until_refused(void *data, void *block, size_t old_size, size_t new_size) {
  if (new_size && allocations_left >= 0 && allocations_left-- == 0) return NULL;
  return real_allocate(data, block, old_size, new_size);
}

// Returns whether the edits were kept.
static bool play_round(Graph *graph) {
  Transaction round = graph_begin(graph);
  allocations_left = pick(3) ? -1 : (long)pick(12);
  for (int i = 0; i < EDITS; i++) {
    Transaction edit = graph_begin(graph);
    edit_at_random(graph);
    graph_end(graph, edit);
    clear_error(graph->context);
  }
  bool is_kept = false;
  if (pick(3))
    is_kept = graph_end(graph, round);
  else
    graph_rollback(graph, round);
  allocations_left = -1;
  clear_error(graph->context);
  return is_kept;
}

// Saving moves new nodes forward, so this puts the copy's nodes back in the original's order.
static void match_order(Graph *copy, const Graph *original) {
  NodeList order = {0};
  EACH_BODY (body, original) {
    Body *twin = body_is_function(body) ? graph_function(copy, body->name) : copy->main;
    order.count = 0;
    EACH_NODE (node, body)
      if (twin && body_node(twin, node->name))
        (void)vec_push(copy->context, &order, body_node(twin, node->name));
    CHECK(twin && body_set_order(copy, twin, order.items, order.count));
  }
  vec_free(copy->context, &order);
}

static bool survives_saving(Fixture *fixture) {
  Fixture copy;
  Str bytes = fixture_bytes(fixture);
  fixture_open(&copy, bytes);
  mem_free(&fixture->context, (void *)bytes.data);
  match_order(copy.graph, fixture->graph);
  bool is_same = CHECK(strcmp(describe(fixture), describe(&copy)) == 0) && is_sound(copy.graph);
  fixture_close(&copy);
  return is_same;
}

static bool check_round(Fixture *fixture, int *kept_rounds) {
  Str before = fixture_bytes(fixture);
  bool is_kept = play_round(fixture->graph);
  Str after = fixture_bytes(fixture);
  *kept_rounds += is_kept && !str_equal(before, after);
  bool holds = CHECK(is_sound(fixture->graph)) &&
               (is_kept ? survives_saving(fixture) : CHECK(str_equal(before, after)));
  mem_free(&fixture->context, (void *)before.data);
  mem_free(&fixture->context, (void *)after.data);
  return holds;
}

int main(void) {
  int kept_rounds = 0;
  for (uint64_t seed = 1; seed <= SEEDS && checks_failed == 0; seed++) {
    Fixture fixture;
    state = seed;
    fixture_open(&fixture, str_from(model));
    real_allocate = fixture.context.allocate;
    fixture.context.allocate = allocate_until_refused;
    for (int round = 0; round < ROUNDS && checks_failed == 0; round++)
      if (!check_round(&fixture, &kept_rounds))
        fprintf(stderr, "seed %" PRIu64 ": %s\n", seed, describe(&fixture));
    fixture_close(&fixture);
  }
  CHECK(kept_rounds > SEEDS);
  return check_summary();
}
