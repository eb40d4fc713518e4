#include "data/sharding/order.h"

#include "data/sharding/dataflow.h"
#include "data/sharding/hazards.h"
#include "data/sharding/keep_rows.h"
#include "data/sharding/paths.h"
#include "data/sharding/seeds.h"
#include "data/stage.h"

enum { AUTOTUNE = -1 };

typedef struct {
  Sharding *sharding;
  Pipeline *pipeline;
  Fingerprint *fingerprint;
  const Path *paths;
  Pinner pinner;
} Settler;

// As in ", and node 'a' (TakeDataset) depends on where an element stands among the others".
static const char *why_it_matters(const Settler *settler, const Stage *stage) {
  const Stage *positional = settler->paths[stage->position].positional;
  Str text = positional ? arena_format(&settler->pipeline->arena, ", and %s %s",
                                       LABEL(positional->node), hazard_text(positional->hazard))
                        : STR(", and the workers must agree on it");
  return text.data ? text.data : "";
}

static void decline(const Settler *settler, const Stage *stage, const char *problem,
                    const char *remedy) {
  const Stage *positional = settler->paths[stage->position].positional;
  bool is_for_remainder = positional && positional->hazard == HAZARD_REMAINDER;
  node_fail(stage->node, STATUS_DECLINED, "%s%s; %s%s", problem, why_it_matters(settler, stage),
            is_for_remainder ? "keep the remainder, or repeat() before the batch, or " : "",
            remedy);
}

// Constants

static bool trusts_constants(const Sharding *sharding) {
  return sharding_trusts_order(sharding) || sharding->params[SHARD_SAME_ORDER].boolean;
}

static void decline_unsorted(const Settler *settler, const Stage *stage) {
  decline(settler, stage, "its rows are not sorted, so each worker may have them in another order",
          "sort them, or set same_order=true if every worker has this order");
}

static void settle_table(const Settler *settler, const Stage *stage, Table *table, unsigned flags) {
  Sharding *sharding = settler->sharding;
  bool names_files = (flags & OPENED) || stage->is_from_files;
  fingerprint_rows(settler->fingerprint, table, names_files);
  bool is_seen_whole = stage->op.kind == STAGE_TENSOR && !(flags & UNBATCHED);
  if ((flags & ORDER_MATTERS) || is_seen_whole || sharding_trusts_order(sharding)) {
    settler->fingerprint->parts[PART_ORDER] += table_fingerprint(table, true);
    if (!trusts_constants(sharding) && !table_is_sorted(table)) decline_unsorted(settler, stage);
  } else if (table->row_count > 1) {
    // Names in order would often be classes in order, which a small shuffle does not undo.
    const int64_t *rows =
        table_order(table, names_files && !(flags & SHUFFLED) ? ROWS_BY_NAME : ROWS_BY_HASH);
    if (table_keep_rows(table, rows, table->row_count))
      vec_push(settler->pipeline->context, &sharding->pinned, stage->node);
  }
}

static void settle_source(const Settler *settler, const Stage *stage, Path path) {
  bool is_one_element = stage->op.kind == STAGE_TENSOR;
  if ((path.flags & NOT_A_TABLE) || (is_one_element && !(path.flags & UNPACKED))) return;
  Table *table = table_open(settler->pipeline, stage);
  if (table) {
    settle_table(settler, stage, table, path.flags);
  } else if (stage->zips_constants && !trusts_constants(settler->sharding)) {
    decline_unsorted(settler, stage);
  }
}

static void check_listed(const Settler *settler, const Stage *stage) {
  Tensor tensor;
  if (pipeline_constant(settler->pipeline, stage->origin, &tensor)) {
    if (tensor.stored <= 1) return;
    settler->fingerprint->parts[PART_ORDER] += tensor_hash(&tensor);
  } else if (!node_has_trait(stage->node, TRAIT_PLACEHOLDER | TRAIT_CONSTANT) &&
             stage->nondeterminism != stage->node) {
    return;
  }
  if (!trusts_constants(settler->sharding))
    decline(settler, stage, "graft cannot see in what order each worker has these rows",
            "set same_order=true if every worker has the same");
}

// Stages

#define OR_TRUST "or use policy=DATA if every worker gets the same order"

// A call is judged by the nodes of its function, and an argument by what the caller passes.
static void check_known(const Settler *settler, const Stage *stage) {
  stage = stage ? stage_of(settler->pipeline, stage->origin.node) : NULL;
  if (stage && stage->op.kind == STAGE_NONE && !stage->callees.count &&
      !(stage->node->flags & NODE_ARGUMENT) && !sharding_trusts_order(settler->sharding))
    decline(settler, stage, "it is no dataset op that graft knows",
            "declare it with graft.declare_dataset, " OR_TRUST);
}

// The user's word cannot be the last on these, so under an explicit policy they get a warning.
static void doubt(const Settler *settler, const Stage *stage, const char *problem,
                  const char *remedy) {
  if (!sharding_trusts_order(settler->sharding))
    decline(settler, stage, problem, remedy);
  else
    graph_warn(settler->pipeline->graph, stage->node, "%s; the workers may lose or repeat records",
               problem);
}

static void check_stage(const Settler *settler, const Stage *stage) {
  Pipeline *pipeline = settler->pipeline;
  EACH_INPUT (index, stage) check_known(settler, stage_input(stage, index));
  if (stage_has(stage, DATASET_EXPANDS))
    check_known(settler, function_result(pipeline, stage->function));
  const Node *cause = deciding_nondeterminism(pipeline, stage);
  bool is_trusted = sharding_trusts_order(settler->sharding);
  if (stage_has(stage, DATASET_EXTERNAL) || stage_is_snapshot(stage)) {
    if (!is_trusted)
      decline(settler, stage, "its elements come from outside the graph, in an order that may vary",
              "shard them there and use policy=OFF, " OR_TRUST);
  } else if (stage->hazard == HAZARD_STATE) {
    doubt(settler, stage, "it gives values from state of which each worker has its own copy",
          "use enumerate or scan instead");
  } else if (cause && !(is_trusted && node_own_effect(cause) == EFFECT_UNKNOWN)) {
    Str problem =
        arena_format(&pipeline->arena, "which elements it gives depends on %s", LABEL(cause));
    if (problem.data)
      doubt(settler, stage, problem.data,
            "use tf.random.stateless_* with a seed from the element, " OR_TRUST);
  } else if (stage_int(pipeline, stage, "cycle_length", 0) == AUTOTUNE &&
             stage_above(stage)->length.most > 1) {
    doubt(settler, stage, "its order depends on each machine's core count",
          "give it a cycle_length");
  }
}

static void settle_random(Settler *settler, const Stage *stage, unsigned flags) {
  Sharding *sharding = settler->sharding;
  // Equal seeds do not keep a worker from getting an epoch ahead in an order that varies.
  bool is_trusted =
      stage_is_seeded(settler->pipeline, stage) &&
      (stage_varies_by_epoch(stage) ? sharding_trusts_order(sharding) : trusts_constants(sharding));
  bool varies = stage_varies_by_epoch(stage) && !(flags & CACHED);
  bool decides_split = stage_shuffles(stage) && !varies && (flags & SELECTED);
  if (decides_split && !is_trusted) {
    decline(settler, stage, "it decides a split, which another seed would move",
            "give it the same seed on every worker and reshuffle_each_iteration=False, and set "
            "same_order=true");
  } else if (!decides_split && sharding->params[SHARD_SEED].is_set) {
    pinner_pin(&settler->pinner, stage, flags & ZIPPED);
    vec_push(settler->pipeline->context, &sharding->pinned, stage->node);
    if (varies && (flags & SELECTED) && !sharding_trusts_order(sharding))
      graph_warn(settler->pipeline->graph, stage->node,
                 "with its order pinned, the same records are chosen in every epoch");
  } else if (!is_trusted) {
    decline(settler, stage, "each worker may draw another order from it",
            "move it below that stage, or give every worker the same -D seed=N to pin one order "
            "for all epochs");
  }
  settler->fingerprint->parts[PART_SEEDS] +=
      stage_inputs_hash(settler->pipeline, stage, STR("seed seed2 buffer_size"));
}

static void settle(Settler *settler, const Stage *stage) {
  Pipeline *pipeline = settler->pipeline;
  Path path = settler->paths[stage->position];
  if (!stage_is_dataset(stage)) {
    if (path.flags & LISTED) check_listed(settler, stage);
    if ((path.flags & DECIDES) && !stage_is_in_main(stage))
      fingerprint_op(settler->fingerprint, pipeline, stage);
    return;
  }
  if (stage_has(stage, DATASET_SOURCE) || stage->zips_constants)
    settle_source(settler, stage, path);
  if (stage_has(stage, DATASET_RANDOM)) settle_random(settler, stage, path.flags);
  if (stage_has(stage, DATASET_PARALLEL) && stage_keep_order(pipeline->graph, stage->node))
    vec_push(pipeline->context, &settler->sharding->pinned, stage->node);
  if (stage->op.kind == STAGE_INTERLEAVE)
    settler->fingerprint->parts[PART_CYCLE_LENGTH] +=
        stage_inputs_hash(pipeline, stage, STR("cycle_length block_length"));
}

bool order_settle(Sharding *sharding, Fingerprint *fingerprint) {
  Pipeline *pipeline = &sharding->pipeline;
  Settler settler = {sharding,
                     pipeline,
                     fingerprint,
                     paths_find(&sharding->plan),
                     {pipeline, sharding->params[SHARD_SEED].integer,
                      .is_for_all_epochs = !sharding_trusts_order(sharding)}};
  if (!settler.paths) return false;
  for (size_t i = 0; i < sharding->plan.splits.count; i++)
    check_known(&settler, sharding->plan.splits.items[i].route->stage);
  // What no seed can mend is named first.
  EACH_STAGE (stage, pipeline)
    if (settler.paths[stage->position].flags && stage_is_dataset(stage))
      check_stage(&settler, stage);
  EACH_STAGE_BACKWARD (stage, pipeline)
    if (settler.paths[stage->position].flags) settle(&settler, stage);
  pinner_free(&settler.pinner);
  return !failed(pipeline->context);
}
