// Questions about one dataset op, and edits of it. See edit.h for the manners of the edits.
#pragma once

#include "graph/build.h"
#include "graph/dataset_ops.h"

// The function that it applies to each element. NULL unless the node has all its inputs, and they
// leave the function an argument for the element.
Body *stage_function(const Node *stage);
// How many inputs, from the second on, it passes to that function with each element.
size_t stage_captured_count(const Node *stage);
// Whether its elements, as its function takes them, are like the results of `source`.
bool stage_takes_results_of(const Node *stage, const Body *source);

// Sets the input with this name, and removes what only its old value needed.
bool stage_set_input(Graph *graph, Node *stage, const char *input, Value value);
// Keeps the inputs and attributes that the new op has under the same names.
bool stage_change_op(Graph *graph, Node *stage, const char *op);
// Puts a MapDataset before a stage that maps, with its attributes and captured inputs.
Node *stage_prepend_map(Graph *graph, Node *stage);
// Gives a map another function, and the types of its results. Their shapes become unknown.
bool stage_set_map_function(Graph *graph, Node *stage, const Body *function);
// Adds a stage whose elements are like those of its first input. The spec may have one attribute.
Value stage_add(Graph *graph, NodeSpec spec);
// Makes the dataset's consumers take it with these serialized options, which win over earlier ones.
bool stage_add_options(Graph *graph, Value dataset, Str options);
// Gives `stage` the element shapes of `model`, with their first dimension dropped, or with `size`
// put in its place or before it.
typedef enum { FIRST_DIM_DROPPED, FIRST_DIM_REPLACED, FIRST_DIM_ADDED } FirstDim;
bool stage_set_shapes(Graph *graph, Node *stage, Value model, FirstDim change, int64_t size);
// Removes a stage whose consumers can as well take its input.
bool stage_bypass(Graph *graph, Node *stage);

// Makes `deterministic` "true", `sloppy` false, and the options of an OptionsDataset ask for order.
// Returns whether the node had asked for sloppy order.
bool stage_keep_order(Graph *graph, Node *stage);
