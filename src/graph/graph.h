// Graphs, bodies, nodes and edges, and the questions one can ask of them.
// Read these structures freely; change them only through edit.h, build.h and function.h.
//
// A node's memory lasts as long as its graph and is never reused, so a pointer to a removed or
// rolled-back node is safe to hold and node_is_live() tells the difference.
#pragma once

#include "base/map.h"
#include "base/quote.h"
#include "graph/attr.h"
#include "ops/registry.h"

typedef struct Document Document;
typedef struct Graph Graph;
typedef struct Body Body;
typedef struct Node Node;
typedef struct Edge Edge;
typedef struct Variables Variables;

// One for each op name that a graph uses, so that ops compare as pointers.
typedef struct {
  Str name;          // Ends in a NUL.
  const OpDef *def;  // NULL for an unknown op, and for a function called by its name.
  uint32_t id;       // Counts from 0 within the graph.
  size_t node_count; // Of the live nodes that have it.
  OpFacts facts;
} Op;

enum {
  PORT_CONTROL = -1,
  // A function names outputs as `node:argument:index`, which only the op's definition can turn into
  // a number. Without one, the port is PORT_SPELLED plus a position in Graph.spellings.
  PORT_SPELLED = 1 << 30,
};

// One output of a node. `node` is NULL for no value.
typedef struct {
  Node *node;
  int32_t port;
} Value;

struct Edge {
  Node *producer, *consumer;
  Edge *next_use, *previous_use; // The producer's other edges, in no useful order.
  int32_t port;
};

typedef enum {
  // The first five are not in Body.nodes, and are not written as nodes.
  NODE_ARGUMENT = 1 << 0, // A function's argument: an _Arg, whose attributes are its `arg_attr`.
  NODE_RESULT = 1 << 1,   // A function's result or control result: a _Retval with one input.
  NODE_ANCHOR = 1 << 2,   // Consumes a node on behalf of those who know it by name: see keep.h.
  NODE_MISSING = 1 << 3,  // Stands for an input that names no node.
  NODE_HEADER = 1 << 4,   // Holds a function's own attributes.
  NODE_PSEUDO = NODE_ARGUMENT | NODE_RESULT | NODE_ANCHOR | NODE_MISSING | NODE_HEADER,

  NODE_REMOVED = 1 << 5,
  NODE_DUPLICATE = 1 << 6,  // An earlier node has its name.
  NODE_MISORDERED = 1 << 7, // Its file lists a control input before a data input.
  NODE_KEPT = 1 << 8,       // An anchor has its name.
  NODE_FED = 1 << 9,        // Callers may feed it, so its own value proves nothing.

  // For this folder's bookkeeping.
  NODE_DIRTY = 1 << 10,
  NODE_RETYPED = 1 << 11,
  NODE_RESHAPED = 1 << 12,
  NODE_SUSPECT = 1 << 13,
  NODE_LOADED_IN_CYCLE = 1 << 14,
  NODE_MARKED = 1 << 15,
  NODE_CONTROL_RESULT = 1 << 16,
  NODE_ADDED = 1 << 17, // It did not come from the file.
  NODE_HAS_EDITS = 1 << 18,
} NodeFlag;

struct Node {
  Str name;
  Op *op;
  Body *body;
  Edge *inputs; // The data inputs, then the control inputs.
  Edge *uses;
  union {
    const char *field;       // Its NodeDef as a field of the input, if it came from there.
    struct NodeEdits *edits; // With NODE_HAS_EDITS. The field is then among them.
  };
  uint32_t id; // Below Graph.node_count: an index for side tables. Later nodes have larger ones.
  uint32_t input_count, control_count;
  uint32_t flags : 24;
  uint32_t first_dtype : 8; // Remembers the type of output 0 until the node changes.
};

typedef VEC(Node *) NodeList;
typedef VEC(Body *) BodyList;
typedef VEC(Value) ValueList;

typedef struct {
  struct NameSlot *slots;
  size_t slot_count, used;
} NameTable;

// The main graph or one function.
struct Body {
  Graph *graph;
  Str name;    // Empty for the main graph.
  uint32_t id; // Its position in Graph.bodies.
  bool is_removed;
  NodeList nodes; // In file order, removed ones included: use EACH_NODE.
  NodeList arguments, results, control_results;
  Node *header; // NULL for the main graph.

  bool in_object_graph, in_gradients;
  bool is_generic;
  bool has_custom_edits; // It may compute something else, and not by one of graft's own steps.
  NameTable names, result_names;
  Map name_counters;     // The last suffix that made a name unique.
  Map colocations;       // From a name to the nodes that may be colocated with it.
  Str field;             // Its FunctionDef as a field of the input.
  Str signature;         // Its OpDef message, for the fields that are not modelled.
  size_t edit_count;     // 0 while it is as it was loaded.
  size_t backward_edges; // Edges whose producer does not rank first. A cycle needs one.
};

// Lets an analysis keep results on a graph. `on_change` hears of each node whose op, attributes,
// inputs or flags are about to change or change back, and must neither edit nor allocate.
typedef struct {
  void *data;
  void (*on_change)(void *data, const Node *node);
  void (*release)(void *data);
} GraphCache;

struct Graph {
  Context *context;
  OpRegistry *registry;
  Document *document;
  Arena arena; // For whatever must last as long as the graph.
  Body *main;
  BodyList bodies;     // The main graph, then the functions, removed ones included: use EACH_BODY.
  uint32_t node_count; // Of all nodes ever made.
  size_t version;      // Changes with every edit and every undo.
  GraphCache shape_cache;

  // A step sets this while its edits leave the shape of every value as it was. Otherwise an edit
  // drops the `_output_shapes` that it may have outdated.
  bool edits_keep_shapes;
  // One of graft's own steps is running. Those keep a model's meaning, or change it in every body.
  bool edits_are_standard;
  // Says where the edit under way was asked for, as in "rules.lua:12", for faults found later.
  void (*locate)(void *data, char *place, size_t capacity);
  void *locate_data;

  VEC(Node *) node_chunks;
  Map ops, functions, function_counters, spellings;
  Map file_ops; // Definitions that the MetaGraph brings along, as messages.
  size_t registry_version;
  Str graph_def, meta_graph; // As loaded, or as graph_set_meta left the latter.
  Str library, other_fields; // Parts of graph_def; the latter starts at its first non-node.
  bool has_loaded_devices, has_output_shapes;
  Traits traits_seen;      // Of every op that a node has ever had.
  bool has_references;     // One of those ops gives a reference to a TensorFlow 1 variable.
  bool has_internal_attrs; // Other attributes that start with an underscore.
  bool meta_is_changed;
  const Variables *variables; // NULL until an edit concerns their values: see variables.h.
  Map stored_edits;
  NodeList anchors;
  int64_t output_anchors; // Those that say what the outputs are.
  NameTable anchor_names;
  struct Journal *journal;
  VEC(uint32_t) search_ranks;
  Buffer wanted_name;     // Scratch space for naming a new node.
  Str long_type_lists[4]; // The latest that were found to have one byte a type.
};

// These loops may edit: they skip what is removed on the way, and reach what is added.
#define EACH_NODE(node, body)                                                                      \
  for (size_t node##_at = 0, node##_ended = 1; node##_ended && node##_at < (body)->nodes.count;    \
       node##_at++)                                                                                \
    for (Node *node = (body)->nodes.items[node##_at];                                              \
         node && node_is_live(node) && !(node##_ended = 0); node = NULL, node##_ended = 1)

#define EACH_BODY(body, graph) for (Body *body = (graph)->main; body; body = graph_next_body(body))

// Covers control edges, results and anchors too. This loop must not change the node's uses.
#define EACH_USE(use, node) for (Edge *use = (node)->uses; use; use = use->next_use)

// An empty graph. Documents make and free theirs: see document.h.
Graph *graph_new(Context *context, OpRegistry *registry);
void graph_free(Graph *graph);

Body *graph_next_body(const Body *body);
Body *graph_function(const Graph *graph, Str name);
// NULL when no node of the graph has ever had this op.
Op *graph_find_op(const Graph *graph, Str name);
// Finds or adds it; NULL when out of memory.
Op *graph_op(Graph *graph, Str name);
// Whether a live node has this op.
bool graph_has_op(const Graph *graph, const char *name);
// Whether a live node, in any body, has one of these traits.
bool graph_has_trait(const Graph *graph, Traits traits);
// Takes up the ops that were declared since the last call. graph_begin calls it.
bool graph_refresh_ops(Graph *graph);

// A live node or an argument; NULL when there is none.
Node *body_node(const Body *body, Str name);
// Call a little before another node takes this one's name.
void node_prefetch_name(const Node *node);
// From "name" or "name:1", and in a function also "name:argument:0".
Value body_value(const Body *body, Str spelling);

enum { NODES_PER_CHUNK = 64 };

static inline Node *graph_node_by_id(const Graph *graph, uint32_t id) {
  return &graph->node_chunks.items[id / NODES_PER_CHUNK][id % NODES_PER_CHUNK];
}

// gcc drops a call that does nothing but prefetch, unless it has been inlined first.
#define PREFETCHER __attribute__((always_inline)) static inline

// A pass over a large body waits mostly for memory, unless it asks ahead for the node at `index`,
// which may be out of range.
enum { PREFETCH_DISTANCE = 16 };

PREFETCHER void nodes_prefetch(const NodeList *nodes, size_t index) {
  if (index >= nodes->count) return;
  __builtin_prefetch(nodes->items[index]);
  __builtin_prefetch(&nodes->items[index]->control_count);
}

static inline bool body_is_function(const Body *body) {
  return body->header != NULL;
}

// True only if each node is listed after its inputs. False says nothing.
static inline bool body_is_in_order(const Body *body) {
  return body->backward_edges == 0 && body->edit_count == 0;
}

static inline Context *node_context(const Node *node) {
  return node->body->graph->context;
}

static inline bool node_is_live(const Node *node) {
  return !(node->flags & NODE_REMOVED);
}

static inline bool node_is_pseudo(const Node *node) {
  return node->flags & NODE_PSEUDO;
}

static inline bool node_is(const Node *node, const char *op) {
  return str_is(node->op->name, op);
}

// Whether its op has one of these.
static inline bool node_has_trait(const Node *node, Traits traits) {
  return node->op->facts.traits & traits;
}

// Whether `op` is `base`, or `base` followed by V2, V3 and so on.
bool op_is_version_of(Str op, Str base);

static inline Value node_output(Node *node, int32_t port) {
  return (Value){node, port};
}

static inline Value edge_value(const Edge *edge) {
  return (Value){edge->producer, edge->port};
}

// Its position among its consumer's inputs.
static inline uint32_t edge_index(const Edge *edge) {
  return (uint32_t)(edge - edge->consumer->inputs);
}

static inline uint32_t node_edge_count(const Node *node) {
  return node->input_count + node->control_count;
}

// Counts from 0. No value when the node has fewer data inputs.
static inline Value node_input(const Node *node, size_t index) {
  return index < node->input_count ? edge_value(&node->inputs[index]) : (Value){0};
}

static inline Node *node_control_input(const Node *node, size_t index) {
  return node->inputs[node->input_count + index].producer;
}

static inline bool value_equal(Value a, Value b) {
  return a.node == b.node && a.port == b.port;
}

// The consumer of all its uses, when there is just one and it is a real node.
Node *node_sole_consumer(const Node *node);
bool node_has_control_input(const Node *node, const Node *producer);
bool node_has_control_uses(const Node *node);
bool value_is_used(Value value);
// The name up to and with its last slash.
Str node_scope(const Node *node);
// As TensorFlow writes it in this body: "name", "name:1", "name:output:0" or "^name".
void value_spell(Buffer *out, Value value);

// "node 'a' (Neg)", or "node 'a' (Neg) in function 'f'", for a "%s" in a message.
typedef struct {
  char text[840];
} NodeLabel;

NodeLabel node_label(const Node *node);
#define LABEL(node) (node_label(node).text)
