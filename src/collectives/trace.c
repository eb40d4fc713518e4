#include "collectives/tracer.h"

// Calls of calls can multiply without bound. The trace passes through at most this many nodes and
// edges of functions, plus so many for each node that the graph has.
enum { BASE_STEPS = 1 << 22, STEPS_PER_NODE = 64 };

static bool may_call(const Op *op) {
  if (!op->def) return true;
  for (size_t i = 0; i < op->def->attr_count; i++)
    if (op->def->attrs[i].kind == ATTR_FUNC) return true;
  return false;
}

static void visit(Tracer *tracer, Node *node) {
  Slot slot = {.wait = vec_last(&tracer->frames).gate};
  for (size_t i = 0; i < node_edge_count(node); i++) {
    const Edge *edge = &node->inputs[i];
    uint32_t guards = tracer->slots[edge->producer->id].guards;
    if (guards > slot.guards) slot.guards = guards;
    slot.wait = wait_for_both(tracer->job, slot.wait, fact_of(tracer, edge_value(edge)).wait);
  }
  tracer->slots[node->id] = slot;

  if (node_collective(node))
    record_collective(tracer, node, node_collective(node));
  else if (may_call(node->op))
    open_call(tracer, node);
  else if (!(node->flags & NODE_FED))
    evaluate_node(tracer, node);
}

static bool trace_from(Tracer *tracer, Body *root) {
  if (!enter_body(tracer, (Frame){.body = root})) return false;
  while (tracer->frames.count && keep_going(tracer->context)) {
    Frame *frame = &vec_last(&tracer->frames);
    const NodeList *order = &tracer->bodies[frame->body->id].order;
    if (frame->open.kind != CALL_NONE)
      continue_call(tracer);
    else if (frame->next_node < order->count)
      visit(tracer, order->items[frame->next_node++]);
    else
      leave_body(tracer);
  }
  return !failed(tracer->context);
}

// Functions that nothing calls come first, so that the others get their arguments from them.
static bool trace_remaining_functions(Tracer *tracer) {
  for (int pass = 0; pass < 2; pass++) {
    EACH_BODY (body, tracer->graph) {
      const BodyState *state = &tracer->bodies[body->id];
      if (!state->communicates || state->has_run || (pass == 0 && state->has_caller)) continue;
      if (!trace_from(tracer, body)) return false;
    }
  }
  return true;
}

static void tracer_free(Tracer *tracer) {
  for (size_t i = 0; tracer->bodies && i < tracer->graph->bodies.count; i++)
    vec_free(tracer->context, &tracer->bodies[i].order);
  vec_free(tracer->context, &tracer->frames);
  vec_free(tracer->context, &tracer->callees);
  vec_free(tracer->context, &tracer->placements);
  map_free(tracer->context, &tracer->token_holders);
  map_free(tracer->context, &tracer->turn_counts);
  arena_free(&tracer->arena);
  arena_free(&tracer->scratch);
}

bool job_trace(Job *job, Graph *graph, TraceScope scope) {
  Tracer tracer = {
      .job = job,
      .graph = graph,
      .context = job->context,
      .scope = scope,
      .arena = {.context = job->context},
      .scratch = {.context = job->context},
      .steps_left = BASE_STEPS + (size_t)STEPS_PER_NODE * graph->node_count,
  };
  tracer.slots = ARENA_NEW(&tracer.arena, Slot, graph->node_count);
  tracer.bodies = ARENA_NEW(&tracer.arena, BodyState, graph->bodies.count);
  bool is_done = !failed(job->context) && mark_communicating_bodies(&tracer) &&
                 trace_from(&tracer, graph->main) &&
                 (scope == TRACE_FROM_MAIN || trace_remaining_functions(&tracer)) &&
                 job_add_participants(job, tracer.placements.items, tracer.placements.count) &&
                 link_listed_waits(&tracer);
  job->worker_count++;
  tracer_free(&tracer);
  return is_done;
}
