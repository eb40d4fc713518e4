#include "ops/facts.h"

#include <stdlib.h>

// The words of the table's second column.
__extension__ enum {
#define TRAIT(constant, name) constant = TRAIT_##constant,
#include "ops/traits.inc"
#undef TRAIT
};

enum {
  SOURCE = DATASET_SOURCE,
  READER = DATASET_READER | SOURCE,
  PER_ELEMENT = DATASET_ELEMENTWISE,
  ONE_TO_ONE = DATASET_ONE_TO_ONE | PER_ELEMENT,
  EXPANDS = DATASET_EXPANDS | PER_ELEMENT,
  GROUPS = DATASET_GROUPS,
  MERGES = DATASET_MERGES,
  POSITIONAL = DATASET_POSITIONAL,
  DRAWS = DATASET_RANDOM,
  ASYNC = DATASET_ASYNCHRONOUS,
  PARALLEL = DATASET_PARALLEL | ASYNC,
  EXTERNAL = DATASET_EXTERNAL,
  STORES = DATASET_STORES,
  SINK = DATASET_SINK,
};

#define STAGE(kind, facts) 0, .dataset = {STAGE_##kind, facts}
#define COLLECTIVE(its_kind, ...)                                                                  \
  COMMUNICATES, .collective = {.kind = COLLECTIVE_##its_kind, .generation = __VA_ARGS__}

typedef struct {
  Str name;
  OpFacts facts;
} Row;

static const Row rows[] = {
#define FACT(op, its_traits, its_effect, shape, kernel)                                            \
  {{#op, sizeof #op - 1}, {.traits = its_traits, .effect = EFFECT_##its_effect}},
#include "ops/facts.inc"
#undef FACT
};

uint32_t op_table_row_count(void) {
  return COUNT_OF(rows);
}

OpFacts op_table_row(uint32_t row, Str *name) {
  OpFacts facts = rows[row - 1].facts;
  facts.row = row;
  *name = rows[row - 1].name;
  return facts;
}

OpFacts op_table_facts(Str name) {
  const Row *row = bsearch(&name, rows, COUNT_OF(rows), sizeof *rows, str_compare_items);
  return row ? op_table_row((uint32_t)(row - rows) + 1, &name)
             : (OpFacts){.effect = EFFECT_UNKNOWN};
}

const char *const trait_names[TRAIT_COUNT + 1] = {
#define TRAIT(constant, name) name,
#include "ops/traits.inc"
#undef TRAIT
    NULL};

const char *const effect_names[EFFECT_COUNT + 2] = {
    "pure",         "reads_files", "random", "advances_generator",
    "reads_table",  "reads_state", "logs",   "marks",
    "writes_state", "unknown",     NULL};

const char *const dataset_fact_names[DATASET_FACT_COUNT + 1] = {
    "source", "reader",   "elementwise",  "one_to_one", "expands", "groups", "merges", "positional",
    "random", "parallel", "asynchronous", "external",   "stores",  "sink",   NULL};
