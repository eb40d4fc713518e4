#include "rewrite/verify/search.h"

#include "graph/node.h"

#include <math.h>

enum {
  ELEMENTS_FOR_A_ROUND = 256,
  MOST_SAMPLES_IN_A_ROUND = 48,
  MOST_REFUSED_SAMPLES = 8,
  MOST_VARIED_INPUTS = 4,
};

// Past this, only the rounds that matter most are run.
static const double WORK_FOR_A_SEARCH = 4e6;

static bool has_work_left(const Search *search) {
  return search->trial->work + (search->other_work ? *search->other_work : 0) < WORK_FOR_A_SEARCH;
}

static int share_of(const Search *search, int amount) {
  return search->trial->is_brief ? amount / 8 : amount;
}

// Returns whether the original ran.
static bool judge_outcome(Search *search, EvalOutcome outcome) {
  if (outcome == EVAL_DONE) search->judge(search->sampler.data);
  return outcome == EVAL_DONE;
}

static void run_round(Search *search, SampleKind kind) {
  Trial *trial = search->trial;
  trial_begin_round(trial, kind);
  for (int i = 0, refused = 0;
       i < share_of(search, MOST_SAMPLES_IN_A_ROUND) && refused < MOST_REFUSED_SAMPLES; i++) {
    EvalOutcome outcome = sampler_draw(&search->sampler, (int)kind + i * ORDINARY_SAMPLE_KINDS);
    bool is_beyond_graft = outcome == EVAL_NO_KERNEL || outcome == EVAL_TOO_MUCH_WORK;
    if (is_beyond_graft && trial->finding.verdict == VERDICT_UNTRIED)
      trial_give_up(trial, search->sampler.interpreter);
    refused += !judge_outcome(search, outcome);
    if (!trial_is_open(trial) || !has_work_left(search) || search->sampler.input_count == 0 ||
        trial->element_count >= share_of(search, ELEMENTS_FOR_A_ROUND))
      break;
  }
  trial_end_round(trial);
}

// ---- Landmarks

static void add_landmark(Landmarks *landmarks, double value) {
  bool is_known = !isfinite(value) || value == 0 || fabs(value) == 1 || fabs(value) == 2;
  for (size_t i = 0; i < landmarks->count; i++) is_known |= landmarks->values[i] == value;
  if (!is_known && landmarks->count < MOST_LANDMARKS) landmarks->values[landmarks->count++] = value;
}

static bool takes_landmarks(DType dtype) {
  return dtype_class(dtype) == DTYPE_FLOATING || dtype == DT_INT32 || dtype == DT_INT64;
}

void landmarks_add(Landmarks *landmarks, Node *const *nodes, size_t count) {
  enum { LONGEST_SCALAR = 64 };
  // Rounding has its ties here.
  add_landmark(landmarks, 0.5);
  for (size_t i = 0; i < count; i++) {
    if (!node_is_live(nodes[i])) continue;
    landmarks->has_asymptote |= node_has_trait(nodes[i], TRAIT_SATURATES);
    if (!node_has_trait(nodes[i], TRAIT_CONSTANT)) continue;
    Arena arena = {.context = nodes[i]->body->graph->context};
    Attr value = node_attr(nodes[i], STR("value"));
    Tensor tensor;
    if (attr_is(value, ATTR_TENSOR) && value.bytes.size + value.content.size < LONGEST_SCALAR &&
        attr_to_tensor(&arena, &tensor, value) && tensor.stored == 1 &&
        takes_landmarks(tensor.dtype))
      add_landmark(landmarks, tensor_double(&tensor, 0));
    forgive_bad_data(arena.context);
    arena_free(&arena);
  }
}

// Moves a sample of ties onto the landmark, and to either side of it.
static void move_to_landmark(Tensor *ties, double landmark) {
  static const double factors[] = {-1, 0.5, 1, 3, 5};
  bool is_whole = !dtype_has_fractions(ties->dtype);
  if (!takes_landmarks(ties->dtype) || (is_whole && fabs(landmark) > INT32_MAX / 8.0)) return;
  for (int64_t i = 0; i < ties->stored; i++) {
    double value = landmark * factors[(int)tensor_double(ties, i) + 2];
    element_set_double((void *)ties->data, ties->dtype, i, is_whole ? round(value) : value);
  }
}

// ---- Variations on the samples whose shapes the sampler has found

typedef struct {
  SampleKind kind;
  size_t only_input; // SIZE_MAX for all.
  bool shrinks;      // Open sizes become 1, which broadcasts.
  int rank;          // For an input of open rank, unless it is RANK_UNKNOWN.
  double landmark;   // Unless it is 0, the elements lie around it.
} Variation;

static Shape varied_shape(Shape known, Shape found, Variation variation, int64_t *dims) {
  bool is_reranked = known.rank < 0 && variation.rank >= 0;
  Shape shape = {is_reranked ? variation.rank : found.rank, dims};
  for (int axis = 0, from = found.rank - shape.rank; axis < shape.rank; axis++, from++) {
    bool is_open = known.rank < 0 || known.dims[axis] < 0;
    dims[axis] = is_open && variation.shrinks ? 1 : from < 0 ? 2 : found.dims[from];
  }
  return shape;
}

static void sample_varied(Arena *arena, Random *random, SampledInput *input, Shape shape,
                          Variation variation) {
  Tensor *value = &input->value;
  if (input->has_range)
    sample_in_range(arena, random, value, input->dtype, shape, SAMPLE_NORMAL, &input->range);
  else if (variation.landmark == 0)
    sample_tensor(arena, random, value, input->dtype, shape, variation.kind);
  else if (sample_tensor(arena, random, value, input->dtype, shape, SAMPLE_TIES))
    move_to_landmark(value, variation.landmark);
}

static void run_variation(Search *search, Arena *arena, const Shape *found, Variation variation) {
  Sampler *sampler = &search->sampler;
  int64_t dims[MAX_RANK];
  bool varies = variation.kind != SAMPLE_NORMAL;
  for (size_t i = 0; i < sampler->input_count; i++) {
    bool is_varied = variation.only_input == SIZE_MAX || variation.only_input == i;
    varies |= is_varied && !shape_equal(found[i], varied_shape(sampler->inputs[i].shape, found[i],
                                                               variation, dims));
  }
  if (!varies || !trial_is_open(search->trial) || !has_work_left(search)) return;

  trial_begin_round(search->trial, variation.kind);
  for (int count = 0; count < share_of(search, MOST_SAMPLES_IN_A_ROUND / 2) &&
                      trial_is_open(search->trial) && has_work_left(search);
       count++) {
    arena_reset(arena);
    for (size_t i = 0; i < sampler->input_count; i++) {
      SampledInput *input = &sampler->inputs[i];
      bool is_varied = variation.only_input == SIZE_MAX || variation.only_input == i;
      Shape shape = is_varied ? varied_shape(input->shape, found[i], variation, dims) : found[i];
      sample_varied(arena, &sampler->random, input, shape, variation);
    }
    if (failed(sampler->context) || !judge_outcome(search, sampler->run(sampler, &(Request){0})) ||
        search->trial->element_count >= share_of(search, ELEMENTS_FOR_A_ROUND / 4))
      break;
  }
  trial_end_round(search->trial);
}

static void run_variations(Search *search) {
  static const int ranks[] = {1, 3, 4, 0};
  const Sampler *sampler = &search->sampler;
  Arena shapes = {.context = sampler->context}, values = shapes;
  Shape *found = ARENA_NEW(&shapes, Shape, sampler->input_count + 1);
  for (size_t i = 0; found && i < sampler->input_count; i++)
    shape_copy(&shapes, &found[i], sampler->inputs[i].value.shape);
  size_t varied_count =
      sampler->input_count < MOST_VARIED_INPUTS ? sampler->input_count : MOST_VARIED_INPUTS;
  for (size_t i = 0; !failed(sampler->context) && i < varied_count + (varied_count > 1); i++) {
    size_t only = i < varied_count ? i : SIZE_MAX;
    run_variation(search, &values, found,
                  (Variation){SAMPLE_NORMAL, only, true, .rank = RANK_UNKNOWN});
    for (size_t j = 0; j < COUNT_OF(ranks); j++)
      run_variation(search, &values, found, (Variation){SAMPLE_NORMAL, only, .rank = ranks[j]});
  }
  for (size_t i = 0; !failed(sampler->context) && i < search->landmarks.count; i++)
    run_variation(search, &values, found,
                  (Variation){SAMPLE_LARGE, SIZE_MAX, .rank = RANK_UNKNOWN,
                              .landmark = search->landmarks.values[i]});
  if (!failed(sampler->context))
    run_variation(search, &values, found,
                  (Variation){SAMPLE_SPECIAL, SIZE_MAX, .rank = RANK_UNKNOWN});
  arena_free(&shapes);
  arena_free(&values);
}

void search_run(Search *search) {
  // Small whole numbers come first, as they make the plainest counterexamples.
  static const SampleKind rounds[] = {SAMPLE_TIES,     SAMPLE_NORMAL, SAMPLE_LARGE,
                                      SAMPLE_POSITIVE, SAMPLE_SMALL,  SAMPLE_PIXELS};
  enum { ESSENTIAL_ROUNDS = 3 };
  search->trial->may_saturate = search->landmarks.has_asymptote;
  for (size_t i = 0; i < COUNT_OF(rounds) && trial_is_open(search->trial); i++)
    if (i < ESSENTIAL_ROUNDS || has_work_left(search)) run_round(search, rounds[i]);
  if (trial_is_open(search->trial) && search->trial->finding.verdict != VERDICT_UNTRIED &&
      search->sampler.input_count)
    run_variations(search);
  sampler_free(&search->sampler);
}

// ---- Sampling the inputs themselves

typedef struct {
  Search search;
  const SampledInput *inputs;
  Tensor *values;
} Direct;

static EvalOutcome run_directly(const Sampler *sampler, const Request *limits) {
  Direct *direct = sampler->data;
  const SampledInput *sampled = sampler->inputs;
  for (size_t i = 0; i < direct->search.trial->input_count; i++)
    direct->values[i] =
        direct->inputs[i].value.dtype ? direct->inputs[i].value : (sampled++)->value;
  return trial_run_original(direct->search.trial, direct->values, limits);
}

static void judge_directly(void *data) {
  Direct *direct = data;
  trial_judge(direct->search.trial, direct->values);
}

void search_inputs(Trial *trial, const SampledInput *inputs, Landmarks landmarks) {
  Arena arena = {.context = trial->arena->context};
  Direct direct = {.inputs = inputs, .values = ARENA_NEW(&arena, Tensor, trial->input_count + 1)};
  Sampler sampler = {.context = arena.context,
                     .inputs = ARENA_NEW(&arena, SampledInput, trial->input_count + 1),
                     .run = run_directly,
                     .data = &direct,
                     .interpreter = &trial->interpreters[0]};
  for (size_t i = 0; sampler.inputs && i < trial->input_count; i++)
    if (!inputs[i].value.dtype) sampler.inputs[sampler.input_count++] = inputs[i];
  direct.search = (Search){trial, landmarks, sampler, judge_directly, NULL};
  if (!failed(arena.context)) search_run(&direct.search);
  arena_free(&arena);
}
