#include "rewrite/verify/upstream.h"

#include "graph/build.h"
#include "graph/effects.h"
#include "rewrite/verify/entrances.h"
#include "rewrite/verify/search.h"
#include "rewrite/verify/shrink.h"
#include "shapes/shapes.h"

enum {
  WHOLE_CONE = INT32_MAX,
  MOST_VISITS = 4, // In one run, as of a loop.
  WORK_OF_A_NODE = 1 << 8,
};

// What is run to give a region its inputs.
typedef struct {
  const Region *region;
  WeightSource weights;
  bool is_brief;
  Arena *arena;
  Context *context;
  Effects effects;
  double work;

  ValueList fetches, sources; // The sources are sampled.
  VEC(Feed) known;            // What would be sources, but for the model's weights.
  NodeList nodes;
  bool *is_met;      // By node id.
  bool is_cut_short; // By the limit on its depth.
  bool is_whole;

  Trial trial;
  Interpreter interpreter;
  Datum **latest; // For each input of the region.
  Arena visit_arena;
  Tensor *visits[MOST_VISITS]; // The inputs at each time that the region ran.
  size_t visit_count;
} Upstream;

// ---- The cone of nodes that lead to the fetches

static bool can_sample(DType dtype) {
  return dtype_class(dtype) != DTYPE_OTHER;
}

// A TensorFlow 1 loop is run whole or not at all, and so only when it is met at its Exit.
static bool may_cross_flow(const Node *node, bool crosses_loops) {
  if (crosses_loops) return true;
  if (node_has_trait(node, TRAIT_ENTER | TRAIT_EXIT | TRAIT_NEXT_ITERATION)) return false;
  for (uint32_t i = 0; node_has_trait(node, TRAIT_MERGE) && i < node->input_count; i++)
    if (node_has_trait(node->inputs[i].producer, TRAIT_NEXT_ITERATION)) return false;
  return true;
}

static bool may_run(Upstream *upstream, const Node *node) {
  enum { BEYOND_GRAFT = EFFECT_ANY & ~(EFFECT_READS_STATE | EFFECT_LOGS) };
  return !node_is_pseudo(node) && !(node->flags & NODE_FED) && !node_is_placeholder(node) &&
         node_is_reproducible(node) && !callee_effect(&upstream->effects, node, BEYOND_GRAFT);
}

typedef struct {
  bool is_at_limit, crosses_loops;
} Reach;

static void meet(Upstream *upstream, Value value, Reach *reach) {
  Node *node = value.node;
  if (upstream->is_met[node->id]) return;
  reach->crosses_loops |= upstream->is_whole && node_has_trait(node, TRAIT_EXIT);
  bool runs = may_run(upstream, node) && may_cross_flow(node, reach->crosses_loops);
  bool must_run = node_has_trait(node, TRAIT_CONSTANT) || !can_sample(value_presumed_dtype(value));
  upstream->is_cut_short |= runs && reach->is_at_limit && !must_run;
  if (runs && (!reach->is_at_limit || must_run)) {
    upstream->is_met[node->id] = vec_push(upstream->context, &upstream->nodes, node);
    return;
  }
  Feed weight = {.value = value};
  if (!(node->flags & NODE_FED) &&
      upstream->weights.read(upstream->weights.data, upstream->arena, node, &weight.tensor)) {
    upstream->is_met[node->id] = vec_push(upstream->context, &upstream->known, weight);
    return;
  }
  for (size_t i = 0; i < upstream->sources.count; i++)
    if (value_equal(upstream->sources.items[i], value)) return;
  upstream->work += (double)upstream->sources.count;
  (void)vec_push(upstream->context, &upstream->sources, value);
}

// Goes up from the inputs of `ends`, by at most `depth` nodes. False when it is too wide.
static bool find_cone(Upstream *upstream, Node *const *ends, size_t end_count, int depth) {
  while (upstream->nodes.count) upstream->is_met[vec_pop(&upstream->nodes)->id] = false;
  while (upstream->known.count) upstream->is_met[vec_pop(&upstream->known).value.node->id] = false;
  upstream->sources.count = 0;
  upstream->is_cut_short = false;
  for (size_t i = 0; i < end_count; i++)
    upstream->is_met[ends[i]->id] = vec_push(upstream->context, &upstream->nodes, ends[i]);
  upstream->is_whole = depth == WHOLE_CONE;
  Reach reach = {.crosses_loops = upstream->is_whole && node_has_trait(ends[0], TRAIT_EXIT)};
  for (size_t next = 0, level_end = end_count;
       next < upstream->nodes.count && keep_going(upstream->context); next++) {
    if (next == level_end) {
      level_end = upstream->nodes.count;
      depth--;
    }
    if (upstream->sources.count > MOST_REGION_VALUES) return false;
    reach.is_at_limit = depth <= 0;
    upstream->work += WORK_OF_A_NODE;
    const Node *node = upstream->nodes.items[next];
    for (uint32_t i = 0; i < node->input_count; i++) meet(upstream, node_input(node, i), &reach);
    for (uint32_t i = 0; upstream->is_whole && i < node->control_count; i++)
      if (control_input_is_pivot(node, i))
        meet(upstream, node_output(node_control_input(node, i), 0), &reach);
  }
  return !failed(upstream->context);
}

// ---- Running it

static void note_visit(Upstream *upstream) {
  size_t count = upstream->region->inputs.count;
  for (size_t i = 0; i < count; i++)
    if (!upstream->latest[i]) return;
  Tensor *inputs = ARENA_NEW(&upstream->visit_arena, Tensor, count + 1);
  for (size_t i = 0; inputs && i < count; i++)
    inputs[i] = tensor_kept_in(&upstream->visit_arena, upstream->latest[i]->tensor);
  // The first visits stay, and the last.
  upstream->visit_count -= upstream->visit_count == MOST_VISITS;
  upstream->visits[upstream->visit_count++] = inputs;
}

static void observe(void *data, Value value, Datum *datum) {
  Upstream *upstream = data;
  const Region *region = upstream->region;
  for (size_t i = 0; i < region->inputs.count; i++)
    if (value_equal(region->inputs.items[i], value))
      datum_put(upstream->context, &upstream->latest[i], datum_hold(datum));
  for (size_t i = 0; i < region->originals.count; i++)
    // A function runs only what its results need, which a copy of an edited node is not.
    if (value_equal(region->originals.items[i], value) ||
        (value_equal(region->replacements.items[i], value) &&
         !region->originals.items[i].node->uses))
      note_visit(upstream);
}

static EvalOutcome run_cone(const Sampler *sampler, const Request *limits) {
  Upstream *upstream = sampler->data;
  arena_reset(&upstream->visit_arena);
  upstream->visit_count = 0;
  size_t sampled = sampler->input_count, count = sampled + upstream->known.count;
  Feed *feeds = ARENA_NEW(&upstream->visit_arena, Feed, count + 1);
  for (size_t i = 0; feeds && i < count; i++) {
    feeds[i] = i < sampled ? (Feed){upstream->sources.items[i], sampler->inputs[i].value}
                           : upstream->known.items[i - sampled];
    Datum *datum = datum_of_tensor(upstream->context, &feeds[i].tensor, NULL);
    if (datum) observe(upstream, feeds[i].value, datum);
    datum_release(upstream->context, datum);
  }
  Request request = *limits;
  request.feeds = feeds;
  request.feed_count = count;
  request.fetches = upstream->fetches.items;
  request.fetch_count = upstream->fetches.count;
  request.ignores_control_inputs = true;
  request.keeps_pivots = upstream->is_whole;
  if (!request.step_limit)
    request.step_limit = 16 * (int64_t)upstream->interpreter.graph->node_count + (1 << 16);
  interpreter_free(&upstream->interpreter);
  EvalOutcome outcome = feeds ? interpret(&upstream->interpreter, &request) : EVAL_ERROR;
  upstream->work += upstream->interpreter.work;
  for (size_t i = 0; i < upstream->region->inputs.count; i++)
    datum_put(upstream->context, &upstream->latest[i], NULL);
  // What stops a call after the region has run is of no account.
  return upstream->visit_count && outcome != EVAL_ERROR ? EVAL_DONE : outcome;
}

static void judge_visits(void *data) {
  Upstream *upstream = data;
  for (size_t i = 0; i < upstream->visit_count && trial_is_open(&upstream->trial); i++)
    if (trial_run_original(&upstream->trial, upstream->visits[i], NULL) == EVAL_DONE)
      trial_judge(&upstream->trial, upstream->visits[i]);
}

// A variable that may change is sampled like any input.
static SampledInput sampled_input(Arena *arena, Value source) {
  SampledInput input = {.dtype = value_presumed_dtype(source), .shape = value_shape(source)};
  Attr shape = node_attr(source.node, STR("shape"));
  if (!node_is_variable(source.node) || !attr_is(shape, ATTR_SHAPE)) return input;
  input.dtype = node_type(source.node, "dtype");
  if (!attr_to_shape(arena, &input.shape, shape)) forgive_bad_data(arena->context);
  return input;
}

// In the arena, one for each source. It drops the sources that cannot be sampled.
static SampledInput *sampled_inputs(Upstream *upstream) {
  ValueList *sources = &upstream->sources;
  SampledInput *inputs = ARENA_NEW(upstream->arena, SampledInput, sources->count + 1);
  size_t count = 0;
  for (size_t i = 0; inputs && i < sources->count; i++) {
    inputs[count] = sampled_input(upstream->arena, sources->items[i]);
    if (can_sample(inputs[count].dtype)) sources->items[count++] = sources->items[i];
  }
  sources->count = count;
  return inputs;
}

// Results that are all NaN, as from a sampled variance, show nothing.
static Finding search_with(Upstream *upstream, SampledInput *inputs) {
  const Region *region = upstream->region;
  upstream->trial = region_trial(upstream->arena, region, upstream->is_brief);
  double earlier_work = upstream->work;
  upstream->work = 0;
  Search search = {&upstream->trial,
                   .sampler = {upstream->context, inputs, upstream->sources.count, .run = run_cone,
                               .data = upstream, .interpreter = &upstream->interpreter},
                   judge_visits, &upstream->work};
  landmarks_add(&search.landmarks, region->nodes.items, region->nodes.count);
  if (!failed(upstream->context)) search_run(&search);
  upstream->work += earlier_work + upstream->trial.work;
  trial_free(&upstream->trial);
  Finding finding = upstream->trial.finding;
  bool tells = finding.verdict == VERDICT_DIFFERENT ||
               (finding.verdict != VERDICT_UNKNOWN && finding.saw_numbers);
  return tells ? finding : (Finding){0};
}

// Smaller inputs may not fit the constants.
static Finding search_cone(Upstream *upstream) {
  SampledInput *shrunk = sampled_inputs(upstream);
  Finding finding = {0};
  if (shrunk && shrink_inputs(upstream->arena, shrunk, upstream->sources.count, &upstream->nodes,
                              upstream->nodes.count))
    finding = search_with(upstream, shrunk);
  return finding.verdict ? finding : search_with(upstream, sampled_inputs(upstream));
}

// ---- Within the region's own body

// Agreement on any values from nearby is agreement on those that the graph gives there.
static Finding compare_within_body(Upstream *upstream) {
  static const int depths[] = {1, 4, 16, WHOLE_CONE};
  const Region *region = upstream->region;
  for (size_t i = 0; i < region->originals.count; i++)
    (void)vec_push(upstream->context, &upstream->fetches, region->originals.items[i]);
  // An input that only the replacement takes must be there by the time the original runs.
  for (size_t i = 0; i < region->inputs.count; i++)
    (void)vec_push(upstream->context, &upstream->fetches, region->inputs.items[i]);

  Finding finding = {0};
  for (size_t i = 0; i < COUNT_OF(depths) && !verdict_agrees(finding.verdict); i++) {
    if (!find_cone(upstream, region->nodes.items, region->nodes.count, depths[i])) break;
    Finding farther = search_cone(upstream);
    if (farther.verdict) finding = farther;
    if (!upstream->is_cut_short && !graph_has_trait(upstream->interpreter.graph, TRAIT_SWITCH))
      break;
  }
  return finding;
}

// ---- From outside the region's loop or function

static Finding compare_through(Upstream *upstream, Node *entrance) {
  upstream->fetches.count = 0;
  for (int32_t port = 0; port < node_output_count(entrance) && port < MOST_REGION_VALUES; port++)
    (void)vec_push(upstream->context, &upstream->fetches, node_output(entrance, port));
  return find_cone(upstream, &entrance, 1, WHOLE_CONE) ? search_cone(upstream) : (Finding){0};
}

// `nearer` is what holds if the loop's variables can be anything.
static Finding compare_through_loop(Upstream *upstream, Node *node, Finding nearer) {
  upstream->work += (double)node->body->graph->node_count * 16;
  Node *exit = outermost_exit(node);
  Finding finding = exit ? compare_through(upstream, exit) : (Finding){0};
  return finding.verdict ? finding : nearer;
}

// `nearer` is what holds if the arguments can be anything.
static Finding compare_through_callers(Upstream *upstream, const Body *function, Finding nearer) {
  CallGraph calls;
  NodeList entrances = {0};
  upstream->work += (double)function->graph->node_count * 16;
  Finding finding = {0};
  bool is_known = call_graph_make(&calls, function->graph) &&
                  list_outermost_calls(&calls, function, &entrances);
  for (size_t i = 0; is_known && i < entrances.count && (i == 0 || verdict_agrees(finding.verdict));
       i++) {
    Finding found = compare_through(upstream, entrances.items[i]);
    if (!verdict_agrees(found.verdict) || found.verdict > finding.verdict) finding = found;
  }
  vec_free(upstream->context, &entrances);
  call_graph_free(&calls);
  return finding.verdict ? finding : nearer;
}

Finding compare_from_upstream(Verifier *verifier) {
  const Region *region = &verifier->region;
  Arena *arena = &verifier->scratch;
  const Body *body = region->originals.items[0].node->body;
  Graph *graph = body->graph;
  Context *context = graph->context;
  Upstream upstream = {.region = region,
                       .weights = verifier->weights,
                       .is_brief = verifier_is_brief(verifier),
                       .arena = arena,
                       .context = context,
                       .effects = {.graph = graph},
                       .is_met = mem_zeroed(context, graph->node_count, sizeof(bool)),
                       .interpreter = {graph, {&upstream, .on_value = observe}},
                       .latest = ARENA_NEW(arena, Datum *, region->inputs.count + 1),
                       .visit_arena = {.context = context},
                       .work = graph->node_count};
  Finding finding = failed(context) ? (Finding){0} : compare_within_body(&upstream);
  if (!verdict_agrees(finding.verdict) && graph_has_trait(graph, TRAIT_EXIT) && !failed(context))
    finding = compare_through_loop(&upstream, region->originals.items[0].node, finding);
  if (!verdict_agrees(finding.verdict) && body_is_function(body) && !body->in_object_graph &&
      !failed(context))
    finding = compare_through_callers(&upstream, body, finding);
  verifier->work += upstream.work;
  interpreter_free(&upstream.interpreter);
  effects_free(&upstream.effects);
  arena_free(&upstream.visit_arena);
  vec_free(context, &upstream.fetches);
  vec_free(context, &upstream.sources);
  vec_free(context, &upstream.known);
  vec_free(context, &upstream.nodes);
  mem_free(context, upstream.is_met);
  return finding;
}
