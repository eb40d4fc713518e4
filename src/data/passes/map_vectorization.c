#include "data/pipeline_end.h"
#include "data/run_ahead.h"
#include "data/sharding/walk.h"
#include "data/stage.h"
#include "data/vectorize/vectorize.h"
#include "graph/replace.h"
#include "rewrite/functions/parts.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

enum { MAX_SIZE };
enum { AUTOTUNE = -1 };

static const ParamSpec params[] = {
    {.name = "max_size",
     .type = PARAM_INTEGER,
     AT_LEAST(1),
     .is_optional = true,
     .doc = "Ops on tensors with more numbers than this for each element stay before the batch."},
};

// A batch, and what is known about it from before any edit.
typedef struct {
  Node *node;
  bool drops_records; // It may, as it drops its remainder.
  Length length;
} Batch;

typedef struct {
  Graph *graph;
  Arena arena;
  Effects effects;
  Vectorizer vectorizer;
  VEC(Batch) batches;
  Map made;          // Maps that have the same function and input shapes share the result.
  BodyList replaced; // And what was made to replace them, which may go unused too.
  uint32_t first_new_id;
} Job;

// Finding the batches

// Padded and sparse batches take a shape for their elements as well.
static bool stacks_elements(const Node *node) {
  return dataset_op_of(node).kind == STAGE_BATCH && !node_named_input(node, "row_shape").node &&
         !attr_exists(node_attr(node, STR("Toutput_types"))) &&
         node_expected_input_count(node) == node->input_count && !(node->flags & NODE_FED);
}

// The stage that gives its elements to this one alone, or NULL.
static Node *stage_before(const Node *stage) {
  Node *before = node_input(stage, 0).node;
  return before && node_sole_consumer(before) == stage && !(before->flags & NODE_FED) &&
                 str_equal(node_device(before), node_device(stage))
             ? before
             : NULL;
}

// Such a stage does the same whatever its elements hold.
static bool only_reorders(const Node *stage) {
  StageKind kind = dataset_op_of(stage).kind;
  return kind == STAGE_SHUFFLE || kind == STAGE_REPEAT || kind == STAGE_SHUFFLE_AND_REPEAT;
}

static Node *map_before(const Node *batch) {
  Node *stage = stage_before(batch);
  while (stage && only_reorders(stage)) stage = stage_before(stage);
  return stage && dataset_op_of(stage).kind == STAGE_MAP ? stage : NULL;
}

static bool drops_remainder(const Node *batch, Arena *arena) {
  Value drops = node_named_input(batch, "drop_remainder");
  Tensor tensor;
  return drops.node && !(value_constant(arena, &tensor, drops) && tensor.dtype == DT_BOOL &&
                         tensor.count == 1 && !tensor_int(&tensor, 0));
}

// The lengths stay unknown in a graph that is not one pipeline.
static void measure_batches(Job *job) {
  Context *context = job->graph->context;
  Pipeline pipeline;
  bool is_open = pipeline_open(&pipeline, job->graph);
  if (context->status == STATUS_FAILED) clear_error(context);
  for (size_t i = 0; is_open && i < job->batches.count; i++) {
    Batch *batch = &job->batches.items[i];
    const Stage *stage = stage_of(&pipeline, batch->node);
    if (!stage) continue;
    Length records = stage_above(stage)->length;
    batch->length = stage->length;
    if (length_is_endless(records) || (length_is_known(records) && stage->group_size > 0 &&
                                       records.most % stage->group_size == 0))
      batch->drops_records = false;
  }
  pipeline_close(&pipeline);
}

static void find_batches(Job *job) {
  Graph *graph = job->graph;
  const RunAhead *ahead = NULL;
  bool some_drop = false;
  EACH_BODY (body, graph)
    EACH_NODE (node, body) {
      if (!keep_going(graph->context) || !stacks_elements(node) || !map_before(node)) continue;
      if (!ahead && !(ahead = run_ahead_study(&job->arena, &job->effects))) return;
      // After an error, a batch of results goes on with the next element, and not the next batch.
      if (ahead[node->id].ignorer || ahead[node->id].indexer) continue;
      Batch batch = {node, drops_remainder(node, &job->arena), LENGTH_UNKNOWN};
      some_drop |= batch.drops_records;
      vec_push(graph->context, &job->batches, batch);
    }
  if (some_drop && !failed(graph->context)) measure_batches(job);
}

// Moving one above a map

static Vectorized vectorize_map(Job *job, const Node *map) {
  Context *context = job->graph->context;
  Body *function = stage_function(map);
  Attr types, shapes;
  if (!function || function == map->body || function_obstacle(function) ||
      !dataset_structure(&job->arena, node_input(map, 0), &types, &shapes) ||
      shapes.kind != ATTR_SHAPE ||
      attr_count(shapes) + stage_captured_count(map) != function->arguments.count)
    return (Vectorized){0};
  Buffer key = {.context = context};
  buffer_append(&key, RAW_BYTES(function->id));
  buffer_append(&key, shapes.bytes);
  Str kept_key = arena_copy(&job->arena, buffer_str(&key));
  buffer_free(&key);
  Vectorized *result = failed(context) ? NULL : map_get(&job->made, kept_key);
  if (!result && (result = ARENA_NEW(&job->arena, Vectorized, 1)) && !failed(context)) {
    *result = vectorize(&job->vectorizer, function, shapes);
    map_put(context, &job->made, kept_key, result);
    if (result->per_batch) vec_push(context, &job->replaced, function);
    if (result->per_batch) vec_push(context, &job->replaced, result->per_batch);
    if (result->per_element) vec_push(context, &job->replaced, result->per_element);
  }
  return failed(context) ? (Vectorized){0} : *result;
}

// A node like `model`, with another first input.
static Node *add_like(Job *job, Node *model, Value dataset) {
  Value *inputs = ARENA_NEW(&job->arena, Value, model->input_count);
  if (failed(job->graph->context)) return NULL;
  for (uint32_t i = 0; i < model->input_count; i++) inputs[i] = i ? node_input(model, i) : dataset;
  Node *node = node_add(job->graph, (NodeSpec){.beside = model,
                                               .like = model,
                                               .inputs = inputs,
                                               .input_count = model->input_count});
  node_copy_control_inputs(job->graph, node, model);
  return failed(job->graph->context) ? NULL : node;
}

static void set_per_element_function(Job *job, Node *map, const Body *function) {
  size_t count = function->results.count;
  Attr *shapes = ARENA_NEW(&job->arena, Attr, count);
  for (size_t i = 0; shapes && i < count; i++)
    shapes[i] = attr_shape(&job->arena, value_shape(node_input(function->results.items[i], 0)));
  if (stage_set_map_function(job->graph, map, function))
    node_set_attr(job->graph, map, STR("output_shapes"), attr_list(&job->arena, shapes, count));
}

static Node *add_batch(Job *job, Node *model, Value dataset, int64_t size) {
  Graph *graph = job->graph;
  Attr types, shapes;
  Node *batch = add_like(job, model, dataset);
  if (!batch || !dataset_structure(&job->arena, dataset, &types, &shapes)) return NULL;
  node_set_attr(graph, batch, STR("output_types"), types);
  return stage_set_shapes(graph, batch, dataset, FIRST_DIM_ADDED, size) ? batch : NULL;
}

// The records of a remainder went through the function before they were dropped, and so raised
// their errors. To keep that, a rebatch drops them after the map.
static Value drop_remainder_last(Job *job, const Batch *old, Node *batch, Node *map) {
  Graph *graph = job->graph;
  Value drops = node_named_input(batch, "drop_remainder");
  Node *sizes =
      node_add(graph, (NodeSpec){.op = STR("Pack"), INPUTS(node_named_input(batch, "batch_size"))});
  Value end =
      stage_add(graph, (NodeSpec){.op = STR("RebatchDatasetV2"),
                                  INPUTS(node_output(map, 0), node_output(sizes, 0), drops)});
  stage_set_input(graph, batch, "drop_remainder", constant_add_int(graph, batch, DT_BOOL, false));
  stage_set_shapes(graph, map, node_output(map, 0), FIRST_DIM_REPLACED, DIM_UNKNOWN);
  if (!length_is_known(old->length) || failed(graph->context)) return end;
  // TensorFlow does not work out a rebatch's length.
  Value length = constant_add_int(graph, batch, DT_INT64, old->length.most);
  return stage_add(graph, (NodeSpec){.op = STR("AssertCardinalityDataset"), INPUTS(end, length)});
}

// Gives the stages between the map and the batch another dataset. Returns what they make of it.
static Value reorder_instead(Job *job, const Node *map, const Node *batch, Value dataset) {
  Attr types, shapes;
  Node *first = node_sole_consumer(map);
  if (first == batch || !dataset_structure(&job->arena, dataset, &types, &shapes)) return dataset;
  for (Node *stage = first; stage != batch; stage = node_sole_consumer(stage)) {
    node_set_attr(job->graph, stage, STR("output_types"), types);
    node_set_attr(job->graph, stage, STR("output_shapes"), shapes);
  }
  node_set_input(job->graph, first, 0, dataset);
  return node_input(batch, 0);
}

// map(f).batch(n) = map(start of f).batch(n).map(rest of f, on batches)
static void swap(Job *job, Batch *old, Node *map, Vectorized parts) {
  Graph *graph = job->graph;
  bool drops_last = old->drops_records && parts.may_fail;
  int64_t size = DIM_UNKNOWN;
  if (!drops_last && drops_remainder(old->node, &job->arena))
    value_constant_int(node_input(old->node, 1), &size);
  if (parts.per_element) set_per_element_function(job, map, parts.per_element);
  Value elements = parts.per_element ? node_output(map, 0) : node_input(map, 0);
  Node *batch = add_batch(job, old->node, reorder_instead(job, map, old->node, elements), size);
  Node *last = batch ? add_like(job, map, node_output(batch, 0)) : NULL;
  if (!last) return;
  node_set_function(graph, last, "f", parts.per_batch);
  node_set_attr(graph, last, STR("output_types"), node_attr(old->node, STR("output_types")));
  node_set_attr(graph, last, STR("output_shapes"), node_attr(old->node, STR("output_shapes")));
  // As many batches at once as there were elements could take far more memory.
  Value calls = node_named_input(last, "num_parallel_calls");
  if (calls.node)
    stage_set_input(graph, last, "num_parallel_calls",
                    constant_add_int(graph, last, value_dtype(calls), AUTOTUNE));
  Value end = drops_last ? drop_remainder_last(job, old, batch, last) : node_output(last, 0);
  node_replace(graph, old->node, end.node);
  node_remove_unused(graph, map);
  *old = (Batch){batch, old->drops_records && !drops_last, old->length};
}

static void move_up(Job *job, Batch *batch) {
  for (Node *map; keep_going(job->graph->context) && (map = map_before(batch->node));) {
    // In a graph with a cycle, the batch would meet the maps that it has passed.
    if (map->id >= job->first_new_id) return;
    Vectorized parts = vectorize_map(job, map);
    // Below a shuffle an error would come at another time, and its buffer would hold the inputs.
    if (node_input(batch->node, 0).node != map && (parts.may_fail || parts.shrinks)) return;
    if (parts.per_batch) swap(job, batch, map, parts);
    if (!parts.per_batch || parts.per_element) return;
  }
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  if (!graph_check_has_datasets(graph)) return false;
  if (!graph_has_stage(graph, STAGE_BATCH)) return true;
  Job job = {graph, .arena = {.context = context}, .effects = {.graph = graph},
             .first_new_id = graph->node_count};
  find_batches(&job);
  // A table may as well be read once for a batch, unless the pipeline changes it.
  bool writes = some_function_has_effect(&job.effects, EFFECT_WRITES_STATE | EFFECT_UNKNOWN);
  job.vectorizer = (Vectorizer){
      &job.effects, writes ? EFFECT_ANY : EFFECT_ANY & ~EFFECT_READS_TABLE,
      .most_per_value = values[MAX_SIZE].is_set ? values[MAX_SIZE].integer : INT64_MAX};
  for (size_t i = 0; i < job.batches.count; i++) move_up(&job, &job.batches.items[i]);
  functions_remove_if_unused(graph, &job.replaced);
  vec_free(context, &job.vectorizer.has_state);
  vec_free(context, &job.batches);
  vec_free(context, &job.replaced);
  map_free(context, &job.made);
  effects_free(&job.effects);
  arena_free(&job.arena);
  return !failed(context);
}

const Pass pass_map_vectorization = {
    .name = "map_vectorization",
    .doc = "Moves a tf.data batch above the map before it, which then works on whole batches. When "
           "only the end of the function can, the map is split there.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
