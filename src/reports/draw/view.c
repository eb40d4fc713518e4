#include "reports/draw/view.h"

#include "graph/node.h"
#include "graph/verify.h"
#include "reports/info/inventory.h"

Role node_role(const Node *node) {
  if (node->flags & NODE_ARGUMENT)
    return node_type(node, "T") == DT_RESOURCE ? ROLE_WEIGHT : ROLE_PORT;
  if (node_has_trait(node, TRAIT_PLACEHOLDER | TRAIT_PORT)) return ROLE_PORT;
  if (node_has_trait(node, TRAIT_VARIABLE | TRAIT_CONSTANT)) return ROLE_WEIGHT;
  bool only_forwards = node_has_trait(node, TRAIT_FORWARDS) &&
                       !node_has_trait(node, TRAIT_CHECKS | TRAIT_STOPS_GRADIENT) &&
                       !node_has_effects(node);
  if (only_forwards || node_is(node, "ReadVariableOp") || node_is(node, "NoOp"))
    return ROLE_PLUMBING;
  if (node_is_stage(node)) return ROLE_STAGE;
  if (node_call_target(node) || node_has_trait(node, TRAIT_BRANCH | TRAIT_LOOP | TRAITS_FLOW))
    return ROLE_CONTROL;
  return node_has_trait(node, TRAIT_CONVOLUTION | TRAIT_PRODUCT) ? ROLE_HEAVY : ROLE_OTHER;
}

static Context *context_of(const View *view) {
  return view->body->graph->context;
}

bool node_can_be_drawn(const Node *node) {
  return node_is_live(node) && !(node->flags & (NODE_ANCHOR | NODE_HEADER | NODE_CONTROL_RESULT));
}

void view_choose(View *view, Node *node) {
  if (node && node_can_be_drawn(node) && !view->notes[node->id].is_chosen)
    view->notes[node->id].is_chosen = vec_push(context_of(view), &view->nodes, node);
}

static void choose_inputs(View *view, const Node *node) {
  for (uint32_t i = 0; i < node_edge_count(node); i++) view_choose(view, node->inputs[i].producer);
}

void view_choose_all(View *view) {
  const Body *body = view->body;
  const NodeList *lists[] = {&body->arguments, &body->nodes, &body->results};
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    for (size_t j = 0; j < lists[i]->count; j++) view_choose(view, lists[i]->items[j]);
  // These are the inputs that name no node.
  for (size_t i = 0; i < view->nodes.count; i++) choose_inputs(view, view->nodes.items[i]);
}

static void keep_first(View *view, size_t count) {
  while (view->nodes.count > count) view->notes[vec_pop(&view->nodes)->id].is_chosen = false;
}

void view_widen(View *view, int64_t radius, size_t most) {
  size_t done = 0;
  for (; radius > 0 && done < view->nodes.count && view->nodes.count <= most; radius--) {
    for (size_t end = view->nodes.count; done < end; done++) {
      const Node *node = view->nodes.items[done];
      choose_inputs(view, node);
      EACH_USE (use, node) view_choose(view, use->consumer);
    }
  }
  view->is_cut_short = view->nodes.count > most;
  keep_first(view, most);
}

static void choose_signature_outputs(View *view) {
  Arena arena = {.context = context_of(view)};
  size_t count;
  const Signature *signatures = graph_signatures(&arena, view->body->graph, &count), *best = NULL;
  for (const Signature *signature = signatures; signature < signatures + count; signature++)
    if (str_is(signature->name, "serving_default") ||
        (!best && !str_starts_with(signature->name, STR("__"))))
      best = signature;
  for (size_t i = 0; best && i < best->output_count; i++)
    view_choose(view, best->outputs[i].value.node);
  arena_free(&arena);
}

// The function that does all the view's work, if there is one.
static Body *sole_callee(const View *view) {
  Body *callee = NULL;
  for (size_t i = 0; i < view->nodes.count; i++) {
    const Node *node = view->nodes.items[i];
    Role role = node_role(node);
    if (role == ROLE_WEIGHT || role == ROLE_PLUMBING || role == ROLE_PORT) continue;
    if (callee || !node_call_target(node)) return NULL;
    callee = node_call_target(node);
  }
  return callee;
}

void view_choose_served(View *view) {
  enum { DEEPEST_CALL = 16 };
  choose_signature_outputs(view);
  for (size_t i = 0; i < view->nodes.count; i++) choose_inputs(view, view->nodes.items[i]);
  Body *callee;
  for (int depth = 0; depth < DEEPEST_CALL && (callee = sole_callee(view)); depth++) {
    keep_first(view, 0);
    view->body = callee;
    view_choose_all(view);
  }
  if (view->nodes.count == 0 || view->body->nodes.count <= SMALL_VIEW) view_choose_all(view);
}

// A weight that nothing uses, or that was asked for, stays in sight.
static bool is_weight(const View *view, const Node *node) {
  if (!node->uses || view->notes[node->id].mark == MARK_FOCUS) return false;
  Role role = node_role(node);
  if (role == ROLE_WEIGHT) return true;
  bool passes_on =
      (role == ROLE_PLUMBING || node_has_trait(node, TRAIT_ENTER)) && node->input_count == 1;
  return passes_on && view->notes[node->inputs[0].producer->id].is_weight;
}

void view_settle(View *view) {
  NodeList order = {0}, inner = {0};
  Context *context = context_of(view);
  if (body_topological_order(view->body, &inner) &&
      vec_reserve(context, &order, view->nodes.count)) {
    for (size_t i = 0; i < view->nodes.count; i++)
      if (view->nodes.items[i]->flags & (NODE_ARGUMENT | NODE_MISSING))
        order.items[order.count++] = view->nodes.items[i];
    for (size_t i = 0; i < inner.count; i++)
      if (view->notes[inner.items[i]->id].is_chosen) order.items[order.count++] = inner.items[i];
    for (size_t i = 0; i < view->nodes.count; i++)
      if (view->nodes.items[i]->flags & NODE_RESULT)
        order.items[order.count++] = view->nodes.items[i];
  }
  vec_free(context, &inner);
  vec_free(context, &view->nodes);
  view->nodes = order;
  for (size_t i = 0; i < order.count; i++)
    view->notes[order.items[i]->id].is_weight = is_weight(view, order.items[i]);
}
