// A message that can be edited without its schema. A field is taken apart when something asks for
// its own fields, and all the others are written back as they were.
//
// Every function accepts NULL for a message that is absent, as each gives after an error.
#pragma once

#include "base/arena.h"
#include "format/wire.h"

typedef struct Tree Tree;

// One field, with the fields in it. Read `value` and `bytes` only of a field that is not a message.
struct Tree {
  Arena *arena;
  uint32_t tag;
  uint64_t value;
  Str bytes;
  Str whole; // As it was read; empty once it may have changed.
  bool is_open, is_removed;
  Tree *first, *last, *next;
};

// Borrows `message`.
Tree *tree_parse(Arena *arena, Str message);
// The message, in its arena. No data on failure.
Str tree_encode(const Tree *tree);

// The first field with this tag, and the next with the same tag.
Tree *tree_first(Tree *tree, uint32_t tag);
Tree *tree_next(const Tree *field);
// This loop may remove the field.
#define EACH_FIELD(field, tree, tag)                                                               \
  for (Tree *field = tree_first(tree, tag); field; field = tree_next(field))

// The last field with this tag, which is the one that counts.
Tree *tree_get(Tree *tree, uint32_t tag);
// The same field's bytes, or an empty string.
Str tree_string(Tree *tree, uint32_t tag);
// The value of `key` in the map that has this tag.
Tree *tree_lookup(Tree *tree, uint32_t tag, Str key);

// Each gives the new field, which borrows `bytes`.
Tree *tree_add(Tree *tree, uint32_t tag, Str bytes);
// In place of any with this tag.
Tree *tree_set(Tree *tree, uint32_t tag, Str bytes);
void tree_set_number(Tree *tree, uint32_t tag, uint64_t value);
// Adds an entry to a map, and gives its value, an empty message.
Tree *tree_insert(Tree *tree, uint32_t tag, Str key);

void tree_remove(Tree *field);
// Removes every field with this tag.
void tree_clear(Tree *tree, uint32_t tag);
