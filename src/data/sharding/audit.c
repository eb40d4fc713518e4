#include "data/sharding/audit.h"

#include "data/sharding/hazards.h"
#include "data/sharding/noise.h"

enum { AUTOTUNE = -1 };

typedef struct {
  Pipeline *pipeline;
  bool *is_blamed; // By position. One warning for each cause is enough.
} Audit;

static bool blame(const Audit *audit, const Node *cause) {
  const Stage *stage = stage_of(audit->pipeline, cause);
  if (!stage) return true;
  bool is_new = !audit->is_blamed[stage->position];
  audit->is_blamed[stage->position] = true;
  return is_new;
}

static void warn(const Audit *audit, const Node *node, const char *problem, const Node *cause) {
  if (!blame(audit, cause ? cause : node)) return;
  bool is_pinned = cause && node_is(cause, "RandomShuffle");
  graph_warn(audit->pipeline->graph, node, "%s%s%s; the workers may lose or repeat records",
             problem, cause ? LABEL(cause) : "",
             is_pinned ? ", whose seed does not help if threads race for its draws" : "");
}

// A call is judged by the nodes of its function, and an argument by what the caller passes.
static void check_known(const Audit *audit, const Stage *stage) {
  stage = stage ? stage_of(audit->pipeline, stage->origin.node) : NULL;
  if (!stage || stage->op.kind != STAGE_NONE || stage->callees.count || stage->arguments) return;
  if (value_dtype(stage->origin) != DT_STRING)
    warn(audit, stage->node,
         "graft does not know whether it gives every worker the same elements in the same order",
         NULL);
}

// The noise that decides how many elements the stage gives, or in what order.
static const Node *deciding_noise(const Pipeline *pipeline, const Stage *stage) {
  switch (stage->op.kind) {
  case STAGE_FILTER:
  case STAGE_TAKE_WHILE: return function_noise(pipeline, stage, stage->function);
  case STAGE_GROUP_BY_REDUCER:
  case STAGE_GROUP_BY_WINDOW:
    return function_noise(pipeline, stage, node_function(stage->node, "key_func"));
  case STAGE_UNBATCH:
  case STAGE_UNIQUE: return stage->noise;
  case STAGE_DIRECTED_INTERLEAVE: return stage_input(stage, 0)->noise;
  case STAGE_TENSOR: return NULL;
  default: break;
  }
  if (!stage_has(stage, DATASET_EXPANDS))
    return stage->callees.count ? NULL : parameter_noise(stage);
  // The stages of a function answer for themselves, but a cond may choose among them.
  const Stage *part = function_result(pipeline, stage->function);
  if (part && !stage_is_dataset(part) && part->noise) return part->noise;
  return stage_input(stage, 0)->noise ? stage_input(stage, 0)->noise : parameter_noise(stage);
}

static bool can_be_pinned(const Stage *stage) {
  return stage->op.kind == STAGE_SHUFFLE || node_named_input(stage->node, "seed2").node;
}

static void check_stage(const Audit *audit, const Stage *stage) {
  Pipeline *pipeline = audit->pipeline;
  const Node *node = stage->node, *cause;
  EACH_INPUT (index, stage) check_known(audit, stage_input(stage, index));
  if (stage_has(stage, DATASET_EXPANDS))
    check_known(audit, function_result(pipeline, stage->function));

  if (stage_has(stage, DATASET_EXTERNAL))
    warn(audit, node, "its elements come from outside the graph, in an order that may vary", NULL);
  else if (stage_has(stage, DATASET_STORES) && dataset_uses_files(node))
    warn(audit, node, "every worker writes and reads the same files (give each its own path)",
         NULL);
  else if (stage_has(stage, DATASET_RANDOM) && !can_be_pinned(stage))
    warn(audit, node, "it is random, and has no inputs 'seed' and 'seed2' to pin", NULL);
  else if ((cause = stage_state_change(pipeline, stage)))
    warn(audit, node, "each worker has its own copy of the state that is changed by ", cause);
  else if ((cause = deciding_noise(pipeline, stage)))
    warn(audit, node, "which elements it gives may differ between workers, because of ", cause);
  else if (stage->op.kind == STAGE_INTERLEAVE && stage->input_count &&
           stage_int(pipeline, stage, "cycle_length", 0) == AUTOTUNE &&
           stage_input(stage, 0)->length.most > 1)
    warn(audit, node, "without a cycle_length, its order depends on each machine's core count",
         NULL);
}

bool audit_order(Pipeline *pipeline, const NodeList *roots, const bool *is_upstream) {
  Audit audit = {pipeline, ARENA_NEW(&pipeline->arena, bool, pipeline->order.count)};
  for (size_t i = 0; i < roots->count && keep_going(pipeline->context); i++) {
    const Stage *root = stage_of(pipeline, roots->items[i]);
    check_known(&audit, root);
    if (root && !stage_is_dataset(root) && root->noise)
      warn(&audit, root->node, "it may differ between workers, because of ", root->noise);
  }
  for (size_t i = 0; i < pipeline->order.count && keep_going(pipeline->context); i++)
    if (is_upstream[i] && stage_is_dataset(pipeline->order.items[i]))
      check_stage(&audit, pipeline->order.items[i]);
  return !failed(pipeline->context);
}
