// Resource variables, and the reference variables of TensorFlow 1.
#include "eval/operator.h"

// Nodes with this shared name share nothing.
#define ANONYMOUS_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

static Variable *find_variable(Machine *machine, const Node *node, Str key) {
  Interpreter *interpreter = machine->interpreter;
  Variable *variable = key.data ? map_get(&interpreter->variables, key) : NULL;
  if (variable || !key.data) return variable;
  variable = ARENA_NEW(&interpreter->variable_arena, Variable, 1);
  key = arena_copy(&interpreter->variable_arena, key);
  if (!variable || !key.data) return NULL;
  variable->node = node;
  return map_put(machine->context, &interpreter->variables, key, variable) ? variable : NULL;
}

static Datum *point_at(Context *context, Variable *variable, DType dtype) {
  DatumKind kind = dtype == DT_RESOURCE ? DATUM_HANDLE : DATUM_REFERENCE;
  Datum *datum = variable ? datum_new(context, kind, dtype_base(dtype), SHAPE_SCALAR) : NULL;
  if (datum) datum->variable = variable;
  return datum;
}

Datum *variable_of_tensor(Machine *machine, const Node *node, DType dtype, const Tensor *tensor) {
  size_t number = machine->interpreter->variables.entries.count;
  Variable *variable =
      find_variable(machine, node, arena_format(machine->arena, "fed %zu", number));
  if (variable) variable->value = widened(machine, datum_of_tensor(machine->context, tensor, NULL));
  return point_at(machine->context, variable, dtype);
}

static bool give_variable(Operation *operation) {
  const Node *node = operation->node;
  DType dtype = value_dtype(node_output((Node *)node, 0));
  Str container = node_string(node, "container"), name = node_string(node, "shared_name");
  if (name.size == 0 && dtype != DT_RESOURCE) name = node->name;
  Buffer key = {.context = operation->context};
  if (name.size == 0 || str_is(name, ANONYMOUS_NAME))
    buffer_format(&key, "node %u", node->id);
  else
    buffer_format(&key, "%d %.*s %.*s", dtype == DT_RESOURCE, (int)container.size, container.data,
                  (int)name.size, name.data);
  Variable *variable = find_variable(operation->machine, node, buffer_str(&key));
  buffer_free(&key);
  return give(operation, point_at(operation->context, variable, dtype));
}

// NULL when it has no value.
static Datum *load(Machine *machine, Variable *variable) {
  const InterpreterHooks *hooks = &machine->interpreter->hooks;
  Tensor tensor;
  if (!variable->value && hooks->load_variable &&
      hooks->load_variable(hooks->data, &machine->interpreter->variable_arena, variable->node,
                           &tensor))
    variable->value = widened(machine, datum_of_tensor(machine->context, &tensor, NULL));
  return variable->value;
}

Datum *variable_read(Machine *machine, const Node *reader, Variable *variable) {
  if (!load(machine, variable))
    machine_stop(machine, EVAL_RAISES, reader,
                 "variable %s has no value: no checkpoint or initializer gives it one",
                 QUOTED(variable->node->name));
  return variable->value;
}

static Datum *read_input(Operation *operation) {
  Datum *value = variable_read(operation->machine, operation->node, operation->in[0]->variable);
  DType wanted = operation_dtype(operation, "dtype");
  if (!value || !wanted || datum_dtype(value) == wanted) return value;
  operation_raise(operation, "the variable is of type %s, not %s", dtype_name(datum_dtype(value)),
                  dtype_name(wanted));
  return NULL;
}

static bool read_variable(Operation *operation) {
  Datum *value = read_input(operation);
  return value && give(operation, datum_hold(value));
}

static bool is_initialized(Operation *operation) {
  return give_int(operation, DT_BOOL, load(operation->machine, operation->in[0]->variable) != NULL);
}

static bool variable_shape(Operation *operation) {
  Datum *value = read_input(operation);
  NamedAttr attr = {STR("out_type"), node_attr(operation->node, STR("out_type"))};
  return value && give_computed(operation, "Shape", &value, 1, &attr, 1);
}

static bool gather(Operation *operation) {
  int64_t axis = node_int(operation->node, "batch_dims", 0);
  if (axis < 0) axis += operation->in[1]->tensor.shape.rank;
  NamedAttr attr = {STR("batch_dims"), attr_int(axis)};
  Datum *inputs[] = {read_input(operation), operation->in[1],
                     datum_of_ints(operation->context, DT_INT32, SHAPE_SCALAR, &axis)};
  bool is_done = give_computed(operation, "GatherV2", inputs, COUNT_OF(inputs), &attr, 1);
  datum_release(operation->context, inputs[2]);
  return is_done;
}

static bool gather_nd(Operation *operation) {
  Datum *inputs[] = {read_input(operation), operation->in[1]};
  return give_computed(operation, "GatherNd", inputs, COUNT_OF(inputs), NULL, 0);
}

// Takes over the hold on `value`. A variable outlasts what a run borrows, so it gets a copy of
// that.
static bool store(Operation *operation, Datum *value) {
  Context *context = operation->context;
  if (!value->store)
    datum_put(context, &value, datum_with_copied_elements(context, &value->tensor));
  if (!value) return false;
  datum_put(context, &operation->in[0]->variable->value, value);
  operation->machine->interpreter->has_assigned = true;
  return operation->in[0]->kind == DATUM_HANDLE || give(operation, datum_take(&operation->in[0]));
}

static bool check_same_shape(Operation *operation, const Datum *old) {
  Shape shape = operation->in[1]->tensor.shape;
  return shape_equal(shape, old->tensor.shape) ||
         operation_raise_shape(operation, "the new value", shape, old->tensor.shape);
}

static bool assign(Operation *operation) {
  const Datum *old = node_bool(operation->node, "validate_shape")
                         ? load(operation->machine, operation->in[0]->variable)
                         : NULL;
  return (!old || check_same_shape(operation, old)) &&
         store(operation, datum_take(&operation->in[1]));
}

static bool update(Operation *operation) {
  Datum *inputs[] = {read_input(operation), operation->in[1]};
  const char *op = operation->instruction->operator_->kernel;
  return inputs[0] && check_same_shape(operation, inputs[0]) &&
         give_computed(operation, op, inputs, COUNT_OF(inputs), NULL, 0) &&
         store(operation, vec_pop(&operation->out));
}

OPERATOR(variable, "", give_variable);
OPERATOR(read_variable, "V", read_variable);
OPERATOR(is_initialized, "V", is_initialized);
OPERATOR(variable_shape, "V", variable_shape);
OPERATOR(variable_gather, "VT", gather);
OPERATOR(variable_gather_nd, "VT", gather_nd);
OPERATOR(assign, "VT", assign);
OPERATOR(assign_add, "VT", update, .kernel = "AddV2");
OPERATOR(assign_sub, "VT", update, .kernel = "Sub");
