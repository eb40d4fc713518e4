#include "data/sharding/noise.h"

enum { NOISY_EFFECTS = EFFECT_ANY_BUT_FILES & ~(EFFECT_READS_TABLE | EFFECT_LOGS) };

#define ALL_PARTS (~(ArgumentSet)0)

const Node *parameter_noise(const Stage *stage) {
  for (uint32_t i = stage->first_input + stage->input_count; i < stage->producer_count; i++)
    if (stage_input(stage, i)->noise) return stage_input(stage, i)->noise;
  return NULL;
}

static const Node *result_noise(const Stage *stage, const Stage *result) {
  const Stage *input = stage_input(stage, 0);
  if (result && result->noise) return result->noise;
  return !result || (result->arguments & input->noisy_parts) ? input->noise : NULL;
}

const Node *function_noise(const Pipeline *pipeline, const Stage *stage, const Body *function) {
  const Node *noise = result_noise(stage, function_result(pipeline, function));
  return noise ? noise : parameter_noise(stage);
}

const Node *filter_noise(const Pipeline *pipeline, const Stage *stage) {
  if (stage->op.kind != STAGE_FILTER) return NULL;
  if (stage_has(stage, DATASET_RANDOM)) return stage->node;
  return function_noise(pipeline, stage, stage->function);
}

// A filter on labels is not random just because the images beside them are.
static ArgumentSet noisy_parts(const Pipeline *pipeline, const Stage *stage) {
  if (stage->input_count != 1 || parameter_noise(stage)) return ALL_PARTS;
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
  case STAGE_TAKE: return stage_input(stage, 0)->noisy_parts;
  default: return ALL_PARTS;
  }
  if (!stage->function) return ALL_PARTS;
  ArgumentSet parts = 0;
  const NodeList *results = &stage->function->results;
  for (size_t i = 0; i < results->count; i++)
    if (result_noise(stage, stage_of(pipeline, node_input(results->items[i], 0).node)))
      parts |= argument_set_of(i);
  return parts;
}

static void absorb(Stage *stage, const Stage *source) {
  if (source && !stage->noise) stage->noise = source->noise;
}

void noise_trace(const Pipeline *pipeline, Stage *stage) {
  if (stage->op.kind == STAGE_NONE && (node_own_effect(stage->node) & NOISY_EFFECTS))
    stage->noise = stage->node;
  for (size_t i = 0; i < stage->callees.count; i++) {
    const NodeList *results = &stage->callees.items[i]->results;
    for (size_t j = 0; j < results->count; j++)
      absorb(stage, stage_of(pipeline, node_input(results->items[j], 0).node));
  }
  for (uint32_t i = 0; i < stage->producer_count; i++) absorb(stage, stage_input(stage, i));
  if (stage->noise) stage->noisy_parts = noisy_parts(pipeline, stage);
}
