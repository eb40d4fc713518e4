// Takes the trace into functions and out again. As in TensorFlow, which inlines them, a node in a
// function waits only for the arguments that it uses, and an output only for its own result.
#include "collectives/tracer.h"
#include "graph/verify.h"

enum { LONGEST_IDENTITY_CHAIN = 16 };

typedef struct Caller {
  Body *body;
  struct Caller *next;
} Caller;

static void mark_body(Tracer *tracer, BodyList *marked, Body *body) {
  if (tracer->bodies[body->id].communicates) return;
  tracer->bodies[body->id].communicates = true;
  (void)vec_push(tracer->context, marked, body);
}

static void index_callers(Tracer *tracer, Caller **callers, Node *node) {
  node_callees(node, &tracer->callees);
  while (tracer->callees.count) {
    uint32_t callee = vec_pop(&tracer->callees)->id;
    tracer->bodies[callee].has_caller = true;
    Caller *caller = ARENA_NEW(&tracer->arena, Caller, 1);
    if (!caller) continue;
    *caller = (Caller){node->body, callers[callee]};
    callers[callee] = caller;
  }
}

bool mark_communicating_bodies(Tracer *tracer) {
  Caller **callers = ARENA_NEW(&tracer->arena, Caller *, tracer->graph->bodies.count);
  if (!callers) return false;
  BodyList marked = {0};
  EACH_BODY (body, tracer->graph) {
    if (!body_is_function(body)) continue;
    EACH_NODE (node, body) {
      if (!keep_going(tracer->context)) break;
      if (node_collective(node)) mark_body(tracer, &marked, body);
      index_callers(tracer, callers, node);
    }
  }
  while (marked.count)
    for (Caller *caller = callers[vec_pop(&marked)->id]; caller; caller = caller->next)
      mark_body(tracer, &marked, caller->body);
  vec_free(tracer->context, &marked);
  return !failed(tracer->context);
}

bool enter_body(Tracer *tracer, Frame frame) {
  BodyState *state = &tracer->bodies[frame.body->id];
  if (!state->has_run && !body_topological_order(frame.body, &state->order)) return false;
  state->has_run = state->is_running = true;
  size_t steps = 1 + frame.body->arguments.count + frame.body->results.count;
  for (size_t i = 0; i < state->order.count; i++) {
    tracer->slots[state->order.items[i]->id] = (Slot){0};
    steps += 1 + node_edge_count(state->order.items[i]);
  }
  // The main graph runs once, however many edges it has.
  if (!body_is_function(frame.body)) steps = 0;
  if (steps > tracer->steps_left)
    return fail(tracer->context, STATUS_LIMIT,
                "function %s is reached through too many calls to follow each one",
                QUOTED(frame.body->name));
  tracer->steps_left -= steps;
  return vec_push(tracer->context, &tracer->frames, frame);
}

static void push_callee(Tracer *tracer, Body *function) {
  if (function) (void)vec_push(tracer->context, &tracer->callees, function);
}

static void push_branch(Tracer *tracer, OpenCall *call, Body *branch, bool is_taken) {
  bool is_decided = call->kind == CALL_PLAIN;
  if (!branch || (is_decided && !is_taken && tracer->scope == TRACE_EVERY_FUNCTION)) return;
  push_callee(tracer, branch);
  if (is_decided && is_taken) call->taken = tracer->callees.count;
}

static void list_if_branches(Tracer *tracer, OpenCall *call, int64_t predicate) {
  push_branch(tracer, call, node_function(call->node, "then_branch"), predicate != 0);
  push_branch(tracer, call, node_function(call->node, "else_branch"), predicate == 0);
}

static void list_case_branches(Tracer *tracer, OpenCall *call, int64_t index) {
  Attr branches = node_attr(call->node, STR("branches")), branch;
  int64_t count = (int64_t)attr_count(branches), at = 0;
  int64_t taken = index >= 0 && index < count ? index : count - 1;
  for (AttrItems items = attr_items(branches); attr_next(&items, &branch); at++)
    push_branch(tracer, call, graph_function(tracer->graph, attr_func_name(branch)), at == taken);
}

// Whether the function that the call entered last is a branch that it does not take.
static bool is_in_skipped_branch(const OpenCall *call) {
  return call->taken && call->taken != call->next_callee;
}

// Pushes the functions that can run, in their order, and says how the node runs them.
static void list_callees(Tracer *tracer, OpenCall *call) {
  Node *node = call->node;
  Body *target = node_call_target(node);
  if (target) {
    call->kind = CALL_PLAIN;
    push_callee(tracer, target);
  } else if (node_has_trait(node, TRAIT_BRANCH)) {
    Fact selector = fact_of(tracer, node_input(node, 0));
    int64_t choice = fact_integer(tracer, selector);
    call->kind = choice == KEY_UNKNOWN ? CALL_BRANCH : CALL_PLAIN;
    bool is_if = node_function(node, "then_branch");
    (is_if ? list_if_branches : list_case_branches)(tracer, call, choice);
    call->first_argument = 1;
    call->gate = selector.wait;
  } else if (node_has_trait(node, TRAIT_LOOP)) {
    call->kind = CALL_LOOP;
    push_callee(tracer, node_function(node, "cond"));
    push_callee(tracer, node_function(node, "body"));
  } else {
    call->kind = CALL_OPAQUE;
    call->gate = tracer->slots[node->id].wait;
    node_callees(node, &tracer->callees);
  }
}

// Whether a loop's body returns this argument as it came.
static bool is_loop_invariant(const Body *body, size_t index) {
  if (!body || index >= body->results.count || index >= body->arguments.count) return false;
  Value source = node_input(body->results.items[index], 0);
  for (int i = 0;
       source.node && node_has_trait(source.node, TRAIT_FORWARDS) && i < LONGEST_IDENTITY_CHAIN;
       i++)
    source = node_input(source.node, (size_t)source.port);
  return source.node == body->arguments.items[index];
}

// A loop's output waits for its input, as the loop may not turn at all.
static void start_outputs(Tracer *tracer, const OpenCall *call) {
  int64_t count = node_output_count(call->node);
  if (call->kind == CALL_OPAQUE || count <= 0) return;
  Fact *outputs = open_outputs(tracer, call->node, (size_t)count);
  const Body *loop = call->kind == CALL_LOOP ? node_function(call->node, "body") : NULL;
  for (size_t i = 0; outputs && i < (size_t)count; i++) {
    Fact input = loop ? fact_of(tracer, node_input(call->node, i)) : (Fact){0};
    if (is_loop_invariant(loop, i)) outputs[i] = input;
    outputs[i].wait = wait_for_both(tracer->job, call->gate, input.wait);
  }
}

void open_call(Tracer *tracer, Node *node) {
  size_t first = tracer->callees.count;
  OpenCall call = {.node = node, .first_callee = first, .next_callee = first};
  list_callees(tracer, &call);
  bool communicates = false;
  for (size_t i = first; i < tracer->callees.count; i++)
    communicates |= tracer->bodies[tracer->callees.items[i]->id].communicates;
  if (!communicates) {
    tracer->callees.count = first;
    return;
  }
  Frame *frame = &vec_last(&tracer->frames);
  call.gate = wait_for_both(tracer->job, call.gate, frame->gate);
  for (size_t i = 0; i < node->control_count; i++)
    call.gate =
        wait_for_both(tracer->job, call.gate, tracer->slots[node_control_input(node, i)->id].wait);
  start_outputs(tracer, &call);
  frame->open = call;
}

static void pass_arguments(Tracer *tracer, const OpenCall *call, const Frame *inner) {
  const NodeList *arguments = &inner->body->arguments;
  const Body *loop = call->kind == CALL_LOOP ? node_function(call->node, "body") : NULL;
  Fact *facts = ARENA_NEW(&tracer->arena, Fact, arguments->count);
  for (size_t i = 0; facts && i < arguments->count; i++) {
    Value operand = node_input(call->node, call->first_argument + i);
    Fact given = fact_of(tracer, operand);
    given.operand = best_shaped(operand, given);
    bool is_same = call->kind == CALL_LOOP ? is_loop_invariant(loop, i) : call->kind != CALL_OPAQUE;
    Fact own = {.wait = given.wait, .origin_call = inner->call, .origin = {arguments->items[i], 0}};
    facts[i] = is_same ? given : own;
    tracer->slots[arguments->items[i]->id] = (Slot){given.wait, 0, 1, &facts[i]};
  }
}

// A function that calls itself is followed once, and its collectives may run any number of times.
static void note_recursion(Tracer *tracer) {
  Job *job = tracer->job;
  vec_last(&tracer->frames).repeats = true;
  for (size_t i = job->collectives.count - tracer->placements.count + tracer->repeating_count;
       i < job->collectives.count; i++)
    job->collectives.items[i].repeats = true;
  tracer->repeating_count = tracer->placements.count;
}

void continue_call(Tracer *tracer) {
  Job *job = tracer->job;
  Frame *outer = &vec_last(&tracer->frames);
  OpenCall *call = &outer->open;
  if (call->next_callee == tracer->callees.count) {
    tracer->callees.count = call->first_callee;
    call->kind = CALL_NONE;
    return;
  }
  Body *function = tracer->callees.items[call->next_callee++];
  bool is_skipped = outer->is_skipped || is_in_skipped_branch(call);
  if (tracer->bodies[function->id].is_running) {
    if (!is_skipped) note_recursion(tracer);
    return;
  }
  bool is_guarded = tracer->slots[call->node->id].guards > 0;
  Frame inner = {
      .body = function,
      .call = (uint32_t)job->calls.count,
      .gate = call->gate,
      .branch = call->kind == CALL_BRANCH || is_guarded ? ++job->branch_count : outer->branch,
      .repeats = outer->repeats || call->kind == CALL_LOOP || call->kind == CALL_OPAQUE,
      .is_skipped = is_skipped,
      .placement = placement_within(outer->placement, node_device(call->node)),
  };
  if (!vec_push(tracer->context, &job->calls, (Call){call->node, outer->call, is_guarded})) return;
  pass_arguments(tracer, call, &inner);
  enter_body(tracer, inner);
}

static void return_results(Tracer *tracer, OpenCall *call, const Body *function) {
  if (is_in_skipped_branch(call)) return;
  Job *job = tracer->job;
  Slot *slot = &tracer->slots[call->node->id];
  bool is_condition = call->kind == CALL_LOOP && call->next_callee < tracer->callees.count;
  for (size_t i = 0; i < function->results.count; i++) {
    Fact result = fact_of(tracer, node_input(function->results.items[i], 0));
    slot->wait = wait_for_both(job, slot->wait, result.wait);
    if (is_condition) call->gate = wait_for_both(job, call->gate, result.wait);
    if (is_condition || i >= slot->output_count) continue;
    result.wait =
        wait_for_both(job, wait_for_both(job, result.wait, call->gate), slot->outputs[i].wait);
    if (call->kind == CALL_PLAIN) slot->outputs[i] = result;
    slot->outputs[i].wait = result.wait;
  }
  for (size_t i = 0; i < function->control_results.count; i++) {
    const Node *result = function->control_results.items[i];
    if (node_edge_count(result))
      slot->wait = wait_for_both(job, slot->wait, tracer->slots[result->inputs->producer->id].wait);
  }
}

void leave_body(Tracer *tracer) {
  const Body *body = vec_last(&tracer->frames).body;
  size_t depth = tracer->frames.count;
  if (depth > 1) return_results(tracer, &tracer->frames.items[depth - 2].open, body);
  tracer->bodies[body->id].is_running = false;
  tracer->frames.count--;
}
