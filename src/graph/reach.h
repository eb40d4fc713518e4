// Which nodes the open transactions' edits may have made wrong, so that a check after them need not
// look at the rest.
#pragma once

#include "graph/transaction.h"

// Appends the live nodes that were added, renamed, or given another op or attribute, some of them
// more than once.
bool graph_list_altered(Graph *graph, Transaction transaction, NodeList *nodes);
// Appends the live nodes that may now meet shapes that they did not meet before.
bool graph_list_reshaped(Graph *graph, Transaction transaction, NodeList *nodes);
