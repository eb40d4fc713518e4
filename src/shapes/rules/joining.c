// Ops that join tensors or take them apart.
#include "shapes/rule.h"

// The inputs' elements one after the other, which is what joining along the first axis gives.
static Ints chain_elements(const ShapeContext *c, size_t first, size_t end) {
  Ints all = {0};
  for (size_t i = first; i < end && all.count >= 0; i++) {
    Ints part = input_ints(c, i);
    if (part.count < 0) return part;
    for (int j = 0; j < part.count; j++) ints_push(&all, part.at[j]);
  }
  return all;
}

static void concatenate(ShapeContext *c, size_t first, size_t end, int64_t wanted_axis) {
  int rank = RANK_UNKNOWN;
  for (size_t i = first; i < end; i++)
    rank = (int)merge_dim(c, rank, input_of_least_rank(c, i, 1).rank, "the ranks of the inputs");
  int axis = rank == 1 && !int_is_known(wanted_axis) ? 0 : resolve_axis(c, wanted_axis, rank);
  Dims dims = dims_of_rank(rank);
  if (axis < 0) {
    output_dims(c, 0, dims);
    return;
  }
  dims.at[axis] = 0;
  for (size_t i = first; i < end; i++) {
    Dims part = input_dims(c, i);
    for (int j = 0; j < rank; j++)
      dims.at[j] = j == axis
                       ? dim_add(dims.at[j], dim_at(part, j))
                       : merge_dim(c, dims.at[j], dim_at(part, j), "sizes off the joined axis");
  }
  Ints elements = chain_elements(c, first, end);
  output_ints(c, 0, dims, axis == 0 ? &elements : NULL);
}

void infer_concat_axis_first(ShapeContext *c) {
  concatenate(c, 1, c->node->input_count, input_int(c, 0));
}

void infer_concat_axis_last(ShapeContext *c) {
  size_t count = c->node->input_count;
  if (count) concatenate(c, 0, count - 1, input_int(c, count - 1));
}

void infer_concat_offset(ShapeContext *c) {
  for (size_t i = 1; i < c->node->input_count; i++) output_dims(c, i - 1, input_dims(c, i));
}

void infer_pack(ShapeContext *c) {
  size_t count = c->node->input_count;
  Dims dims = ANY_DIMS;
  for (size_t i = 0; i < count; i++)
    dims = merge_dims(c, dims, input_dims(c, i), "the shapes of the inputs");
  if (!dims_have_rank(dims)) return;
  int axis = resolve_axis(c, node_int(c->node, "axis", INT_UNKNOWN), dims.rank + 1);
  if (axis < 0) return;
  Ints elements = chain_elements(c, 0, count);
  // A scalar's place is known even when its own rank was not.
  if (dims.rank == 0) elements.count = 0;
  for (size_t i = 0; dims.rank == 0 && i < count; i++) ints_push(&elements, input_int(c, i));
  output_ints(c, 0, dims_splice(dims, axis, 0, DIMS((int64_t)count)), axis == 0 ? &elements : NULL);
}

void infer_unpack(ShapeContext *c) {
  Dims dims = input_dims(c, 0);
  int axis = resolve_axis(c, node_int(c->node, "axis", INT_UNKNOWN), dims.rank);
  if (axis < 0) return;
  merge_dim(c, dims.at[axis], node_int(c->node, "num", -1), "the size of the axis and 'num'");
  Ints elements = input_ints(c, 0);
  for (int i = 0; dims.rank == 1 && i < elements.count; i++)
    output_ints(c, (size_t)i, SCALAR_DIMS, &(Ints){1, {elements.at[i]}});
  output_others(c, dims_splice(dims, axis, 1, SCALAR_DIMS));
}

void infer_split_evenly(ShapeContext *c) {
  Dims dims = input_dims(c, 1);
  int axis = resolve_axis(c, input_int(c, 0), dims.rank);
  if (axis >= 0) dims.at[axis] = divide_dim(c, dims.at[axis], node_int(c->node, "num_split", -1));
  output_others(c, axis < 0 ? dims_of_rank(dims.rank) : dims);
}

// What is left for the part whose size is given as -1.
static int64_t remaining_size(ShapeContext *c, const Ints *sizes, int64_t total) {
  int64_t given = sizes->count < 0 ? DIM_UNKNOWN : 0;
  int wildcards = 0;
  for (int i = 0; i < sizes->count; i++) {
    wildcards += sizes->at[i] == -1;
    if (sizes->at[i] != -1) given = dim_add(given, sizes->at[i]);
  }
  if (wildcards > 1) shapes_conflict(c, "only one of the sizes may be -1");
  if (given < 0 || total < 0) return DIM_UNKNOWN;
  if (wildcards == 0 || given > total)
    merge_dim(c, given, total, "the sum of the parts and the size");
  return total - given;
}

void infer_split_by_sizes(ShapeContext *c) {
  Dims dims = input_dims(c, 0);
  int axis = resolve_axis(c, input_int(c, 2), dims.rank);
  if (axis < 0) {
    output_others(c, dims_of_rank(dims.rank));
    return;
  }
  Ints sizes = input_ints(c, 1);
  merge_dim(c, sizes.count, node_int(c->node, "num_split", -1),
            "the number of sizes and 'num_split'");
  int64_t remaining = remaining_size(c, &sizes, dims.at[axis]);
  for (int i = 0; i < sizes.count; i++) {
    dims.at[axis] = sizes.at[i] == -1 ? remaining : sizes.at[i];
    output_dims(c, (size_t)i, dims);
  }
  dims.at[axis] = DIM_UNKNOWN;
  output_others(c, dims);
}

// What is left of `data` after the axes that `indices` covers.
static Dims indexed_row(ShapeContext *c, size_t data, size_t indices) {
  Dims covered = input_dims(c, indices);
  if (!dims_have_rank(covered)) return ANY_DIMS;
  Dims dims = input_of_least_rank(c, data, covered.rank);
  merge_dims(c, dims_range(dims, 0, covered.rank), covered,
             "the leading sizes of the data and of the indices");
  return dims_range(dims, covered.rank, MOST_DIMS);
}

void infer_dynamic_partition(ShapeContext *c) {
  output_others(c, dims_concat(dims_of_rank(1), indexed_row(c, 0, 1)));
}

void infer_dynamic_stitch(ShapeContext *c) {
  size_t count = c->node->input_count / 2;
  Dims row = ANY_DIMS;
  for (size_t i = 0; i < count; i++)
    row = merge_dims(c, row, indexed_row(c, count + i, i), "the shapes of the rows");
  Ints indices = chain_elements(c, 0, count);
  int64_t last = -1;
  for (int i = 0; i < indices.count; i++) last = indices.at[i] > last ? indices.at[i] : last;
  int64_t length = ints_are_known(&indices) ? dim_add(last, 1) : DIM_UNKNOWN;
  output_dims(c, 0, dims_concat(DIMS(length), row));
}
