// Follows keys, tokens and communicators from where they are made to where they are used.
#include "collectives/tracer.h"
#include "eval/compute.h"
#include "shapes/shapes.h"

enum { MOST_OPERANDS = 3 };

uint32_t wait_for_both(Job *job, uint32_t a, uint32_t b) {
  uint32_t later = a > b ? a : b, earlier = a > b ? b : a;
  const Wait *known = &job->waits.items[later];
  if (!earlier || earlier == later || earlier == known->first || earlier == known->second)
    return later;
  if (!vec_push(job->context, &job->waits, (Wait){.first = earlier, .second = later})) return 0;
  return (uint32_t)job->waits.count - 1;
}

Fact fact_of(const Tracer *tracer, Value value) {
  if (!value.node) return (Fact){0};
  const Slot *slot = &tracer->slots[value.node->id];
  if ((uint32_t)value.port < slot->output_count) return slot->outputs[value.port];
  return (Fact){.wait = slot->wait, .origin = value, .origin_call = vec_last(&tracer->frames).call};
}

static bool constant_integer(Tracer *tracer, Value value, int64_t *number) {
  if (!value.node) return false;
  if (value_constant_int(value, number)) return true;
  Tensor tensor;
  if (value_dtype(value) == DT_BOOL && value_constant(&tracer->arena, &tensor, value) &&
      tensor.count == 1) {
    *number = tensor_int(&tensor, 0);
    return true;
  }
  size_t count;
  const int64_t *known = value_known_ints(value, &count);
  if (!known || count != 1) return false;
  *number = known[0];
  return true;
}

int64_t fact_integer(Tracer *tracer, Fact fact) {
  int64_t number = fact.number;
  if (fact.kind != FACT_INTEGER && !constant_integer(tracer, fact.origin, &number))
    return KEY_UNKNOWN;
  return number >= INT32_MIN && number <= INT32_MAX ? number : KEY_UNKNOWN;
}

Value best_shaped(Value value, Fact fact) {
  if (!fact.operand.node) return value;
  bool is_better = value_shape(value).rank == RANK_UNKNOWN ||
                   shape_element_count(value_shape(fact.operand)) >= 0;
  return is_better ? fact.operand : value;
}

Fact *open_outputs(Tracer *tracer, Node *node, size_t count) {
  Fact *outputs = ARENA_NEW(&tracer->arena, Fact, count);
  if (!outputs) return NULL;
  for (size_t i = 0; i < count; i++) outputs[i] = fact_of(tracer, node_output(node, (int32_t)i));
  tracer->slots[node->id].outputs = outputs;
  tracer->slots[node->id].output_count = (uint32_t)count;
  return outputs;
}

static void set_integer(Fact *fact, int64_t number) {
  fact->kind = FACT_INTEGER;
  fact->number = number;
}

static int64_t input_integer(Tracer *tracer, const Node *node, size_t index) {
  return fact_integer(tracer, fact_of(tracer, node_input(node, index)));
}

static void forward(Tracer *tracer, Node *node, size_t count, bool all_from_first) {
  Fact *outputs = open_outputs(tracer, node, count);
  for (size_t i = 0; outputs && i < count; i++) {
    outputs[i] = fact_of(tracer, node_input(node, all_from_first ? 0 : i));
    outputs[i].wait = tracer->slots[node->id].wait;
  }
}

// An Enter or a Switch, whose `count` outputs are all its first input.
static void open_guard(Tracer *tracer, Node *node, size_t count) {
  tracer->slots[node->id].guards++;
  forward(tracer, node, count, true);
}

static void close_guards(Slot *slot, uint32_t count) {
  slot->guards = slot->guards > count ? slot->guards - count : 0;
}

static void evaluate_merge(Tracer *tracer, Node *node) {
  for (size_t i = 0; i < node->input_count; i++)
    if (node_has_trait(node_input(node, i).node, TRAIT_NEXT_ITERATION)) return;
  close_guards(&tracer->slots[node->id], 1);
}

static bool is_key_type(DType dtype) {
  return dtype_is_index(dtype) || dtype == DT_BOOL;
}

// False unless the input is one known integer or boolean.
static bool load_scalar(Tracer *tracer, Tensor *scalar, const Node *node, size_t index) {
  DType dtype = value_dtype(node_input(node, index));
  int64_t number = is_key_type(dtype) ? input_integer(tracer, node, index) : KEY_UNKNOWN;
  void *data =
      number == KEY_UNKNOWN ? NULL : tensor_new(&tracer->scratch, scalar, dtype, SHAPE_SCALAR);
  if (data) element_set_int(data, dtype, 0, number);
  return data;
}

static void evaluate_arithmetic(Tracer *tracer, Node *node) {
  Tensor inputs[MOST_OPERANDS];
  if (node->input_count > MOST_OPERANDS || !is_key_type(value_dtype(node_output(node, 0)))) return;
  arena_reset(&tracer->scratch);
  for (size_t i = 0; i < node->input_count; i++)
    if (!load_scalar(tracer, &inputs[i], node, i)) return;
  Computation result = {.arena = &tracer->scratch,
                        .def = node->op->def,
                        .inputs = inputs,
                        .input_count = node->input_count,
                        .byte_limit = SIZE_MAX};
  result.attrs = node_attrs(&tracer->scratch, node, &result.attr_count);
  if (result.def && compute(&result)) {
    Fact *output = open_outputs(tracer, node, 1);
    if (output) set_integer(output, tensor_int(result.outputs, 0));
  } else if (tracer->context->status == STATUS_DECLINED) {
    clear_error(tracer->context);
  }
}

// Each row of the assignment is a group, whose key is the base key plus the row's number.
static void evaluate_assign_group(Tracer *tracer, Node *node) {
  Value assignment = fact_of(tracer, node_input(node, 0)).origin;
  int64_t device = input_integer(tracer, node, 1), base_key = input_integer(tracer, node, 2);
  Tensor table;
  if (!assignment.node || !value_constant(&tracer->arena, &table, assignment) ||
      table.dtype != DT_INT32 || table.shape.rank != 2 || table.count == 0)
    return;
  Fact *outputs = open_outputs(tracer, node, 2);
  if (!outputs) return;
  int64_t group_size = table.shape.dims[1];
  set_integer(&outputs[0], group_size);
  if (device == KEY_UNKNOWN) return;
  for (int64_t i = 0; i < table.count && i <= table.stored; i++) {
    if (tensor_int(&table, i) != device) continue;
    if (base_key != KEY_UNKNOWN) set_integer(&outputs[1], base_key + i / group_size);
    return;
  }
  outputs[1].kind = FACT_NO_GROUP;
}

void evaluate_node(Tracer *tracer, Node *node) {
  if (node_has_trait(node, TRAIT_FORWARDS | TRAIT_COPIES))
    forward(tracer, node, node_output_count(node) > 1 ? node->input_count : 1, false);
  else if (node_has_trait(node, TRAITS_FLOW_START))
    open_guard(tracer, node, node_has_trait(node, TRAIT_SWITCH) ? 2 : 1);
  else if (node_has_trait(node, TRAIT_MERGE))
    evaluate_merge(tracer, node);
  else if (node_has_trait(node, TRAIT_EXIT)) // The value has passed an Enter and a Switch.
    close_guards(&tracer->slots[node->id], 2);
  else if (node_has_trait(node, TRAIT_ELEMENTWISE))
    evaluate_arithmetic(tracer, node);
  else if (node_is(node, "CollectiveAssignGroupV2"))
    evaluate_assign_group(tracer, node);
}
