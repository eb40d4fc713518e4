// What each kind of node needs, when one of its inputs has grown and another holds the old size.
#pragma once

#include "model/resize/probe.h"

// A node that is about to run on the doubled sample.
typedef struct {
  Probe *probe;
  Node *node;
  Datum **inputs;
  size_t grown; // The first input whose shape has changed.
  const Trail *trail;
  size_t operand; // The input that holds sizes,
  Dims sizes;     // and those.
} Site;

// Looks at a node before it runs. It notes the repairs, and changes the inputs as they would.
void adapt_inputs(Probe *probe, Node *node, Datum **inputs);

// Whether an input of the node gives sizes.
bool node_takes_sizes(const Node *node);
// False for a node whose result does not have its sizes from an input.
bool adapt_sizes(Site *site);
// Whether the node is a Reshape for a batch norm that is to treat each row by itself.
bool wants_rows_as_channels(const Node *reshape);

// Whether the node says what shape the items of a tensor list have, and in which input.
bool find_item_shape(const Node *node, size_t *input);
// What made the list or array that the node works on, which may be the node. Otherwise NULL.
const Node *maker_of_sequence(const Node *node, Datum *const *inputs);
void note_items(Site *site, const Node *maker);
// Adds the repairs for lists and arrays, once their items have been seen.
void adapt_item_shapes(Probe *probe);
// For a shape in an attribute. `axis` counts from the end, from 1.
void open_attr(Probe *probe, Node *node, const char *name, int axis);
