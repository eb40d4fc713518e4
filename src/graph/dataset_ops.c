#include "graph/dataset_ops.h"

#include <stdlib.h>

enum {
  READS = DATASET_SOURCE | DATASET_READER,
  EACH = DATASET_ELEMENTWISE | DATASET_ONE_TO_ONE,
  EXPANDER = DATASET_ELEMENTWISE | DATASET_EXPANDS,
  THREADED = DATASET_PARALLEL | DATASET_ASYNCHRONOUS,
};

typedef struct {
  const char *name;
  DatasetOp op;
} Entry;

// In order of bytes.
static const Entry table[] = {
    {"AssertCardinalityDataset", {STAGE_ASSERT_CARDINALITY, DATASET_POSITIONAL}},
    {"AssertNextDataset", {STAGE_OTHER, DATASET_ELEMENTWISE}},
    {"AssertPrevDataset", {STAGE_OTHER, DATASET_ELEMENTWISE}},
    {"AutoShardDataset", {STAGE_OTHER, DATASET_POSITIONAL}},
    {"BatchDataset", {STAGE_BATCH, DATASET_GROUPS}},
    {"BytesProducedStatsDataset", {STAGE_OTHER, DATASET_ELEMENTWISE}},
    {"CSVDataset", {STAGE_OTHER, READS}},
    {"CacheDataset", {STAGE_CACHE, DATASET_ELEMENTWISE | DATASET_STORES}},
    {"ChooseFastestBranchDataset", {STAGE_OTHER, DATASET_POSITIONAL}},
    {"ChooseFastestDataset", {STAGE_OTHER, DATASET_POSITIONAL | DATASET_ASYNCHRONOUS}},
    {"ComputeBatchSize", {STAGE_OTHER, DATASET_SINK}},
    {"ConcatenateDataset", {STAGE_CONCATENATE, DATASET_MERGES}},
    {"DataServiceDataset", {STAGE_OTHER, DATASET_SOURCE | DATASET_EXTERNAL | DATASET_ASYNCHRONOUS}},
    {"DatasetCardinality", {STAGE_OTHER, DATASET_SINK}},
    {"DatasetFingerprint", {STAGE_OTHER, DATASET_SINK}},
    {"DatasetFromGraph", {STAGE_OTHER, DATASET_SOURCE | DATASET_EXTERNAL}},
    {"DatasetToGraph", {STAGE_OTHER, DATASET_SINK}},
    {"DatasetToSingleElement", {STAGE_OTHER, DATASET_SINK}},
    {"DatasetToTFRecord", {STAGE_OTHER, DATASET_SINK | DATASET_STORES}},
    {"DenseToSparseBatchDataset", {STAGE_BATCH, DATASET_GROUPS}},
    {"DirectedInterleaveDataset", {STAGE_DIRECTED_INTERLEAVE, DATASET_MERGES}},
    {"FilterByLastComponentDataset", {STAGE_FILTER, DATASET_ELEMENTWISE}},
    {"FilterDataset", {STAGE_FILTER, DATASET_ELEMENTWISE}},
    {"FinalizeDataset", {STAGE_OPTIONS, EACH}},
    {"FixedLengthRecordDataset", {STAGE_OTHER, READS}},
    {"FlatMapDataset", {STAGE_FLAT_MAP, EXPANDER}},
    {"GeneratorDataset", {STAGE_OTHER, DATASET_SOURCE | DATASET_EXTERNAL}},
    {"GetElementAtIndex", {STAGE_OTHER, DATASET_SINK}},
    {"GetOptions", {STAGE_OTHER, DATASET_SINK}},
    {"GlobalShuffleDataset", {STAGE_OTHER, DATASET_POSITIONAL | DATASET_RANDOM}},
    {"GroupByReducerDataset", {STAGE_GROUP_BY_REDUCER, DATASET_POSITIONAL}},
    {"GroupByWindowDataset", {STAGE_GROUP_BY_WINDOW, DATASET_GROUPS}},
    {"IgnoreErrorsDataset", {STAGE_IGNORE_ERRORS, DATASET_ELEMENTWISE}},
    {"IndexFlatMapDataset", {STAGE_OTHER, DATASET_POSITIONAL}},
    {"InitializeTableFromDataset", {STAGE_OTHER, DATASET_SINK}},
    {"InterleaveDataset", {STAGE_INTERLEAVE, EXPANDER}},
    {"LMDBDataset", {STAGE_OTHER, READS}},
    {"LatencyStatsDataset", {STAGE_OTHER, DATASET_ELEMENTWISE}},
    {"LegacyParallelInterleaveDataset", {STAGE_INTERLEAVE, EXPANDER | THREADED}},
    {"ListDataset", {STAGE_OTHER, DATASET_SOURCE}},
    {"ListSnapshotChunksDataset", {STAGE_OTHER, DATASET_SOURCE | DATASET_EXTERNAL}},
    {"LoadDataset", {STAGE_OTHER, DATASET_SOURCE}},
    {"MapAndBatchDataset", {STAGE_MAP_AND_BATCH, DATASET_GROUPS | THREADED}},
    {"MapDataset", {STAGE_MAP, EACH}},
    {"MatchingFilesDataset", {STAGE_OTHER, DATASET_SOURCE}},
    {"MaxIntraOpParallelismDataset", {STAGE_OTHER, EACH}},
    {"ModelDataset", {STAGE_OTHER, EACH}},
    {"NonSerializableDataset", {STAGE_OTHER, EACH}},
    {"OptimizeDataset", {STAGE_OTHER, EACH}},
    {"OptionsDataset", {STAGE_OPTIONS, EACH}},
    {"PaddedBatchDataset", {STAGE_BATCH, DATASET_GROUPS}},
    {"ParallelBatchDataset", {STAGE_BATCH, DATASET_GROUPS | THREADED}},
    {"ParallelFilterDataset", {STAGE_FILTER, DATASET_ELEMENTWISE | THREADED}},
    {"ParallelInterleaveDataset", {STAGE_INTERLEAVE, EXPANDER | THREADED}},
    {"ParallelMapDataset", {STAGE_MAP, EACH | THREADED}},
    {"ParseExampleDataset", {STAGE_OTHER, EACH | THREADED}},
    {"PrefetchDataset", {STAGE_PREFETCH, EACH | DATASET_ASYNCHRONOUS}},
    {"PrivateThreadPoolDataset", {STAGE_OTHER, EACH}},
    {"RandomDataset", {STAGE_RANDOM, DATASET_SOURCE | DATASET_RANDOM}},
    {"RangeDataset", {STAGE_RANGE, DATASET_SOURCE}},
    {"RebatchDataset", {STAGE_REBATCH, DATASET_GROUPS}},
    {"RecordIODataset", {STAGE_OTHER, READS}},
    {"ReduceDataset", {STAGE_OTHER, DATASET_SINK}},
    {"RegisterDataset", {STAGE_OTHER, DATASET_SINK}},
    {"RepeatDataset", {STAGE_REPEAT, DATASET_ELEMENTWISE}},
    {"RewriteDataset", {STAGE_OTHER, EACH}},
    {"SSTableDataset", {STAGE_OTHER, READS}},
    {"SamplingDataset", {STAGE_FILTER, DATASET_ELEMENTWISE | DATASET_RANDOM}},
    {"SaveDataset", {STAGE_OTHER, DATASET_SINK | DATASET_STORES}},
    {"ScanDataset", {STAGE_OTHER, DATASET_POSITIONAL}},
    {"SetStatsAggregatorDataset", {STAGE_OTHER, EACH}},
    {"ShardDataset", {STAGE_SHARD, DATASET_POSITIONAL}},
    {"ShuffleAndRepeatDataset", {STAGE_SHUFFLE_AND_REPEAT, DATASET_ELEMENTWISE | DATASET_RANDOM}},
    {"ShuffleDataset", {STAGE_SHUFFLE, DATASET_ELEMENTWISE | DATASET_RANDOM}},
    {"SkipDataset", {STAGE_SKIP, DATASET_POSITIONAL}},
    {"SleepDataset", {STAGE_OTHER, EACH}},
    {"SlidingWindowDataset", {STAGE_WINDOW, DATASET_GROUPS}},
    {"SnapshotChunkDataset", {STAGE_OTHER, DATASET_SOURCE}},
    {"SnapshotDataset", {STAGE_OTHER, DATASET_ELEMENTWISE | DATASET_STORES | DATASET_ASYNCHRONOUS}},
    {"SnapshotDatasetReader", {STAGE_OTHER, DATASET_SOURCE}},
    {"SnapshotNestedDatasetReader", {STAGE_OTHER, DATASET_POSITIONAL}},
    {"SparseTensorSliceDataset", {STAGE_OTHER, DATASET_SOURCE}},
    {"SqlDataset", {STAGE_OTHER, DATASET_SOURCE | DATASET_EXTERNAL}},
    {"TFRecordDataset", {STAGE_OTHER, READS}},
    {"TakeDataset", {STAGE_TAKE, DATASET_POSITIONAL}},
    {"TakeWhileDataset", {STAGE_TAKE_WHILE, DATASET_POSITIONAL}},
    {"TensorDataset", {STAGE_TENSOR, DATASET_SOURCE}},
    {"TensorSliceDataset", {STAGE_TENSOR_SLICE, DATASET_SOURCE}},
    {"TextLineDataset", {STAGE_OTHER, READS}},
    {"ThreadPoolDataset", {STAGE_OTHER, EACH}},
    {"UnbatchDataset", {STAGE_UNBATCH, DATASET_ELEMENTWISE}},
    {"UniqueDataset", {STAGE_UNIQUE, DATASET_POSITIONAL}},
    {"UnwrapDatasetVariant", {STAGE_OTHER, EACH}},
    {"WeightedFlatMapDataset", {STAGE_OTHER, DATASET_POSITIONAL}},
    {"WindowDataset", {STAGE_WINDOW, DATASET_GROUPS}},
    {"WrapDatasetVariant", {STAGE_OTHER, EACH}},
    {"ZipDataset", {STAGE_ZIP, DATASET_POSITIONAL}},
};

const char *const dataset_fact_names[DATASET_FACT_COUNT + 1] = {
    "source", "reader",   "elementwise",  "one_to_one", "expands", "groups", "merges", "positional",
    "random", "parallel", "asynchronous", "external",   "stores",  "sink",   NULL};

static Str family_name(Str op) {
  if (str_starts_with(op, STR("Experimental"))) op = str_drop(op, STR("Experimental").size);
  size_t end = op.size;
  while (end > 0 && op.data[end - 1] >= '0' && op.data[end - 1] <= '9') end--;
  return end > 0 && end < op.size && op.data[end - 1] == 'V' ? str_take(op, end - 1) : op;
}

static int compare_with_entry(const void *name, const void *entry) {
  const Str *wanted = name;
  const char *other = ((const Entry *)entry)->name;
  int order = (unsigned char)wanted->data[0] - (unsigned char)other[0];
  return order ? order : str_compare(*wanted, str_from(other));
}

static const Entry *find_entry(Str op) {
  Str name = family_name(op);
  if (name.size < STR("GetOptions").size) return NULL; // The shortest, as most ops are shorter.
  return bsearch(&name, table, COUNT_OF(table), sizeof *table, compare_with_entry);
}

DatasetOp dataset_op_find(const OpRegistry *registry, Str op) {
  const Entry *entry = find_entry(op);
  if (entry) return entry->op;
  unsigned facts = registry_dataset_facts(registry, op);
  return (DatasetOp){facts ? STAGE_OTHER : STAGE_NONE, facts};
}

// Looks at the graph's few ops, not at its nodes, for one of this kind or with any of these facts.
static bool graph_has_op_like(const Graph *graph, DatasetOp wanted) {
  for (size_t i = 0; i < graph->ops.entries.count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer;
    if (!op->node_count) continue;
    DatasetOp found = dataset_op_find(graph->registry, op->name);
    if (wanted.facts ? dataset_op_has(found, wanted.facts) : found.kind == wanted.kind) return true;
  }
  return false;
}

bool graph_has_stage(const Graph *graph, StageKind kind) {
  return graph_has_op_like(graph, (DatasetOp){.kind = kind});
}

bool dataset_op_declare(Context *context, OpRegistry *registry, Str op, unsigned facts) {
  if (find_entry(op))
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
  return registry_set_dataset_facts(registry, op, facts);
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
