#include "data/sharding/cut.h"

#include "data/sharding/keep_rows.h"
#include "data/sharding/resources.h"
#include "data/stage.h"
#include "rewrite/functions/parts.h"
#include "shapes/shapes.h"

#include <stdlib.h>

static Value add_int(Graph *graph, Place place, int64_t number) {
  return constant_add_int(graph, place.consumer, DT_INT64, number);
}

static Node *insert_stage(Graph *graph, Place place, Str op, Value first, Value second) {
  if (failed(graph->context)) return NULL;
  Value inputs[] = {place_value(place), first, second};
  Value added =
      stage_add(graph, (NodeSpec){.op = op, .inputs = inputs, .input_count = second.node ? 3 : 2});
  node_set_input(graph, place.consumer, place.index, added);
  return added.node;
}

static Node *insert_counted(Graph *graph, Place place, Str op, int64_t count) {
  return insert_stage(graph, place, op, add_int(graph, place, count), (Value){0});
}

static void record(Sharding *sharding, Node *shard) {
  if (shard) vec_push(sharding->pipeline.context, &sharding->shards, shard);
}

static void insert_shard(Sharding *sharding, Place place, Value index) {
  Graph *graph = sharding->pipeline.graph;
  Value count = add_int(graph, place, sharding->plan.worker_count);
  record(sharding, insert_stage(graph, place, STR("ShardDataset"), count, index));
}

// By rows

static int compare_ints(const void *a, const void *b) {
  return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void cut_rows(Sharding *sharding, const Split *split) {
  const Plan *plan = &sharding->plan;
  Graph *graph = plan->pipeline->graph;
  int64_t count = split_share(plan, split, plan->index);
  const Column *first = &split->table->columns[0];
  if (count == 0 && first->cells) {
    record(sharding, insert_counted(graph, split->route->place, STR("TakeDataset"), 0));
    return;
  }
  const int64_t *order = split_order(plan, split);
  int64_t *rows = ARENA_NEW(&plan->pipeline->arena, int64_t, (size_t)count + 1);
  if (failed(graph->context)) return;
  for (int64_t i = 0; i < count; i++) rows[i] = order[split_rank(plan, split, plan->index, i)];
  qsort(rows, (size_t)count, sizeof *rows, compare_ints);
  if (table_keep_rows(split->table, rows, count)) record(sharding, split->route->stage->node);
}

// Builds reshape(names, [-1])[index::worker_count].
static void cut_names(Sharding *sharding, const Split *split) {
  Graph *graph = sharding->pipeline.graph;
  Node *reader = split->route->stage->node;
  Value rest = constant_add_ints(graph, reader, (int64_t[]){-1}, 1);
  Node *flat = node_add(
      graph,
      (NodeSpec){.op = STR("Reshape"), .beside = reader, INPUTS(node_input(reader, 0), rest)});
  Value begin = constant_add_ints(graph, reader, &sharding->plan.index, 1);
  Value step = constant_add_ints(graph, reader, &sharding->plan.worker_count, 1);
  Node *slice = node_add(graph, (NodeSpec){.op = STR("StridedSlice"),
                                           .beside = reader,
                                           .name = STR("share"),
                                           INPUTS(node_output(flat, 0), begin, rest, step),
                                           ATTRS({STR("end_mask"), attr_int(1)})});
  node_set_input(graph, reader, 0, node_output(slice, 0));
  record(sharding, slice);
}

// By position

// Whether a worker gets the same elements with the shard above the stage as below it. Only DATA
// also promises the same random draws.
static bool keeps_places(const Plan *plan, const Stage *stage) {
  unsigned effects = plan->policy == POLICY_DATA ? EFFECT_ANY_BUT_FILES & ~EFFECT_READS_TABLE : 0;
  return stage->use_count == 1 &&
         (stage->op.kind == STAGE_ZIP || stage_has(stage, DATASET_ONE_TO_ONE)) &&
         stage->hazard != HAZARD_STATE &&
         !node_effect(&plan->pipeline->effects, stage->node, effects);
}

// A flag for each stage, by position: shards further up would give the same, for less work.
static const bool *find_savings(const Plan *plan) {
  Pipeline *pipeline = plan->pipeline;
  bool *saves = ARENA_NEW(&pipeline->arena, bool, pipeline->order.count);
  EACH_STAGE (stage, pipeline) {
    if (!stage_is_in_main(stage) || !keeps_places(plan, stage)) continue;
    saves[stage->position] = stage->function || stage_has(stage, DATASET_PARALLEL);
    EACH_INPUT (index, stage) saves[stage->position] |= saves[stage_input(stage, index)->position];
  }
  return saves;
}

// A worker gets one run of batches if they are counted, and otherwise every nth batch.
static void cut_whole_batches(Sharding *sharding, const Split *split) {
  const Plan *plan = &sharding->plan;
  Graph *graph = plan->pipeline->graph;
  Place place = split->route->place;
  if (length_is_known(split->count)) {
    insert_counted(graph, place, STR("SkipDataset"), split_rank(plan, split, plan->index, 0));
    record(sharding,
           insert_counted(graph, place, STR("TakeDataset"), split_share(plan, split, plan->index)));
    return;
  }
  Node *batch =
      insert_stage(graph, place, STR("BatchDatasetV2"), add_int(graph, place, split->batch_size),
                   constant_add_int(graph, place.consumer, DT_BOOL, false));
  if (!batch || !stage_set_shapes(graph, batch, node_input(batch, 0), FIRST_DIM_ADDED, DIM_UNKNOWN))
    return;
  insert_shard(sharding, place, add_int(graph, place, plan->index));
  Value batches = place_value(place);
  Value records = stage_add(graph, (NodeSpec){.op = STR("UnbatchDataset"), INPUTS(batches)});
  if (records.node && stage_set_shapes(graph, records.node, batches, FIRST_DIM_DROPPED, 0))
    node_set_input(graph, place.consumer, place.index, records);
}

// shard(map(a)) = map(shard(a)), and shard(zip(a, b)) = zip(shard(a), shard(b))
static void cut_by_position(Sharding *sharding, const Split *split, const bool *saves) {
  const Plan *plan = &sharding->plan;
  Graph *graph = plan->pipeline->graph;
  Place last = split->route->place;
  if (split->batch_size) {
    cut_whole_batches(sharding, split);
    return;
  }
  int64_t first = split_rank(plan, split, plan->index, 0);
  if (split->is_repeated) insert_counted(graph, last, STR("RepeatDataset"), plan->worker_count);
  VEC(Place) places = {0};
  vec_push(graph->context, &places, last);
  for (size_t i = 0; i < places.count && keep_going(graph->context); i++) {
    const Stage *stage = stage_of(plan->pipeline, place_value(places.items[i]).node);
    if (!stage || !saves[stage->position])
      insert_shard(sharding, places.items[i], add_int(graph, places.items[i], first));
    else
      EACH_INPUT (index, stage) vec_push(graph->context, &places, (Place){stage->node, index});
  }
  vec_free(graph->context, &places);
}

// Within files

static Value apply(Graph *graph, Str op, Value first, Value second) {
  return node_output(node_add(graph, (NodeSpec){.op = op, INPUTS(first, second)}), 0);
}

// Each file starts with the next worker, so that no one gets the odd record of every file. This
// builds (index - the file's place among the sorted names) mod worker_count.
static Value turn_in_file(const Plan *plan, const Split *split, Place place) {
  Graph *graph = plan->pipeline->graph;
  Value index = add_int(graph, place, plan->index);
  Value name = node_output(place.consumer->body->arguments.items[0], 0);
  const Tensor *names = split->table ? table_names(split->table) : NULL;
  if (!names || names->count < 2 || value_dtype(name) != DT_STRING || value_shape(name).rank != 0)
    return index;
  Tensor flat;
  Str *sorted = tensor_new(&plan->pipeline->arena, &flat, DT_STRING, (Shape){1, &names->count});
  if (!sorted) return index;
  memcpy(sorted, names->data, (size_t)names->count * sizeof *sorted);
  qsort(sorted, (size_t)names->count, sizeof *sorted, str_compare_items);
  Value listed = constant_add(graph, (NodeSpec){.beside = place.consumer}, &flat);
  Node *matches = node_add(graph, (NodeSpec){.op = STR("Cast"),
                                             INPUTS(apply(graph, STR("Equal"), listed, name)),
                                             ATTRS({STR("DstT"), attr_type(DT_INT32)})});
  Value rank = apply(graph, STR("ArgMax"), node_output(matches, 0), add_int(graph, place, 0));
  return apply(graph, STR("FloorMod"), apply(graph, STR("Sub"), index, rank),
               add_int(graph, place, plan->worker_count));
}

// Other stages may share the function, so a copy of it is changed.
static void cut_within(Sharding *sharding, const Split *split, BodyList *replaced) {
  Graph *graph = sharding->pipeline.graph;
  const Stage *stage = split->route->stage;
  Body *copy = function_clone(graph, stage->function, (Str){0});
  if (!copy) return;
  Place place = split->inner->place;
  place.consumer = node_is_pseudo(place.consumer) ? copy->results.items[0]
                                                  : body_node(copy, place.consumer->name);
  // An error that is ignored further down would make the shard lose count.
  if (split->route->ignores_errors && !failed(graph->context))
    node_set_input(
        graph, place.consumer, place.index,
        stage_add(graph, (NodeSpec){.op = STR("IgnoreErrorsDataset"), INPUTS(place_value(place))}));
  insert_shard(sharding, place, turn_in_file(&sharding->plan, split, place));
  node_set_function(graph, stage->node, "f", copy);
  vec_push(graph->context, replaced, stage->function);
}

static void cut_splits(Sharding *sharding) {
  const Plan *plan = &sharding->plan;
  Graph *graph = plan->pipeline->graph;
  const bool *saves = find_savings(plan);
  BodyList replaced = {0};
  for (size_t i = 0; i < plan->splits.count && keep_going(graph->context); i++) {
    const Split *split = &plan->splits.items[i];
    switch (split->kind) {
    case SPLIT_ROWS: cut_rows(sharding, split); break;
    case SPLIT_NAMES: cut_names(sharding, split); break;
    case SPLIT_POSITION: cut_by_position(sharding, split, saves); break;
    case SPLIT_WITHIN: cut_within(sharding, split, &replaced); break;
    }
  }
  functions_remove_if_unused(graph, &replaced);
  vec_free(graph->context, &replaced);
}

static void fill_in_hints(Sharding *sharding) {
  Pipeline *pipeline = &sharding->pipeline;
  Graph *graph = pipeline->graph;
  EACH_STAGE (stage, pipeline) {
    if (!stage_is_hint(pipeline, stage)) continue;
    Place place = {stage->node, 0};
    stage_set_input(graph, stage->node, "num_shards",
                    add_int(graph, place, sharding->plan.worker_count));
    stage_set_input(graph, stage->node, "index", add_int(graph, place, sharding->plan.index));
    record(sharding, stage->node);
  }
  if (sharding->shards.count == 0)
    fail(pipeline->context, STATUS_DECLINED,
         "the pipeline has no hint; mark the place with dataset.shard(SHARD_HINT, SHARD_HINT), "
         "using tf.data.experimental.SHARD_HINT");
}

static void drop_assertions(const Plan *plan) {
  Graph *graph = plan->pipeline->graph;
  for (size_t i = 0; i < plan->routes.count && keep_going(graph->context); i++) {
    const Route *route = plan->routes.items[i];
    if (!route->is_split || route->stage->op.kind != STAGE_ASSERT_CARDINALITY) continue;
    graph_note(graph, route->stage->node,
               "assert_cardinality is dropped, as it counts all the shares");
    stage_bypass(graph, route->stage->node);
  }
}

bool cut_share(Sharding *sharding) {
  const Plan *plan = &sharding->plan;
  if (plan->worker_count > 1) resources_detach(plan);
  if (plan->policy == POLICY_HINT) {
    fill_in_hints(sharding);
  } else if (plan->worker_count > 1) {
    cut_splits(sharding);
    drop_assertions(plan);
  }
  return !failed(plan->pipeline->context);
}
