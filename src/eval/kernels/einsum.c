// Einsum. Each operand is arranged as a batch of matrices, and the product as the output.
#include "eval/temporary.h"
#include "shapes/equation.h"

// A label is a byte of the equation, or after those an axis of the ellipsis, counted from its end.
enum { FIRST_ELLIPSIS_LABEL = UINT8_MAX + 1, LABEL_COUNT = FIRST_ELLIPSIS_LABEL + MOST_DIMS };
// Where a label occurs.
enum { IN_LEFT = 1, IN_RIGHT = 2, IN_OUTPUT = 4 };

typedef struct {
  Ints axes[3]; // The labels of the left operand, the right one and the output.
  Ints used;    // Each label once, those of the output first.
  int64_t sizes[LABEL_COUNT];
  uint8_t places[LABEL_COUNT];
} Labels;

static Ints spell_out(AxisLabels labels, int ellipsis_rank) {
  Ints axes = {0};
  for (size_t i = 0; i < labels.before.size; i++) ints_push(&axes, (uint8_t)labels.before.data[i]);
  while (ellipsis_rank--) ints_push(&axes, FIRST_ELLIPSIS_LABEL + ellipsis_rank);
  for (size_t i = 0; i < labels.after.size; i++) ints_push(&axes, (uint8_t)labels.after.data[i]);
  return axes;
}

// Only the axes of an ellipsis broadcast.
static bool bind_sizes(Call *call, Labels *labels, size_t input) {
  const Ints *axes = &labels->axes[input];
  for (int i = 0; i < axes->count; i++) {
    int64_t label = axes->at[i], size = call->in[input].shape.dims[i];
    int64_t *known = &labels->sizes[label];
    bool broadcasts = label >= FIRST_ELLIPSIS_LABEL;
    if (!labels->places[label] || (broadcasts && *known == 1)) *known = size;
    if (size != *known && !(broadcasts && size == 1))
      return refuse(call, "the sizes of one label differ");
    labels->places[label] |= IN_LEFT << input;
  }
  return true;
}

static void list_used_labels(Labels *labels) {
  bool is_listed[LABEL_COUNT] = {false};
  for (const Ints *axes = labels->axes + 3; axes-- > labels->axes;)
    for (int i = 0; i < axes->count; is_listed[axes->at[i++]] = true)
      if (!is_listed[axes->at[i]]) ints_push(&labels->used, axes->at[i]);
}

static bool read_labels(Call *call, Labels *labels) {
  Equation equation;
  if (!equation_parse(&equation, call_string(call, "equation"), call->in_count))
    return refuse(call, "the equation is not one for %zu inputs", call->in_count);
  int widest = 0;
  for (size_t i = 0; i < call->in_count; i++) {
    AxisLabels given = equation.inputs[i];
    int named = (int)(given.before.size + given.after.size), rest = call->in[i].shape.rank - named;
    if (!(given.has_ellipsis ? require_least_rank : require_rank)(call, i, named)) return false;
    if (rest > widest) widest = rest;
    labels->axes[i] = spell_out(given, rest);
    if (!bind_sizes(call, labels, i)) return false;
  }
  if (widest && !equation.output.has_ellipsis) return refuse(call, "the output lacks an ellipsis");
  Ints *output = &labels->axes[2];
  *output = spell_out(equation.output, widest);
  if (output->count < 0 || output->count > MOST_DIMS)
    return refuse_as(call, REFUSAL_LIMIT, "the result has over %d dimensions", MOST_DIMS);
  for (int i = 0; i < output->count; i++) {
    if (!labels->places[output->at[i]]) return refuse(call, "a label of the output is in no input");
    labels->places[output->at[i]] |= IN_OUTPUT;
  }
  list_used_labels(labels);
  return true;
}

// Adds to the walk each label that occurs in exactly these places, with its step in a tensor that
// has these axes. A label that the tensor repeats runs along its diagonal. Returns their extent.
static int64_t walk_labels(Walk *walk, const Labels *labels, int places, const Ints *axes,
                           Shape shape) {
  int64_t extent = 1;
  for (const int64_t *label = labels->used.at; label < labels->used.at + labels->used.count;
       label++) {
    if (labels->places[*label] != places) continue;
    WalkAxis axis = {.size = labels->sizes[*label]};
    for (int i = 0; i < axes->count; i++)
      if (axes->at[i] == *label && shape.dims[i] > 1) axis.steps[0] += axis_step(shape, i);
    walk_add_axis(walk, axis);
    extent = dim_multiply(extent, axis.size);
  }
  return extent;
}

// Gives the operand a batch, rows and columns of these labels. It adds up along those of its own.
static bool arrange(Call *call, Tensor *x, const Labels *labels, size_t input, int row_places,
                    int column_places) {
  const int groups[] = {IN_LEFT | IN_RIGHT | IN_OUTPUT, row_places, column_places,
                        IN_LEFT << input};
  Dims dims = SCALAR_DIMS;
  Walk walk;
  walk_init(&walk);
  *x = call->in[input];
  for (size_t i = 0; i < COUNT_OF(groups); i++)
    dims = dims_append(dims, walk_labels(&walk, labels, groups[i], &labels->axes[input], x->shape));
  Tensor last_axis = {DT_INT64, .count = 1, .stored = 1, .data = &(int64_t){3}};
  return rearrange(call, x, dims, &walk) && apply_kernel(call, x, &kernel_sum, &last_axis);
}

static bool run_einsum(Call *call) {
  enum { LEFT_FREE = IN_LEFT | IN_OUTPUT, RIGHT_FREE = IN_RIGHT | IN_OUTPUT };
  enum { CONTRACTED = IN_LEFT | IN_RIGHT, BATCH = CONTRACTED | IN_OUTPUT };
  Labels labels = {0};
  Tensor product, right, result;
  if (!same_dtypes(call, call->in, call->in_count) || !read_labels(call, &labels) ||
      !arrange(call, &product, &labels, 0, LEFT_FREE, CONTRACTED))
    return false;
  if (call->in_count == 2 && !(arrange(call, &right, &labels, 1, CONTRACTED, RIGHT_FREE) &&
                               apply_kernel(call, &product, &kernel_batch_mat_mul_v2, &right)))
    return false;

  const Ints *axes = &labels.axes[2];
  Dims dims = SCALAR_DIMS;
  for (int i = 0; i < axes->count; i++) dims = dims_append(dims, labels.sizes[axes->at[i]]);
  void *out = new_zeros(call, &result, product.dtype, dims);
  if (!out) return false;
  // This walk is over the product, and its operand is the result.
  Walk walk;
  walk_init(&walk);
  walk_labels(&walk, &labels, BATCH, axes, result.shape);
  walk_labels(&walk, &labels, LEFT_FREE, axes, result.shape);
  walk_labels(&walk, &labels, RIGHT_FREE, axes, result.shape);
  while (walk_next(call->context, &walk))
    scatter_elements(out, walk.operands[0], &product, walk.at, walk.count);
  return add_result(call, result, result.dtype);
}

const Kernel kernel_einsum = {AT_LEAST_INPUTS(1), run_einsum, NULL};
