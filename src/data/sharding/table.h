// The constants that a source lists, as rows: the slices of tensors, the elements of a list, or the
// names of a reader's files. Sources that are zipped make one table.
#pragma once

#include "data/sharding/pipeline.h"

typedef struct {
  Place place;
  // A variant counts as the string that encodes it. A list has a tensor for each row instead.
  Tensor tensor, *cells;
  bool is_variant;
} Column;

// The last two follow from the rows' content alone.
typedef enum { ROWS_AS_LISTED, ROWS_BY_NAME, ROWS_BY_HASH, ROW_ORDER_COUNT } RowOrder;

typedef struct {
  Pipeline *pipeline;
  Column *columns;
  size_t column_count;
  int64_t row_count;
  // For a source that gives the numbers of rows: itself and those. Its arrays are the columns.
  Node *numberer;
  const int64_t *numbers;
  // Each of these is made when it is first needed.
  uint64_t *hashes;
  const int64_t *orders[ROW_ORDER_COUNT];
} Table;

// A constant that stores one value may stand for any number of rows.
static inline bool column_stores_each_row(const Column *column) {
  return column->cells || (column->tensor.count && column->tensor.stored == column->tensor.count);
}

// NULL when the stage is no such source, or its constants cannot be read row by row. A
// from_tensors counts as the table that unbatching it would give. The table belongs to the
// pipeline.
Table *table_open(Pipeline *pipeline, const Stage *stage);
// The first column that could be names of files, or NULL.
const Tensor *table_names(const Table *table);
// Whether the rows ascend. Workers that have the same rows then have them in the same order.
bool table_is_sorted(const Table *table);
// A hash of all the rows.
uint64_t table_fingerprint(Table *table, bool with_order);

// The numbers of the rows in this order. NULL on failure.
const int64_t *table_order(Table *table, RowOrder order);

static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
  uint64_t pair[] = {first, second};
  return str_hash(RAW_BYTES(pair));
}

uint64_t tensor_hash(const Tensor *tensor);
