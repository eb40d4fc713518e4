#include "eval/sampler.h"

#include "shapes/shapes.h"

enum { TABLE_AXES = 4, MOST_LAST_SIZES = 8, LARGEST_INDEX = 1 << 20 };

// The search for sizes ends after about this much work.
static const double SEARCH_WORK = 4e9;

// Table 0 is sample_size. The others suit graphs that need equal sizes, one row, or large images.
static const int64_t SIZE_TABLES[][TABLE_AXES] = {
    {0},          {4, 4, 4, 4},    {2, 16, 24, 8},   {1, 5, 7, 3},
    {1, 1, 1, 1}, {2, 64, 96, 32}, {1, 224, 224, 3},
};

static Shape choose_shape(const Sampler *sampler, size_t index, int variant, int64_t *dims) {
  const SizeChoice *choice = &sampler->sizes;
  Shape known = sampler->inputs[index].shape;
  // A boolean is mostly a switch.
  bool is_ranked = choice->ranked_input == index ||
                   (choice->ranked_input == SIZE_MAX && sampler->inputs[index].dtype != DT_BOOL);
  Shape shape = {known.rank >= 0 ? known.rank : is_ranked ? choice->rank : 0, dims};
  for (int axis = 0; axis < shape.rank; axis++) {
    int step = axis < sampler->varying_axes ? variant : 0;
    if (known.rank >= 0 && known.dims[axis] >= 0)
      dims[axis] = known.dims[axis];
    else if (axis == 0 && sampler->batch_size && choice->table == 0)
      dims[axis] = sampler->batch_size;
    else if (choice->last_size && axis == shape.rank - 1)
      dims[axis] = choice->last_size;
    else if (choice->table == 0 || axis >= TABLE_AXES)
      dims[axis] = sample_size(axis, step);
    else
      dims[axis] = SIZE_TABLES[choice->table][axis] + step;
  }
  return shape;
}

static EvalOutcome try_sample(Sampler *sampler, SampleKind kind, int variant,
                              const Request *limits) {
  int64_t dims[MAX_RANK];
  arena_reset(&sampler->arena);
  for (size_t i = 0; i < sampler->input_count; i++) {
    SampledInput *input = &sampler->inputs[i];
    Shape shape = choose_shape(sampler, i, variant, dims);
    if (input->has_range)
      sample_in_range(&sampler->arena, &sampler->random, &input->value, input->dtype, shape, kind,
                      &input->range);
    else
      sample_tensor(&sampler->arena, &sampler->random, &input->value, input->dtype, shape, kind);
  }
  return failed(sampler->context) ? EVAL_ERROR : sampler->run(sampler, limits);
}

static void fix_inputs_at(Sampler *sampler, int64_t value) {
  for (size_t i = 0; i < sampler->input_count; i++) {
    sampler->inputs[i].has_range = true;
    sampler->inputs[i].range = (IndexRange){.least = value, .most = value};
  }
}

typedef struct {
  int64_t last_sizes[MOST_LAST_SIZES];
  size_t last_size_count;
  double work;
} SizeSearch;

// The sizes that the other operands of a node have are often those that it wants.
static void note_sizes_at(SizeSearch *search, const Node *node) {
  for (size_t i = 0; i < node->input_count; i++) {
    Shape shape = value_shape(node_input(node, i));
    for (int axis = 0; axis < shape.rank && search->last_size_count < MOST_LAST_SIZES; axis++) {
      size_t at = 0;
      while (at < search->last_size_count && search->last_sizes[at] != shape.dims[axis]) at++;
      if (at == search->last_size_count && shape.dims[axis] > 0)
        search->last_sizes[search->last_size_count++] = shape.dims[axis];
    }
  }
}

// Ones are valid sizes and divisors, and zeros are valid indices.
static EvalOutcome try_sizes(Sampler *sampler, SizeSearch *search) {
  EvalOutcome outcome = EVAL_RAISES;
  for (int64_t value = 1; value >= 0 && outcome == EVAL_RAISES; value--) {
    fix_inputs_at(sampler, value);
    outcome = try_sample(sampler, SAMPLE_TIES, 0, &(Request){0});
    search->work += sampler->interpreter->work;
    if (outcome == EVAL_RAISES) note_sizes_at(search, sampler->interpreter->stopped_at);
  }
  return outcome;
}

static EvalOutcome search_tables(Sampler *sampler, SizeSearch *search) {
  for (size_t last = 0; last < search->last_size_count; last++)
    for (int table = 0; table < (int)COUNT_OF(SIZE_TABLES) && search->work < SEARCH_WORK; table++) {
      sampler->sizes.table = table;
      sampler->sizes.last_size = search->last_sizes[last];
      EvalOutcome outcome = try_sizes(sampler, search);
      if (outcome != EVAL_RAISES) return outcome;
    }
  return EVAL_RAISES;
}

static EvalOutcome search_sizes(Sampler *sampler) {
  static const int ranks[] = {2, 4, 3, 1, 0};
  SizeSearch search = {.last_size_count = 1};
  bool has_open_size = false;
  for (size_t i = 0; i < sampler->input_count; i++)
    has_open_size |= shape_element_count(sampler->inputs[i].shape) < 0;
  EvalOutcome outcome = (has_open_size ? search_tables : try_sizes)(sampler, &search);
  for (size_t i = 0; i < sampler->input_count; i++)
    for (size_t j = 0; j < COUNT_OF(ranks) && outcome == EVAL_RAISES; j++) {
      if (sampler->inputs[i].shape.rank >= 0) break;
      sampler->sizes = (SizeChoice){.rank = ranks[j], .ranked_input = i};
      outcome = search_tables(sampler, &search);
    }
  return outcome;
}

// An input that is a count or a size is kept from making the work grow by much.
static bool accepts(Sampler *sampler, SampleKind kind, double usual_work) {
  double allowed = 4 * usual_work + 1e5;
  Request limits = {.step_limit = (int64_t)(allowed / 100), .byte_limit = (size_t)(allowed * 64)};
  return try_sample(sampler, kind, 0, &limits) == EVAL_DONE &&
         sampler->interpreter->work <= allowed;
}

static bool accepts_value(Sampler *sampler, SampledInput *input, int64_t value, double usual_work) {
  input->range = (IndexRange){.least = value, .most = value};
  return accepts(sampler, SAMPLE_TIES, usual_work);
}

static int64_t largest_index(DType dtype) {
  if (dtype == DT_BOOL) return 1;
  if (dtype_size(dtype) == 1) return dtype_class(dtype) == DTYPE_UNSIGNED ? UINT8_MAX : INT8_MAX;
  return dtype_size(dtype) == 2 ? INT16_MAX : LARGEST_INDEX;
}

// The other inputs stay at their usual value meanwhile. Returns whether it needs a range at all.
static bool find_range(Sampler *sampler, SampledInput *input, IndexRange *range, double work) {
  int64_t usual = input->range.least, refused = largest_index(input->dtype) + 1;
  *range = (IndexRange){.least = usual, .most = usual};
  if (input->dtype == DT_STRING) return false;
  if (input->dtype != DT_BOOL && accepts_value(sampler, input, -100, work) &&
      accepts_value(sampler, input, 100, work))
    return false;
  if (usual && accepts_value(sampler, input, 0, work)) range->least = 0;
  while (range->most + 1 < refused && !failed(sampler->context)) {
    int64_t middle = (range->most + refused) / 2, leap = 16 * range->most + 1;
    int64_t tried = leap < middle ? leap : middle;
    *(accepts_value(sampler, input, tried, work) ? &range->most : &refused) = tried;
  }
  return true;
}

static void find_ranges(Sampler *sampler) {
  double work = sampler->interpreter->work;
  SampledInput *found = mem_zeroed(sampler->context, sampler->input_count, sizeof *found);
  for (size_t i = 0; found && i < sampler->input_count; i++) {
    IndexRange usual = sampler->inputs[i].range;
    found[i] = sampler->inputs[i];
    found[i].has_range = find_range(sampler, &sampler->inputs[i], &found[i].range, work);
    sampler->inputs[i].range = usual;
  }
  if (found) memcpy(sampler->inputs, found, sampler->input_count * sizeof *found);
  mem_free(sampler->context, found);
}

static EvalOutcome calibrate(Sampler *sampler) {
  SizeChoice first = sampler->sizes = (SizeChoice){.rank = 2, .ranked_input = SIZE_MAX};
  sampler->is_calibrated = true;
  EvalOutcome outcome = search_sizes(sampler);
  if (outcome == EVAL_DONE) find_ranges(sampler);
  if (outcome == EVAL_RAISES) sampler->sizes = first;
  return failed(sampler->context) ? EVAL_ERROR : outcome;
}

EvalOutcome sampler_draw(Sampler *sampler, int number) {
  SampleKind kind = (SampleKind)(number % ORDINARY_SAMPLE_KINDS);
  int variant = number % 2;
  if (!sampler->arena.context) {
    sampler->arena.context = sampler->context;
    sampler->sizes = (SizeChoice){.rank = 2, .ranked_input = SIZE_MAX};
    sampler->varying_axes = MAX_RANK;
  }
  bool are_reals = true;
  for (size_t i = 0; i < sampler->input_count; i++)
    are_reals &= dtype_has_fractions(sampler->inputs[i].dtype);
  // Mostly the inputs are real numbers and the graph takes any, so that there is nothing to find.
  if (!sampler->is_calibrated) {
    EvalOutcome outcome =
        are_reals ? try_sample(sampler, kind, variant, &(Request){0}) : EVAL_RAISES;
    if (outcome != EVAL_RAISES || sampler->input_count == 0) return outcome;
    outcome = calibrate(sampler);
    if (outcome != EVAL_DONE && outcome != EVAL_RAISES) return outcome;
  }
  EvalOutcome outcome = try_sample(sampler, kind, variant, &(Request){0});
  // The graph may want the sizes that it had: all but the batch size, or that as well.
  int varying_axes = sampler->varying_axes;
  while (outcome == EVAL_RAISES && variant && sampler->varying_axes) {
    sampler->varying_axes = sampler->varying_axes > 1;
    outcome = try_sample(sampler, kind, variant, &(Request){0});
  }
  if (outcome == EVAL_RAISES) sampler->varying_axes = varying_axes;
  return outcome;
}

void sampler_free(Sampler *sampler) {
  if (sampler->arena.context) arena_free(&sampler->arena);
}
