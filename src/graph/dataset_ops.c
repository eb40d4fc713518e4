#include "graph/dataset_ops.h"

// Looks at the graph's few ops, not at its nodes, for one of this kind or with any of these facts.
static bool graph_has_op_like(const Graph *graph, DatasetOp wanted) {
  for (size_t i = 0; i < graph->ops.entries.count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer;
    if (!op->node_count) continue;
    DatasetOp found = op->facts.dataset;
    if (wanted.facts ? dataset_op_has(found, wanted.facts) : found.kind == wanted.kind) return true;
  }
  return false;
}

bool graph_has_stage(const Graph *graph, StageKind kind) {
  return graph_has_op_like(graph, (DatasetOp){.kind = kind});
}

bool dataset_op_declare(Context *context, OpRegistry *registry, Str op, unsigned facts) {
  if (op_table_facts(op).row)
    return fail(context, STATUS_USAGE, "the facts about %s are built in", QUOTED(op));
  if (facts & DATASET_READER) facts |= DATASET_SOURCE;
  if (facts & (DATASET_ONE_TO_ONE | DATASET_EXPANDS)) facts |= DATASET_ELEMENTWISE;
  if (facts & DATASET_PARALLEL) facts |= DATASET_ASYNCHRONOUS;
  unsigned role = facts & (DATASET_SOURCE | DATASET_ELEMENTWISE | DATASET_GROUPS | DATASET_MERGES |
                           DATASET_POSITIONAL | DATASET_SINK);
  if (role == 0 || (role & (role - 1)))
    return fail(context, STATUS_USAGE,
                "%s must be exactly one of source (or reader), elementwise (or one_to_one, or "
                "expands), groups, merges, positional and sink",
                QUOTED(op));
  OpFacts *declared = registry_edit_facts(registry, op);
  if (declared) *declared = (OpFacts){.traits = declared->traits, .dataset = {STAGE_OTHER, facts}};
  return declared != NULL;
}

static bool may_be_nonzero(Value value) {
  int64_t number;
  return value.node && !(value_constant_int(value, &number) && number == 0);
}

bool dataset_is_seeded(const Node *node) {
  return may_be_nonzero(node_named_input(node, "seed")) ||
         may_be_nonzero(node_named_input(node, "seed2"));
}

bool dataset_reseeds(const Node *node) {
  if (!dataset_op_has(dataset_op_of(node), DATASET_RANDOM)) return false;
  if (node_is(node, "ShuffleDatasetV2")) return true; // Its seeds are hidden in its generator.
  return dataset_is_seeded(node) && (node_bool(node, "reshuffle_each_iteration") ||
                                     node_bool(node, "rerandomize_each_iteration"));
}

bool graph_has_reseeding_stage(const Graph *graph) {
  if (!graph_has_op_like(graph, (DatasetOp){.facts = DATASET_RANDOM})) return false;
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (dataset_reseeds(node)) return true;
  return false;
}

bool dataset_uses_files(const Node *node) {
  Arena arena = {.context = node_context(node)};
  Value input = node_input(node, 1);
  Tensor path;
  bool is_empty = input.node && value_constant(&arena, &path, input) && path.dtype == DT_STRING &&
                  path.count == 1 && tensor_string(&path, 0).size == 0;
  arena_free(&arena);
  return !is_empty;
}
