// Finds what a body's values need. A call needs only the arguments that its needed results do.
#include "eval/operator.h"

#include "graph/call_graph.h"
#include "graph/effects.h"
#include "graph/function.h"

// A call whose needed results keep growing gets them all, so that its function is not planned anew
// for each.
enum { MOST_PLANS_FOR_A_CALL = 4 };

typedef struct {
  Machine *machine;
  Program *program;
  bool ignores_control_inputs, keeps_pivots;
  Map slots; // By ValueKey.
  Instructions instructions, pending_calls;
} Planner;

bool control_input_is_pivot(const Node *node, size_t index) {
  const Node *pivot = node_control_input(node, index);
  return node->input_count == 0 && graph_has_trait(node->body->graph, TRAIT_SWITCH) &&
         node_output_count(pivot) > 0 && !node_has_effects(pivot);
}

static Slot *find_slot(const Planner *planner, const Node *node, int32_t port) {
  ValueKey key = {node->id, port};
  return map_get(&planner->slots, RAW_BYTES(key));
}

static Datum *find_feed(const Planner *planner, const Node *node, int32_t port) {
  ValueKey key = {node->id, port};
  return map_get(&planner->machine->feeds, RAW_BYTES(key));
}

static Slot *add_slot(Planner *planner, const Node *node, int32_t port, Instruction *producer) {
  Slot *slot = ARENA_NEW(planner->machine->arena, Slot, 1);
  if (!slot) return NULL;
  *slot = (Slot){{node->id, port}, planner->program->slot_count, .producer = producer};
  planner->program->slot_count += producer && producer->role == ROLE_NEXT_ITERATION ? 2 : 1;
  if (producer) {
    slot->next_output = producer->outputs;
    producer->outputs = slot;
  }
  return map_put(planner->machine->context, &planner->slots, RAW_BYTES(slot->key), slot) ? slot
                                                                                         : NULL;
}

static Instruction *need_node(Planner *planner, Node *node) {
  Machine *machine = planner->machine;
  const Slot *control = find_slot(planner, node, PORT_CONTROL);
  if (control) return control->producer;
  Instruction *instruction = ARENA_NEW(machine->arena, Instruction, 1);
  Slot **inputs = ARENA_NEW(machine->arena, Slot *, node_edge_count(node));
  if (!instruction || !inputs) return NULL;
  *instruction = (Instruction){node, node_operator(node), .inputs = inputs};
  if (instruction->operator_) instruction->role = instruction->operator_->role;
  if (node->input_count > planner->program->widest_input)
    planner->program->widest_input = node->input_count;
  if (machine->listed_nodes) (void)vec_push(machine->context, machine->listed_nodes, node);
  return vec_push(machine->context, &planner->instructions, instruction) &&
                 add_slot(planner, node, PORT_CONTROL, instruction)
             ? instruction
             : NULL;
}

static void await_callees(Planner *planner, Instruction *call) {
  if (!call->awaits_callees)
    call->awaits_callees = vec_push(planner->machine->context, &planner->pending_calls, call);
}

static Slot *need_fed_value(Planner *planner, Value value, Datum *fed) {
  Slot *slot = add_slot(planner, value.node, value.port, NULL);
  if (!slot) return NULL;
  slot->fed = fed;
  slot->next_output = planner->program->feeds;
  return planner->program->feeds = slot;
}

// NULL for a control edge from what is given, which there is no need to wait for, and on failure.
static Slot *need_value(Planner *planner, Value value) {
  bool is_control = value.port == PORT_CONTROL;
  bool is_passed = (value.node->flags & NODE_ARGUMENT) && planner->program->arguments;
  Datum *fed = find_feed(planner, value.node, is_control ? 0 : value.port);
  if (is_control && (fed || (value.node->flags & NODE_ARGUMENT))) return NULL;
  Slot *slot = find_slot(planner, value.node, value.port);
  if (slot) return slot;
  if (fed) return need_fed_value(planner, value, fed);
  if (is_passed && value.port == 0) return add_slot(planner, value.node, 0, NULL);
  Instruction *producer = need_node(planner, value.node);
  if (!producer) return NULL;
  if (is_control) return find_slot(planner, value.node, PORT_CONTROL);
  if (producer->role == ROLE_CALL) await_callees(planner, producer);
  return add_slot(planner, value.node, value.port, producer);
}

static void need_input(Planner *planner, Instruction *instruction, size_t index) {
  instruction->inputs[index] = need_value(planner, edge_value(&instruction->node->inputs[index]));
}

static void need_inputs(Planner *planner, Instruction *instruction) {
  const Node *node = instruction->node;
  size_t count = node->input_count;
  if (instruction->role == ROLE_CALL || instruction->role == ROLE_WHILE)
    await_callees(planner, instruction);
  // An argument that the function ignores still matters if it may be dead.
  if (instruction->role == ROLE_CALL && !graph_has_trait(node->body->graph, TRAITS_FLOW_START) &&
      (size_t)node_first_argument(node) < count)
    count = (size_t)node_first_argument(node);
  for (size_t i = 0; i < count; i++) need_input(planner, instruction, i);
  for (size_t i = 0; i < node->control_count; i++)
    if (!planner->ignores_control_inputs ||
        (planner->keeps_pivots && control_input_is_pivot(node, i)))
      need_input(planner, instruction, node->input_count + i);
}

static Program *plan_function(Machine *machine, const Body *function, const Instruction *call);

static Body *callee_of(const Node *node, AttrItems *branches, size_t index) {
  Attr branch;
  if (attr_next(branches, &branch))
    return graph_function(node->body->graph, attr_func_name(branch));
  if (node_has_trait(node, TRAIT_LOOP)) return node_function(node, index ? "body" : "cond");
  if (node_first_argument(node) == 0) return node_call_target(node);
  return node_function(node, index ? "else_branch" : "then_branch");
}

static bool check_callee(Machine *machine, const Node *call, const Body *function) {
  if (!function)
    return machine_stop(machine, EVAL_RAISES, call, "its function is not in the graph");
  if (function_is_generic(function))
    return machine_stop(machine, EVAL_NO_KERNEL, call, "function %s takes attributes",
                        QUOTED(function->name));
  if (function->arguments.count + (size_t)node_first_argument(call) != call->input_count)
    return machine_stop(machine, EVAL_RAISES, call, "function %s takes %zu argument%s",
                        QUOTED(function->name), function->arguments.count,
                        plural(function->arguments.count));
  return machine->depth < MOST_NESTED_CALLS ||
         machine_stop(machine, EVAL_TOO_MUCH_WORK, call, "calls are nested over %d deep",
                      MOST_NESTED_CALLS);
}

// NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTED_CALLS deep.
static void plan_callees(Planner *planner, Instruction *call) {
  Machine *machine = planner->machine;
  const Node *node = call->node;
  Attr list = call->operator_ == kernel_case.variant ? node_attr(node, STR("branches")) : (Attr){0};
  AttrItems branches = attr_items(list);
  call->awaits_callees = false;
  call->times_planned++;
  call->callee_count = attr_count(list) ? attr_count(list) : node_call_target(node) ? 1 : 2;
  call->callees = ARENA_NEW(machine->arena, Program *, call->callee_count);
  for (size_t i = 0; i < call->callee_count && machine_is_running(machine); i++) {
    const Body *function = callee_of(node, &branches, i);
    if (!check_callee(machine, node, function)) return;
    const Program *callee = call->callees[i] = plan_function(machine, function, call);
    for (size_t j = 0; callee && j < function->arguments.count; j++)
      if (!callee->is_complete || callee->arguments[j])
        need_input(planner, call, j + (size_t)node_first_argument(node));
  }
}

// Calls come last, when most of their needed results are known.
// NOLINTNEXTLINE(misc-no-recursion): as above.
static bool finish_program(Planner *planner) {
  Machine *machine = planner->machine;
  Program *program = planner->program;
  for (size_t done = 0; machine_is_running(machine) && keep_going(machine->context);) {
    if (done < planner->instructions.count)
      need_inputs(planner, planner->instructions.items[done++]);
    else if (planner->pending_calls.count)
      plan_callees(planner, vec_pop(&planner->pending_calls));
    else
      break;
  }
  for (size_t i = 0; program->arguments && i < program->body->arguments.count; i++) {
    Slot *slot = find_slot(planner, program->body->arguments.items[i], 0);
    if (slot && !slot->fed) program->arguments[i] = slot;
  }
  for (size_t i = 0; i < program->result_count; i++)
    if (program->results[i]) program->results[i]->is_fetched = true;
  program->is_complete =
      machine_is_running(machine) && program_order(machine, program, &planner->instructions);
  map_free(machine->context, &planner->slots);
  vec_free(machine->context, &planner->instructions);
  vec_free(machine->context, &planner->pending_calls);
  return program->is_complete;
}

static Program *program_new(Machine *machine, const Body *body, size_t result_count) {
  Program *program = ARENA_NEW(machine->arena, Program, 1);
  Slot **results = ARENA_NEW(machine->arena, Slot *, result_count);
  if (!program || !results) return NULL;
  *program = (Program){body, .results = results, .result_count = result_count};
  return program;
}

// A flag for each result that the call needs, and then the function's id.
static Str key_of_call(Arena *arena, const Body *function, const Instruction *call) {
  size_t count = function->results.count;
  char *key = arena_alloc(arena, count + sizeof function->id);
  if (!key) return (Str){0};
  memset(key, call->role == ROLE_WHILE || call->times_planned >= MOST_PLANS_FOR_A_CALL, count);
  for (const Slot *output = call->outputs; output; output = output->next_output)
    if (output->key.port >= 0 && (size_t)output->key.port < count) key[output->key.port] = true;
  memcpy(key + count, &function->id, sizeof function->id);
  return (Str){key, count + sizeof function->id};
}

static Slot *need_result(Planner *planner, const Node *result) {
  if (node_edge_count(result)) return need_value(planner, edge_value(&result->inputs[0]));
  machine_stop(planner->machine, EVAL_RAISES, result, "the result has no value");
  return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static Program *plan_function(Machine *machine, const Body *function, const Instruction *call) {
  Str key = key_of_call(machine->arena, function, call);
  if (!key.data) return NULL;
  Program *program = map_get(&machine->programs, key);
  if (program) return program;
  program = program_new(machine, function, function->results.count);
  if (!program || !map_put(machine->context, &machine->programs, key, program)) return NULL;
  program->arguments = ARENA_NEW(machine->arena, Slot *, function->arguments.count);
  Planner planner = {machine, .program = program};
  for (size_t i = 0; i < function->results.count; i++)
    if (key.data[i]) program->results[i] = need_result(&planner, function->results.items[i]);
  for (size_t i = 0; i < function->control_results.count; i++)
    need_result(&planner, function->control_results.items[i]);
  machine->depth++;
  bool is_made = finish_program(&planner);
  machine->depth--;
  return is_made ? program : NULL;
}

Program *program_make(Machine *machine) {
  const Request *request = machine->request;
  const Body *body = request->fetch_count ? request->fetches[0].node->body : NULL;
  Program *program = program_new(machine, body, request->fetch_count);
  if (!program) return NULL;
  Planner planner = {machine, program, .ignores_control_inputs = request->ignores_control_inputs,
                     .keeps_pivots = request->keeps_pivots};
  for (size_t i = 0; i < request->fetch_count; i++)
    program->results[i] = need_value(&planner, request->fetches[i]);
  return finish_program(&planner) ? program : NULL;
}
