#include "data/sharding/fingerprint.h"

const char *const fingerprint_part_names[PART_COUNT] = {"records",      "files", "order",
                                                        "cycle_length", "seeds", "stages"};

static uint64_t constant_hash(Pipeline *pipeline, Value value) {
  Tensor tensor;
  return pipeline_constant(pipeline, value, &tensor) ? tensor_hash(&tensor) : 0;
}

uint64_t stage_inputs_hash(Pipeline *pipeline, const Stage *stage, Str names) {
  const OpDef *def = stage->node->op->def;
  uint64_t hash = 0;
  for (uint32_t i = 0; def && i < def->input_count; i++)
    if (str_has_word(names, def->inputs[i].name))
      hash = hash_pair(
          hash, constant_hash(pipeline, node_named_input(stage->node, def->inputs[i].name.data)));
  return hash;
}

// The arrays in which a source's numbers are looked up count as its rows, in any order.
static bool holds_rows(const Pipeline *pipeline, const Stage *stage, Value captured) {
  const Stage *source = stage_above(stage);
  while (source && source->use_count == 1 && !source->callees.count && stage_above(source))
    source = stage_above(source);
  for (size_t i = 0; source && i < source->array_count; i++)
    if (value_equal(source->arrays[i], pipeline_origin(pipeline, captured))) return true;
  return false;
}

static uint64_t captured_hash(Pipeline *pipeline, const Stage *stage) {
  const Body *function = stage->function;
  uint64_t hash = 0;
  for (size_t i = stage_element_size(stage); i < function->arguments.count; i++)
    if ((pipeline->uses[function->id].returned & argument_set_of(i)) &&
        !holds_rows(pipeline, stage, stage_argument(stage, function, i)))
      hash += constant_hash(pipeline, stage_argument(stage, function, i));
  return hash;
}

// Threads, buffers and options are each worker's own business.
static uint64_t stage_hash(Pipeline *pipeline, const Stage *stage) {
  if (stage_has(stage, DATASET_ONE_TO_ONE)) return 0;
  Str sizes =
      STR("batch_size count drop_remainder index num_shards shift size start step stop stride");
  return hash_pair(stage->op.kind, stage_inputs_hash(pipeline, stage, sizes));
}

void fingerprint_rows(Fingerprint *fingerprint, Table *table, bool names_files) {
  fingerprint->parts[names_files ? PART_FILES : PART_RECORDS] += table_fingerprint(table, false);
}

void fingerprint_op(Fingerprint *fingerprint, Pipeline *pipeline, const Stage *stage) {
  // The seeds of a pinned shuffle are gone by now.
  if (!node_is_live(stage->node) || node_is_pseudo(stage->node) || stage->callees.count) return;
  fingerprint->parts[PART_STAGES] +=
      hash_pair(str_hash(stage->node->op->name), constant_hash(pipeline, stage->origin));
}

void fingerprint_plan(Fingerprint *fingerprint, const Plan *plan) {
  Pipeline *pipeline = plan->pipeline;
  fingerprint->parts[PART_STAGES] = hash_pair((uint64_t)plan->worker_count, plan->policy);
  EACH_STAGE (stage, pipeline) {
    if (!stage_is_dataset(stage)) continue;
    FingerprintPart part = stage->op.kind == STAGE_RANGE ? PART_RECORDS : PART_STAGES;
    fingerprint->parts[part] += stage_hash(pipeline, stage);
    if (stage->function) fingerprint->parts[PART_STAGES] += captured_hash(pipeline, stage);
  }
  for (size_t i = 0; i < plan->splits.count; i++) {
    const Split *split = &plan->splits.items[i];
    if (!split->table) continue;
    fingerprint_rows(fingerprint, split->table,
                     split->origin->names_files || split->origin->stage->is_from_files);
    if (plan->policy == POLICY_FILE)
      fingerprint->parts[PART_ORDER] += table_fingerprint(split->table, true);
  }
}
