// A hash table from byte strings to pointers or numbers. A zeroed one is empty.
// It borrows its keys, and lists its entries in the order they were added.
#pragma once

#include "base/vec.h"

typedef struct {
  Str key;
  union {
    void *pointer;
    int64_t number;
  };
} MapEntry;

typedef struct {
  uint32_t hash;
  uint32_t position; // In `entries`, from 1; 0 marks a free slot.
} MapSlot;

typedef struct {
  VEC(MapEntry) entries;
  MapSlot *slots;
  size_t slot_count;
} Map;

// An entry's address holds until the next insertion.
MapEntry *map_find(const Map *map, Str key);
// Finds the entry, or adds one whose value is zero. NULL when out of memory.
MapEntry *map_entry(Context *context, Map *map, Str key);
void *map_get(const Map *map, Str key);
bool map_put(Context *context, Map *map, Str key, void *pointer);
void map_free(Context *context, Map *map);
