// The nodes that a panel is made from.
#pragma once

#include "reports/draw/picture.h"

// A view with more nodes than this is simplified.
enum { SMALL_VIEW = 60 };

typedef struct {
  bool is_chosen, is_weight;
  Mark mark;
  const NodeDiff *change;
  uint32_t box;
} NodeNotes;

typedef struct {
  Body *body;       // NULL on the side that lacks the function.
  NodeNotes *notes; // By node id. The views of one graph share them.
  NodeList nodes;   // The chosen ones.
  bool is_cut_short;
} View;

Role node_role(const Node *node);
// Control results are left out: Keras gives a function one for each weight.
bool node_can_be_drawn(const Node *node);

void view_choose(View *view, Node *node);
void view_choose_all(View *view);
// Adds what lies within `radius` edges of the chosen nodes, the nearest first, up to `most` in all.
void view_widen(View *view, int64_t radius, size_t most);
// Moves to what the serving signature computes, which may lie in a function; without one, chooses
// all.
void view_choose_served(View *view);
// Puts each node after its inputs, and finds the weights.
void view_settle(View *view);

// The depth of scopes at which the view is still readable; 0 when it needs no collapsing.
size_t view_fitting_depth(const View *view);
// Fills in a panel whose side, depth and simplicity are set. With `may_cut`, it stops at the number
// of boxes that a reader, and Graphviz, can take.
void panel_fill(Panel *panel, const View *view, bool may_cut);
void panel_free(Context *context, Panel *panel);
