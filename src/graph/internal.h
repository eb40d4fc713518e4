// What the files of this folder share. Nothing outside it includes this header.
#pragma once

#include "base/rope.h"
#include "graph/node.h"
#include "graph/verify.h"

// An attribute that overrides the node's encoded ones. An absent value hides one.
typedef struct AttrEdit {
  NamedAttr attr;
  struct AttrEdit *next; // In order of name.
} AttrEdit;

// What only some nodes need.
typedef struct NodeEdits {
  const char *field;
  AttrEdit *attrs;
  Str device; // No data until it is set.
  union {
    Str tail;        // A node with many inputs: its fields from the first that is no name or input.
    Str declaration; // An argument or a result: its ArgDef.
    Str meta_name;   // An anchor: the name that Graph.meta_graph has for it.
  };
  uint32_t edge_capacity;
  union {
    uint32_t keep_reasons;       // An anchor.
    uint32_t resource_id_plus_1; // An argument.
    uint32_t rank;               // With NODE_ADDED.
  };
} NodeEdits;

// With KeepReason: the name is fed, or must stay on the very node that has it.
enum { KEEP_FED = 1 << 8 };

#define CLASS_ATTR STR("_class")
#define OUTPUT_SHAPES_ATTR STR("_output_shapes")
#define TYPE_ATTR STR("T")

// graph.c: storage. None of these is recorded in the journal.
Node *node_allocate(Body *body, Str name, Op *op, uint32_t flags);
NodeEdits *node_edits(Node *node);
// The list that holds a node of its kind; NULL for a header or a missing node.
NodeList *node_list(const Node *node);
// Its FunctionDef as it was loaded; empty for a new function.
Str function_message(const Body *function);
Body *body_allocate(Graph *graph, Str name);
Edge *find_control_edge(const Node *node, const Node *producer);

static inline const NodeEdits *edits_if_any(const Node *node) {
  return node->flags & NODE_HAS_EDITS ? node->edits : NULL;
}

static inline const AttrEdit *first_attr_edit(const Node *node) {
  return edits_if_any(node) ? node->edits->attrs : NULL;
}

// No data unless an edit has set it.
static inline Str edited_device(const Node *node) {
  return edits_if_any(node) ? node->edits->device : (Str){0};
}

// Its NodeDef as a whole field.
static inline WireField node_field(const Node *node) {
  // The loader has checked where it really ends.
  Str rest = {edits_if_any(node) ? node->edits->field : node->field, WIRE_MAX_SIZE};
  WireField field;
  return rest.data && wire_next(&rest, &field) ? field : (WireField){0};
}

// The part of that message that holds device and attributes.
static inline Str node_fields(const Node *node) {
  const NodeEdits *edits = edits_if_any(node);
  return edits && edits->field && edits->tail.data ? edits->tail : node_field(node).bytes;
}

// A loaded node ranks by its place in the file, and a new one just after its latest input. So most
// rewrites of an ordered graph make no backward edge, and need no search for cycles.
static inline uint32_t node_rank(const Node *node) {
  return node->flags & NODE_ADDED ? node->edits->rank : node->id;
}

static inline bool edge_is_backward(const Edge *edge) {
  const Node *from = edge->producer, *to = edge->consumer;
  uint32_t flags = from->flags | to->flags;
  if (flags & NODE_PSEUDO) return false;
  bool is_tie = !(flags & NODE_ADDED) || node_rank(from) == node_rank(to);
  return is_tie ? from->id >= to->id : node_rank(from) > node_rank(to);
}

static inline void edge_link(Edge *edge) {
  edge->previous_use = NULL;
  edge->next_use = edge->producer->uses;
  if (edge->next_use) edge->next_use->previous_use = edge;
  edge->producer->uses = edge;
  edge->consumer->body->backward_edges += edge_is_backward(edge);
}

static inline void edge_unlink(Edge *edge) {
  *(edge->previous_use ? &edge->previous_use->next_use : &edge->producer->uses) = edge->next_use;
  if (edge->next_use) edge->next_use->previous_use = edge->previous_use;
  edge->consumer->body->backward_edges -= edge_is_backward(edge);
}

// node.c
// Goes through a node's own attributes in no particular order, and allocates nothing.
typedef struct {
  const Node *node;
  Str fields;
  const AttrEdit *edit;
} AttrCursor;

bool node_overrides_attr(const Node *node, Str name);
AttrCursor attr_cursor(const Node *node);
bool attr_cursor_next(AttrCursor *cursor, NamedAttr *attr);

// node_calls.c
// Each visits every name that may be a function's, whether the graph has that function or not.
typedef void (*FunctionVisitor)(void *data, Str name);
void attr_visit_functions(Attr attr, FunctionVisitor visit, void *data);
void node_visit_functions(const Node *node, FunctionVisitor visit, void *data);
// The function that is the node's op, unless it is generic.
Body *node_called_by_name(const Node *node);

// names.c
// The stand-in for a name that no node has.
Node *body_missing_node(Body *body, Str name);
bool body_name_is_taken(const void *owner, Str name);
bool names_reserve(Context *context, NameTable *table, size_t extra);
// Needs room, except when it gives a node a name that the table has held before.
void names_insert(NameTable *table, Node *node);
// Adds new nodes, and flags those whose name is taken.
bool names_insert_all(Context *context, NameTable *table, Node *const *nodes, size_t count);
// Finds missing nodes too.
Node *names_find(const Graph *graph, const NameTable *table, Str name);
// Makes a names_find that comes a little later quicker.
void names_prefetch(const NameTable *table, Str name);
// NULL for a header.
NameTable *node_name_table(const Node *node);
// `wanted`, or that with the first suffix that `is_taken` lets pass. It lasts as long as the graph.
Str unique_name(Graph *graph, Map *counters, Str wanted, bool (*is_taken)(const void *, Str),
                const void *owner);

// spelling.c
typedef struct {
  Str node;
  Str output; // In a function, what follows the first colon.
  int32_t port;
} Spelling;

Spelling spelling_parse(Str text, bool in_function);
// The port for Spelling.output, which is a spelled one when the definition does not settle it.
int32_t spelling_port(const Node *producer, Str output);
int32_t spelled_port(Graph *graph, Str output);
Str spelled_port_text(const Graph *graph, int32_t port);
// Whether value_spell can write it.
bool value_can_be_spelled(Value value);

// journal.c: the smallest edits. Each can be undone, and none checks anything.
bool raw_add_node(Node *node);
// It must have no uses.
bool raw_remove_node(Node *node);
bool raw_set_edge(Edge *edge, Value value);
bool node_reserve_edges(Node *node, size_t extra);
// A data edge can be pushed only while there are no control edges.
bool raw_push_edge(Node *node, Value value);
bool raw_pop_edge(Node *node);
// `name` and `attr` must last as long as the graph.
bool raw_set_name(Node *node, Str name);
bool raw_set_attr(Node *node, NamedAttr attr);
// Where an edit of this attribute is, or belongs.
AttrEdit **attr_edit_link(NodeEdits *edits, Str name);
bool raw_set_op(Node *node, Op *op);
// Has the node written afresh.
bool raw_touch(Node *node);
// For the flags that say nothing about its text.
bool raw_set_flags(Node *node, uint32_t flags, bool on);
// Call before changing memory that lasts as long as the graph. `node`, if any, is what changes.
bool raw_save(Graph *graph, Node *node, void *address, size_t size);
bool raw_unlist(Node *port);
bool raw_set_order(Body *body, Node *const *order, size_t count);
bool raw_set_function_removed(Body *function, bool is_removed);

// verify.c
// The faults of a call whose function was removed or given another signature.
enum { CALL_FAULTS = FAULT_MISSING_FUNCTION | FAULT_CALL | FAULT_INPUT_COUNT | FAULT_INPUT_TYPE };
// Fails with the node's first fault that is not excused.
bool check_sound(const Node *node, unsigned excused_faults);

// transaction.c
// Call before an edit that may break the node. The transaction's end then checks it.
bool suspect(Node *node);
// The same for a new node, which may have these faults.
bool suspect_new(Node *node, unsigned excused_faults);
bool node_is_new(const Node *node);

// edit.c. Each check fails with the reason.
bool check_editable(Graph *graph, const Node *node);
// `verb` completes "only a node can".
bool check_real(Graph *graph, const Node *node, const char *verb);
// That `value` can be an input in `body`.
bool check_source(const Body *body, Value value);
bool check_data_value(const Body *body, Value value);
bool check_input_type(const Node *node, size_t index, Value value);
// Whether an input that expects one type accepts another. An unknown type fits anything.
bool dtype_fits(DType actual, DType expected);
// Renames it, without moving references to its old name.
bool give_name(Node *node, Str name);

// set_attr.c
// Stores an attribute that may point anywhere, and indexes it. It checks nothing.
bool store_attr(Graph *graph, Node *node, Str name, Attr value);
// The same while the node is being added. It needs no record, since undoing removes the node.
bool store_first_attr(Graph *graph, Node *node, Str name, Attr value);
bool index_attr(Node *node, NamedAttr attr);
// Drops those that the node's op does not declare.
bool drop_foreign_attrs(Node *node);

// infer.c
typedef bool (*AttrSetter)(Graph *graph, Node *node, Str name, Attr value);
// Sets the type and count attributes that the inputs determine, other than those in `given`.
bool infer_attrs(Node *node, const NamedAttr *given, size_t given_count, AttrSetter setter);

// function.c
bool check_live_body(Graph *graph, const Body *body);
bool result_name_is_taken(const void *function, Str name);

// build.c
// A node with these data inputs and no attributes. `name` is free and lasts as long as the graph.
Node *create_node(Body *body, Str name, Op *op, uint32_t flags, const Value *inputs, size_t count);
// Gives a new node the attributes and the device of `source`, without colocation.
bool copy_contents(Node *node, const Node *source);

// colocation.c
bool colocation_index(Node *member, Attr classes);
// Those colocated with `target` follow it to `new_name` or, when that is empty, take over its own
// colocation.
bool colocation_retarget(Node *target, Str new_name);
// `copies` leads from the names of the source's body to their copies.
bool colocation_copy(Node *copy, const Node *source, const Map *copies);

// output_shapes.c
// The node's outputs may have other shapes now.
bool note_reshaped(Node *node);
bool note_new_input(Node *consumer, Value old, Value replacement);
// Drops `_output_shapes` downstream of the nodes noted since this edit.
bool forget_outdated_shapes(Graph *graph, size_t first_edit);

// reach.c
// For graph_list_reshaped: the node may meet other shapes now, whatever the step has promised.
bool doubt_shapes(Node *node);
// Whether a few steps back show it, without shape inference.
bool plainly_have_one_shape(Value old, Value replacement);
// Fills the empty `reached` with whatever takes a value from `sources`, through calls too.
bool list_downstream(Graph *graph, const NodeList *sources, NodeList *reached);

// keep.c
Node *anchor_of(const Graph *graph, Str name);
// The value that a reference names; a node without outputs counts as its output 0.
Value kept_value(const Graph *graph, Str spelling);
bool keep_for(Graph *graph, Value value, unsigned reasons);
bool anchor_set_reasons(Node *anchor, unsigned reasons);
// For a message: "a signature", "the saver".
const char *anchor_purpose(const Node *anchor);
// Call before renaming the node.
bool anchor_follow_rename(Node *node, Str name);
bool refresh_kept_flags(Node *node);
// Makes the anchor's name lead to the anchor's values again.
bool anchor_settle(Node *anchor);

static inline bool is_fed_anchor(const Node *node) {
  return (node->flags & NODE_ANCHOR) && (node->edits->keep_reasons & KEEP_FED);
}

// order.c
bool mark_loaded_cycles(Body *body);
// Fails on a cycle through what was rewired since this edit.
bool check_new_cycles(Graph *graph, size_t first_edit);

// load.c, meta.c and save.c
bool graph_load(Graph *graph, Str graph_def, Str meta_graph);
bool meta_keep_references(Graph *graph);
void graph_encode(Graph *graph, Rope *out);

static inline bool body_is_changed(const Body *body) {
  return body->is_removed ? body->field.data != NULL : body->edit_count > 0;
}
