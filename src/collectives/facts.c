// Follows keys, tokens and communicators from where they are made to where they are used.
#include "collectives/tracer.h"
#include "shapes/shapes.h"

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

static void evaluate_identity(Tracer *tracer, Node *node) {
  forward(tracer, node, node->input_count, false);
}

static void evaluate_enter(Tracer *tracer, Node *node) {
  tracer->slots[node->id].guards++;
  forward(tracer, node, 1, true);
}

static void evaluate_switch(Tracer *tracer, Node *node) {
  tracer->slots[node->id].guards++;
  forward(tracer, node, 2, true);
}

static void close_guards(Slot *slot, uint32_t count) {
  slot->guards = slot->guards > count ? slot->guards - count : 0;
}

static void evaluate_merge(Tracer *tracer, Node *node) {
  for (size_t i = 0; i < node->input_count; i++)
    if (str_ends_with(node_input(node, i).node->op->name, STR("NextIteration"))) return;
  close_guards(&tracer->slots[node->id], 1);
}

// A value that leaves a loop has passed an Enter and a Switch.
static void evaluate_exit(Tracer *tracer, Node *node) {
  close_guards(&tracer->slots[node->id], 2);
}

static void evaluate_cast(Tracer *tracer, Node *node) {
  if (!dtype_is_index(node_type(node, "SrcT")) || !dtype_is_index(node_type(node, "DstT"))) return;
  int64_t number = input_integer(tracer, node, 0);
  Fact *output = number == KEY_UNKNOWN ? NULL : open_outputs(tracer, node, 1);
  if (output) set_integer(output, number);
}

static int64_t compute(const Node *node, int64_t a, int64_t b) {
  if (node_is(node, "Sub")) return a - b;
  if (node_is(node, "Mul")) return a * b;
  if (node_is(node, "Equal")) return a == b;
  if (node_is(node, "NotEqual")) return a != b;
  if (node_is(node, "Less")) return a < b;
  if (node_is(node, "Greater")) return a > b;
  return a + b;
}

static void evaluate_arithmetic(Tracer *tracer, Node *node) {
  if (!dtype_is_index(node_type(node, "T"))) return;
  int64_t a = input_integer(tracer, node, 0), b = input_integer(tracer, node, 1);
  Fact *output = a == KEY_UNKNOWN || b == KEY_UNKNOWN ? NULL : open_outputs(tracer, node, 1);
  if (output) set_integer(output, compute(node, a, b));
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

Evaluator evaluator_of(Str op) {
  static const struct {
    const char *op;
    Evaluator evaluate;
  } EVALUATORS[] = {
      {"Identity", evaluate_identity},
      {"IdentityN", evaluate_identity},
      {"StopGradient", evaluate_identity},
      {"Snapshot", evaluate_identity},
      {"Enter", evaluate_enter},
      {"RefEnter", evaluate_enter},
      {"Switch", evaluate_switch},
      {"RefSwitch", evaluate_switch},
      {"Merge", evaluate_merge},
      {"RefMerge", evaluate_merge},
      {"Exit", evaluate_exit},
      {"RefExit", evaluate_exit},
      {"Cast", evaluate_cast},
      {"Add", evaluate_arithmetic},
      {"AddV2", evaluate_arithmetic},
      {"Sub", evaluate_arithmetic},
      {"Mul", evaluate_arithmetic},
      {"Equal", evaluate_arithmetic},
      {"NotEqual", evaluate_arithmetic},
      {"Less", evaluate_arithmetic},
      {"Greater", evaluate_arithmetic},
      {"CollectiveAssignGroupV2", evaluate_assign_group},
  };
  for (size_t i = 0; i < COUNT_OF(EVALUATORS); i++)
    if (str_is(op, EVALUATORS[i].op)) return EVALUATORS[i].evaluate;
  return NULL;
}
