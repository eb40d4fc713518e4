// Checks a node's inputs, and hands them to its operator or its kernel.
#include "eval/operator.h"

#include "graph/verify.h"

static bool forward(Operation *operation) {
  for (size_t i = 0; i < operation->in_count; i++) give(operation, datum_take(&operation->in[i]));
  return !failed(operation->context);
}

OPERATOR(forward, ".*", forward);
OPERATOR(enter, ".", forward, ROLE_ENTER);
OPERATOR(exit, ".", forward, ROLE_EXIT);
OPERATOR(next_iteration, ".", forward, ROLE_NEXT_ITERATION);
OPERATOR(no_op, "*", forward);
OPERATOR(control_trigger, "", forward, ROLE_TRIGGER);

const Operator *node_operator(const Node *node) {
  if (!node->op->def) return node_call_target(node) ? kernel_call.variant : NULL;
  if (node->op->def->compute_function.run) return NULL;
  if (node_has_trait(node, TRAIT_FORWARDS) && !node_has_trait(node, TRAIT_CHECKS))
    return kernel_forward.variant;
  const Kernel *kernel = kernel_in_row(node->op->facts.row);
  return kernel->run ? NULL : kernel->variant;
}

bool interpreter_can_run(const Node *node) {
  const OpDef *def = node->op->def;
  return node_operator(node) ||
         (def && (def->compute_function.run || kernel_in_row(node->op->facts.row)->run));
}

bool operation_raise_shape(Operation *operation, const char *what, Shape found, Shape wanted) {
  Buffer text = {.context = operation->context};
  shape_print(&text, found);
  buffer_append(&text, STR(", not "));
  shape_print(&text, wanted);
  operation_raise(operation, "%s has the shape %.*s", what, (int)text.size, text.data);
  buffer_free(&text);
  return false;
}

DType widened_dtype(const Machine *machine, DType dtype) {
  return machine->request->widens && dtype_class(dtype) == DTYPE_FLOATING ? DT_DOUBLE : dtype;
}

Datum *widened(const Machine *machine, Datum *datum) {
  if (datum && datum->kind == DATUM_TENSOR)
    datum_convert(machine->context, &datum, widened_dtype(machine, datum->tensor.dtype));
  return datum;
}

bool give(Operation *operation, Datum *datum) {
  datum = widened(operation->machine, datum);
  if (!failed(operation->context) && vec_push(operation->context, &operation->out, datum))
    return true;
  datum_release(operation->context, datum);
  return false;
}

bool give_int(Operation *operation, DType dtype, int64_t value) {
  return give(operation, datum_of_ints(operation->context, dtype, SHAPE_SCALAR, &value));
}

static bool takes_reference(const Node *node, size_t index) {
  const OpDef *def = node->op->def;
  return def && def->input_count && def->inputs[0].is_ref && (index == 0 || def->input_count == 1);
}

static bool read_references(Operation *operation) {
  for (size_t i = 0; i < operation->in_count; i++) {
    Datum **input = &operation->in[i];
    if (!*input || (*input)->kind != DATUM_REFERENCE || takes_reference(operation->node, i))
      continue;
    Datum *value = variable_read(operation->machine, operation->node, (*input)->variable);
    if (!value) return false;
    datum_put(operation->context, input, datum_hold(value));
  }
  return true;
}

static bool is_of_kind(const Datum *datum, char letter) {
  const Tensor *tensor = &datum->tensor;
  bool has_indices = datum->kind == DATUM_TENSOR && dtype_is_index(tensor->dtype);
  switch (letter) {
  case 'T': return datum->kind == DATUM_TENSOR;
  case 'I': return has_indices && tensor->shape.rank == 0;
  case 'N': return has_indices && tensor->shape.rank == 1;
  case 'L': return datum->kind == DATUM_LIST;
  case 'A': return datum->kind == DATUM_ARRAY;
  case 'V': return datum->kind == DATUM_HANDLE || datum->kind == DATUM_REFERENCE;
  default: return true;
  }
}

static bool check_kinds(Operation *operation, const char *letters) {
  size_t fixed = strcspn(letters, "*");
  if (operation->in_count < fixed || (operation->in_count > fixed && !letters[fixed]))
    return operation_raise(operation, "it cannot take %zu input%s", operation->in_count,
                           plural(operation->in_count));
  for (size_t i = 0; i < fixed; i++) {
    const Datum *input = operation->in[i];
    if (!input || is_of_kind(input, letters[i])) continue;
    if (letters[i] == 'I' || letters[i] == 'N')
      return operation_raise(operation, "input %zu must be an integer %s", i,
                             letters[i] == 'I' ? "scalar" : "vector");
    return operation_give_up(operation, "its input %zu is of a kind that graft does not take", i);
  }
  return true;
}

static void raise_attr_fault(void *operation, const Node *node, Fault fault, const char *text) {
  Machine *machine = ((Operation *)operation)->machine;
  if (fault & (FAULT_MISSING_ATTR | FAULT_ATTR_VALUE) && machine_is_running(machine))
    machine_stop(machine, EVAL_RAISES, node, "%s", text);
}

static bool prepare(Operation *operation) {
  const Node *node = operation->node;
  Instruction *instruction = operation->instruction;
  if (node->flags & NODE_MISSING) return operation_raise(operation, "there is no such node");
  if (!node->op->def && !instruction->operator_)
    return operation_give_up(operation, "the op is unknown; declare it with a compute function");
  for (size_t i = 0; i < operation->in_count; i++) {
    DType wanted = widened_dtype(operation->machine, dtype_base(node_expected_dtype(node, i)));
    if (operation->in[i] && wanted && datum_dtype(operation->in[i]) != wanted)
      return operation_raise(operation, "input %zu is of type %s, not %s", i,
                             dtype_name(datum_dtype(operation->in[i])), dtype_name(wanted));
  }
  // A kernel would take a missing or invalid attribute for another value.
  if (!instruction->operator_) node_verify(node, raise_attr_fault, operation);
  instruction->is_prepared = machine_is_running(operation->machine);
  return instruction->is_prepared;
}

bool operation_run(Operation *operation) {
  const Instruction *instruction = operation->instruction;
  const Operator *operator_ = instruction->operator_;
  if (!read_references(operation) || !(instruction->is_prepared || prepare(operation)))
    return false;
  if (operator_) return check_kinds(operation, operator_->inputs) && operator_->run(operation);
  if (operation->machine->request->ignores_declared_shapes &&
      node_is(operation->node, "EnsureShape"))
    return forward(operation);
  return give_own_outputs(operation);
}
