// A tf.data pipeline as the sharding passes see it: every node that its output depends on, in the
// main graph and in functions, each with what is known about it. walk.h fills it in.
#pragma once

#include "graph/dataset_ops.h"
#include "graph/effects.h"

// How many elements a dataset has at most. INT64_MAX stands for "endless" when it is exact, and
// otherwise for "unknown".
typedef struct {
  int64_t most;
  bool is_exact;
} Length;

#define LENGTH_UNKNOWN ((Length){INT64_MAX, false})
#define LENGTH_ENDLESS ((Length){INT64_MAX, true})

// Why running a stage on each worker's share of its input differs from running it on the whole.
typedef enum {
  HAZARD_NONE,
  HAZARD_POSITION,
  HAZARD_ZIP,
  HAZARD_WINDOW,
  HAZARD_SAMPLING,
  HAZARD_GROUPING,
  HAZARD_WHOLE_GROUPS,
  HAZARD_REMAINDER,
  HAZARD_ERRORS,
  HAZARD_STATE,
  HAZARD_SEEDED_CHOICE,
  HAZARD_ENDLESS_PARTS,
} Hazard;

// A set of a function's arguments. The last bit stands for all from there on.
typedef uint64_t ArgumentSet;

static inline ArgumentSet argument_set_of(size_t index) {
  return (ArgumentSet)1 << (index < 63 ? index : 63);
}

typedef struct Stage {
  Node *node;
  // The producers of its data inputs, as they were before any edit.
  struct Stage **producers;
  uint32_t producer_count;
  uint32_t position; // In Pipeline.order: an index for side tables.
  // An Identity of a dataset counts as a stage, as do the nodes that make datasets into elements.
  DatasetOp op;
  uint32_t first_input, input_count; // The inputs whose elements it passes on.
  uint32_t use_count;                // Of its data edges within the pipeline.
  BodyList callees;
  Body *function;         // The one that it applies to each element.
  Value origin;           // Its first output, from before any Identity.
  const Tensor *constant; // Once it has been read.
  Length length;

  // From dataflow.h.
  const Node *nondeterminism; // An op that can make its values differ from one worker to the next.
  ArgumentSet varying_parts;  // Of its elements, as the arguments that a function gets them as.
  ArgumentSet arguments;      // In a function: those that it is computed from.
  ArgumentSet data_arguments; // The same, without those that only seed random numbers.
  bool is_written;            // It is a variable or a table that some function changes.
  bool opens_files;           // Its function reads files that the element names.
  bool is_from_files;         // It or a stage upstream reads files.

  // From indexing.h: the constants whose rows its elements are the numbers of.
  Value *arrays;
  size_t array_count;

  // From hazards.h.
  Hazard hazard;
  int32_t depth;            // How many layers of batches or windows its elements are.
  int32_t fixed_depth;      // How many of those were made above the split, and so stay as they are.
  int64_t group_size;       // Of the outermost layer; 0 when unknown.
  bool zips_constants;      // It pairs the rows of constants, which then count as one.
  bool needs_whole_batches; // It drops its remainder, so only one share may have one.
  bool has_random_order;    // Workers with the same constants may still get another sequence.
  bool is_external;         // Its elements come from outside the graph, as from a generator.
  bool may_fail;            // It or a stage upstream may raise an error for an element.
  bool spreads_errors;      // Such an error affects other records than its own.
} Stage;

// What a function does with its arguments.
typedef struct {
  ArgumentSet file_names, written, returned; // The last are the data_arguments of its results.
  bool writes_own_state;
  bool has_inner_function;
  // What grouping.h found out when these arguments were batches or windows.
  ArgumentSet groups;
  bool keeps_records, drops_remainder;
} FunctionUse;

// An input of a node.
typedef struct {
  Node *consumer;
  uint32_t index;
} Place;

typedef struct {
  Graph *graph;
  Context *context;
  Arena arena;
  Effects effects;
  VEC(Stage *) order; // Each comes after its inputs and after the functions that it runs.
  Stage **stages;     // By Node.id, for the nodes that the graph had at first.
  uint32_t node_count;
  FunctionUse *uses; // By Body.id.
} Pipeline;

// NULL for a node that is new, or is no part of the pipeline.
static inline Stage *stage_of(const Pipeline *pipeline, const Node *node) {
  return node && node->id < pipeline->node_count ? pipeline->stages[node->id] : NULL;
}

static inline Stage *stage_input(const Stage *stage, size_t index) {
  return index < stage->producer_count ? stage->producers[index] : NULL;
}

// The first dataset whose elements it passes on. NULL for a source.
static inline Stage *stage_above(const Stage *stage) {
  return stage->input_count ? stage_input(stage, stage->first_input) : NULL;
}

static inline Stage *function_result(const Pipeline *pipeline, const Body *function) {
  if (!function || function->results.count == 0) return NULL;
  return stage_of(pipeline, node_input(function->results.items[0], 0).node);
}

#define EACH_INPUT(index, stage)                                                                   \
  for (uint32_t index = (stage)->first_input; index < (stage)->first_input + (stage)->input_count; \
       index++)

// These loops end at an error. The first goes downstream, and the second upstream.
#define EACH_STAGE(stage, pipeline)                                                                \
  for (Stage **stage##_at = (pipeline)->order.items, *stage;                                       \
       stage##_at < (pipeline)->order.items + (pipeline)->order.count &&                           \
       keep_going((pipeline)->context) && (stage = *stage##_at);                                   \
       stage##_at++)
#define EACH_STAGE_BACKWARD(stage, pipeline)                                                       \
  for (Stage **stage##_at = (pipeline)->order.items + (pipeline)->order.count, *stage;             \
       stage##_at > (pipeline)->order.items && keep_going((pipeline)->context) &&                  \
       (stage = *--stage##_at);)

static inline bool stage_has(const Stage *stage, unsigned facts) {
  return dataset_op_has(stage->op, facts);
}

static inline bool stage_is_dataset(const Stage *stage) {
  return dataset_op_gives_dataset(stage->op);
}

static inline bool stage_is_in_main(const Stage *stage) {
  return !body_is_function(stage->node->body);
}

static inline bool stage_shuffles(const Stage *stage) {
  return stage->op.kind == STAGE_SHUFFLE || stage->op.kind == STAGE_SHUFFLE_AND_REPEAT ||
         stage->op.kind == STAGE_GLOBAL_SHUFFLE;
}

static inline bool stage_repeats(const Stage *stage) {
  return stage->op.kind == STAGE_REPEAT || stage->op.kind == STAGE_SHUFFLE_AND_REPEAT;
}

// Whether it may give many elements for one file, or for one element of its input.
static inline bool stage_multiplies(const Stage *stage) {
  bool unpacks = stage_has(stage, DATASET_EXPANDS) || stage->op.kind == STAGE_UNBATCH;
  return stage_has(stage, DATASET_READER) || stage_repeats(stage) ||
         (unpacks && (stage->opens_files || stage_above(stage)->depth == 0));
}

// A snapshot is read back in another order than it was written in.
static inline bool stage_is_snapshot(const Stage *stage) {
  return stage_has(stage, DATASET_STORES) && stage->op.kind != STAGE_CACHE;
}

// Whether each element of its one input gives as many elements as any other, and at least one.
static inline bool stage_keeps_proportions(const Stage *stage) {
  return stage->input_count == 1 &&
         (stage_has(stage, DATASET_ONE_TO_ONE) || stage_shuffles(stage) || stage_repeats(stage) ||
          stage->op.kind == STAGE_ZIP || stage->op.kind == STAGE_CACHE ||
          stage->op.kind == STAGE_ASSERT_CARDINALITY);
}

static inline Value place_value(Place place) {
  return node_input(place.consumer, place.index);
}

static inline bool length_is_endless(Length length) {
  return length.is_exact && length.most == INT64_MAX;
}

static inline bool length_is_known(Length length) {
  return length.is_exact && length.most < INT64_MAX;
}

// These see through Identity nodes.
Value pipeline_origin(const Pipeline *pipeline, Value value);
bool pipeline_constant(Pipeline *pipeline, Value value, Tensor *tensor);
// The first element of an integer or boolean constant.
bool pipeline_int(Pipeline *pipeline, Value value, int64_t *result);
// The same for the input with this name, or else `fallback`.
int64_t stage_int(Pipeline *pipeline, const Stage *stage, const char *input, int64_t fallback);

// Also when that is decided only at run time.
bool stage_drops_remainder(Pipeline *pipeline, const Stage *stage);
// Whether it is `shard(SHARD_HINT, ...)`.
bool stage_is_hint(Pipeline *pipeline, const Stage *stage);
// How many arguments of its function are parts of the element. The rest are captured.
size_t stage_element_size(const Stage *stage);
ArgumentSet stage_element_arguments(const Stage *stage);
// The input that a function which it runs gets as argument `index`.
Value stage_argument(const Stage *stage, const Body *callee, size_t index);
// Follows a value of its function out to the input that it captures for that, if there is one.
Value stage_resolve(const Pipeline *pipeline, const Stage *stage, Value value);
