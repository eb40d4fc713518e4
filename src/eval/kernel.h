// What kernels are made from. A kernel fails as compute() does. It may be given inputs of any dtype
// and shape, which store fewer elements than they have or lie unaligned.
#pragma once

#include "eval/compute.h"
#include "shapes/dims.h"

typedef struct Kernel Kernel;

typedef struct {
  Computation *computation;
  const Kernel *kernel;
  Context *context;
  const Tensor *in;
  size_t in_count;
  int64_t stored_count; // The elements that all inputs store.
  size_t bytes_left;
  uint64_t unwatched_steps; // Since keep_working last looked at the clock.
  Arena *scratch;           // Freed when the op is done.
} Call;

struct Kernel {
  int input_count; // Or AT_LEAST_INPUTS(count).
  bool (*run)(Call *call);
  const void *variant; // Tells apart the ops that share `run`.
};

#define AT_LEAST_INPUTS(count) (-(count))

// The kernels that the table of facts names. They are in kernels/.
#define FACT(op, traits, effect, shape, kernel) extern const Kernel kernel_##kernel;
#include "ops/facts.inc"
#undef FACT

// NULL for an op that has none.
const Kernel *kernel_of(Str op);
// What the table of facts has for an OpFacts.row. Its `run` may be NULL.
const Kernel *kernel_in_row(uint32_t row);
// Checks the inputs and runs the kernel.
bool run_kernel(Computation *computation, const Kernel *kernel, Arena *scratch);

// Refusals. Each records the reason and returns false.

// TensorFlow would raise an error.
PRINTF_LIKE(2) bool refuse(Call *call, const char *format, ...);
PRINTF_LIKE(3) bool refuse_as(Call *call, Refusal refusal, const char *format, ...);
bool refuse_dtype(Call *call, DType dtype);
bool refuse_shapes(Call *call, Shape a, Shape b);
bool refuse_index(Call *call, int64_t index, int64_t size);

// Checks

// Whether `steps` of work are in proportion to the limit and to what the inputs store. A negative
// number stands for one that overflowed.
bool afford(Call *call, int64_t steps);
// Whether a tensor that is no output may have so many elements.
bool afford_elements(Call *call, int64_t count);
// As keep_going, for a loop whose rounds may each take many steps.
bool keep_working(Call *call, int64_t steps);
bool same_dtypes(Call *call, const Tensor *tensors, size_t count);
bool require_real(Call *call, const Tensor *tensor);
bool require_integer(Call *call, const Tensor *tensor);
// Real or integer.
bool require_number(Call *call, const Tensor *tensor);
bool require_rank(Call *call, size_t input, int rank);
bool require_least_rank(Call *call, size_t input, int rank);
bool require_shape(Call *call, const Tensor *tensor, Dims dims);

// Attributes. One that is absent or of another kind reads as zero.

Attr call_attr(const Call *call, const char *name);
int64_t call_int(const Call *call, const char *name);
float call_real(const Call *call, const char *name);
bool call_flag(const Call *call, const char *name);
Str call_string(const Call *call, const char *name);

// Sizes and small inputs

static inline int64_t smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline Dims dims_of(const Tensor *tensor) {
  return dims_from_shape(tensor->shape);
}

// The product of the sizes of the axes from `first` up to `end`.
int64_t extents_product(Shape shape, int first, int end);

// How far apart neighbours along an axis lie.
static inline int64_t axis_step(Shape shape, int axis) {
  return extents_product(shape, axis + 1, shape.rank);
}

// For the ops that take any tensor of one element as a scalar. Others stay as they are.
Tensor as_scalar(Tensor tensor);
// The element of a scalar.
bool read_int(Call *call, int64_t *number, const Tensor *tensor);
bool read_real(Call *call, double *number, const Tensor *tensor);
bool read_ints(Call *call, Ints *ints, const Tensor *tensor);
// Elements that are sizes, none of them negative.
bool read_dims(Call *call, Dims *dims, const Tensor *tensor);
// Turns an axis that may count from the end into a position below `rank`.
bool normalize_axis(Call *call, int *axis, int64_t given, int rank);
bool read_axis(Call *call, int *axis, const Tensor *tensor, int rank);
// A flag for each of `rank` axes: whether `tensor` lists it.
bool read_axis_set(Call *call, bool *is_listed, const Tensor *tensor, int rank);
// Widens `dims` so that `other` broadcasts to it.
bool broadcast_with(Call *call, Dims *dims, Dims other);

// Outputs. A size that overflowed or too many axes, which Dims holds as unknown, are refused here.

// There is room for one output until a kernel asks for more.
bool expect_outputs(Call *call, int64_t count);
// Gives a tensor its dtype and shape, but no elements yet.
bool declare_tensor(Call *call, Arena *arena, Tensor *tensor, DType dtype, Dims dims);
// Adds an output and returns its elements for the kernel to fill: all of them, or one that repeats.
void *add_output(Call *call, DType dtype, Dims dims, bool is_uniform);
// Adds an output with the elements of an input, which must be as many unless it is uniform.
bool add_view(Call *call, const Tensor *source, Dims dims);
// Counts elements that become an output's against the limit.
bool spend(Call *call, const Tensor *output);
// Whether these are the elements of just one input, which the caller no longer needs.
bool is_spare(const Call *call, const Tensor *tensor);

static inline Tensor *last_output(const Call *call) {
  return &call->computation->outputs[call->computation->output_count - 1];
}
