// What graft knows about an op beyond its signature. Passes ask this, and keep no lists of ops.
// facts.inc has a row for each op, and each layer expands its own column of it.
#pragma once

#include "ops/dataset_facts.h"
#include "ops/op_def.h"

enum {
#define TRAIT(constant, name) TRAIT_BIT_##constant,
#include "ops/traits.inc"
#undef TRAIT
  TRAIT_COUNT
};

__extension__ enum {
#define TRAIT(constant, name) TRAIT_##constant = 1ULL << TRAIT_BIT_##constant,
#include "ops/traits.inc"
#undef TRAIT

  // A host may give its own ops these.
  TRAITS_DECLARABLE = 2 * TRAIT_COMMUNICATES - 1,
  // Where a TensorFlow 1 branch or loop begins, and every part of one. A control edge that moved
  // across such a node could change its frame or its branch.
  TRAITS_FLOW_START = TRAIT_SWITCH | TRAIT_ENTER,
  TRAITS_FLOW =
      TRAITS_FLOW_START | TRAIT_MERGE | TRAIT_EXIT | TRAIT_NEXT_ITERATION | TRAIT_LOOP_CONDITION,
};

typedef uint64_t Traits;

// What running an op does besides computing its results, from the mildest to the gravest. An op has
// one; a set of them is a mask. Dataset sources, readers and assertions are not state.
typedef enum {
  EFFECT_PURE = 0,
  EFFECT_READS_FILES = 1 << 0,
  // A legacy random op, whose state nothing else can reach, or an unseeded random dataset.
  EFFECT_RANDOM = 1 << 1,
  EFFECT_ADVANCES_GENERATOR = 1 << 2, // Draws from a tf.random.Generator.
  EFFECT_READS_TABLE = 1 << 3,
  EFFECT_READS_STATE = 1 << 4, // A variable or the clock.
  EFFECT_LOGS = 1 << 5,
  EFFECT_MARKS = 1 << 6, // A later compiler looks for it, as for the parts of a TPU cluster.
  EFFECT_WRITES_STATE = 1 << 7,
  EFFECT_UNKNOWN = 1 << 8, // Python code, an op that graft does not know, or a missing function.

  EFFECT_ANY = 2 * EFFECT_UNKNOWN - 1,
  // A pipeline's files hold still while it runs, unless it has an op that writes.
  EFFECT_ANY_BUT_FILES = EFFECT_ANY & ~EFFECT_READS_FILES,
  EFFECT_OUTSIDE_STATE = EFFECT_ANY_BUT_FILES & ~EFFECT_RANDOM,
} Effect;

enum { EFFECT_COUNT = 9 };

typedef enum {
  COLLECTIVE_REDUCE,
  COLLECTIVE_GATHER,
  COLLECTIVE_BROADCAST,
  COLLECTIVE_REDUCE_SCATTER,
  COLLECTIVE_ALL_TO_ALL,
  COLLECTIVE_INITIALIZE,
} CollectiveKind;

typedef struct {
  CollectiveKind kind;
  // Keys are attributes in 1, inputs in 2, and a communicator's in 3. Any other op has 0.
  uint8_t generation;
  bool receives; // It has no tensor of its own to give.
} CollectiveOp;

typedef struct {
  Traits traits;
  DatasetOp dataset;
  CollectiveOp collective;
  Effect effect;
  uint32_t row; // Its position in facts.inc, from 1. It is 0 for an op without a row.
} OpFacts;

// The table's row for this op. Without one, its effect is unknown.
OpFacts op_table_facts(Str name);
uint32_t op_table_row_count(void);
// A row by its position, from 1, and its op.
OpFacts op_table_row(uint32_t row, Str *name);

// As Lua and the reports spell them, and ended by NULL. Traits are in the order of their bits, and
// so are effects after "pure".
extern const char *const trait_names[TRAIT_COUNT + 1], *const effect_names[EFFECT_COUNT + 2];

static inline const char *effect_name(Effect effect) {
  return effect_names[__builtin_ffs((int)effect)];
}
