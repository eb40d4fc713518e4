#include "model/evaluation/pair.h"

#include "eval/convert.h"
#include "model/signature.h"

#include <math.h>

// Each kind of sample is tried once, and then again while the work so far is small.
enum { MOST_SAMPLES = 10 * ORDINARY_SAMPLE_KINDS };
static const double SMALL_WORK = 2e7;

// Another order of the same operations may err this many times as much as the first graph does.
static const double ROUNDING_HEADROOM = 32;
// Beyond this relative error, a real result is different even if rounding is the cause.
static const double LARGEST_ROUNDING_ERROR = 1e-3;

// What the samples have shown of one output.
typedef struct {
  int64_t element_count, finite_count;
  bool has_lost_specials, has_varied;
  uint64_t first_hash;
} Coverage;

typedef struct {
  ModelPair pair;
  Sampler sampler;
  Context *context;
  Arena *arena;
  Arena scratch; // For one call.
  ModelComparison *result;
  Coverage *coverage;
  double tolerance;
  int call_count;              // Since the models were restarted.
  Tensor *narrow[2], *wide[2]; // The outputs; the wide ones are computed when needed.
} Comparer;

static Tensor *copy_results(Comparer *comparer, int side) {
  const Runner *runner = &comparer->pair.runners[side];
  Tensor *copies = ARENA_NEW(&comparer->scratch, Tensor, runner->outputs.count);
  for (size_t i = 0; copies && i < runner->outputs.count; i++)
    tensor_copy(&comparer->scratch, &copies[i], &runner->interpreter.results[i]);
  return failed(comparer->context) ? NULL : copies;
}

static EvalOutcome replay(Comparer *comparer, int side, bool widens) {
  Runner *runner = &comparer->pair.runners[side];
  EvalOutcome outcome = EVAL_DONE;
  runner->progress_end = runner->progress_start;
  runner_restart(runner);
  for (int call = 0; call < comparer->call_count && outcome == EVAL_DONE; call++)
    outcome = runner_run(runner, &(Request){.widens = widens});
  return outcome;
}

// The output as doubles compute it, in its own type. NULL when that run does not end.
static const Tensor *wide_output(Comparer *comparer, int side, size_t index) {
  if (!comparer->wide[side]) {
    if (replay(comparer, side, true) == EVAL_DONE)
      comparer->wide[side] = copy_results(comparer, side);
    runner_restart(&comparer->pair.runners[side]);
  }
  Tensor *output = comparer->wide[side] ? &comparer->wide[side][index] : NULL;
  return output && tensor_convert(&comparer->scratch, output, comparer->narrow[side][index].dtype)
             ? output
             : NULL;
}

static double coarsest_tolerance(Runner *runner) {
  NodeList nodes = {0};
  double coarsest = 0;
  runner_list_nodes(runner, &nodes);
  for (size_t i = 0; i < nodes.count; i++)
    coarsest = fmax(coarsest, dtype_tolerance(value_dtype(node_output(nodes.items[i], 0))));
  vec_free(runner->context, &nodes);
  return coarsest;
}

// A deep or steep graph magnifies rounding errors. They are the cause if the first graph is about
// as far from its own exact result, or if the two agree in doubles and neither has a coarser type.
static bool is_rounding(Comparer *comparer, size_t index, Difference difference) {
  const Tensor *narrow = &comparer->narrow[FIRST][index];
  const Tensor *exact = wide_output(comparer, FIRST, index);
  if (!exact) return false;
  bool is_real = dtype_has_fractions(narrow->dtype);
  if (is_real &&
      difference.relative <= ROUNDING_HEADROOM * tensors_difference(narrow, exact, -1).relative &&
      difference.relative <= 100 * LARGEST_ROUNDING_ERROR)
    return true;
  if ((is_real && difference.relative > LARGEST_ROUNDING_ERROR) ||
      coarsest_tolerance(&comparer->pair.runners[SECOND]) >
          coarsest_tolerance(&comparer->pair.runners[FIRST]))
    return false;
  const Tensor *other = wide_output(comparer, SECOND, index);
  return other && tensors_difference(exact, other, -1).kind <= DIFFERENCE_ZERO_SIGN;
}

static void note_coverage(Comparer *comparer, size_t index, Difference difference) {
  const Tensor *tensor = &comparer->narrow[FIRST][index];
  Coverage *coverage = &comparer->coverage[index];
  coverage->element_count += tensor->count > 0;
  coverage->finite_count += difference.finite_count > 0;
  coverage->has_lost_specials |= difference.kind == DIFFERENCE_FIRST_SPECIAL;
  double summary[] = {tensor_scale(tensor), tensor_double(tensor, 0)};
  uint64_t hash = str_hash(RAW_BYTES(summary));
  if (comparer->result->sample_count == 1) coverage->first_hash = hash;
  coverage->has_varied |= hash != coverage->first_hash || !dtype_has_fractions(tensor->dtype);
}

static bool output_agrees(Comparer *comparer, size_t index, Difference *difference) {
  ComparedOutput *output = &comparer->result->outputs[index];
  const Tensor *expected = &comparer->narrow[FIRST][index];
  *difference = tensors_difference(expected, &comparer->narrow[SECOND][index], comparer->tolerance);
  output->dtype = expected->dtype;
  output->absolute = fmax(output->absolute, difference->absolute);
  output->relative = fmax(output->relative, difference->relative);
  note_coverage(comparer, index, *difference);
  // A sample for which the first graph has no number lies outside of what that graph is for.
  DifferenceKind allowed =
      comparer->sampler.input_count ? DIFFERENCE_FIRST_SPECIAL : DIFFERENCE_ZERO_SIGN;
  return difference->kind <= allowed ||
         (difference->kind == DIFFERENCE_VALUES && comparer->tolerance < 0 &&
          !difference->has_second_special && is_rounding(comparer, index, *difference));
}

static void record_inputs(Comparer *comparer) {
  ModelComparison *result = comparer->result;
  const Endpoints *inputs = &comparer->pair.runners[FIRST].inputs;
  result->is_same = false;
  result->is_on_second_call = comparer->call_count > 1;
  result->inputs = ARENA_NEW(comparer->arena, NamedTensor, inputs->count);
  for (size_t i = 0; result->inputs && i < inputs->count; i++, result->input_count++) {
    result->inputs[i].name = arena_copy(comparer->arena, inputs->items[i].name);
    tensor_copy(comparer->arena, &result->inputs[i].tensor, &inputs->items[i].tensor);
  }
}

static void compare_outputs(Comparer *comparer) {
  ModelComparison *result = comparer->result;
  FirstDifference *first = &result->first_difference;
  size_t blamed = 0;
  for (size_t i = 0; i < result->output_count && !failed(comparer->context); i++) {
    Difference difference;
    if (output_agrees(comparer, i, &difference)) continue;
    result->outputs[i].is_same = false;
    if (first->node) continue;
    blamed = i;
    *first = (FirstDifference){comparer->pair.runners[SECOND].outputs.items[i].value.node,
                               .difference = difference};
    tensor_copy(comparer->arena, &first->expected, &comparer->narrow[FIRST][i]);
    tensor_copy(comparer->arena, &first->found, &comparer->narrow[SECOND][i]);
  }
  if (!first->node || failed(comparer->context)) return;
  record_inputs(comparer);
  pair_trace_difference(&comparer->pair, comparer->arena, first, blamed, comparer->call_count,
                        comparer->tolerance);
}

// The first graph has just given its outputs, and the second has ended with `outcome`.
static void compare_call(Comparer *comparer, EvalOutcome outcome) {
  const Interpreter *second = &comparer->pair.runners[SECOND].interpreter;
  ModelComparison *result = comparer->result;
  if (outcome == EVAL_RAISES) {
    record_inputs(comparer);
    for (size_t i = 0; i < result->output_count; i++) result->outputs[i].is_same = false;
    result->first_difference = (FirstDifference){
        second->stopped_at, .error = arena_copy(comparer->arena, str_from(second->reason))};
  } else if (interpreter_require_done(second, outcome)) {
    arena_reset(&comparer->scratch);
    for (int side = FIRST; side <= SECOND; side++) {
      comparer->narrow[side] = copy_results(comparer, side);
      comparer->wide[side] = NULL;
    }
    compare_outputs(comparer);
  } else {
    pair_blame(&comparer->pair, SECOND);
  }
}

// A model that assigns to its variables is called twice, as the second call shows what it kept.
static void compare_sample(Comparer *comparer) {
  Runner *first = &comparer->pair.runners[FIRST], *second = &comparer->pair.runners[SECOND];
  comparer->result->sample_count++;
  comparer->call_count = 1;
  pair_share_inputs(&comparer->pair);
  if (second->interpreter.has_assigned) runner_restart(second);
  EvalOutcome outcome = runner_run(second, &(Request){0});
  bool keeps_state = first->interpreter.has_assigned || second->interpreter.has_assigned;
  compare_call(comparer, outcome);
  if (!keeps_state || !comparer->result->is_same || failed(comparer->context)) return;
  comparer->call_count = 2;
  if (replay(comparer, FIRST, false) == EVAL_DONE)
    compare_call(comparer, replay(comparer, SECOND, false));
  runner_restart(first);
  runner_restart(second);
}

static void share_progress(Comparer *comparer, int number, int count) {
  for (int side = FIRST; side <= SECOND; side++) {
    Runner *runner = &comparer->pair.runners[side];
    runner->progress_start = (2 * number + side) / (2.0 * count);
    runner->progress_end = runner->progress_start + (number < count ? 1 / (2.0 * count) : 0);
  }
}

static bool compare_samples(Comparer *comparer) {
  const Interpreter *first = &comparer->pair.runners[FIRST].interpreter;
  const ModelComparison *result = comparer->result;
  bool samples = comparer->sampler.input_count > 0;
  int fewest = samples ? ORDINARY_SAMPLE_KINDS : 1, most = samples ? MOST_SAMPLES : 1;
  EvalOutcome outcome = EVAL_DONE;
  double work = 0;
  for (int i = 0; i < most && (i < fewest || work < SMALL_WORK) && result->is_same; i++) {
    share_progress(comparer, i, fewest);
    outcome = sampler_draw(&comparer->sampler, i);
    work += first->work;
    if (outcome == EVAL_DONE) compare_sample(comparer);
    if (outcome != EVAL_DONE && outcome != EVAL_RAISES) break;
    if (failed(comparer->context)) return false;
  }
  if (outcome == EVAL_DONE || (outcome == EVAL_RAISES && result->sample_count)) return true;
  interpreter_require_done(first, outcome);
  if (outcome == EVAL_RAISES && samples)
    fail_within(comparer->context, "it accepts none of the samples, so give inputs with --input");
  return pair_blame(&comparer->pair, FIRST);
}

static bool judge_coverage(Comparer *comparer, const ComparedOutput *output,
                           const Coverage *coverage) {
  Graph *graph = comparer->pair.runners[FIRST].graph;
  if (!comparer->sampler.input_count) return true;
  if (coverage->element_count && !coverage->finite_count)
    return fail(comparer->context, STATUS_DECLINED,
                "output %s is NaN or infinite for every sample, so give inputs with --input",
                QUOTED(output->name));
  if (coverage->has_lost_specials)
    graph_note(
        graph, NULL,
        "for some samples, output %s is NaN or infinite in the first graph and not so in the "
        "second; those elements are left out",
        QUOTED(output->name));
  if (!coverage->element_count || (!coverage->has_varied && comparer->result->sample_count > 1))
    graph_note(graph, NULL, "output %s is %s for every sample, so the samples show little of it",
               QUOTED(output->name), coverage->element_count ? "alike" : "empty");
  return !failed(comparer->context);
}

static bool list_outputs(Comparer *comparer) {
  const Endpoints *outputs = &comparer->pair.runners[FIRST].outputs;
  ModelComparison *result = comparer->result;
  comparer->coverage = ARENA_NEW(comparer->arena, Coverage, outputs->count);
  result->outputs = ARENA_NEW(comparer->arena, ComparedOutput, outputs->count);
  for (size_t i = 0; result->outputs && i < outputs->count; i++, result->output_count++)
    result->outputs[i] = (ComparedOutput){arena_copy(comparer->arena, outputs->items[i].name),
                                          outputs->items[i].dtype, .is_same = true};
  return !failed(comparer->context);
}

static bool compare_signature(Arena *arena, ModelComparison *comparison, Graph *first,
                              Graph *second, const EvalOptions *options, double tolerance) {
  Context *context = arena->context;
  *comparison = (ModelComparison){.is_same = true};
  Comparer comparer = {
      .context = context, arena, {.context = context}, comparison, .tolerance = tolerance};
  bool is_done = pair_open(&comparer.pair, first, second, options) && list_outputs(&comparer) &&
                 runner_make_sampler(&comparer.pair.runners[FIRST], &comparer.sampler) &&
                 compare_samples(&comparer);
  for (size_t i = 0; is_done && comparison->is_same && i < comparison->output_count; i++)
    is_done = judge_coverage(&comparer, &comparison->outputs[i], &comparer.coverage[i]);
  pair_close(&comparer.pair);
  sampler_free(&comparer.sampler);
  arena_free(&comparer.scratch);
  return is_done;
}

static bool add_comparison(Arena *arena, ModelComparison *whole, ModelComparison part, Str name) {
  size_t count = whole->output_count;
  ComparedOutput *outputs = ARENA_NEW(arena, ComparedOutput, count + part.output_count);
  if (!outputs) return false;
  memcpy(outputs, whole->outputs, count * sizeof *outputs);
  for (size_t i = 0; i < part.output_count; i++, count++) {
    outputs[count] = part.outputs[i];
    outputs[count].name =
        arena_format(arena, "%.*s/%s", (int)name.size, name.data, part.outputs[i].name.data);
  }
  if (!part.is_same) *whole = part;
  whole->outputs = outputs;
  whole->output_count = count;
  return !failed(arena->context);
}

static void leave_signature_out(Graph *graph, Str name) {
  Context *context = graph->context;
  if (context->status != STATUS_DECLINED && context->status != STATUS_FAILED &&
      context->status != STATUS_USAGE)
    return;
  char reason[MESSAGE_CAPACITY];
  memcpy(reason, context->message, sizeof reason);
  clear_error(context);
  graph_warn(graph, NULL, "signature %s is not compared: %s", QUOTED(name), reason);
}

bool models_compare(Arena *arena, ModelComparison *comparison, Graph *first, Graph *second,
                    const EvalOptions *options, double tolerance) {
  if (!compare_signature(arena, comparison, first, second, options, tolerance)) return false;
  if (options->signature.size || options->input_count || options->fetch_count) return true;
  size_t count = 0, second_count = 0;
  const Signature *signatures = graph_signatures(arena, first, &count);
  const Signature *seconds = graph_signatures(arena, second, &second_count);
  if (!signature_named(signatures, count, DEFAULT_SIGNATURE)) return !failed(arena->context);
  for (size_t i = 0; i < count && comparison->is_same && !failed(arena->context); i++) {
    EvalOptions other = *options;
    Str name = other.signature = signatures[i].name;
    if (str_equal(name, DEFAULT_SIGNATURE) || str_equal(name, INIT_SIGNATURE) ||
        !signature_named(seconds, second_count, name))
      continue;
    ModelComparison part;
    if (compare_signature(arena, &part, first, second, &other, tolerance))
      add_comparison(arena, comparison, part, name);
    else
      leave_signature_out(first, name);
  }
  return !failed(arena->context);
}
