// Operators run the ops that are more than functions of tensors: control flow, variables, tensor
// lists and tensor arrays. Kernels compute the others.
#pragma once

#include "eval/kernel.h"
#include "eval/program.h"
#include "graph/node.h"

// One run of one node.
typedef struct {
  Machine *machine;
  Context *context;
  Instruction *instruction;
  const Node *node;
  Datum **in; // An operator may take over a hold with datum_take.
  size_t in_count;
  VEC(Datum *) out;
} Operation;

struct Operator {
  // A letter for the kind of each input: a Tensor, an Integer scalar, a vector of iNdices, a List,
  // an Array, a Variable, or anything (.). A last `*` stands for any further inputs.
  const char *inputs;
  bool (*run)(Operation *operation);
  Role role;
  const char *kernel; // The op that does the arithmetic, for those that share `run`.
};

// The table of facts names an operator as it does a kernel. Having no `run`, it is never folded.
#define OPERATOR(name, letters, ...)                                                               \
  const Kernel kernel_##name = {.variant = &(const Operator){letters, .run = __VA_ARGS__}}

// NULL when it is a kernel's job, or nobody's.
const Operator *node_operator(const Node *node);
// Runs the node with its operator, its declared `compute` function or its kernel.
bool operation_run(Operation *operation);

// These end the run, and return false.
#define operation_raise(operation, ...)                                                            \
  machine_stop((operation)->machine, EVAL_RAISES, (operation)->node, __VA_ARGS__)
#define operation_give_up(operation, ...)                                                          \
  machine_stop((operation)->machine, EVAL_NO_KERNEL, (operation)->node, __VA_ARGS__)
// "<what> has the shape [2], not [3]".
bool operation_raise_shape(Operation *operation, const char *what, Shape found, Shape wanted);

// Adds an output, and takes over the hold on it. NULL adds a dead one, unless an error is pending.
bool give(Operation *operation, Datum *datum);
bool give_int(Operation *operation, DType dtype, int64_t value);
// Adds the outputs that the node's kernel or `compute` function gives.
bool give_own_outputs(Operation *operation);
// Adds the outputs that the kernel of `op` computes from these tensors.
bool give_computed(Operation *operation, const char *op, Datum *const *inputs, size_t input_count,
                   const NamedAttr *attrs, size_t attr_count);

static inline int64_t int_input(const Operation *operation, size_t index) {
  return tensor_int(&operation->in[index]->tensor, 0);
}

// What values of this type are in this run.
DType widened_dtype(const Machine *machine, DType dtype);
// Takes over the hold on `datum`, which may be NULL.
Datum *widened(const Machine *machine, Datum *datum);

static inline DType operation_dtype(const Operation *operation, const char *attr) {
  return widened_dtype(operation->machine, node_type(operation->node, attr));
}

// Loads it if need be. NULL when the run has stopped, as it does if the variable has no value.
Datum *variable_read(Machine *machine, const Node *reader, Variable *variable);
// A handle or a reference, as suits `dtype`, to a new variable that nothing else can reach.
Datum *variable_of_tensor(Machine *machine, const Node *node, DType dtype, const Tensor *tensor);

// What tensor lists and tensor arrays have in common. Each raises what TensorFlow does.
// Gives the sequence this many items; those that it gains are not set.
bool sequence_resize(Operation *operation, Datum *sequence, int64_t count);
bool sequence_check_index(Operation *operation, const Datum *sequence, int64_t index);
bool sequence_check_item(Operation *operation, const Datum *sequence, const Datum *item);
// Narrows `shape` to what it and `other` together say.
bool merge_item_shape(Operation *operation, Dims *shape, Shape other);
// Adds an output that has these items, or zeros of `shape` for those not set, as its rows.
bool give_stacked(Operation *operation, DType dtype, Shape shape, Datum *const *items,
                  size_t count);
// Adds an output with the items end to end, and one with the length of each.
bool give_concatenated(Operation *operation, Datum *const *items, size_t count);
// These add the tensor's rows, or its parts of the given lengths, as outputs.
bool give_rows(Operation *operation, Datum *tensor);
bool give_parts(Operation *operation, Datum *tensor, Datum *lengths);
