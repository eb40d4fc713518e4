#include "data/sharding/dataflow.h"

enum { VARYING_EFFECTS = EFFECT_ANY_BUT_FILES & ~(EFFECT_READS_TABLE | EFFECT_LOGS) };

#define ALL_PARTS (~(ArgumentSet)0)

// Nondeterminism

// In the inputs of a stage that are not the datasets which it passes on.
static const Node *in_parameters(const Stage *stage) {
  for (uint32_t i = stage->first_input + stage->input_count; i < stage->producer_count; i++)
    if (stage_input(stage, i)->nondeterminism) return stage_input(stage, i)->nondeterminism;
  return NULL;
}

static const Node *in_result(const Stage *stage, const Stage *result) {
  const Stage *input = stage_input(stage, 0);
  if (result && result->nondeterminism) return result->nondeterminism;
  return !result || (result->arguments & input->varying_parts) ? input->nondeterminism : NULL;
}

static const Node *in_function(const Pipeline *pipeline, const Stage *stage, const Body *function) {
  const Node *cause = in_result(stage, function_result(pipeline, function));
  return cause ? cause : in_parameters(stage);
}

const Node *deciding_nondeterminism(const Pipeline *pipeline, const Stage *stage) {
  switch (stage->op.kind) {
  case STAGE_FILTER:
  case STAGE_TAKE_WHILE:
    return stage_has(stage, DATASET_RANDOM) ? NULL : in_function(pipeline, stage, stage->function);
  case STAGE_GROUP_BY_REDUCER:
  case STAGE_GROUP_BY_WINDOW:
    return in_function(pipeline, stage, node_function(stage->node, "key_func"));
  case STAGE_UNBATCH:
  case STAGE_UNIQUE: return stage->nondeterminism;
  case STAGE_DIRECTED_INTERLEAVE: return stage_input(stage, 0)->nondeterminism;
  case STAGE_TENSOR: return NULL;
  default: break;
  }
  if (!stage_has(stage, DATASET_EXPANDS)) return stage->callees.count ? NULL : in_parameters(stage);
  // The stages of a function answer for themselves, but a cond may choose among them.
  const Stage *part = function_result(pipeline, stage->function), *input = stage_input(stage, 0);
  if (part && !stage_is_dataset(part) && part->nondeterminism) return part->nondeterminism;
  return input->nondeterminism ? input->nondeterminism : in_parameters(stage);
}

// A filter on labels is not random just because the images beside them are.
static ArgumentSet varying_parts(const Pipeline *pipeline, const Stage *stage) {
  if (stage->input_count != 1 || stage->first_input) return ALL_PARTS;
  switch (stage->op.kind) {
  case STAGE_MAP:
  case STAGE_MAP_AND_BATCH: break;
  case STAGE_BATCH:
  case STAGE_CACHE:
  case STAGE_FILTER:
  case STAGE_IGNORE_ERRORS:
  case STAGE_OPTIONS:
  case STAGE_PREFETCH:
  case STAGE_REPEAT:
  case STAGE_SHUFFLE:
  case STAGE_SKIP:
  case STAGE_TAKE: return stage_input(stage, 0)->varying_parts;
  default: return ALL_PARTS;
  }
  if (!stage->function || in_parameters(stage)) return ALL_PARTS;
  ArgumentSet parts = 0;
  const NodeList *results = &stage->function->results;
  for (size_t i = 0; i < results->count; i++)
    if (in_result(stage, stage_of(pipeline, node_input(results->items[i], 0).node)))
      parts |= argument_set_of(i);
  return parts;
}

static void absorb(Stage *stage, const Stage *source) {
  if (source && !stage->nondeterminism) stage->nondeterminism = source->nondeterminism;
}

// Arguments

static bool is_seed(const Node *node, uint32_t index) {
  Value input = node_input(node, index);
  return value_equal(input, node_named_input(node, "seed")) ||
         (node_has_trait(node, TRAIT_FILLS) &&
          (value_equal(input, node_named_input(node, "key")) ||
           value_equal(input, node_named_input(node, "counter"))));
}

static Stage *passed_as(const Pipeline *pipeline, const Stage *caller, const Body *callee,
                        size_t index) {
  return stage_of(pipeline, pipeline_origin(pipeline, stage_argument(caller, callee, index)).node);
}

static void trace_callee(Pipeline *pipeline, Stage *stage, const Body *callee) {
  FunctionUse *use = &pipeline->uses[stage->node->body->id], *inner = &pipeline->uses[callee->id];
  for (size_t i = 0; i < callee->results.count; i++) {
    const Stage *result = stage_of(pipeline, node_input(callee->results.items[i], 0).node);
    absorb(stage, result);
    if (result) inner->returned |= result->data_arguments;
  }
  use->writes_own_state |= inner->writes_own_state;
  for (size_t i = 0; i < callee->arguments.count; i++) {
    Stage *passed = passed_as(pipeline, stage, callee, i);
    ArgumentSet argument = argument_set_of(i);
    if (!passed) continue;
    if (inner->file_names & argument) use->file_names |= passed->arguments;
    if (inner->returned & argument) stage->data_arguments |= passed->data_arguments;
    if (inner->written & argument) {
      use->written |= passed->arguments;
      passed->is_written = true;
    }
  }
}

// A call's results come only from the inputs that its function returns something of.
static void trace_inputs(Stage *stage) {
  const Node *node = stage->node;
  bool is_call = stage->callees.count && node_call_target(node);
  bool is_traced_within = is_call || stage->function || node_has_trait(node, TRAIT_BRANCH);
  for (uint32_t i = 0; i < stage->producer_count; i++) {
    const Stage *input = stage_input(stage, i);
    absorb(stage, input);
    stage->arguments |= input->arguments;
    stage->is_from_files |= input->is_from_files;
    bool is_data = is_traced_within ? i == 0 && !is_call : input->arguments && !is_seed(node, i);
    if (is_data) stage->data_arguments |= input->data_arguments;
  }
}

// Datasets that are fed in from outside, and flattened, are taken to be a reader for each file.
static bool opens_files(const Pipeline *pipeline, const Stage *stage) {
  if (!stage->function) return false;
  if (pipeline->uses[stage->function->id].file_names & stage_element_arguments(stage)) return true;
  const Stage *list = stage_above(stage), *fed = list ? stage_input(list, 0) : NULL;
  return stage_has(stage, DATASET_EXPANDS) && fed && node_has_trait(fed->node, TRAIT_PLACEHOLDER) &&
         value_dtype(fed->origin) == DT_VARIANT && list->op.kind == STAGE_TENSOR_SLICE;
}

void dataflow_trace(Pipeline *pipeline, Stage *stage) {
  const Node *node = stage->node;
  FunctionUse *use = &pipeline->uses[node->body->id];
  Effect effect = stage->op.kind == STAGE_NONE ? node_own_effect(node) : EFFECT_PURE;
  if (effect & VARYING_EFFECTS) stage->nondeterminism = node;
  for (size_t i = 0; i < stage->callees.count; i++)
    trace_callee(pipeline, stage, stage->callees.items[i]);
  trace_inputs(stage);
  if (stage->nondeterminism) stage->varying_parts = varying_parts(pipeline, stage);

  ArgumentSet first = stage->producer_count ? stage_input(stage, 0)->arguments : 0;
  if (stage_has(stage, DATASET_READER) || effect == EFFECT_READS_FILES) use->file_names |= first;
  if (effect == EFFECT_WRITES_STATE && stage->producer_count &&
      value_dtype(node_input(node, 0)) == DT_RESOURCE) {
    use->written |= first;
    use->writes_own_state |= !first;
  }
  use->has_inner_function |= stage_is_dataset(stage) && stage->callees.count;
  stage->opens_files = opens_files(pipeline, stage);
  stage->is_from_files |= stage->opens_files || stage_has(stage, DATASET_READER);
}

bool stage_carries_state(const Pipeline *pipeline, const Stage *stage) {
  for (size_t i = 0; i < stage->callees.count; i++) {
    const Body *callee = stage->callees.items[i];
    const FunctionUse *use = &pipeline->uses[callee->id];
    if (use->writes_own_state) return true;
    for (size_t j = 0; j < callee->arguments.count; j++) {
      const Stage *passed = passed_as(pipeline, stage, callee, j);
      if ((use->returned & argument_set_of(j)) && passed && passed->is_written) return true;
    }
  }
  return false;
}
