#include "data/sharding/walk.h"

#include "data/pipeline_end.h"
#include "data/sharding/dataflow.h"
#include "data/sharding/hazards.h"
#include "data/sharding/indexing.h"
#include "data/sharding/length.h"

// Describing a node, once its inputs and functions are described

static void count_dataset_inputs(Stage *stage) {
  const Node *node = stage->node;
  if (!stage_is_dataset(stage) || stage_has(stage, DATASET_SOURCE)) return;
  stage->first_input = stage->op.kind == STAGE_DIRECTED_INTERLEAVE;
  if (stage->first_input >= node->input_count) {
    stage->op = (DatasetOp){0};
    return;
  }
  stage->input_count = 1;
  if (stage->op.kind != STAGE_ZIP && !stage_has(stage, DATASET_MERGES)) return;
  while (value_may_be_dataset(node_input(node, stage->first_input + stage->input_count)))
    stage->input_count++;
}

// Some nodes that are not stages pass datasets on all the same.
static void recognize_carrier(const Pipeline *pipeline, Stage *stage) {
  const Node *node = stage->node;
  const Stage *input = stage_input(stage, 0);
  if (!input) return;
  if (node_is(node, "Identity")) {
    stage->origin = pipeline_origin(pipeline, node_input(node, 0));
    if (stage_is_dataset(input))
      stage->op = (DatasetOp){STAGE_OTHER, DATASET_ELEMENTWISE | DATASET_ONE_TO_ONE};
  }
  if (!stage_is_dataset(input) || !stage_is_in_main(stage)) return;
  if (node_is(node, "Pack")) stage->op = (DatasetOp){STAGE_OTHER, DATASET_MERGES};
  bool makes_elements = stage->op.kind == STAGE_TENSOR || stage->op.kind == STAGE_TENSOR_SLICE;
  if (makes_elements && node->input_count == 1) stage->op.facts = DATASET_ELEMENTWISE;
}

static bool link_producers(Pipeline *pipeline, Stage *stage) {
  const Node *node = stage->node;
  if (node->input_count) stage->producers = ARENA_NEW(&pipeline->arena, Stage *, node->input_count);
  if (failed(pipeline->context)) return false;
  for (uint32_t i = 0; i < node->input_count; i++) {
    Stage *producer = stage_of(pipeline, node_input(node, i).node);
    stage->producers[stage->producer_count++] = producer;
    producer->use_count++;
  }
  return true;
}

static void describe(Pipeline *pipeline, Stage *stage) {
  if (!link_producers(pipeline, stage)) return;
  stage->op = dataset_op_of(stage->node);
  recognize_carrier(pipeline, stage);
  count_dataset_inputs(stage);
  if (stage_is_dataset(stage) && stage->callees.count == 1)
    stage->function = stage->callees.items[0];
  dataflow_trace(pipeline, stage);
  if (stage_is_dataset(stage)) stage->length = length_of(pipeline, stage);
}

// Walking upstream

typedef struct {
  Stage *stage;
  size_t edge, callee, result;
} Visit;

typedef VEC(Visit) VisitStack;

static Node *next_dependency(Visit *visit) {
  const Stage *stage = visit->stage;
  if (visit->edge < node_edge_count(stage->node))
    return stage->node->inputs[visit->edge++].producer;
  for (; visit->callee < stage->callees.count; visit->callee++, visit->result = 0) {
    const Body *callee = stage->callees.items[visit->callee];
    size_t count = callee->results.count;
    while (visit->result < count + callee->control_results.count) {
      size_t at = visit->result++;
      const Node *result =
          at < count ? callee->results.items[at] : callee->control_results.items[at - count];
      if (node_edge_count(result)) return result->inputs[0].producer;
    }
  }
  return NULL;
}

static ArgumentSet find_argument(const Node *node) {
  size_t index = 0;
  while (argument_set_of(index) != argument_set_of(SIZE_MAX) &&
         node->body->arguments.items[index] != node)
    index++;
  return argument_set_of(index);
}

static void enter(Pipeline *pipeline, VisitStack *stack, Node *node) {
  Stage *stage = ARENA_NEW(&pipeline->arena, Stage, 1);
  if (!stage) return;
  *stage = (Stage){.node = node,
                   .position = UINT32_MAX,
                   .origin = node_output(node, 0),
                   .length = LENGTH_UNKNOWN};
  if (node->flags & NODE_MISSING)
    fail(pipeline->context, STATUS_FAILED, "the pipeline needs %s, and no node has that name",
         QUOTED(node->name));
  if (node->flags & NODE_ARGUMENT) stage->arguments = stage->data_arguments = find_argument(node);
  BodyList callees = {0};
  if (node_callees(node, &callees) && callees.count) {
    stage->callees.items = ARENA_NEW(&pipeline->arena, Body *, callees.count);
    for (size_t i = 0; stage->callees.items && i < callees.count; i++)
      stage->callees.items[stage->callees.count++] = callees.items[i];
  }
  vec_free(pipeline->context, &callees);
  pipeline->stages[node->id] = stage;
  vec_push(pipeline->context, stack, (Visit){.stage = stage});
}

static void walk(Pipeline *pipeline, Node *end) {
  VisitStack stack = {0};
  enter(pipeline, &stack, end);
  while (stack.count && keep_going(pipeline->context)) {
    Node *next = next_dependency(&vec_last(&stack));
    if (next) {
      if (!stage_of(pipeline, next)) enter(pipeline, &stack, next);
      continue;
    }
    Stage *stage = vec_pop(&stack).stage;
    describe(pipeline, stage);
    stage->position = (uint32_t)pipeline->order.count;
    vec_push(pipeline->context, &pipeline->order, stage);
  }
  vec_free(pipeline->context, &stack);
}

// Later walks from stage to input rely on this to end.
static bool check_stages(const Pipeline *pipeline) {
  bool has_dataset = false;
  for (size_t i = 0; i < pipeline->order.count; i++) {
    const Stage *stage = pipeline->order.items[i];
    has_dataset |= stage_is_dataset(stage) ||
                   (!stage->node->op->def && value_may_be_dataset(node_output(stage->node, 0)));
    EACH_INPUT (index, stage) {
      if (stage_input(stage, index)->position >= i)
        return node_fail(stage->node, STATUS_FAILED, "is its own input, by way of a cycle");
    }
  }
  return has_dataset || fail_not_a_pipeline(pipeline->context);
}

bool pipeline_open(Pipeline *pipeline, Graph *graph) {
  *pipeline = PIPELINE_OF(graph);
  Node *end = pipeline_find_end(graph).node;
  if (!end) return false;
  pipeline->stages = ARENA_NEW(&pipeline->arena, Stage *, graph->node_count);
  pipeline->uses = ARENA_NEW(&pipeline->arena, FunctionUse, graph->bodies.count);
  if (failed(graph->context)) return false;
  pipeline->node_count = graph->node_count;
  walk(pipeline, end);
  if (failed(graph->context)) return false;
  stage_of(pipeline, end)->use_count++;
  if (!check_stages(pipeline)) return false;
  // Whether state matters to a stage depends on what later stages write, so this takes a second
  // walk.
  EACH_STAGE (stage, pipeline)
    if (stage_is_dataset(stage)) {
      hazards_study(pipeline, stage);
      indexing_study(pipeline, stage);
    }
  return !failed(graph->context);
}

void pipeline_close(Pipeline *pipeline) {
  vec_free(pipeline->context, &pipeline->order);
  effects_free(&pipeline->effects);
  arena_free(&pipeline->arena);
}
