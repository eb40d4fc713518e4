#include "data/pipeline_end.h"
#include "data/run_ahead.h"
#include "data/serial.h"
#include "data/split_map.h"
#include "data/stage.h"
#include "format/fields.h"
#include "graph/call_graph.h"
#include "rewrite/pass.h"

// The order of printed lines is no part of what a pipeline gives.
enum { STATE = EFFECT_OUTSIDE_STATE & ~EFFECT_LOGS };

typedef struct {
  Graph *graph;
  Effects effects;
  CallGraph calls;
  Arena arena;
  NodeList stages; // Those of a function come before those that run it.
} Job;

static bool is_asynchronous(const Node *stage) {
  int64_t size;
  DatasetOp op = dataset_op_of(stage);
  if (op.kind == STAGE_PREFETCH && value_constant_int(node_input(stage, 1), &size)) return size;
  return dataset_op_has(op, DATASET_ASYNCHRONOUS);
}

static void list_stages_and_keep_order(Job *job) {
  Graph *graph = job->graph;
  for (size_t i = 0; i < job->calls.callees_first.count; i++)
    EACH_NODE (node, job->calls.callees_first.items[i]) {
      if (!keep_going(graph->context)) return;
      bool is_stage = node_gives_dataset(node);
      if (is_stage) vec_push(graph->context, &job->stages, node);
      if ((is_stage || !node->op->def) && stage_keep_order(graph, node))
        graph_note(graph, node, "it asked for sloppy order, and now keeps the order");
    }
}

static bool is_unseeded(const Node *node) {
  if (node_own_effect(node) != EFFECT_RANDOM) return false;
  if (dataset_op_of(node).kind != STAGE_NONE) return node_named_input(node, "seed").node;
  return !random_op_is_seeded(node);
}

// Looks at the stages, and at every node of the functions that they run.
static void warn_of_unseeded(Job *job) {
  Context *context = job->graph->context;
  bool *is_reached = ARENA_NEW(&job->arena, bool, job->graph->bodies.count);
  NodeList nodes = {0};
  BodyList callees = {0};
  for (size_t i = 0; i < job->stages.count; i++) vec_push(context, &nodes, job->stages.items[i]);
  for (size_t i = 0; i < nodes.count && keep_going(context); i++) {
    if (is_unseeded(nodes.items[i]))
      graph_warn(job->graph, nodes.items[i],
                 "it has no seed, so runs still differ; call tf.random.set_seed before making it");
    for (node_callees(nodes.items[i], &callees); callees.count;) {
      const Body *function = vec_pop(&callees);
      if (is_reached[function->id]) continue;
      is_reached[function->id] = true;
      EACH_NODE (node, function)
        if (!node_gives_dataset(node)) vec_push(context, &nodes, node);
    }
  }
  vec_free(context, &nodes);
  vec_free(context, &callees);
}

static void make_serial(Job *job, Node *stage, const char *why, const Node *cause) {
  Graph *graph = job->graph;
  if (!stage_has_serial_form(stage)) {
    node_fail(stage, STATUS_DECLINED,
              "it has no serial form, and %s %s; replace it with a map or a cache", LABEL(cause),
              why);
    return;
  }
  graph_note(graph, stage, "%s, because %s %s",
             dataset_op_of(stage).kind == STAGE_PREFETCH ? "removed" : "now serial", LABEL(cause),
             why);
  stage_make_serial(graph, stage);
}

static const Node *find_outside_state(Job *job) {
  for (size_t i = 0; i < job->stages.count && keep_going(job->graph->context); i++) {
    const Node *cause = callee_effect(&job->effects, job->stages.items[i], STATE);
    if (cause) return cause;
  }
  return NULL;
}

static void remove_asynchrony(Job *job, const Node *cause) {
  const char *why = node_own_effect(cause) == EFFECT_UNKNOWN
                        ? "may touch state outside the pipeline"
                        : "touches state outside the pipeline";
  for (size_t i = 0; i < job->stages.count && keep_going(job->graph->context); i++)
    if (is_asynchronous(job->stages.items[i])) make_serial(job, job->stages.items[i], why, cause);
}

// Returns whether a thread would race anywhere.
static bool remove_races(Job *job) {
  const RunAhead *ahead = run_ahead_study(&job->arena, &job->effects);
  bool has_race = false;
  for (size_t i = 0; i < job->stages.count && keep_going(job->graph->context); i++) {
    Node *stage = job->stages.items[i];
    has_race |= ahead[stage->id].race != NULL;
    if (ahead[stage->id].race && is_asynchronous(stage))
      make_serial(job, stage, "is random, and another iterator draws from it too",
                  ahead[stage->id].race);
  }
  return has_race;
}

static void draw_in_order(Job *job) {
  MapSplitter splitter = {.effects = &job->effects};
  for (size_t i = 0; i < job->stages.count && keep_going(job->graph->context); i++) {
    Node *stage = job->stages.items[i];
    if (!node_is_live(stage) || !dataset_op_has(dataset_op_of(stage), DATASET_PARALLEL)) continue;
    const Node *cause = callee_effect(&job->effects, stage, EFFECT_RANDOM);
    if (!cause) continue;
    if (map_splitter_split(&splitter, stage))
      graph_note(job->graph, stage,
                 "split: %s is random, and moves with its inputs to a serial map", LABEL(cause));
    else
      make_serial(job, stage, "is random", cause);
  }
  map_splitter_close(&splitter);
}

// Options that were set by name would win over the first of these, so each is turned off too.
static void write_serial_options(Buffer *options) {
  static const uint32_t optimizations[] = {
      OPTIMIZATION_OPTIONS_APPLY_DEFAULT_OPTIMIZATIONS, OPTIMIZATION_OPTIONS_MAP_PARALLELIZATION,
      OPTIMIZATION_OPTIONS_PARALLEL_BATCH, OPTIMIZATION_OPTIONS_FILTER_PARALLELIZATION,
      OPTIMIZATION_OPTIONS_INJECT_PREFETCH};
  size_t start = wire_begin(options, DATASET_OPTIONS_OPTIMIZATION_OPTIONS);
  for (size_t i = 0; i < COUNT_OF(optimizations); i++) wire_put_value(options, optimizations[i], 0);
  wire_end(options, start);
  start = wire_begin(options, DATASET_OPTIONS_AUTOTUNE_OPTIONS);
  wire_put_value(options, AUTOTUNE_OPTIONS_ENABLED, 0);
  wire_end(options, start);
}

// TensorFlow optimizes a pipeline again when it runs it, and would put threads back.
static void forbid_new_threads(Graph *graph) {
  Context *context = graph->context;
  if (failed(context)) return;
  Value end = pipeline_find_end(graph);
  if (context->status == STATUS_FAILED) {
    clear_error(context);
    graph_warn(graph, NULL,
               "the graph does not end in one dataset, so TensorFlow's own optimizations stay on "
               "and may add threads; name that dataset with --keep");
    return;
  }
  Buffer options = {.context = context};
  write_serial_options(&options);
  if (!failed(context) &&
      !str_equal(node_string(end.node, "serialized_options"), buffer_str(&options)))
    stage_add_options(graph, end, buffer_str(&options));
  buffer_free(&options);
}

static void make_deterministic(Job *job) {
  list_stages_and_keep_order(job);
  warn_of_unseeded(job);
  const Node *state = find_outside_state(job);
  if (state) {
    remove_asynchrony(job, state);
    forbid_new_threads(job->graph);
    return;
  }
  bool draws = some_function_has_effect(&job->effects, EFFECT_RANDOM);
  bool has_race = (draws || graph_has_reseeding_stage(job->graph)) && remove_races(job);
  if (draws) draw_in_order(job);
  if (has_race) forbid_new_threads(job->graph);
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  if (!graph_check_has_datasets(graph)) return false;
  Job job = {graph, .effects = {.graph = graph}, .arena = {.context = graph->context}};
  if (call_graph_make(&job.calls, graph)) make_deterministic(&job);
  vec_free(graph->context, &job.stages);
  arena_free(&job.arena);
  call_graph_free(&job.calls);
  effects_free(&job.effects);
  return !failed(graph->context);
}

const Pass pass_make_deterministic = {
    .name = "make_deterministic",
    .doc = "Makes a tf.data pipeline give the elements of a serial run, in their order. Random ops "
           "move out of parallel stages, and all asynchrony goes if a function touches state.",
    .keeps_shapes = true,
    .run = run,
};
