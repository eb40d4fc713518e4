// The values of a model's variables: its checkpoint, and what edits have put in place of parts of
// it. Those edits belong to one graph, and are undone with its others.
#pragma once

#include "format/checkpoint_names.h"
#include "graph/document.h"

// A new value for a tensor, or for one slice of it.
typedef struct Assignment {
  Str slice; // As in "10 4 0,5:-". Empty for the whole tensor.
  Tensor value;
  const struct Assignment *earlier;
} Assignment;

// Where the tensor with some key is to be found.
typedef struct {
  Checkpoint *checkpoint; // NULL when nowhere.
  Str key;
  const Assignment *assigned; // The latest.
} StoredTensor;

// Where the checkpoint that came with the document lies. NULL when none did.
const char *document_checkpoint_prefix(Arena *arena, const Document *document);
// That checkpoint, which stays open as long as the document. NULL when there is none, which is no
// error, and on failure.
Checkpoint *document_checkpoint(Document *document);

// Whether the graph's variables have values anywhere.
bool graph_has_checkpoint(const Graph *graph);
// The document's, unless the graph has chosen another.
Checkpoint *graph_checkpoint(Graph *graph);
// Uses this checkpoint from now on, and forgets the edits to the former one.
bool graph_choose_checkpoint(Graph *graph, const char *prefix);

StoredTensor graph_stored_tensor(Graph *graph, Str key);
// What `stored` points to must last as long as the graph.
bool graph_store_tensor(Graph *graph, Str key, StoredTensor stored);
// Gives `key` the tensor that `other` has under `other_key`. Nothing is read before a save, so the
// other graph's document must outlive this one's last save.
bool graph_borrow_tensor(Graph *graph, Str key, Graph *other, Str other_key);
// Gives the tensor of a variable a new value, whose elements must last as long as the graph.
bool variable_assign(Node *variable, Str key, Str slice, const Tensor *value);
// Says that the graph's saver restores only these keys, so that a save may leave the others out.
// They must last as long as the graph.
bool graph_narrow_checkpoint(Graph *graph, const Str *keys, size_t count);

// Whether a copy of the document's checkpoint would not do for this graph.
bool graph_checkpoint_is_edited(const Graph *graph);
bool graph_has_other_checkpoint(const Graph *graph);
// Whether it has a value that no file holds.
bool graph_has_assignments(const Graph *graph);
// Adds the keys that a checkpoint for this graph holds.
bool graph_checkpoint_keys(Graph *graph, Map *keys);

// For weights that a step has read: if they lie in a mapped file, they stop taking up the process's
// memory until they are read again.
void graph_page_out(const Graph *graph, Str weights);

// False for OBJECT_GRAPH_KEY.
bool checkpoint_key_is_variable(Str key);
