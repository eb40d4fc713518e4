// The sorted table, in LevelDB's layout, that a checkpoint's index is stored as.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define TABLE_MAGIC "\x57\xFB\x80\x8B\x24\x75\x47\xDB" // The last bytes of the file.

typedef struct {
  Str key, value;
} TableRow;

typedef VEC(TableRow) Table;

// Appends every row, in order, after verifying it. The rows point into `file` and the arena.
bool table_read(Arena *arena, Table *table, Str file);
// The row's position, or table->count when there is none.
size_t table_find(const Table *table, Str key);
// Appends the file that holds these rows, which must be in order.
void table_write(Buffer *file, const Table *table);
