// Ops that find elements by their values: the largest, the distinct, those that are not zero.
#include "base/map.h"
#include "eval/temporary.h"

#include <math.h>
#include <stdlib.h>

// ---- Keys: integers that are in the order of the elements, whatever their dtype

#define NAN_KEY INT64_MAX

static int64_t real_key(double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return isnan(value) ? NAN_KEY : bits < 0 ? -(bits & INT64_MAX) : bits;
}

static int64_t key_at(const Tensor *tensor, int64_t index) {
  if (dtype_class(tensor->dtype) != DTYPE_FLOATING)
    return tensor_int(tensor, index) ^ (tensor->dtype == DT_UINT64 ? INT64_MIN : 0);
  double value = tensor_double(tensor, index);
  flush_denormals(&value, tensor->dtype, 1);
  return real_key(value);
}

static bool is_nan_key(const Tensor *tensor, int64_t key) {
  return key == NAN_KEY && dtype_class(tensor->dtype) == DTYPE_FLOATING;
}

// Where NaN comes in an order depends on how TensorFlow divides the work.
static int64_t ordered_key(Call *call, int64_t index) {
  int64_t key = key_at(call->in, index);
  if (is_nan_key(call->in, key) && call->computation->is_portable)
    refuse_as(call, REFUSAL_NOT_PORTABLE, "an element is NaN");
  return key;
}

static bool require_keys(Call *call) {
  return (call->in->dtype == DT_BOOL || require_number(call, call->in)) &&
         afford(call, call->in->count);
}

static bool read_index_dtype(Call *call, DType *dtype, const char *name) {
  *dtype = attr_dtype(call_attr(call, name));
  if (*dtype == DT_INVALID) *dtype = DT_INT32;
  return dtype_is_integer(*dtype) || refuse_dtype(call, *dtype);
}

// ---- ArgMax and ArgMin

// Like TensorFlow, it starts from the worst finite number and passes over NaN.
static int64_t find_extreme(Call *call, bool is_minimum, Stride along, int64_t count) {
  DType dtype = call->in->dtype;
  int64_t position = 0, flip = is_minimum ? -1 : 0, best = INT64_MIN;
  if (dtype_class(dtype) == DTYPE_FLOATING)
    best = real_key(is_minimum ? largest_finite(dtype) : -largest_finite(dtype)) ^ flip;
  for (int64_t i = 0; i < count && keep_going(call->context); i++) {
    int64_t key = ordered_key(call, along.start + i * along.step);
    if (is_nan_key(call->in, key) || (key ^ flip) <= best) continue;
    best = key ^ flip;
    position = i;
  }
  return position;
}

static bool run_find_extreme(Call *call) {
  const Tensor *in = call->in;
  DType dtype;
  int axis;
  if (!require_keys(call) || !read_index_dtype(call, &dtype, "output_type") ||
      !read_axis(call, &axis, &in[1], in->shape.rank))
    return false;
  int64_t size = in->shape.dims[axis], step = axis_step(in->shape, axis);
  if (size == 0) return refuse(call, "there are no elements");
  bool is_minimum = call->kernel == &kernel_arg_min;
  void *out = add_output(call, dtype, dims_splice(dims_of(in), axis, 1, SCALAR_DIMS), false);
  for (int64_t i = 0; out && i < in->count / size && keep_going(call->context); i++) {
    Stride along = {i / step * size * step + i % step, step};
    element_set_int(out, dtype, i, find_extreme(call, is_minimum, along, size));
  }
  return out != NULL;
}

// ---- TopK

typedef struct {
  int64_t key, index;
} Candidate;

static int compare_candidates(const void *a, const void *b) {
  const Candidate *x = a, *y = b;
  return x->key != y->key ? COMPARE(y->key, x->key) : COMPARE(x->index, y->index);
}

// The heap has the worst candidate first.
static void sift_down(Candidate *heap, int64_t count, int64_t at) {
  Candidate moved = heap[at];
  for (int64_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && compare_candidates(&heap[child + 1], &heap[child]) > 0;
    if (compare_candidates(&heap[child], &moved) < 0) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

static void drop_worst(Candidate *heap, int64_t count) {
  heap[0] = heap[count - 1];
  sift_down(heap, count - 1, 0);
}

static void replace_worst(Candidate *heap, int64_t count, Candidate added) {
  drop_worst(heap, count);
  int64_t at = count - 1;
  for (; at > 0 && compare_candidates(&added, &heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = added;
}

// Leaves the best `k` of a row in `heap`, which has room for one more, in the order that
// TensorFlow gives when it is not asked to sort.
static void select_best(Call *call, Candidate *heap, int64_t k, int64_t first, int64_t size) {
  for (int64_t i = 0; i <= k && i < size; i++)
    heap[i] = (Candidate){ordered_key(call, first + i), i};
  if (k == size) return;
  for (int64_t i = k / 2; i >= 0; i--) sift_down(heap, k + 1, i);
  drop_worst(heap, k + 1);
  for (int64_t i = k + 1; i < size && keep_going(call->context); i++) {
    Candidate next = {ordered_key(call, first + i), i};
    if (compare_candidates(&next, heap) < 0) replace_worst(heap, k, next);
  }
}

static bool run_top_k(Call *call) {
  const Tensor *in = call->in;
  int64_t k = call_int(call, "k");
  DType dtype;
  if (!require_keys(call) || !require_least_rank(call, 0, 1) ||
      !read_index_dtype(call, &dtype, "index_type") ||
      (call->in_count == 2 && !read_int(call, &k, &in[1])) || !expect_outputs(call, 2))
    return false;
  Dims dims = dims_of(in);
  int64_t size = dim_at(dims, -1);
  if (k < 0 || k > size) return refuse(call, "k is negative, or more than there are elements");
  dims.at[dims.rank - 1] = k;
  void *values = add_output(call, in->dtype, dims, false);
  void *indices = add_output(call, dtype, dims, false);
  if (!indices || last_output(call)->count == 0) return indices != NULL;
  Candidate *best = new_array(call, k + 1, sizeof *best);
  bool sorts = k == size || call_flag(call, "sorted");
  for (int64_t row = 0; row < in->count / size && keep_going(call->context); row++) {
    select_best(call, best, k, row * size, size);
    if (sorts) qsort(best, (size_t)k, sizeof *best, compare_candidates);
    for (int64_t i = 0; i < k; i++) {
      scatter_elements(values, (Stride){row * k + i, 1}, in, row * size + best[i].index, 1);
      element_set_int(indices, dtype, row * k + i, best[i].index);
    }
  }
  return true;
}

// ---- Places in sorted lists

// How many of the `count` elements from `first` lie below the key, or also equal it.
static int64_t count_below(const Tensor *sorted, int64_t first, int64_t count, int64_t key,
                           bool counts_equals) {
  int64_t low = 0, high = count;
  while (low < high) {
    int64_t middle = low + (high - low) / 2, other = key_at(sorted, first + middle);
    // Every comparison with NaN is false.
    bool is_unordered = is_nan_key(sorted, key) || is_nan_key(sorted, other);
    if (is_unordered || other == key ? counts_equals : other < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool run_bound(Call *call) {
  const Tensor *sorted = call->in, *values = &call->in[1];
  DType dtype;
  if (!same_dtypes(call, call->in, 2) || !require_keys(call) || !require_rank(call, 0, 2) ||
      !require_shape(call, values, DIMS(sorted->shape.dims[0], dim_at(dims_of(values), 1))) ||
      !read_index_dtype(call, &dtype, "out_type"))
    return false;
  int64_t size = sorted->shape.dims[1];
  void *out = add_output(call, dtype, dims_of(values), false);
  for (int64_t i = 0; out && i < values->count && keep_going(call->context); i++)
    element_set_int(out, dtype, i,
                    count_below(sorted, i / values->shape.dims[1] * size, size, key_at(values, i),
                                call->kernel == &kernel_upper_bound));
  return out != NULL;
}

// Integers are compared as floats.
static bool run_bucketize(Call *call) {
  Tensor x = call->in[0], bounds;
  Attr list = call_attr(call, "boundaries"), item;
  float *bound = new_temporary(call, &bounds, DT_FLOAT, DIMS((int64_t)attr_count(list)));
  if (!bound || !require_keys(call)) return false;
  for (AttrItems items = attr_items(list); attr_next(&items, &item); bound++) {
    *bound = attr_is(item, ATTR_FLOAT) ? item.real : 0;
    if (bound != bounds.data && *bound < bound[-1])
      return refuse(call, "the boundaries are not sorted");
  }
  if (x.dtype != DT_DOUBLE) convert(call, &x, DT_FLOAT);
  int32_t *out = add_output(call, DT_INT32, dims_of(&x), false);
  for (int64_t i = 0; out && i < x.count && keep_going(call->context); i++)
    out[i] = (int32_t)count_below(&bounds, 0, bounds.count, key_at(&x, i), true);
  return out != NULL;
}

// ---- Unique, ListDiff and Where

// The bytes that tell an element from others. They may lie in `key`.
static Str identity_of(const Tensor *tensor, int64_t index, int64_t *key) {
  *key = key_at(tensor, index);
  return tensor->dtype == DT_STRING ? tensor_string(tensor, index) : RAW_BYTES(*key);
}

// Numbers the distinct elements as they appear, and returns how many there are. No NaN equals
// another.
static int64_t number_elements(Call *call, int64_t *numbers, int64_t *firsts, int64_t *counts) {
  const Tensor *in = call->in;
  int64_t *keys = new_array(call, in->count, sizeof *keys), distinct = 0;
  Map seen = {0};
  for (int64_t i = 0; i < in->count && keep_going(call->context); i++) {
    MapEntry *entry = map_entry(call->context, &seen, identity_of(in, i, &keys[i]));
    if (!entry) break;
    if (!entry->number || is_nan_key(in, keys[i])) {
      firsts[distinct] = i;
      counts[distinct] = 0;
      entry->number = ++distinct;
    }
    numbers[i] = entry->number - 1;
    counts[numbers[i]]++;
  }
  map_free(call->context, &seen);
  return distinct;
}

static bool run_unique(Call *call) {
  Tensor values = call->in[0], numbers, counts;
  DType dtype;
  if ((values.dtype != DT_STRING && !require_keys(call)) || !require_rank(call, 0, 1) ||
      !read_index_dtype(call, &dtype, "out_idx") || !expect_outputs(call, 3))
    return false;
  int64_t *firsts = new_array(call, values.count, sizeof *firsts);
  int64_t distinct =
      number_elements(call, new_temporary(call, &numbers, DT_INT64, dims_of(&values)), firsts,
                      new_temporary(call, &counts, DT_INT64, dims_of(&values)));
  if (failed(call->context) || !take(call, &values, 0, firsts, distinct) ||
      !add_result(call, values, values.dtype) || !add_result(call, numbers, dtype))
    return false;
  return call->kernel == &kernel_unique ||
         (crop(call, &counts, &(AxisRange){0, 1, distinct}) && add_result(call, counts, dtype));
}

// Lists the positions of the first input's elements that the second lacks, and returns how many.
static int64_t find_missing(Call *call, int64_t *positions) {
  const Tensor *in = call->in;
  int64_t *keys = new_array(call, in[1].count, sizeof *keys), count = 0, key;
  Map others = {0};
  for (int64_t i = 0; i < in[1].count && keep_going(call->context); i++)
    map_entry(call->context, &others, identity_of(&in[1], i, &keys[i]));
  for (int64_t i = 0; i < in->count && keep_going(call->context); i++)
    if (!map_find(&others, identity_of(in, i, &key)) || is_nan_key(in, key)) positions[count++] = i;
  map_free(call->context, &others);
  return count;
}

static bool run_list_difference(Call *call) {
  Tensor values = call->in[0], positions;
  DType dtype;
  if ((values.dtype != DT_STRING && !require_keys(call)) || !same_dtypes(call, call->in, 2) ||
      !require_rank(call, 0, 1) || !require_rank(call, 1, 1) ||
      !read_index_dtype(call, &dtype, "out_idx") || !expect_outputs(call, 2))
    return false;
  int64_t count = find_missing(call, new_temporary(call, &positions, DT_INT64, dims_of(&values)));
  return !failed(call->context) && take(call, &values, 0, positions.data, count) &&
         add_result(call, values, values.dtype) &&
         crop(call, &positions, &(AxisRange){0, 1, count}) && add_result(call, positions, dtype);
}

static bool run_where(Call *call) {
  const Tensor *in = call->in;
  if (!require_keys(call) || !require_least_rank(call, 0, 1)) return false;
  int64_t zero = key_at(&(Tensor){.dtype = in->dtype}, 0), count = 0;
  for (int64_t i = 0; i < in->count && keep_going(call->context); i++)
    count += key_at(in, i) != zero;
  int rank = in->shape.rank;
  int64_t *out = add_output(call, DT_INT64, DIMS(count, rank), false);
  for (int64_t i = 0; out && i < in->count && keep_going(call->context); i++) {
    if (key_at(in, i) == zero) continue;
    for (int64_t axis = rank - 1, rest = i; axis >= 0; rest /= in->shape.dims[axis--])
      out[axis] = rest % in->shape.dims[axis];
    out += rank;
  }
  return out != NULL;
}

const Kernel kernel_arg_max = {2, run_find_extreme, NULL};
const Kernel kernel_arg_min = {2, run_find_extreme, NULL};
const Kernel kernel_top_k = {1, run_top_k, NULL};
const Kernel kernel_top_k_v2 = {2, run_top_k, NULL};
const Kernel kernel_unique = {1, run_unique, NULL};
const Kernel kernel_unique_with_counts = {1, run_unique, NULL};
const Kernel kernel_where = {1, run_where, NULL};
const Kernel kernel_list_difference = {2, run_list_difference, NULL};
const Kernel kernel_lower_bound = {2, run_bound, NULL};
const Kernel kernel_upper_bound = {2, run_bound, NULL};
const Kernel kernel_bucketize = {1, run_bucketize, NULL};
