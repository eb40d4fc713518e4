// Runs a program's instructions, and passes dead values and the rounds of loops along.
#include "eval/operator.h"

// Running any node takes about as long as handling this many elements.
enum { WORK_OF_A_STEP = 200 };

typedef struct {
  Operation operation;
  Datum **slots;
} Activation;

bool machine_count_step(Machine *machine, const Node *node) {
  int64_t limit = machine->request->step_limit;
  const InterpreterHooks *hooks = &machine->interpreter->hooks;
  if (++machine->steps > limit && limit)
    return machine_stop(machine, EVAL_TOO_MUCH_WORK, node, "over %lld nodes have run",
                        (long long)limit);
  machine->interpreter->work += WORK_OF_A_STEP;
  machine->weight_done += machine->loop_depth == 0;
  if (hooks->on_progress && machine->weight_done <= machine->weight)
    hooks->on_progress(hooks->data, machine->weight_done / machine->weight);
  return check_interrupts(machine->context);
}

static void release_used_up(Activation *activation, const Instruction *instruction) {
  for (const Slot *slot = instruction->released; slot; slot = slot->next_released)
    datum_put(activation->operation.context, &activation->slots[slot->index], NULL);
}

// Returns whether the node is to run.
static bool gather_inputs(Activation *activation, const Instruction *instruction) {
  Operation *operation = &activation->operation;
  bool has_dead_input = false, has_live_data = false;
  operation->in_count = instruction->node->input_count;
  for (size_t i = 0; i < node_edge_count(instruction->node); i++) {
    const Slot *slot = instruction->inputs[i];
    Datum *datum = slot ? activation->slots[slot->index] : NULL;
    has_dead_input |= slot && !datum;
    if (i >= operation->in_count) continue;
    operation->in[i] = datum_hold(datum);
    has_live_data |= datum != NULL;
  }
  if (instruction->role == ROLE_MERGE) return has_live_data;
  return !has_dead_input || instruction->role == ROLE_TRIGGER;
}

static void tell_observer(const Machine *machine, Value value, Datum *datum) {
  const InterpreterHooks *hooks = &machine->interpreter->hooks;
  if (hooks->on_value && datum && datum->kind == DATUM_TENSOR)
    hooks->on_value(hooks->data, value, datum);
}

static void store_outputs(Activation *activation, const Instruction *instruction) {
  Operation *operation = &activation->operation;
  for (const Slot *slot = instruction->outputs; slot; slot = slot->next_output) {
    int32_t port = slot->key.port;
    if (port != PORT_CONTROL && (size_t)port >= operation->out.count) {
      operation_raise(operation, "it has no output %d", port);
      return;
    }
    Datum *datum = port == PORT_CONTROL ? operation->machine->token : operation->out.items[port];
    size_t index = slot->index + (instruction->role == ROLE_NEXT_ITERATION);
    datum_put(operation->context, &activation->slots[index], datum_hold(datum));
    if (port != PORT_CONTROL)
      tell_observer(operation->machine, node_output(instruction->node, port), datum);
  }
}

static void clear_outputs(Activation *activation, const Instruction *instruction) {
  for (const Slot *slot = instruction->outputs; slot; slot = slot->next_output)
    datum_put(activation->operation.context, &activation->slots[slot->index], NULL);
}

static void execute(Activation *activation, Instruction *instruction) {
  Operation *operation = &activation->operation;
  Interpreter *interpreter = operation->machine->interpreter;
  operation->instruction = instruction;
  operation->node = instruction->node;
  bool is_live = gather_inputs(activation, instruction);
  // An input that has no other holder after this may be changed in place.
  release_used_up(activation, instruction);
  if (is_live) {
    if (interpreter->hooks.on_inputs)
      interpreter->hooks.on_inputs(interpreter->hooks.data, instruction->node, operation->in);
    if (machine_count_step(operation->machine, instruction->node) && operation_run(operation))
      store_outputs(activation, instruction);
  } else if (instruction->role != ROLE_EXIT && instruction->role != ROLE_NEXT_ITERATION) {
    clear_outputs(activation, instruction);
  }
  for (size_t i = 0; i < operation->in_count; i++)
    datum_release(operation->context, operation->in[i]);
  while (operation->out.count) datum_release(operation->context, vec_pop(&operation->out));
  if (failed(operation->context) && !interpreter->stopped_at)
    interpreter->stopped_at = instruction->node;
}

// Returns whether any value goes on to another round.
static bool start_next_round(Activation *activation, const Instruction *loop) {
  bool goes_on = false;
  for (const Link *link = loop->carriers; link; link = link->next) {
    clear_outputs(activation, link->instruction);
    if (link->instruction->role != ROLE_NEXT_ITERATION) continue;
    for (const Slot *slot = link->instruction->outputs; slot; slot = slot->next_output) {
      activation->slots[slot->index] = datum_take(&activation->slots[slot->index + 1]);
      goes_on |= activation->slots[slot->index] != NULL;
    }
  }
  return goes_on;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTED_LOOPS deep.
static void run_rounds(Activation *activation, const Instruction *loop) {
  Machine *machine = activation->operation.machine;
  machine->loop_depth += loop->is_loop;
  do {
    for (Instruction *at = loop->first; at && machine_is_running(machine); at = at->next) {
      if (at->is_loop)
        run_rounds(activation, at);
      else
        execute(activation, at);
    }
  } while (machine_is_running(machine) && start_next_round(activation, loop));
  machine->loop_depth -= loop->is_loop;
  release_used_up(activation, loop);
}

bool program_run(Machine *machine, const Program *program, Datum **arguments, Datum **results) {
  Context *context = machine->context;
  Datum **slots = mem_zeroed(context, program->slot_count + program->widest_input, sizeof(Datum *));
  if (!slots) return false;
  Activation activation = {{machine, context, .in = slots + program->slot_count}, slots};
  for (size_t i = 0; arguments && i < program->body->arguments.count; i++) {
    if (program->arguments[i]) {
      tell_observer(machine, node_output(program->body->arguments.items[i], 0), arguments[i]);
      slots[program->arguments[i]->index] = datum_take(&arguments[i]);
    }
    datum_put(context, &arguments[i], NULL);
  }
  for (Slot *slot = program->feeds; slot; slot = slot->next_output) {
    Node *node = graph_node_by_id(program->body->graph, slot->key.node_id);
    int64_t distance = machine->request->rotates_feeds ? slot->times_fed++ : 0;
    slots[slot->index] = distance && slot->fed->kind == DATUM_TENSOR
                             ? datum_of_rotated(context, &slot->fed->tensor, distance)
                             : datum_hold(slot->fed);
    tell_observer(machine, node_output(node, slot->key.port), slots[slot->index]);
  }
  run_rounds(&activation, &program->root);
  for (size_t i = 0; i < program->result_count && machine_is_running(machine); i++)
    if (program->results[i]) results[i] = datum_hold(slots[program->results[i]->index]);
  for (size_t i = 0; i < program->slot_count; i++) datum_release(context, slots[i]);
  vec_free(context, &activation.operation.out);
  mem_free(context, (void *)slots);
  return machine_is_running(machine);
}
