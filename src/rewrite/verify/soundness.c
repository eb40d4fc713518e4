#include "rewrite/verify/soundness.h"

#include "base/diagnostics.h"
#include "format/fields.h"
#include "graph/keep.h"
#include "graph/node.h"
#include "graph/transaction.h"
#include "rewrite/verify/search.h"
#include "shapes/shapes.h"

#include <math.h>

enum {
  ENOUGH_GRAPHS = 400,
  MOST_ATTEMPTS = 5000,
  MOST_ERRORS = 300,
  ATTEMPTS_FOR_A_FIRING = 1000, // Without one by then, other graphs are tried as well.
  MOST_SHRINKINGS = 1500,
};

static const double MOST_WORK = 2e9;

typedef enum {
  ATTEMPT_MISSED,   // There was no graph, or the rule did not fire on it.
  ATTEMPT_BROKE,    // The rule raised an error.
  ATTEMPT_COMPARED, // The finding tells the rest.
} AttemptResult;

typedef struct {
  AttemptResult result;
  Finding finding;
  bool has_conflict; // `graft run` would refuse the rewritten graph for its shapes alone.
  Document *document;
  Example example;
} Attempt;

typedef struct {
  const RuleUnderTest *rule;
  Context *context;
  Arena scratch;  // For one attempt.
  bool goes_deep; // Graphs go deeper than the pattern, and those of constants alone will do.
  double work;
} Tester;

// ---- One example

static bool has_shape_conflict(const Graph *graph, uint32_t first_id) {
  for (uint32_t id = first_id; id < graph->node_count; id++) {
    Node *node = graph_node_by_id(graph, id);
    if (node_is_live(node) && !node_is_pseudo(node) && node_shape_conflict(node).text) return true;
  }
  return false;
}

// `output_names` are those of the rewritten example.
static void compare(Tester *tester, Attempt *attempt, const Example *rewritten,
                    const Str *output_names) {
  const Example *original = &attempt->example;
  size_t input_count = original->inputs.count, output_count = original->outputs.count;
  Value *inputs = ARENA_NEW(&tester->scratch, Value, 2 * input_count + 1);
  Value *outputs = ARENA_NEW(&tester->scratch, Value, 2 * output_count);
  SampledInput *sampled = ARENA_NEW(&tester->scratch, SampledInput, input_count + 1);
  if (failed(tester->context)) return;
  for (size_t i = 0; i < input_count; i++) {
    inputs[i] = node_output(original->inputs.items[i].placeholder, 0);
    inputs[input_count + i] = node_output(rewritten->inputs.items[i].placeholder, 0);
    sampled[i] = (SampledInput){value_dtype(inputs[i]),
                                .shape = dims_as_shape(&original->inputs.items[i].dims)};
  }
  for (size_t i = 0; i < output_count; i++) {
    outputs[i] = node_output(original->outputs.items[i], 0);
    outputs[output_count + i] = body_value(rewritten->graph->main, output_names[i]);
    if (!outputs[output_count + i].node) return;
  }
  Trial trial = {{original->graph, inputs, outputs},
                 {rewritten->graph, inputs + input_count, outputs + output_count},
                 input_count,
                 output_count,
                 &tester->scratch,
                 .is_brief = true};
  Landmarks landmarks = {0};
  const NodeList *before = &original->graph->main->nodes, *after = &rewritten->graph->main->nodes;
  landmarks_add(&landmarks, before->items, before->count);
  landmarks_add(&landmarks, after->items, after->count);
  search_inputs(&trial, sampled, landmarks);
  trial_free(&trial);
  tester->work += trial.work;
  attempt->finding = trial.finding;
  attempt->result = ATTEMPT_COMPARED;
}

static void rewrite_and_compare(Tester *tester, Attempt *attempt, const Example *twin,
                                uint32_t first_id) {
  Context *context = tester->context;
  Str *names = ARENA_NEW(&tester->scratch, Str, twin->outputs.count);
  for (size_t i = 0; names && i < twin->outputs.count; i++)
    graph_keep(twin->graph, names[i] = twin->outputs.items[i]->name);
  bool has_fired = !failed(context) && tester->rule->run(tester->rule->data);
  if (context->status == STATUS_FAILED || context->status == STATUS_DECLINED) {
    char message[MESSAGE_CAPACITY];
    memcpy(message, context->message, sizeof message);
    clear_error(context);
    attempt->finding.reason = arena_copy(&tester->scratch, str_from(message)).data;
    attempt->result = ATTEMPT_BROKE;
  } else if (has_fired) {
    attempt->has_conflict = has_shape_conflict(twin->graph, first_id);
    compare(tester, attempt, twin, names);
  }
}

Document *example_document_new(Context *context, OpRegistry *registry) {
  enum { VERSION_OF_TENSORFLOW_2_19 = 2129 };
  Buffer bytes = {.context = context};
  size_t versions = wire_begin(&bytes, GRAPH_VERSIONS);
  wire_put_value(&bytes, VERSIONS_PRODUCER, VERSION_OF_TENSORFLOW_2_19);
  wire_end(&bytes, versions);
  Document *document = failed(context) ? NULL
                                       : document_from_bytes(context, registry, buffer_str(&bytes),
                                                             "the example", true);
  buffer_free(&bytes);
  return document;
}

// The same choices build the example twice: once to be rewritten, and once to stay as it is.
static Attempt make_attempt(Tester *tester, Choices *choices) {
  Graph *workbench = tester->rule->workbench;
  arena_reset(&tester->scratch);
  Attempt attempt = {.document = example_document_new(tester->context, workbench->registry)};
  if (!attempt.document) return attempt;
  Graph *graph = document_main_graph(attempt.document);
  Transaction building = graph_begin(graph);
  bool is_built =
      example_build(&attempt.example, graph, tester->rule->query, choices, tester->goes_deep);
  if (!graph_end(graph, building) || !is_built ||
      (!tester->goes_deep && attempt.example.inputs.count == 0))
    return attempt;

  const Diagnostic *earlier = tester->context->diagnostics;
  Transaction rewriting = graph_begin(workbench);
  Example twin;
  if (example_build(&twin, workbench, tester->rule->query, choices, tester->goes_deep))
    rewrite_and_compare(tester, &attempt, &twin, rewriting.node_count);
  example_free(&twin);
  graph_rollback(workbench, rewriting);
  diagnostics_withdraw(tester->context, earlier);
  return attempt;
}

static void attempt_free(Attempt *attempt) {
  example_free(&attempt->example);
  document_free(attempt->document);
}

// ---- A failure

// One that TensorFlow can be made to show counts for more.
static int gravity_of(const Attempt *attempt) {
  return attempt->finding.verdict != VERDICT_DIFFERENT ? 0 : attempt->has_conflict ? 1 : 2;
}

static bool is_plainer(const Choices *a, const Choices *b) {
  return a->next != b->next ? a->next < b->next : memcmp(a->made, b->made, a->next) < 0;
}

static bool try_plainer(Tester *tester, Choices *best, Choices tried, int gravity) {
  Attempt attempt = make_attempt(tester, &tried);
  bool is_better = gravity_of(&attempt) >= gravity && is_plainer(&tried, best);
  attempt_free(&attempt);
  tried.count = tried.next;
  if (is_better) *best = tried;
  return is_better;
}

// Lowers one choice at a time, or leaves a few out, for as long as the rule still fails.
static void shrink(Tester *tester, Choices *best, int gravity) {
  best->seed = 0;
  best->count = best->next;
  int left = MOST_SHRINKINGS;
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (size_t i = 0; i < best->count && left > 0 && !failed(tester->context); i++) {
      for (uint8_t value = 0; i < best->count && value < best->made[i] && value < 4;
           value++, left--) {
        Choices tried = *best;
        tried.made[i] = value;
        has_shrunk |= try_plainer(tester, best, tried, gravity);
      }
      for (size_t gone = 1; gone <= 2 && i + gone <= best->count; gone++, left--) {
        Choices tried = *best;
        tried.count -= gone;
        memmove(&tried.made[i], &tried.made[i + gone], tried.count - i);
        if (i > 0 && tried.made[i - 1]) tried.made[i - 1]--;
        has_shrunk |= try_plainer(tester, best, tried, gravity);
      }
    }
  }
}

static void record_failure(Arena *arena, Soundness *soundness, const Attempt *attempt) {
  const Example *example = &attempt->example;
  const Finding *finding = &attempt->finding;
  size_t count = soundness->input_count = example->inputs.count;
  Value *inputs = ARENA_NEW(arena, Value, count + 1);
  soundness->input_names = ARENA_NEW(arena, Str, count + 1);
  soundness->inputs = ARENA_NEW(arena, Tensor, count + 1);
  if (failed(arena->context) || !finding->example.inputs) return;
  for (size_t i = 0; i < count; i++) {
    inputs[i] = node_output(example->inputs.items[i].placeholder, 0);
    soundness->input_names[i] = arena_copy(arena, inputs[i].node->name);
    soundness->inputs[i] = tensor_kept_in(arena, finding->example.inputs[i]);
  }
  soundness->verdict = RULE_FAILS;
  soundness->output = arena_copy(arena, example->outputs.items[finding->example.output]->name);
  soundness->remark = arena_format(arena, "the replacement %s", finding_describe(finding));

  Buffer text = {.context = arena->context};
  example_print(&text, example, "  ");
  finding_print(&text, finding, inputs, count, "  ");
  soundness->listing = arena_copy(arena, buffer_str(&text));
  buffer_free(&text);
  Str bytes = {0};
  if (document_to_bytes(attempt->document, &bytes, (ContainerFormat){CONTAINER_GRAPH_DEF}))
    soundness->graph_def = arena_copy(arena, bytes);
  mem_free(arena->context, (void *)bytes.data);
}

// ---- Many examples

typedef struct {
  double error;
  bool differs_at_specials;
  size_t error_count;
  const char *first_error, *first_obstacle;
  int gravity;
  Choices failure;
} Tally;

static const char *kept(Arena *arena, const char *text) {
  return text ? arena_copy(arena, str_from(text)).data : NULL;
}

static void count_attempt(Arena *arena, Soundness *soundness, Tally *tally,
                          const Attempt *attempt) {
  const Finding *finding = &attempt->finding;
  if (attempt->result == ATTEMPT_BROKE && tally->error_count++ == 0)
    tally->first_error = kept(arena, finding->reason);
  if (finding->verdict == VERDICT_UNKNOWN && !tally->first_obstacle)
    tally->first_obstacle = kept(arena, finding->reason);
  if (finding->verdict == VERDICT_UNTRIED || finding->verdict == VERDICT_UNKNOWN) return;
  soundness->graph_count++;
  tally->error = fmax(tally->error, finding->error);
  tally->differs_at_specials |= finding->differs_at_specials;
}

static void record_remark(Arena *arena, Soundness *soundness, const Tally *tally) {
  Buffer text = {.context = arena->context};
  if (soundness->graph_count == 0) {
    const char *reason = tally->first_obstacle ? tally->first_obstacle : tally->first_error;
    buffer_append(
        &text,
        str_from(reason ? reason : "it fired on none of the graphs that graft could make and run"));
  } else {
    if (tally->error > 0 || tally->differs_at_specials)
      closeness_print(&text, tally->error, tally->differs_at_specials);
    if (tally->first_error)
      buffer_format(&text, "%son %zu others it stops the run, as with: %s", text.size ? "; " : "",
                    tally->error_count, tally->first_error);
  }
  soundness->verdict = soundness->graph_count ? RULE_HOLDS : RULE_UNTESTED;
  soundness->remark = arena_copy(arena, buffer_str(&text));
  buffer_free(&text);
}

bool rule_test(Arena *arena, Soundness *soundness, const RuleUnderTest *rule) {
  Tester tester = {rule, arena->context, .scratch = {.context = arena->context}};
  Tally tally = {0};
  for (uint64_t seed = 1;
       seed <= MOST_ATTEMPTS && soundness->graph_count < ENOUGH_GRAPHS && tally.gravity < 2 &&
       tally.error_count < MOST_ERRORS && tester.work < MOST_WORK && !failed(tester.context) &&
       check_interrupts(tester.context);
       seed++) {
    if (seed == ATTEMPTS_FOR_A_FIRING && soundness->graph_count == 0) tester.goes_deep = true;
    Choices choices = {.seed = seed};
    Attempt attempt = make_attempt(&tester, &choices);
    count_attempt(arena, soundness, &tally, &attempt);
    if (gravity_of(&attempt) > tally.gravity) {
      tally.gravity = gravity_of(&attempt);
      tally.failure = choices;
    }
    attempt_free(&attempt);
  }
  record_remark(arena, soundness, &tally);
  if (tally.gravity && !failed(tester.context)) {
    shrink(&tester, &tally.failure, tally.gravity);
    Attempt attempt = make_attempt(&tester, &tally.failure);
    if (gravity_of(&attempt))
      record_failure(arena, soundness, &attempt);
    else
      fail(tester.context, STATUS_FAILED,
           "it gave a wrong result once, and not again on the same graph");
    attempt_free(&attempt);
  }
  arena_free(&tester.scratch);
  return !failed(tester.context);
}

const char *rule_verdict_name(RuleVerdict verdict) {
  static const char *const names[] = {"holds", "fails", "untested"};
  return names[verdict];
}
