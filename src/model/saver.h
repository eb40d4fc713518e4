// A model's saver: the nodes that write its variables to a checkpoint, and restore them.
#pragma once

#include "format/tree.h"
#include "model/restore.h"

bool graph_has_saver(const Graph *graph);
// find_restored for the graph's own saver.
Restored *saver_restored(Arena *arena, Graph *graph);
// read_restored without the elements, from the checkpoint's index alone.
bool describe_restored(Arena *arena, const Node *variable, Restored restored, Tensor *tensor);
// Several nodes may stand for one variable. Adds this one to `seen`.
bool is_first_to_restore(Arena *arena, Map *seen, Restored restored);

// The input that takes a checkpoint's prefix.
Node *saver_add_prefix(Graph *graph, Arena *arena);
// Gives `meta` a saver that runs `save` or `restoring` for that prefix.
bool saver_describe(Graph *graph, Tree *meta, Node *prefix, Node *save, const Node *restoring);
// Gives `meta` a new saver for just these variables of the main graph, with `restored` by node id.
// The checkpoint that is written then holds only their tensors, so the object graph goes. The
// caller stores `meta`, and sweeps the old saver away.
bool saver_build(Graph *graph, Tree *meta, const NodeList *variables, const Restored *restored);
// Takes the variables that nothing else needs out of the saver and the collections. Python objects
// hold on to theirs, unless one of them served only signatures that are gone.
bool saver_narrow(Graph *graph, Tree *meta);

// Among the nodes marked in `is_needed`, state other than a plain variable that `restorers`
// restore, such as a mutable table. NULL when there is none.
const Node *other_restored_state(Arena *arena, Graph *graph, const NodeList *restorers,
                                 const Restored *restored, const uint8_t *is_needed);
