#include "model/inline.h"

#include "graph/build.h"
#include "graph/device_name.h"
#include "graph/effects.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "graph/replace.h"

// Names grow with each level of calls. Past this, they start afresh.
enum { LONGEST_SCOPE = 512 };

typedef struct {
  Graph *graph;
  Arena arena;
  Node *call;
  const Body *callee;
  const bool *has_state;
  Str scope;
  Value *arguments, *results;
  uint32_t first_copy, end_of_copies;
  bool follows_frames; // The call may be in a TensorFlow 1 branch or loop.
  Node *start, *end;   // NoOps, where something must be waited for.
} Inlining;

bool node_is_worth_waiting_for(const Node *node, const bool *has_state) {
  const Body *callee = node_call_target(node);
  if (callee && !has_state[callee->id]) return false;
  return (callee || node_has_effects(node)) && node_own_effect(node) != EFFECT_RANDOM;
}

static Node *add_helper(Inlining *inlining, const char *op, const char *name, const Value *inputs,
                        size_t count) {
  Str scope = inlining->scope;
  return node_add(inlining->graph,
                  (NodeSpec){.op = str_from(op),
                             .beside = inlining->call,
                             .name = arena_format(&inlining->arena, "%.*s%s", (int)scope.size,
                                                  scope.data, name),
                             .inputs = inputs,
                             .input_count = count});
}

// A call in a branch that is not taken must not run, even in part.
static void add_start(Inlining *inlining) {
  const Node *call = inlining->call;
  if (!call->control_count && !(inlining->follows_frames && call->input_count)) return;
  inlining->start = add_helper(inlining, "NoOp", "call_start", NULL, 0);
  node_copy_control_inputs(inlining->graph, inlining->start, call);
  for (uint32_t i = 0; inlining->follows_frames && i < call->input_count; i++)
    node_wait_for_value(inlining->graph, inlining->start, node_input(call, i));
}

// A reference is read when the call starts.
static void gather_arguments(Inlining *inlining) {
  for (uint32_t i = 0; i < inlining->call->input_count && !failed(inlining->graph->context); i++) {
    Value *argument = &inlining->arguments[i];
    *argument = node_input(inlining->call, i);
    if (!dtype_is_ref(value_dtype(*argument))) continue;
    *argument = node_output(add_helper(inlining, "Identity", "call_input", argument, 1), 0);
    if (inlining->start) node_add_control_input(inlining->graph, argument->node, inlining->start);
  }
}

static bool waits_for_start(const Inlining *inlining, const Node *node) {
  return node->id >= inlining->first_copy && (inlining->follows_frames || !node_is(node, "Const"));
}

static bool needs_own_wait(const Inlining *inlining, const Node *copy) {
  for (uint32_t i = 0; i < node_edge_count(copy); i++)
    if (waits_for_start(inlining, copy->inputs[i].producer)) return false;
  return waits_for_start(inlining, copy);
}

static void wait_at_end(Inlining *inlining, Node *node) {
  if (!inlining->end) inlining->end = add_helper(inlining, "NoOp", "call_end", NULL, 0);
  node_add_control_input(inlining->graph, inlining->end, node);
}

// A function that is called by its name runs on one device, and runs all of its stateful nodes.
// A PartitionedCall runs what its results and control results need, wherever they ask to be.
static bool is_called_by_name(const Inlining *inlining) {
  return !node_has_trait(inlining->call, TRAIT_CALL);
}

static void place_copy(Inlining *inlining, Node *copy, Str device) {
  Buffer merged = {.context = inlining->graph->context};
  if (node_device(copy).size && !is_called_by_name(inlining)) {
    Placement outer = placement_within((Placement){0}, device);
    placement_print(&merged, placement_within(outer, node_device(copy)));
    device = buffer_str(&merged);
  }
  node_set_device(inlining->graph, copy, device);
  buffer_free(&merged);
}

static void settle_copies(Inlining *inlining, const NodeList *control_results) {
  Graph *graph = inlining->graph;
  Str device = node_device(inlining->call);
  for (uint32_t id = inlining->first_copy; id < inlining->end_of_copies; id++) {
    Node *copy = graph_node_by_id(graph, id);
    if (node_is_pseudo(copy) || failed(graph->context)) continue;
    if (device.size) place_copy(inlining, copy, device);
    if (inlining->start && needs_own_wait(inlining, copy))
      node_add_control_input(graph, copy, inlining->start);
    if (is_called_by_name(inlining) && node_is_worth_waiting_for(copy, inlining->has_state))
      wait_at_end(inlining, copy);
  }
  for (size_t i = 0; i < control_results->count && !failed(graph->context); i++) {
    Node *node = control_results->items[i];
    if (node->control_count || !node_call_target(node) ||
        node_is_worth_waiting_for(node, inlining->has_state))
      wait_at_end(inlining, node);
  }
}

static void finish_results(Inlining *inlining) {
  for (size_t i = 0; i < inlining->callee->results.count && !failed(inlining->graph->context);
       i++) {
    Value *result = &inlining->results[i];
    bool is_early = inlining->start && !waits_for_start(inlining, result->node);
    if (!inlining->end && !is_early) continue;
    bool is_spare = result->node->id >= inlining->first_copy && !result->node->uses &&
                    node_is(result->node, "Identity");
    if (!is_spare)
      *result = node_output(add_helper(inlining, "Identity", "call_output", result, 1), 0);
    if (inlining->end) node_add_control_input(inlining->graph, result->node, inlining->end);
    if (is_early) node_add_control_input(inlining->graph, result->node, inlining->start);
  }
}

static bool is_known_by_name(const Node *call) {
  return (call->flags & NODE_KEPT) || node_may_be_output(call);
}

// Whatever waited for the call waits for its effects, and for what it waited for itself.
static void hand_on_waits(Inlining *inlining) {
  Graph *graph = inlining->graph;
  Node *call = inlining->call;
  while (call->control_count && !failed(graph->context))
    node_remove_control_input(graph, call, node_control_input(call, call->control_count - 1));
  if (!node_has_control_uses(call) && inlining->callee->results.count) return;
  if (!inlining->end) inlining->end = add_helper(inlining, "NoOp", "call_end", NULL, 0);
  if (inlining->start) node_add_control_input(graph, inlining->end, inlining->start);
  if (inlining->end) node_move_control_uses(graph, call, inlining->end);
}

// Gives the node that has the call's name now, if any needs to.
static Node *replace_call(Inlining *inlining, bool keeps_name) {
  Graph *graph = inlining->graph;
  size_t count = inlining->callee->results.count;
  Node *replacement = NULL;
  if (count == 0)
    replacement = inlining->end;
  else if (keeps_name)
    replacement = add_helper(inlining, count == 1 ? "Identity" : "IdentityN", "call",
                             inlining->results, count);
  if (replacement)
    node_replace(graph, inlining->call, replacement);
  else if (!inlining->call->uses)
    node_remove(graph, inlining->call);
  else
    node_replace_values(graph, inlining->call, inlining->results, count, UINT32_MAX);
  return keeps_name ? replacement : NULL;
}

// Removes the new nodes that nothing needs, effects and all, as the call would not have run them.
static void remove_leftovers(const Inlining *inlining, uint32_t first, const Node *replacement) {
  Graph *graph = inlining->graph;
  NodeList pending = {0};
  for (uint32_t id = first; id < graph->node_count; id++)
    (void)vec_push(graph->context, &pending, graph_node_by_id(graph, id));
  for (size_t i = 0; i < inlining->callee->arguments.count; i++)
    (void)vec_push(graph->context, &pending, inlining->arguments[i].node);
  while (pending.count && keep_going(graph->context)) {
    Node *node = vec_pop(&pending);
    if (node == replacement || node->uses || !node_is_live(node) || node_is_pseudo(node)) continue;
    if (node->id < first) {
      node_remove_unused(graph, node);
    } else if (node != inlining->end || !node->control_count) {
      for (uint32_t i = 0; i < node_edge_count(node); i++)
        (void)vec_push(graph->context, &pending, node->inputs[i].producer);
      node_remove(graph, node);
    }
  }
  vec_free(graph->context, &pending);
}

bool inline_call(Graph *graph, Node *call, const bool *has_state) {
  Context *context = graph->context;
  Inlining inlining = {
      graph, {.context = context}, call, node_call_target(call), .has_state = has_state};
  Str scope = call->name.size > LONGEST_SCOPE ? STR("inlined") : call->name;
  inlining.scope = arena_format(&inlining.arena, "%.*s/", (int)scope.size, scope.data);
  inlining.arguments = ARENA_NEW(&inlining.arena, Value, call->input_count + 1);
  inlining.results = ARENA_NEW(&inlining.arena, Value, inlining.callee->results.count + 1);
  inlining.follows_frames = graph_has_trait(graph, TRAITS_FLOW_START);
  bool keeps_name = is_known_by_name(call);
  uint32_t first_new = graph->node_count;
  NodeList control_results = {0};

  add_start(&inlining);
  gather_arguments(&inlining);
  inlining.first_copy = graph->node_count;
  function_copy_into(graph, call->body, inlining.callee, inlining.scope, inlining.arguments,
                     inlining.results, &control_results);
  inlining.end_of_copies = graph->node_count;
  settle_copies(&inlining, &control_results);
  finish_results(&inlining);
  hand_on_waits(&inlining);
  if (!failed(context)) remove_leftovers(&inlining, first_new, replace_call(&inlining, keeps_name));

  vec_free(context, &control_results);
  arena_free(&inlining.arena);
  return !failed(context);
}
