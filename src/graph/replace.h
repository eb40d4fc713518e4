// The primitives that put one value or node in the place of another. See edit.h for their manners.
#pragma once

#include "graph/edit.h"

// Moves the data edges of `old`, results and kept names among them, except those into the
// replacement's own node. The types must agree.
bool value_move_uses(Graph *graph, Value old, Value replacement);
// The same, and the consumers still wait for what `old` waited for. Once no value of its node is
// used, what waited for that node waits for the replacement.
bool value_replace_uses(Graph *graph, Value old, Value replacement);
// Moves the uses of `old` to `inserted`, except those by nodes from id `first_new` on, which
// compute `inserted`. The name of a source, such as a placeholder or a variable, stays with it.
bool value_insert_after(Graph *graph, Value old, Value inserted, uint32_t first_new);

// Removes `old`; values[i] stands for its output i, and every used output needs one.
// The nodes from id `first_new` on were built for the purpose. If values[0] is one of them, it
// takes the old node's name, colocation and control edges; otherwise a new Identity does, where
// needed. A node without outputs is replaced by one value whose port is PORT_CONTROL.
bool node_replace_values(Graph *graph, Node *old, const Value *values, size_t count,
                         uint32_t first_new);
// For a newly built replacement whose outputs are numbered as the old node's.
bool node_replace(Graph *graph, Node *old, Node *replacement);
// For a value that was there before.
bool node_bypass(Graph *graph, Node *old, Value value);
// Whether node_bypass would leave an Identity behind: for control edges, for a kept name or an
// output of the graph, to read a reference variable, or to keep two inputs of a branch apart.
bool node_bypass_needs_identity(const Node *old, Value value);
// Whether an If or a Case would get `value` twice if this use moved to it. Its gradient would fail.
bool use_would_repeat_branch_input(const Edge *use, Value value);
// Whether the value is one of its data inputs.
bool node_takes_value(const Node *node, Value value);
