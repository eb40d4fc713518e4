#include "model/value_flow.h"

#include "model/sweep.h"

const Node *flow_group(const ValueFlow *flow, const Node *source) {
  const Node **leaders = flow->leaders;
  while (leaders[source->id]) {
    const Node *next = leaders[source->id];
    if (leaders[next->id]) leaders[source->id] = leaders[next->id];
    source = next;
  }
  return source;
}

void flow_join_groups(ValueFlow *flow, const Node *a, const Node *b) {
  a = flow_group(flow, a);
  b = flow_group(flow, b);
  if (a != b) flow->leaders[b->id] = a;
}

const Node *flow_at_input(const ValueFlow *flow, const Node *node, size_t index) {
  const Passage *passage = flow->passages[node->id];
  return passage && index < node->input_count ? passage->inputs[index] : NULL;
}

const Node *flow_at_output(const ValueFlow *flow, const Node *node, size_t port) {
  const Passage *passage = flow->passages[node->id];
  return passage && port < passage->output_count ? passage->outputs[port] : NULL;
}

static Passage *passage_of(ValueFlow *flow, Node *node) {
  if (flow->passages[node->id]) return flow->passages[node->id];
  int64_t count = node_output_count(node);
  Passage *passage = ARENA_NEW(&flow->arena, Passage, 1);
  if (!passage) return NULL;
  // A call's own count is checked against its function's, and a wrong one could be huge.
  passage->output_count = count < 0 || count > flow->graph->node_count ? 0 : (size_t)count;
  passage->inputs = ARENA_NEW(&flow->arena, const Node *, node->input_count + 1);
  passage->outputs = ARENA_NEW(&flow->arena, const Node *, passage->output_count + 1);
  if (failed(flow->graph->context) || !vec_push(flow->graph->context, &flow->reached, node))
    return NULL;
  return flow->passages[node->id] = passage;
}

static void reach_output(ValueFlow *flow, Node *node, size_t port, const Node *source) {
  Passage *passage = passage_of(flow, node);
  if (!passage || port >= passage->output_count) return;
  if (passage->outputs[port]) {
    flow_join_groups(flow, passage->outputs[port], source);
    return;
  }
  passage->outputs[port] = source;
  if (!passage->is_pending)
    passage->is_pending = vec_push(flow->graph->context, &flow->pending, node);
}

static void arrive(ValueFlow *flow, Arrival arrival) {
  (void)vec_push(flow->graph->context, &flow->arrivals, arrival);
}

// Grappler may call another implementation in a function's place, with the same arguments.
static void enter_implementations(ValueFlow *flow, const Body *callee, size_t position,
                                  const Node *source) {
  DType dtype = value_dtype(node_output(callee->arguments.items[position], 0));
  for (const Body *other = flow->next_implementation[callee->id]; other && other != callee;
       other = flow->next_implementation[other->id])
    if (other->arguments.count == callee->arguments.count &&
        value_dtype(node_output(other->arguments.items[position], 0)) == dtype)
      reach_output(flow, other->arguments.items[position], 0, source);
}

static void enter_functions(ValueFlow *flow, Arrival call, size_t position) {
  BodyList callees = {0};
  node_callees(call.user, &callees);
  if (callees.count == 0) arrive(flow, call);
  for (size_t i = 0; i < callees.count; i++) {
    const Body *callee = callees.items[i];
    if (position >= callee->arguments.count || callee->is_generic) {
      arrive(flow, call);
      continue;
    }
    if (!flow_at_output(flow, callee->arguments.items[position], 0))
      enter_implementations(flow, callee, position, call.source);
    reach_output(flow, callee->arguments.items[position], 0, call.source);
  }
  vec_free(flow->graph->context, &callees);
  if (node_is_loop(call.user)) reach_output(flow, call.user, position, call.source);
}

static void leave_function(ValueFlow *flow, const Node *result, const Node *source) {
  size_t position = flow->positions[result->id];
  EACH_CALLER (site, &flow->calls, result->body) {
    if (node_first_argument(site->node) < 0)
      arrive(flow, (Arrival){site->node, UINT32_MAX, .source = source});
    else
      reach_output(flow, site->node, position, source);
  }
}

static bool only_forwards(const Node *node) {
  return node_has_trait(node, TRAIT_FORWARDS) && !node_has_trait(node, TRAIT_CHECKS) &&
         node->op->facts.effect <= EFFECT_READS_STATE;
}

static void follow(ValueFlow *flow, const Edge *use, const Node *source) {
  Node *user = use->consumer;
  Arrival arrival = {user, edge_index(use), .source = source};
  // Any op may take a reference where it expects a value.
  bool is_reference = dtype_is_ref(value_dtype(edge_value(use)));
  if (is_reference && (user->op->def || node_call_target(user) || node_is_pseudo(user)) &&
      !dtype_is_ref(node_expected_dtype(user, arrival.input)))
    return;
  Passage *passage = passage_of(flow, user);
  if (!passage || passage->inputs[arrival.input] || (user->flags & NODE_ANCHOR)) return;
  passage->inputs[arrival.input] = source;

  int first_argument = node_first_argument(user);
  if (user->flags & NODE_RESULT) {
    leave_function(flow, user, source);
  } else if (first_argument >= 0 && arrival.input >= (uint32_t)first_argument) {
    enter_functions(flow, arrival, arrival.input - (uint32_t)first_argument);
  } else if (only_forwards(user)) {
    reach_output(flow, user, arrival.input, source);
  } else if (node_has_trait(user, TRAITS_FLOW_START) && arrival.input == 0) {
    for (size_t port = 0; port < passage->output_count; port++)
      reach_output(flow, user, port, source);
  } else {
    arrive(flow, arrival);
    // An op that writes through a reference gives that reference.
    if (arrival.input == 0 && node_has_trait(user, TRAIT_WRITES_VARIABLE) &&
        dtype_is_ref(value_dtype(node_output(user, 0))))
      reach_output(flow, user, 0, source);
  }
}

// In order of discovery, so that a wide call is looked at once for all of its values.
static void spread(ValueFlow *flow) {
  for (size_t i = 0; i < flow->pending.count && keep_going(flow->graph->context); i++) {
    const Node *node = flow->pending.items[i];
    flow->passages[node->id]->is_pending = false;
    EACH_USE (use, node)
      if (use->port >= 0 && flow_at_output(flow, node, (size_t)use->port))
        follow(flow, use, flow_at_output(flow, node, (size_t)use->port));
  }
}

static void compare_ports(ValueFlow *flow, Node *call, const Node *inner, const Node *outer) {
  if (!inner != !outer) arrive(flow, (Arrival){call, UINT32_MAX, inner ? inner : outer, true});
}

static void find_mixed_calls(ValueFlow *flow, const Body *function) {
  EACH_CALLER (site, &flow->calls, function) {
    Node *call = site->node;
    int first = node_first_argument(call);
    for (size_t i = 0; i < function->arguments.count; i++)
      compare_ports(flow, call, flow_at_output(flow, function->arguments.items[i], 0),
                    first < 0 ? NULL : flow_at_input(flow, call, (size_t)first + i));
    if (node_is_loop(call) && node_function(call, "body") != function) continue;
    for (size_t i = 0; i < function->results.count; i++)
      compare_ports(flow, call, flow_at_input(flow, function->results.items[i], 0),
                    flow_at_output(flow, call, i));
  }
}

bool value_flow_trace(ValueFlow *flow, Graph *graph, const NodeList *sources) {
  Context *context = graph->context;
  *flow = (ValueFlow){graph, .arena = {.context = context}};
  flow->passages = ARENA_NEW(&flow->arena, Passage *, graph->node_count + 1);
  flow->positions = ARENA_NEW(&flow->arena, uint32_t, graph->node_count + 1);
  flow->leaders = ARENA_NEW(&flow->arena, const Node *, graph->node_count + 1);
  flow->next_implementation = link_implementations(&flow->arena, graph, false);
  if (failed(context) || !call_graph_make(&flow->calls, graph)) return false;
  EACH_BODY (body, graph)
    for (uint32_t i = 0; i < body->results.count; i++)
      flow->positions[body->results.items[i]->id] = i;
  for (size_t i = 0; i < sources->count; i++)
    reach_output(flow, sources->items[i], 0, sources->items[i]);
  spread(flow);
  EACH_BODY (body, graph)
    if (keep_going(context)) find_mixed_calls(flow, body);
  return !failed(context);
}

void value_flow_free(ValueFlow *flow) {
  Context *context = flow->arena.context;
  if (!context) return;
  vec_free(context, &flow->reached);
  vec_free(context, &flow->pending);
  vec_free(context, &flow->arrivals);
  call_graph_free(&flow->calls);
  arena_free(&flow->arena);
}
