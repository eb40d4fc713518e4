// Chooses inputs that an op is likely to accept, from the shape of its main input.
#include "rewrite/examples/draft.h"

static int64_t choose_size(Builder *builder) {
  static const int64_t sizes[] = {2, 3, 1, 4, 2, 3, 1, 5};
  if (builder->has_empty_axes && chance(builder->choices, 30)) return 0;
  return builder->only_size ? builder->only_size : CHOOSE_FROM(builder->choices, sizes);
}

static Dims dims_of_chosen_sizes(Builder *builder, int rank) {
  Dims dims = {rank, {0}};
  for (int i = 0; i < rank; i++) dims.at[i] = choose_size(builder);
  return dims;
}

Dims choose_dims(Builder *builder) {
  static const int ranks[] = {1, 2, 2, 3, 0, 4, 2, 3, 4, 5};
  return dims_of_chosen_sizes(builder, CHOOSE_FROM(builder->choices, ranks));
}

int64_t choose_axis(Builder *builder, int rank) {
  int64_t axis = choose(builder->choices, rank > 0 ? (size_t)rank : 1);
  return chance(builder->choices, 30) ? axis - rank : axis;
}

static bool draft_has_attr(const Draft *draft, const char *name) {
  return op_def_attr(draft->op->def, str_from(name)) != NULL;
}

static bool draft_flag(const Draft *draft, const char *name) {
  Attr attr = draft_attr(draft, name);
  return attr_is(attr, ATTR_BOOL) && attr.boolean;
}

static int64_t channel_count(const Draft *draft) {
  return dim_at(draft->data, draft->has_channels_first && draft->data.rank > 2 ? 1 : -1);
}

// ---- The main input

static Dims image_dims(Builder *builder, int spatial_rank, bool has_channels_first) {
  Dims spatial = {spatial_rank, {0}};
  for (int i = 0; i < spatial_rank; i++) spatial.at[i] = 3 + choose(builder->choices, 5);
  Dims batch = DIMS(1 + choose(builder->choices, 2)), channels = DIMS(choose_size(builder));
  return has_channels_first ? dims_concat(dims_concat(batch, channels), spatial)
                            : dims_concat(dims_concat(batch, spatial), channels);
}

Wish wish_for_data(Builder *builder, const Draft *draft, const OpArg *arg, Dims wanted) {
  bool takes_images = str_starts_with(arg->name, STR("image")) || draft_has_attr(draft, "beta") ||
                      draft_has_attr(draft, "Tblock_shape");
  int spatial_rank = takes_images ? 2 : draft->spatial_rank;
  if (spatial_rank && wanted.rank != spatial_rank + 2)
    wanted = image_dims(builder, spatial_rank, draft->has_channels_first);
  else if (draft_has_attr(draft, "transpose_a") && wanted.rank != 2)
    wanted = dims_of_chosen_sizes(builder, 2);
  else if (!dims_have_rank(wanted))
    wanted = choose_dims(builder);
  if (draft_has_attr(draft, "squeeze_dims") && !chance(builder->choices, 20))
    wanted = dims_splice(wanted, choose(builder->choices, (size_t)wanted.rank + 1), 0, DIMS(1));
  return (Wish){.dims = wanted};
}

// ---- Parameters

static Wish wish_for_ints(Dims dims, const Ints *elements) {
  return (Wish){.dims = dims, .is_constant = true, .has_elements = true, .elements = *elements};
}

static Wish vector_of(const Ints *elements) {
  return wish_for_ints(DIMS(elements->count), elements);
}

static Wish scalar_of(int64_t value) {
  return wish_for_ints(SCALAR_DIMS, &(Ints){1, {value}});
}

static Wish sizes_of(Dims dims) {
  Ints ints = {0};
  for (int i = 0; i < dims.rank; i++) ints_push(&ints, dims.at[i]);
  return vector_of(&ints);
}

static Wish numbers(Builder *builder, Dims dims, int64_t least, int64_t count) {
  Ints ints = {0};
  for (int64_t i = dims_product(dims); i > 0 && ints.count < MOST_INTS; i--)
    ints_push(&ints,
              least + choose(builder->choices, count > 0 && count < 256 ? (size_t)count : 1));
  return wish_for_ints(dims, &ints);
}

static Dims shuffled(Builder *builder, Dims dims) {
  for (int i = 0; i + 1 < dims.rank; i++) {
    int other = i + (int)choose(builder->choices, (size_t)(dims.rank - i));
    int64_t size = dims.at[i];
    dims.at[i] = dims.at[other];
    dims.at[other] = size;
  }
  return dims;
}

static Wish permutation(Builder *builder, const Draft *draft) {
  Dims order = {draft->data.rank, {0}};
  for (int i = 0; i < order.rank; i++) order.at[i] = i;
  return sizes_of(shuffled(builder, order));
}

static Wish one_axis(Builder *builder, const Draft *draft) {
  if (draft->joined_axis != NO_AXIS) return scalar_of(draft->joined_axis);
  Wish axis = scalar_of(choose_axis(builder, draft->data.rank));
  if (chance(builder->choices, 15)) axis.dims = DIMS(1);
  return axis;
}

static Wish new_axis(Builder *builder, const Draft *draft) {
  return scalar_of(choose_axis(builder, draft->data.rank + 1));
}

static Wish some_axes(Builder *builder, const Draft *draft) {
  if (!chance(builder->choices, 60)) return one_axis(builder, draft);
  Ints axes = {0};
  for (int i = 0; i < draft->data.rank; i++)
    if (chance(builder->choices, 50))
      ints_push(&axes, chance(builder->choices, 20) ? i - draft->data.rank : i);
  return vector_of(&axes);
}

static Wish paddings(Builder *builder, const Draft *draft) {
  int rank = draft_has_attr(draft, "Tblock_shape") ? 2 : draft->data.rank;
  Wish wish = numbers(builder, DIMS(rank, 2), 0, 3);
  // Images are mostly padded in height and width alone.
  if (rank == 4 && !chance(builder->choices, 25))
    wish.elements.at[0] = wish.elements.at[1] = wish.elements.at[6] = wish.elements.at[7] = 0;
  return wish;
}

static Wish new_shape(Builder *builder, const Draft *draft) {
  Dims dims = draft->data;
  if (!dims_have_rank(dims)) return sizes_of(choose_dims(builder));
  int at = (int)choose(builder->choices, (size_t)dims.rank + 1);
  switch (choose(builder->choices, 5)) {
  case 1: dims = shuffled(builder, dims); break;
  case 2:
    dims = dims_append(dims_range(dims, 0, at), dims_product(dims_range(dims, at, dims.rank)));
    break;
  case 3: dims = dims_splice(dims, at, 0, DIMS(1)); break;
  case 4: dims = dims_concat(DIMS(choose_size(builder)), dims); break;
  default: break;
  }
  // Beside a 0, a -1 would be ambiguous.
  if (dims.rank > 0 && dims_product(dims) != 0 && chance(builder->choices, 25))
    dims.at[choose(builder->choices, (size_t)dims.rank)] = -1;
  return sizes_of(dims);
}

static Wish starts(Builder *builder, const Draft *draft) {
  return numbers(builder, DIMS(draft->data.rank), 0, 2);
}

static Wish small_counts(Builder *builder, const Draft *draft) {
  bool is_for_images =
      draft_has_attr(draft, "align_corners") || draft_has_attr(draft, "Tblock_shape");
  return numbers(builder, DIMS(is_for_images ? 2 : draft->data.rank), 1, 3);
}

static Wish small_count(Builder *builder, const Draft *draft) {
  (void)draft;
  return numbers(builder, SCALAR_DIMS, 1, 4);
}

static Wish indices(Builder *builder, const Draft *draft) {
  int64_t shortest = 4;
  for (int i = 0; i < draft->data.rank; i++)
    if (draft->data.at[i] < shortest) shortest = draft->data.at[i];
  Dims dims = dims_of_chosen_sizes(builder, ((int)choose(builder->choices, 3) + 1) % 3);
  return numbers(builder, dims, 0, shortest);
}

static Wish ascending(Builder *builder, const Draft *draft) {
  Wish wish = numbers(builder, DIMS(dim_at(draft->data, 0)), 0, 2);
  for (int i = 1; i < wish.elements.count; i++) wish.elements.at[i] += wish.elements.at[i - 1];
  return wish;
}

static Wish split_sizes(Builder *builder, const Draft *draft) {
  Wish wish = numbers(builder, DIMS(draft_attr(draft, "num_split").integer), 0, 2);
  wish.elements.at[0] = -1;
  return wish;
}

// The shape that a convolution with this filter would turn into the data.
static Wish transposed_sizes(Builder *builder, const Draft *draft) {
  (void)builder;
  Dims dims = draft->data;
  if (dims.rank != draft->filter.rank || dims.rank < 3) return sizes_of(dims);
  bool is_same = str_is(draft_attr(draft, "padding").bytes, "SAME");
  for (int i = 0, axis = draft->has_channels_first ? 2 : 1; i < dims.rank - 2; i++, axis++) {
    int64_t stride = attr_item(draft_attr(draft, "strides"), (size_t)axis).integer;
    dims.at[axis] =
        dim_add(dim_multiply(dims.at[axis] - 1, stride), is_same ? 1 : draft->filter.at[i]);
  }
  dims.at[draft->has_channels_first ? 1 : dims.rank - 1] = dim_at(draft->filter, -2);
  return sizes_of(dims);
}

typedef struct {
  const char *names;
  Wish (*choose)(Builder *builder, const Draft *draft);
} Parameter;

static const Parameter *find_parameter(const Draft *draft, const OpArg *arg) {
  static const Parameter parameters[] = {
      {"perm", permutation},
      {"axis dimension concat_dim split_dim", one_axis},
      {"dim", new_axis},
      {"reduction_indices", some_axes},
      {"paddings crops", paddings},
      {"shape dims", new_shape},
      {"begin", starts},
      {"size end strides multiples block_shape", small_counts},
      {"k depth num_segments shift num_lower num_upper", small_count},
      {"indices", indices},
      {"segment_ids partitions seq_lengths", ascending},
      {"size_splits", split_sizes},
      {"input_sizes", transposed_sizes},
  };
  if (draft->op->def->input_count == 1) return NULL;
  for (size_t i = 0; i < COUNT_OF(parameters); i++)
    if (str_has_word(str_from(parameters[i].names), arg->name)) return &parameters[i];
  return NULL;
}

bool is_parameter(const Draft *draft, const OpArg *arg) {
  return find_parameter(draft, arg) != NULL;
}

// ---- Further data

static Dims filter_dims(Builder *builder, const Draft *draft) {
  Dims dims = {draft->spatial_rank, {0}};
  for (int i = 0; i < dims.rank; i++) dims.at[i] = 1 + choose(builder->choices, 3);
  int64_t channels = channel_count(draft), others = choose_size(builder);
  bool is_transposed = str_is(draft->op->def->inputs[0].name, "input_sizes");
  if (is_transposed) return dims_concat(dims, DIMS(others, channels));
  bool has_groups = channels % 2 == 0 && chance(builder->choices, 15);
  return dims_concat(dims, has_groups ? DIMS(channels / 2, 2 * others) : DIMS(channels, others));
}

static Dims right_factor(Builder *builder, const Draft *draft) {
  bool turns_left = draft_flag(draft, "transpose_a") || draft_flag(draft, "adj_x");
  bool turns_right = draft_flag(draft, "transpose_b") || draft_flag(draft, "adj_y");
  int64_t inner = dim_at(draft->data, turns_left ? -2 : -1), outer = choose_size(builder);
  Dims batch = dims_range(draft->data, 0, chance(builder->choices, 25) ? 0 : draft->data.rank - 2);
  return dims_concat(batch, turns_right ? DIMS(outer, inner) : DIMS(inner, outer));
}

// A shape that broadcasts with `dims`, and may be the larger of the two.
static Dims broadcast_partner(Builder *builder, Dims dims) {
  switch (choose(builder->choices, 8)) {
  case 3: return SCALAR_DIMS;
  case 4: return dims_range(dims, dims.rank - 1, dims.rank);
  case 5: return dims_concat(DIMS(choose_size(builder)), dims);
  case 6:
  case 7:
    for (int i = 0; i < dims.rank; i++)
      if (chance(builder->choices, 50)) dims.at[i] = dims.at[i] == 1 ? choose_size(builder) : 1;
    return dims;
  default: return dims;
  }
}

static Dims list_item(Builder *builder, Draft *draft) {
  Dims dims = draft->data;
  if (draft->op->def->input_count == 1 || dims.rank < 1 || !chance(builder->choices, 50))
    return dims;
  if (draft->joined_axis == NO_AXIS)
    draft->joined_axis = (int)choose(builder->choices, (size_t)dims.rank);
  dims.at[draft->joined_axis] = choose_size(builder);
  return dims;
}

Wish wish_for_other(Builder *builder, Draft *draft, const OpArg *arg) {
  const Parameter *parameter = find_parameter(draft, arg);
  if (parameter) return parameter->choose(builder, draft);
  Wish wish = {.dims = draft->data};
  Traits traits = draft->op->facts.traits;
  if (str_is(arg->name, "filter")) {
    wish.dims = filter_dims(builder, draft);
  } else if (str_has_word(STR("bias args scale offset mean variance m v beta gamma"), arg->name)) {
    wish.dims = DIMS(channel_count(draft));
    wish.is_constant = wish.is_positive = str_has_word(STR("variance v"), arg->name);
  } else if (traits & TRAIT_PRODUCT) {
    wish.dims = right_factor(builder, draft);
  } else if (traits & TRAIT_ELEMENTWISE) {
    wish.dims = broadcast_partner(builder, draft->data);
  } else if (str_has_word(STR("t e"), arg->name)) {
    // A condition may choose whole rows.
    if (str_is(arg->name, "t") && draft->data.rank == 1 && chance(builder->choices, 40))
      wish.dims = draft->data = dims_append(draft->data, choose_size(builder));
  } else if (op_arg_is_list(arg)) {
    wish.dims = list_item(builder, draft);
  } else if (chance(builder->choices, 50)) {
    wish.dims = SCALAR_DIMS;
  }
  return wish;
}
