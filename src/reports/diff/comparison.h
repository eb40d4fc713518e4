// What the parts of the diff share.
#pragma once

#include "reports/diff/diff.h"

typedef struct {
  Context *context;
  GraphDiff *diff;
  Arena scratch;
  Buffer text;           // Where the next piece of a Difference is written.
  VEC(Difference) found; // For the pair in hand.
} Comparison;

Comparison comparison_start(GraphDiff *diff);
// Moves what `found` holds to diff->others. False when anything went wrong on the way.
bool comparison_finish(Comparison *comparison);
// Moves `text` into the result's arena.
Str comparison_take_text(Comparison *comparison);
void comparison_add(Comparison *comparison, Difference difference);

// Pairs the items of two lists by name: the nth of a name in one with the nth in the other.
typedef struct {
  Str name;
  void *item;
  size_t position; // For pair_by_name's own use.
} Named;

typedef VEC(Named) NamedList;
// Hears of the pairs in order of name. An item without a partner comes with NULL.
typedef void (*PairHandler)(void *data, void *before, void *after);
// Sorts and frees both lists.
void pair_by_name(Context *context, NamedList lists[2], PairHandler handler, void *data);

// Each adds to comparison->found.
void compare_nodes(Comparison *comparison, const Node *before, const Node *after);
void compare_surroundings(Comparison *comparison, Graph *before, Graph *after);
// Writes "3 of 10 elements differ, ..." to comparison->text, if the shapes and dtypes agree.
void locate_tensor_change(Comparison *comparison, const Tensor *before, const Tensor *after);
