// What a picture of a graph shows, whatever draws it. A small graph has a box for each node. A
// large one is made readable: its weights are left out, each name scope becomes one box, and boxes
// that follow each other without a branch are stacked.
#pragma once

#include "reports/diff/diff.h"

enum { COLLAPSE_AS_NEEDED = -1, RADIUS_AS_NEEDED = -1 };

typedef struct {
  Str node, function; // No data when not asked for.
  int64_t radius;
  int64_t collapse; // The depth of the scopes that become boxes; 0 leaves nothing out.
} PictureOptions;

typedef enum { MARK_NONE, MARK_FOCUS, MARK_ADDED, MARK_REMOVED, MARK_CHANGED } Mark;

// In order of how well one node sums up a scope.
typedef enum {
  ROLE_WEIGHT,
  ROLE_PLUMBING,
  ROLE_OTHER,
  ROLE_CONTROL,
  ROLE_PORT, // An input or an output.
  ROLE_STAGE,
  ROLE_HEAVY,
} Role;

#define NO_BOX UINT32_MAX

typedef struct {
  Str name; // The node's, or the scope's.
  size_t node_count;
  Node *principal; // The node that sums it up.
  Value last;      // What it gives.
  Role role;
  Mark mark;
  const NodeDiff *change; // For a single node that was changed.
  size_t hidden_arrows;
  uint32_t top, below; // The first box of its stack, and the next or NO_BOX.
  bool is_isolated;    // For the first box of a stack that no arrow enters or leaves.
} Box;

typedef struct {
  uint32_t from, to;
  Value value;
  Mark mark;
} Arrow;

typedef enum { SIDE_ONLY, SIDE_BEFORE, SIDE_AFTER } Side;

// Shows one body, or a part of it.
typedef struct {
  Body *body;
  Side side;
  VEC(Box) boxes;
  VEC(Arrow) arrows; // Those within a stack included.
  bool is_simplified;
  bool is_broad;         // More boxes would stand side by side than below each other.
  size_t depth;          // Of the scopes that are boxes; 0 for none.
  size_t hidden_weights; // These count nodes.
  size_t left_out;
} Panel;

typedef struct {
  Context *context;
  VEC(Panel) panels;
  GraphDiff diff;
} Picture;

// With `after`, the panels come in pairs that show each changed body before and after. Notes say
// what was left out. Either way, release the picture with picture_free.
bool picture_make(Picture *picture, Graph *graph, Graph *after, PictureOptions options);
void picture_free(Picture *picture);
