// The record of the open transactions' edits.
#pragma once

#include "graph/changes.h"

typedef enum {
  EDIT_ADD_NODE,
  EDIT_REMOVE_NODE,
  EDIT_SET_EDGE,
  EDIT_PUSH_EDGE,
  EDIT_POP_EDGE,
  EDIT_RENAME,
  EDIT_SET_OP,
  EDIT_TOUCH,
  EDIT_FLAGS,
  EDIT_SAVE,
  EDIT_UNLIST,
  EDIT_ORDER,
  EDIT_ADD_FUNCTION,
  EDIT_REMOVE_FUNCTION,
} EditKind;

#define NO_NODE UINT32_MAX

// What it takes to undo one edit. A large rewrite has millions, so it is kept small.
typedef struct {
  uint32_t node_id;
  uint16_t kind;
  uint16_t old_flags; // Those that an undo restores, and those that graph_changes reads.
  uint32_t index;     // Of an edge or a port; for a new order, how many nodes moved.
  int32_t old_port;
  void *old; // A producer, an op, a function or saved memory, as the kind has it.
} Edit;

// A node to check when the transaction ends.
typedef struct {
  Node *node;
  unsigned excused_faults;
  const char *place;
} Suspect;

typedef struct {
  size_t version, first_edit;
  uint32_t first_node;
  Changes changes;
} Tally;

typedef struct Journal {
  VEC(Edit) edits;
  VEC(Suspect) suspects;
  // These two are by node id, for graph_changes, and all zero between its calls.
  VEC(uint8_t) counted;
  VEC(struct Former *) formers;
  NodeList doubted;      // See doubt_shapes. An undo leaves a node here, which costs only time.
  VEC(bool) is_in_doubt; // By node id.
  Tally last_tally;
  Arena saved;
  size_t tied_edits; // With `tied_nodes`, how far graph_tie_to_frames has come.
  uint32_t tied_nodes;
  unsigned depth;
  uint32_t first_new_node; // Of the outermost transaction.
} Journal;

static inline Node *edit_node(const Graph *graph, const Edit *edit) {
  return edit->node_id == NO_NODE ? NULL : graph_node_by_id(graph, edit->node_id);
}

// For EDIT_SAVE and EDIT_RENAME: the memory that changed, and what it held before.
const void *edit_saved_address(const Edit *edit);
void *edit_saved_bytes(const Edit *edit);
// Exchanges the two, so that doing it twice changes nothing.
void edit_swap_saved(const Edit *edit);

// Undoes edits until `count` are left. It allocates nothing.
void journal_undo(Graph *graph, size_t count);
void journal_clear(Graph *graph);
