// Names, inputs, control edges and removal. Attributes and ops are in set_attr.c.
#include "graph/edit.h"

#include "graph/build.h"
#include "graph/function.h"
#include "graph/internal.h"
#include "graph/keep.h"

#include <inttypes.h>

bool check_editable(Graph *graph, const Node *node) {
  if (failed(graph->context)) return false;
  if (node->body->graph != graph) return node_fail(node, STATUS_FAILED, "it is in another graph");
  if (!node_is_live(node) || node->body->is_removed)
    return node_fail(node, STATUS_FAILED, "it was removed");
  return !(node->flags & NODE_MISSING) || node_fail(node, STATUS_FAILED, "it cannot be edited");
}

bool check_real(Graph *graph, const Node *node, const char *verb) {
  return check_editable(graph, node) &&
         (!node_is_pseudo(node) || node_fail(node, STATUS_FAILED, "only a node can %s", verb));
}

bool check_source(const Body *body, Value value) {
  const Node *node = value.node;
  Context *context = body->graph->context;
  if (!node) return fail(context, STATUS_FAILED, "an input is absent");
  if (!node_is_live(node)) return fail(context, STATUS_FAILED, "%s was removed", LABEL(node));
  if (node->body != body)
    return fail(context, STATUS_FAILED, "%s cannot be used in another %s", LABEL(node),
                node->body->graph == body->graph ? "body" : "graph");
  if (node->flags & (NODE_RESULT | NODE_ANCHOR | NODE_HEADER))
    return fail(context, STATUS_FAILED, "%s cannot be an input", LABEL(node));
  if (value.port == PORT_CONTROL || value.port >= PORT_SPELLED) return true;
  int64_t count = node_output_count(node);
  if (value.port < 0 || (count >= 0 && value.port >= count))
    return fail(context, STATUS_FAILED, "%s has no output %" PRId32, LABEL(node), value.port);
  return value_can_be_spelled(value) ||
         fail(context, STATUS_FAILED,
              "a function refers to outputs by name, and those of %s are unknown; declare its op",
              LABEL(node));
}

bool check_data_value(const Body *body, Value value) {
  return check_source(body, value) &&
         (value.port != PORT_CONTROL ||
          node_fail(value.node, STATUS_FAILED, "a control edge carries no value"));
}

bool dtype_fits(DType actual, DType expected) {
  return actual == expected || dtype_base(actual) == expected || actual == DT_INVALID ||
         expected == DT_INVALID;
}

bool check_input_type(const Node *node, size_t index, Value value) {
  DType expected = node_expected_dtype(node, index), actual = value_dtype(value);
  return dtype_fits(actual, expected) ||
         node_fail(node, STATUS_FAILED, "input %zu takes %s, but %s gives %s", index + 1,
                   dtype_name(expected), QUOTED(value.node->name), dtype_name(actual));
}

bool is_valid_node_name(Str name) {
  for (size_t i = 0; i < name.size; i++) {
    char c = name.data[i];
    bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z', is_digit = c >= '0' && c <= '9';
    bool is_inner_mark = i > 0 && (c == '/' || c == '-' || c == '>');
    if (!is_letter && !is_digit && c != '.' && c != '_' && !is_inner_mark) return false;
  }
  return name.size > 0;
}

bool give_name(Node *node, Str name) {
  if (!name.data || !raw_set_name(node, name)) return false;
  EACH_USE (use, node)
    if (!(use->consumer->flags & NODE_ANCHOR) && !raw_touch(use->consumer)) return false;
  return refresh_kept_flags(node);
}

static bool rename_result(Node *result, Str name) {
  if (result_name_is_taken(result->body, name))
    return node_fail(result, STATUS_FAILED, "the name %s is taken", QUOTED(name));
  if (graph_find_op(result->body->graph, result->body->name))
    return node_fail(result, STATUS_FAILED, "the function's callers refer to it by name");
  return raw_set_name(result, arena_copy(&result->body->graph->arena, name));
}

// A name whose node is gone, but whose anchor now holds this node, is as good as free.
static bool can_take_name(const Node *node, Str name) {
  const Body *body = node->body;
  if (names_find(body->graph, &body->names, name)) return false;
  const Node *anchor = body_is_function(body) ? NULL : anchor_of(body->graph, name);
  return !anchor || anchor->inputs[0].producer == node;
}

bool node_rename(Graph *graph, Node *node, Str name) {
  if (!check_editable(graph, node)) return false;
  if (str_equal(node->name, name)) return true;
  if (node->flags & (NODE_HEADER | NODE_ANCHOR))
    return node_fail(node, STATUS_FAILED, "cannot be renamed");
  if (!is_valid_node_name(name))
    return node_fail(node, STATUS_FAILED,
                     "TensorFlow would refuse the name %s: use letters, digits and _ . / - >",
                     QUOTED(name));
  if (node->flags & NODE_RESULT) return rename_result(node, name);
  if (!can_take_name(node, name))
    return node_fail(node, STATUS_FAILED, "the name %s is taken", QUOTED(name));
  Str stored = arena_copy(&graph->arena, name);
  return stored.data && anchor_follow_rename(node, stored) && colocation_retarget(node, stored) &&
         give_name(node, stored);
}

bool node_set_input(Graph *graph, Node *node, size_t index, Value value) {
  if (!check_editable(graph, node) || !check_data_value(node->body, value)) return false;
  if (index >= node->input_count)
    return node_fail(node, STATUS_FAILED, "it has no input %zu", index + 1);
  Value old = node_input(node, index);
  if (value_equal(old, value)) return true;
  if (!check_input_type(node, index, value)) return false;
  bool fills_gap = old.node->flags & NODE_MISSING;
  return (fills_gap || note_new_input(node, old, value)) &&
         raw_set_edge(&node->inputs[index], value);
}

static bool replace_edges(Node *node, const Value *values, size_t count) {
  Context *context = node_context(node);
  NodeList controls = {0};
  while (!failed(context) && node_edge_count(node)) {
    if (node->control_count)
      (void)vec_push(context, &controls, node_control_input(node, node->control_count - 1));
    raw_pop_edge(node);
  }
  for (size_t i = 0; i < count && !failed(context); i++) raw_push_edge(node, values[i]);
  while (controls.count && !failed(context))
    raw_push_edge(node, node_output(vec_pop(&controls), PORT_CONTROL));
  vec_free(context, &controls);
  return !failed(context);
}

bool node_set_inputs(Graph *graph, Node *node, const Value *values, size_t count) {
  if (!check_real(graph, node, "have its inputs replaced")) return false;
  bool is_same = count == node->input_count;
  for (size_t i = 0; i < count; i++) {
    if (!check_data_value(node->body, values[i])) return false;
    is_same = is_same && value_equal(values[i], node_input(node, i));
  }
  return is_same || (suspect(node) && note_reshaped(node) && replace_edges(node, values, count) &&
                     infer_attrs(node, NULL, 0, node_set_attr));
}

bool node_add_control_input(Graph *graph, Node *node, Node *producer) {
  Value edge = node_output(producer, PORT_CONTROL);
  if (!check_real(graph, node, "have control inputs") || !check_source(node->body, edge))
    return false;
  if (node == producer) return node_fail(node, STATUS_FAILED, "it cannot wait for itself");
  return node_has_control_input(node, producer) || raw_push_edge(node, edge);
}

static bool remove_control_edge(Edge *edge) {
  Node *node = edge->consumer;
  const Edge *last = &node->inputs[node_edge_count(node) - 1];
  return (edge == last || raw_set_edge(edge, edge_value(last))) && raw_pop_edge(node);
}

bool node_remove_control_input(Graph *graph, Node *node, const Node *producer) {
  if (!check_real(graph, node, "lose control inputs")) return false;
  for (Edge *edge; (edge = find_control_edge(node, producer));)
    if (!remove_control_edge(edge)) return false;
  return true;
}

// A control edge from a Switch fires in both branches; one from an Identity of its output does not.
static Node *pivot_for(Graph *graph, Value value) {
  if (!node_has_trait(value.node, TRAIT_SWITCH)) return value.node;
  return identity_add(graph, value, (Str){0});
}

bool node_wait_for_value(Graph *graph, Node *node, Value value) {
  return !failed(graph->context) && check_source(node->body, value) &&
         node_add_control_input(graph, node, pivot_for(graph, value));
}

bool node_copy_control_inputs(Graph *graph, Node *node, const Node *source) {
  for (uint32_t i = 0; !failed(graph->context) && i < source->control_count; i++)
    if (node_control_input(source, i) != node)
      node_add_control_input(graph, node, node_control_input(source, i));
  return !failed(graph->context);
}

// Editing one control edge may move another, so this lists their consumers first.
static bool list_waiters(const Node *node, NodeList *waiters) {
  EACH_USE (use, node)
    if (use->port == PORT_CONTROL && !vec_push(node_context(node), waiters, use->consumer))
      return false;
  return true;
}

static bool move_wait(Node *waiter, const Node *node, Node *replacement) {
  Edge *edge = find_control_edge(waiter, node);
  if (waiter == replacement || node_has_control_input(waiter, replacement))
    return remove_control_edge(edge);
  return (!(waiter->flags & NODE_ANCHOR) || suspect(waiter)) &&
         raw_set_edge(edge, node_output(replacement, PORT_CONTROL));
}

bool node_move_control_uses(Graph *graph, Node *node, Node *replacement) {
  if (!check_editable(graph, node) ||
      !check_source(node->body, node_output(replacement, PORT_CONTROL)))
    return false;
  NodeList waiters = {0};
  if (node != replacement) list_waiters(node, &waiters);
  while (waiters.count && !failed(graph->context)) move_wait(vec_pop(&waiters), node, replacement);
  vec_free(graph->context, &waiters);
  return !failed(graph->context);
}

static bool is_always_ready(const Node *node) {
  return (node->flags & NODE_ARGUMENT) || (node_is(node, "Const") && !node->control_count);
}

static bool list_prerequisites(Graph *graph, const Node *node, NodeList *prerequisites) {
  for (uint32_t i = 0; i < node_edge_count(node) && !failed(graph->context); i++) {
    Value input = edge_value(&node->inputs[i]);
    if (is_always_ready(input.node)) continue;
    Node *prerequisite = input.port == PORT_CONTROL ? input.node : pivot_for(graph, input);
    (void)vec_push(graph->context, prerequisites, prerequisite);
  }
  return !failed(graph->context);
}

static void hand_on_wait(Graph *graph, Node *waiter, const Node *node, const NodeList *awaited) {
  bool is_result = waiter->flags & NODE_RESULT;
  if (is_result)
    function_remove_port(graph, waiter);
  else
    remove_control_edge(find_control_edge(waiter, node));
  for (size_t i = 0; i < awaited->count; i++) {
    if (is_result)
      function_add_control_result(graph, node->body, awaited->items[i]);
    else if (awaited->items[i] != waiter)
      node_add_control_input(graph, waiter, awaited->items[i]);
  }
}

static bool hand_on_control_uses(Graph *graph, Node *node) {
  NodeList waiters = {0}, prerequisites = {0};
  if (list_waiters(node, &waiters) && list_prerequisites(graph, node, &prerequisites))
    while (waiters.count && keep_going(graph->context))
      hand_on_wait(graph, vec_pop(&waiters), node, &prerequisites);
  vec_free(graph->context, &waiters);
  vec_free(graph->context, &prerequisites);
  return !failed(graph->context);
}

static bool fail_still_used(const Edge *use) {
  if (use->consumer->flags & NODE_ANCHOR)
    return node_fail(use->producer, STATUS_FAILED, "it cannot be removed: %s needs it",
                     anchor_purpose(use->consumer));
  return node_fail(use->producer, STATUS_FAILED, "it cannot be removed while %s uses it",
                   LABEL(use->consumer));
}

bool node_remove(Graph *graph, Node *node) {
  if (!check_real(graph, node, "be removed this way")) return false;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL || (use->consumer->flags & NODE_ANCHOR))
      return fail_still_used(use);
  return (!node->uses || hand_on_control_uses(graph, node)) &&
         colocation_retarget(node, (Str){0}) && raw_remove_node(node);
}

bool nodes_remove(Graph *graph, Node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!check_real(graph, nodes[i], "be removed this way")) return false;
  for (size_t i = 0; i < count; i++) nodes[i]->flags |= NODE_MARKED;
  for (size_t i = 0; i < count; i++)
    EACH_USE (use, nodes[i])
      if (!(use->consumer->flags & NODE_MARKED) && !failed(graph->context)) fail_still_used(use);
  for (size_t i = 0; i < count; i++) nodes[i]->flags &= ~(uint32_t)NODE_MARKED;

  for (size_t i = 0; i < count && keep_going(graph->context); i++)
    if (node_is_live(nodes[i])) raw_remove_node(nodes[i]);
  for (size_t i = 0; i < count && keep_going(graph->context); i++)
    colocation_retarget(nodes[i], (Str){0});
  return !failed(graph->context);
}

bool node_is_disposable(const Node *node) {
  return !node->uses && node_is_live(node) && !node_is_pseudo(node) && !node_has_effects(node);
}

bool node_remove_unused(Graph *graph, Node *node) {
  NodeList pending = {0};
  while (keep_going(graph->context)) {
    if (node_is_disposable(node) && !node_is_placeholder(node) && node_remove(graph, node))
      for (uint32_t i = 0; i < node_edge_count(node); i++)
        if (!node->inputs[i].producer->uses)
          (void)vec_push(graph->context, &pending, node->inputs[i].producer);
    if (pending.count == 0) break;
    node = vec_pop(&pending);
  }
  vec_free(graph->context, &pending);
  return !failed(graph->context);
}

bool body_set_order(Graph *graph, Body *body, Node *const *order, size_t count) {
  if (failed(graph->context)) return false;
  size_t live = 0, listed = 0;
  EACH_NODE (node, body) {
    node->flags |= NODE_MARKED;
    live++;
  }
  for (size_t i = 0; i < count; i++) {
    listed += (order[i]->flags & NODE_MARKED) != 0;
    order[i]->flags &= ~(uint32_t)NODE_MARKED;
  }
  if (listed == live && count == live) return raw_set_order(body, order, count);
  EACH_NODE (node, body) node->flags &= ~(uint32_t)NODE_MARKED;
  return fail(graph->context, STATUS_FAILED, "an order must list each node of its body once");
}
