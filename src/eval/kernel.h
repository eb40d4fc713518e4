// What the kernels share. A kernel fails as compute() does.
#pragma once

#include "eval/compute.h"

enum { KERNEL_MAX_RANK = 16, ANY_INPUT_COUNT = -1 };

typedef struct Kernel Kernel;

typedef struct {
  Computation *computation;
  const Kernel *kernel;
  Context *context;
  const Tensor *in;
  size_t in_count;
  size_t bytes_left;
} Call;

struct Kernel {
  int input_count; // With ANY_INPUT_COUNT there is at least one.
  bool (*run)(Call *call);
  const void *variant; // Tells apart the ops that share `run`.
};

// The kernels that the table of facts names. They are in kernels/.
#define FACT(op, traits, effect, shape, kernel) extern const Kernel kernel_##kernel;
#include "ops/facts.inc"
#undef FACT

// A shape under construction, or a short list of integers.
typedef struct {
  int rank;
  int64_t dims[KERNEL_MAX_RANK];
} Dims;

Dims dims_of(Shape shape);

static inline Shape dims_shape(const Dims *dims) {
  return (Shape){dims->rank, dims->dims};
}

// The product of the dimensions from `first` up to `end`.
int64_t extents_product(Shape shape, int first, int end);
bool dims_insert(Call *call, Dims *dims, int at, int64_t size);
void dims_remove(Dims *dims, int at);
// Widens `dims` so that `shape` broadcasts to it.
bool dims_broadcast(Call *call, Dims *dims, Shape shape);

// Records the reason. Returns false.
PRINTF_LIKE(2) bool refuse(Call *call, const char *format, ...);
bool refuse_dtype(Call *call, DType dtype);
bool refuse_shapes(Call *call, Shape a, Shape b);
// Whether `steps` of work are in proportion to the limit and to what the inputs store.
bool afford(Call *call, int64_t steps);
bool same_dtypes(Call *call, const Tensor *tensors, size_t count);

Attr call_attr(const Call *call, const char *name);
int64_t call_int(const Call *call, const char *name);
bool call_flag(const Call *call, const char *name);
DType call_dtype(const Call *call, const char *name, DType fallback);

// The integers of a scalar or a vector.
bool read_ints(Call *call, Dims *ints, const Tensor *tensor);
// Turns an axis that may count from the end into a position below `rank`.
bool normalize_axis(Call *call, int *axis, int64_t given, int rank);
bool read_axis(Call *call, int *axis, const Tensor *tensor, int rank);
// A flag for each of `rank` axes: whether `tensor` lists it.
bool read_axis_set(Call *call, bool *is_listed, const Tensor *tensor, int rank);

// There is room for one output until a kernel asks for more.
bool expect_outputs(Call *call, int64_t count);
// Adds an output and returns its elements for the kernel to fill: all of them, or one that repeats.
void *add_output(Call *call, DType dtype, Shape shape, bool is_uniform);
// Adds an output with the elements of `source`, which must be as many unless it is uniform.
bool add_view(Call *call, const Tensor *source, Shape shape);

static inline const Tensor *last_output(const Call *call) {
  return &call->computation->outputs[call->computation->output_count - 1];
}
