// The collective ops, declared as any host would declare its own. They are the same as in the
// generated table, which has no place for shape functions or for OP_DO_NOT_OPTIMIZE.
#include "shapes/rule.h"

static bool unchanged(ShapeContext *c, void *unused) {
  (void)unused;
  infer_like_input(c);
  return true;
}

static bool scalars(ShapeContext *c, void *unused) {
  (void)unused;
  infer_scalars(c);
  return true;
}

static bool from_shape_attr(ShapeContext *c, void *unused) {
  (void)unused;
  infer_from_shape_attr(c);
  return true;
}

static bool from_shape_input(ShapeContext *c, void *unused) {
  (void)unused;
  output_dims(c, 0, input_as_dims(c, 3));
  return true;
}

// An attribute in the first generation, and an input in the second. Unknown unless it is positive.
static int64_t group_size(const ShapeContext *c) {
  int64_t size = node_int(c->node, "group_size", input_int(c, 1));
  return size > 0 ? size : DIM_UNKNOWN;
}

static bool gathered(ShapeContext *c, void *unused) {
  (void)unused;
  Dims dims = input_of_least_rank(c, 0, 1);
  dims.at[0] = dim_multiply(dim_at(dims, 0), group_size(c));
  output_dims(c, 0, dims);
  return true;
}

static bool scattered(ShapeContext *c, void *unused) {
  (void)unused;
  Dims dims = input_of_least_rank(c, 0, 1);
  dims.at[0] = divide_dim(c, dim_at(dims, 0), group_size(c));
  output_dims(c, 0, dims);
  return true;
}

// The keys are most of a distributed graph's nodes, and no shape depends on them.
size_t inputs_read_by_rule(const OpDef *def) {
  if (def->shape_function.infer == unchanged) return 1;
  return def->shape_function.infer == gathered || def->shape_function.infer == scattered ? 2
                                                                                         : SIZE_MAX;
}

#define REDUCED_TYPES "T: {bfloat16, float, float16, float64, int32, int64}"
#define GATHERED_TYPES "T: {float, float16, float64, int32, int64}"
#define SENT_TYPES "T: {bool, float, float16, float64, int32, int64}"
#define KEY_ATTRS "group_size: int", "group_key: int", "instance_key: int"
#define KEY_INPUTS "group_size: int32", "group_key: int32", "instance_key: int32"
#define ORDERED_INPUTS "input: T", KEY_INPUTS, "ordering_token: Nordering_token * resource"
#define COMMUNICATOR_INPUTS "input: T", "communicator: resource", "group_assignment: int32"
#define REDUCTION "merge_op: {'Min', 'Max', 'Mul', 'Add'}", "final_op: {'Id', 'Div'}"
#define TIMEOUT "timeout_seconds: float = 0"
#define TRANSPORT "communication_hint: string = 'auto'", TIMEOUT
#define ORDERING "is_stateless: bool = false", "Nordering_token: int >= 0 = 0"
#define SUBDIVISIONS "max_subdivs_per_device: int = -1"

// An op that exchanges one tensor with its group.
static bool declare_exchange(OpRegistry *registry, const char *name, const char *const *inputs,
                             const char *const *attrs, bool (*infer)(ShapeContext *, void *)) {
  OpSpec spec = {name,          inputs, SPECS("data: T"), attrs, OP_STATEFUL | OP_COMMUNICATES,
                 {infer, NULL}, NULL};
  return registry_declare(registry, &spec) != NULL;
}

// An op that sets a group up. It must run even when all its inputs are constants.
static bool declare_setup(OpRegistry *registry, const char *name, const char *const *inputs,
                          const char *const *outputs, const char *const *attrs) {
  OpSpec spec = {
      name, inputs, outputs, attrs, OP_DO_NOT_OPTIMIZE | OP_COMMUNICATES, {scalars, NULL}, NULL};
  return registry_declare(registry, &spec) != NULL;
}

static bool declare_first_generation(OpRegistry *registry) {
  return declare_exchange(registry, "CollectiveReduce", SPECS("input: T"),
                          SPECS(REDUCED_TYPES, KEY_ATTRS, REDUCTION, "subdiv_offsets: list(int)",
                                "wait_for: list(int) = []", TRANSPORT),
                          unchanged) &&
         declare_exchange(registry, "CollectiveGather", SPECS("input: T"),
                          SPECS(GATHERED_TYPES, KEY_ATTRS, "shape: shape", TRANSPORT), gathered) &&
         declare_exchange(registry, "CollectiveBcastSend", SPECS("input: T"),
                          SPECS(SENT_TYPES, KEY_ATTRS, "shape: shape", TRANSPORT),
                          from_shape_attr) &&
         declare_exchange(registry, "CollectiveBcastRecv", NULL,
                          SPECS(SENT_TYPES, KEY_ATTRS, "shape: shape", TRANSPORT), from_shape_attr);
}

static bool declare_second_generation(OpRegistry *registry) {
  const char *const *reduction = SPECS(REDUCED_TYPES, REDUCTION, TRANSPORT, ORDERING, SUBDIVISIONS);
  return declare_setup(registry, "CollectiveAssignGroupV2",
                       SPECS("group_assignment: int32", "device_index: int32", "base_key: int32"),
                       SPECS("group_size: int32", "group_key: int32"), NULL) &&
         declare_exchange(registry, "CollectiveReduceV2", SPECS(ORDERED_INPUTS), reduction,
                          unchanged) &&
         declare_exchange(registry, "CollectiveReduceScatterV2", SPECS(ORDERED_INPUTS), reduction,
                          scattered) &&
         declare_exchange(registry, "CollectiveGatherV2", SPECS(ORDERED_INPUTS),
                          SPECS(GATHERED_TYPES, TRANSPORT, ORDERING), gathered) &&
         declare_exchange(registry, "CollectiveAllToAllV2", SPECS(ORDERED_INPUTS),
                          SPECS(REDUCED_TYPES, TRANSPORT, ORDERING), unchanged) &&
         declare_exchange(registry, "CollectiveBcastSendV2", SPECS("input: T", KEY_INPUTS),
                          SPECS(SENT_TYPES, TRANSPORT), unchanged) &&
         declare_exchange(registry, "CollectiveBcastRecvV2", SPECS(KEY_INPUTS, "shape: Tshape"),
                          SPECS(SENT_TYPES, "Tshape: {int32, int64} = DT_INT32", TRANSPORT),
                          from_shape_input);
}

static bool declare_third_generation(OpRegistry *registry) {
  return declare_setup(registry, "CollectiveInitializeCommunicator",
                       SPECS("group_key: int32", "rank: int32", "group_size: int32"),
                       SPECS("communicator: resource"), SPECS(TRANSPORT)) &&
         declare_exchange(registry, "CollectiveReduceV3", SPECS(COMMUNICATOR_INPUTS),
                          SPECS(REDUCED_TYPES, "reduction: {'Min', 'Max', 'Mul', 'Add'}", TIMEOUT),
                          unchanged) &&
         declare_exchange(registry, "CollectiveAllToAllV3", SPECS(COMMUNICATOR_INPUTS),
                          SPECS(REDUCED_TYPES, TIMEOUT), unchanged);
}

bool declare_collective_ops(OpRegistry *registry) {
  return declare_first_generation(registry) && declare_second_generation(registry) &&
         declare_third_generation(registry);
}
