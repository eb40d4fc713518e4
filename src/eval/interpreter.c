#include "eval/operator.h"

#include <stdarg.h>
#include <stdio.h>

bool machine_stop(Machine *machine, EvalOutcome outcome, const Node *node, const char *format,
                  ...) {
  if (!machine_is_running(machine)) return false;
  machine->outcome = outcome;
  machine->interpreter->stopped_at = node;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(machine->interpreter->reason, REASON_CAPACITY, format, arguments);
  va_end(arguments);
  return false;
}

static void forget_run(Interpreter *interpreter) {
  while (interpreter->held.count)
    datum_release(interpreter->graph->context, vec_pop(&interpreter->held));
  arena_free(&interpreter->run_arena);
  interpreter->results = NULL;
  interpreter->stopped_at = NULL;
  interpreter->reason[0] = '\0';
  interpreter->has_assigned = false;
  interpreter->work = 0;
}

static Datum *hold_until_next_run(Machine *machine, Datum *datum) {
  if (!datum || vec_push(machine->context, &machine->interpreter->held, datum)) return datum;
  datum_release(machine->context, datum);
  return NULL;
}

static bool add_feed(Machine *machine, const Feed *feed) {
  DType dtype = value_dtype(feed->value);
  ValueKey *key = ARENA_NEW(machine->arena, ValueKey, 1);
  Datum *datum = dtype == DT_RESOURCE || dtype_is_ref(dtype)
                     ? variable_of_tensor(machine, feed->value.node, dtype, &feed->tensor)
                     : widened(machine, datum_of_tensor(machine->context, &feed->tensor, NULL));
  if (!hold_until_next_run(machine, datum) || !key) return false;
  *key = (ValueKey){feed->value.node->id, feed->value.port};
  return map_put(machine->context, &machine->feeds, RAW_BYTES(*key), datum);
}

static Program *start(Machine *machine, Interpreter *interpreter, const Request *request) {
  Context *context = interpreter->graph->context;
  forget_run(interpreter);
  interpreter->run_arena.context = interpreter->variable_arena.context = context;
  machine->interpreter = interpreter;
  machine->context = context;
  machine->arena = &interpreter->run_arena;
  machine->request = request;
  machine->token = hold_until_next_run(machine, datum_of_zeros(context, DT_BOOL, SHAPE_SCALAR));
  for (size_t i = 0; i < request->feed_count; i++) add_feed(machine, &request->feeds[i]);
  return failed(context) ? NULL : program_make(machine);
}

static EvalOutcome finish(Machine *machine) {
  const Node *node = machine->interpreter->stopped_at;
  map_free(machine->context, &machine->feeds);
  map_free(machine->context, &machine->programs);
  if (!failed(machine->context)) return machine->outcome;
  if (node) fail_within(machine->context, "%s", LABEL(node));
  return EVAL_ERROR;
}

static void deliver(Machine *machine, Value fetch, Datum *datum, Tensor *result) {
  if (fetch.port == PORT_CONTROL) return;
  if (datum && datum->kind == DATUM_REFERENCE)
    datum = variable_read(machine, fetch.node, datum->variable);
  if (!datum)
    machine_stop(machine, EVAL_RAISES, fetch.node, "it lies in a branch that was not taken");
  else if (datum->kind != DATUM_TENSOR)
    machine_stop(machine, EVAL_NO_KERNEL, fetch.node, "a %s cannot be fetched",
                 dtype_name(datum_dtype(datum)));
  else if (hold_until_next_run(machine, datum_hold(datum)))
    *result = datum->tensor;
}

EvalOutcome interpret(Interpreter *interpreter, const Request *request) {
  Machine machine = {0};
  const Program *program = start(&machine, interpreter, request);
  Datum **fetched = program ? ARENA_NEW(machine.arena, Datum *, request->fetch_count) : NULL;
  Tensor *results = fetched ? ARENA_NEW(machine.arena, Tensor, request->fetch_count) : NULL;
  if (!results) return finish(&machine);
  machine.weight = program->weight;
  program_run(&machine, program, NULL, fetched);
  for (size_t i = 0; i < request->fetch_count; i++) {
    if (machine_is_running(&machine))
      deliver(&machine, request->fetches[i], fetched[i], &results[i]);
    datum_release(machine.context, fetched[i]);
  }
  if (machine_is_running(&machine)) interpreter->results = results;
  return finish(&machine);
}

EvalOutcome interpreter_list_nodes(Interpreter *interpreter, const Request *request,
                                   NodeList *nodes) {
  Machine machine = {.listed_nodes = nodes};
  start(&machine, interpreter, request);
  return finish(&machine);
}

bool interpreter_require_done(const Interpreter *interpreter, EvalOutcome outcome) {
  static const char *const causes[] = {[EVAL_RAISES] = "TensorFlow would raise an error",
                                       [EVAL_NO_KERNEL] = "there is no kernel",
                                       [EVAL_TOO_MUCH_WORK] = "a limit was reached"};
  if (outcome == EVAL_DONE || outcome == EVAL_ERROR) return outcome == EVAL_DONE;
  Status status = outcome == EVAL_RAISES      ? STATUS_FAILED
                  : outcome == EVAL_NO_KERNEL ? STATUS_DECLINED
                                              : STATUS_LIMIT;
  return node_fail(interpreter->stopped_at, status, "%s: %s", causes[outcome], interpreter->reason);
}

void interpreter_free(Interpreter *interpreter) {
  Context *context = interpreter->graph->context;
  forget_run(interpreter);
  for (size_t i = 0; i < interpreter->variables.entries.count; i++) {
    const Variable *variable = interpreter->variables.entries.items[i].pointer;
    if (variable) datum_release(context, variable->value);
  }
  map_free(context, &interpreter->variables);
  vec_free(context, &interpreter->held);
  arena_free(&interpreter->variable_arena);
}
