// Hands an operation's tensors to a kernel, and takes its outputs back.
#include "eval/operator.h"

static bool stop_at_refusal(Operation *operation, const Computation *computation) {
  Context *context = operation->context;
  if (context->status != STATUS_DECLINED) return false;
  char reason[REASON_CAPACITY];
  memcpy(reason, context->message, sizeof reason);
  clear_error(context);
  EvalOutcome outcome = computation->refusal == REFUSAL_RAISES  ? EVAL_RAISES
                        : computation->refusal == REFUSAL_LIMIT ? EVAL_TOO_MUCH_WORK
                                                                : EVAL_NO_KERNEL;
  return machine_stop(operation->machine, outcome, operation->node, "%.*s", REASON_CAPACITY - 1,
                      reason);
}

// An output holds only the store that has its elements, which may be an input's.
static bool give_output(Operation *operation, const Tensor *output, TensorStore *store,
                        Datum *const *inputs, size_t input_count) {
  operation->machine->interpreter->work += (double)output->stored;
  if (output->dtype == DT_STRING)
    return give(operation, datum_with_copied_elements(operation->context, output));
  for (size_t i = 0; i < input_count; i++)
    if (inputs[i]->tensor.data == output->data) store = inputs[i]->store;
  return give(operation, datum_of_tensor(operation->context, output, store));
}

static unsigned spare_inputs(Datum *const *inputs, size_t count) {
  enum { MOST_SPARES = 8 };
  unsigned spares = 0;
  for (size_t i = 0; i < count && i < MOST_SPARES; i++)
    if (inputs[i]->holder_count == 1 && inputs[i]->store && inputs[i]->store->holder_count == 1)
      spares |= 1U << i;
  return spares;
}

static bool run_computation(Operation *operation, Computation computation, Datum *const *inputs) {
  size_t count = computation.input_count, limit = operation->machine->request->byte_limit;
  TensorStore *store = store_new(operation->context);
  Tensor *tensors = store && computation.def ? ARENA_NEW(&store->arena, Tensor, count) : NULL;
  for (size_t i = 0; tensors && i < count; i++) {
    tensors[i] = inputs[i]->tensor;
    operation->machine->interpreter->work += (double)tensors[i].stored;
    if (inputs[i]->kind != DATUM_TENSOR)
      operation_give_up(operation, "its kernel takes no %s", dtype_name(datum_dtype(inputs[i])));
  }
  if (tensors && machine_is_running(operation->machine)) {
    ComputeFunction declared = computation.def->compute_function;
    computation.arena = &store->arena;
    computation.inputs = tensors;
    computation.byte_limit = limit ? limit : SIZE_MAX;
    DeclaredCall call = {operation->node, .computation = &computation};
    if (declared.run && declared.run(&call, declared.data) && call.refusal.data)
      operation_raise(operation, "%s", QUOTED(call.refusal));
    if (!declared.run && !compute(&computation)) stop_at_refusal(operation, &computation);
  }
  for (size_t i = 0; i < computation.output_count && machine_is_running(operation->machine); i++)
    give_output(operation, &computation.outputs[i], store, inputs, count);
  store_release(store);
  return machine_is_running(operation->machine);
}

bool give_computed(Operation *operation, const char *op, Datum *const *inputs, size_t input_count,
                   const NamedAttr *attrs, size_t attr_count) {
  const OpDef *def = registry_find(operation->node->body->graph->registry, str_from(op));
  Computation computation = {
      .def = def, .input_count = input_count, .attrs = attrs, .attr_count = attr_count};
  return machine_is_running(operation->machine) && run_computation(operation, computation, inputs);
}

// False, with the run going on, if the op has no form for doubles.
static bool try_with_doubles(Operation *operation, Computation computation) {
  Machine *machine = operation->machine;
  NamedAttr *attrs = mem_zeroed(operation->context, computation.attr_count, sizeof *attrs);
  for (size_t i = 0; attrs && i < computation.attr_count; i++) {
    attrs[i] = computation.attrs[i];
    if (attr_is(attrs[i].value, ATTR_TYPE))
      attrs[i].value.type = widened_dtype(machine, attrs[i].value.type);
  }
  computation.attrs = attrs;
  bool is_done = attrs && run_computation(operation, computation, operation->in);
  mem_free(operation->context, attrs);
  if (!is_done && machine->outcome != EVAL_TOO_MUCH_WORK) {
    machine->outcome = EVAL_DONE;
    machine->interpreter->stopped_at = NULL;
  }
  return is_done;
}

bool give_own_outputs(Operation *operation) {
  Instruction *instruction = operation->instruction;
  const Node *node = operation->node;
  if (!instruction->attrs)
    instruction->attrs = node_attrs(operation->machine->arena, node, &instruction->attr_count);
  Computation computation = {.def = node->op->def,
                             .input_count = operation->in_count,
                             .attrs = instruction->attrs,
                             .attr_count = instruction->attr_count};
  if (operation->machine->request->widens) {
    bool depends_on_width = node_is(node, "Bitcast") || computation.def->compute_function.run;
    if (!depends_on_width && try_with_doubles(operation, computation)) return true;
    for (size_t i = 0; i < operation->in_count; i++)
      if (operation->in[i]->kind == DATUM_TENSOR && operation->in[i]->tensor.dtype == DT_DOUBLE)
        datum_convert(operation->context, &operation->in[i], node_expected_dtype(node, i));
  }
  if (!machine_is_running(operation->machine)) return false;
  computation.spare_inputs = spare_inputs(operation->in, operation->in_count);
  return run_computation(operation, computation, operation->in);
}
