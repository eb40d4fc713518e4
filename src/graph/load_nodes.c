#include "graph/load_nodes.h"

#include "format/fields.h"

enum { MANY_INPUTS = 8, PREFETCHED_INPUTS = 32 };

// An edge holds its spelling until it is linked.
typedef union {
  Edge edge;
  Str spelling;
} PendingEdge;

// Names mostly differ near their ends.
static inline size_t quick_hash(Str name) {
  uint64_t last = 0;
  if (name.size >= sizeof last)
    memcpy(&last, name.data + name.size - sizeof last, sizeof last);
  else if (name.size)
    last = (uint64_t)(uint8_t)name.data[0] << 24 |
           (uint64_t)(uint8_t)name.data[name.size / 2] << 16 |
           (uint64_t)(uint8_t)name.data[name.size - 1] << 8;
  return (size_t)((last + name.size) * 0x9E3779B97F4A7C15U >> 52);
}

static Node **recent_node(NodeLoader *loader, Str name) {
  return &loader->nodes[quick_hash(name) % COUNT_OF(loader->nodes)];
}

static bool gives_t(const Op *op) {
  const OpArg *first = op && op->def && op->def->output_count ? op->def->outputs : NULL;
  return first && str_equal(first->type_attr, TYPE_ATTR) && !first->is_ref &&
         !op_arg_is_list(first);
}

static RecentOp find_op(Graph *graph, NodeLoader *loader, Str name) {
  RecentOp *slot = &loader->ops[quick_hash(name) % COUNT_OF(loader->ops)];
  if (!slot->op || !str_equal(slot->op->name, name)) {
    slot->op = graph_op(graph, name);
    slot->gives_t = gives_t(slot->op);
  }
  return *slot;
}

typedef struct {
  Str name, op;
  const char *after_inputs; // The first field that is no name, op or input, or else the end.
  uint8_t t;                // The type in the attribute T; 0 unless that is plain to see.
  bool has_internal_attrs;
} NodeOutline;

static bool has_short_key_first(Str entry) {
  return entry.size > 2 && entry.data[0] == MAP_KEY && (int8_t)entry.data[1] > 0;
}

static bool may_be_internal(Str entry) {
  return !has_short_key_first(entry) || entry.data[2] == '_';
}

static inline void outline_attr(NodeOutline *outline, Str entry) {
  static const char plain_t[] = {MAP_KEY, 1, 'T', MAP_VALUE, 2, ATTR_VALUE_TYPE};
  if (entry.size == sizeof plain_t + 1 && memcmp(entry.data, plain_t, sizeof plain_t) == 0) {
    outline->t = (uint8_t)entry.data[sizeof plain_t];
    return;
  }
  outline->has_internal_attrs |= may_be_internal(entry);
  if (!has_short_key_first(entry) || (entry.data[1] == 1 && entry.data[2] == 'T')) outline->t = 0;
}

// Leaves the inputs in `loader`.
static void outline_node(NodeOutline *outline, Graph *graph, NodeLoader *loader, Str message) {
  outline->name = outline->op = STR("");
  loader->inputs.count = 0;
  // Writers keep this order, though they need not.
  Str bytes;
  wire_take_expected(&message, NODE_DEF_NAME, &outline->name);
  wire_take_expected(&message, NODE_DEF_OP, &outline->op);
  while (wire_take_expected(&message, NODE_DEF_INPUT, &bytes))
    (void)vec_push(graph->context, &loader->inputs, bytes);
  outline->after_inputs = message.data;
  while (wire_take_expected(&message, NODE_DEF_ATTR, &bytes)) outline_attr(outline, bytes);
  bool has_others = message.data != outline->after_inputs;

  for (WireField field; wire_next(&message, &field);) {
    if (field.tag == NODE_DEF_INPUT) {
      (void)vec_push(graph->context, &loader->inputs, field.bytes);
    } else if (field.tag == NODE_DEF_NAME) {
      outline->name = field.bytes;
    } else if (field.tag == NODE_DEF_OP) {
      outline->op = field.bytes;
    } else {
      has_others = true;
      if (field.tag == NODE_DEF_ATTR) outline_attr(outline, field.bytes);
      if (field.tag == NODE_DEF_DEVICE) graph->has_loaded_devices = true;
    }
    if (!has_others) outline->after_inputs = message.data;
  }
}

static bool index_attrs(Node *node) {
  for (Str fields = node_fields(node), entry; wire_next_bytes(&fields, NODE_DEF_ATTR, &entry);)
    if (may_be_internal(entry) && !index_attr(node, attr_decode_entry(entry))) return false;
  return true;
}

static bool is_control_input(Str spelling) {
  return spelling.size && spelling.data[0] == '^';
}

// Puts the data inputs first.
static bool add_pending_edges(Node *node, const Str *spellings, size_t count) {
  PendingEdge *edges = arena_alloc(&node->body->graph->arena, count * sizeof *edges), *next = edges;
  if (!edges) return false;
  node->inputs = &edges->edge;
  for (size_t i = 0; i < count; i++) {
    if (is_control_input(spellings[i])) continue;
    if (next != edges + i) node->flags |= NODE_MISORDERED;
    next++->spelling = spellings[i];
  }
  node->input_count = (uint32_t)(next - edges);
  node->control_count = (uint32_t)count - node->input_count;
  for (size_t i = 0; next < edges + count; i++)
    if (is_control_input(spellings[i])) next++->spelling = spellings[i];
  return true;
}

static bool load_node(Body *body, NodeLoader *loader, const WireField *field) {
  Graph *graph = body->graph;
  NodeOutline outline = {0};
  outline_node(&outline, graph, loader, field->bytes);
  RecentOp op = find_op(graph, loader, outline.op);
  Node *node = node_allocate(body, outline.name, op.op, 0);
  if (!node) return false;
  body->nodes.items[body->nodes.count++] = node;
  node->op->node_count++;
  node->field = field->whole.data;
  if (op.gives_t) node->first_dtype = outline.t;
  if (!add_pending_edges(node, loader->inputs.items, loader->inputs.count)) return false;
  if (loader->inputs.count > MANY_INPUTS) {
    const char *end = field->bytes.data + field->bytes.size;
    if (!node_edits(node)) return false;
    node->edits->tail = (Str){outline.after_inputs, (size_t)(end - outline.after_inputs)};
  }
  return !outline.has_internal_attrs || index_attrs(node);
}

static inline Node *find_producer(Body *body, NodeLoader *loader, Str name) {
  Node **slot = recent_node(loader, name);
  if (!*slot || (*slot)->body != body || !str_equal((*slot)->name, name))
    *slot = loader->has_all_nodes ? body_missing_node(body, name) : body_node(body, name);
  return *slot;
}

Value resolve_input(Body *body, NodeLoader *loader, Str text) {
  bool in_function = body_is_function(body);
  Spelling spelling = spelling_parse(text, in_function);
  Node *producer = find_producer(body, loader, spelling.node);
  if (producer && in_function && spelling.port != PORT_CONTROL)
    spelling.port = spelling_port(producer, spelling.output);
  return node_output(producer, spelling.port);
}

// The inputs of a wide node cannot all be near it, so their slots in the name table are fetched
// ahead.
static void prefetch_inputs(const Body *body, const PendingEdge *edges) {
  for (size_t i = 0; i < PREFETCHED_INPUTS; i++)
    names_prefetch(&body->names, spelling_parse(edges[i].spelling, body_is_function(body)).node);
}

static bool is_plain_name(const Body *body, Str text) {
  return !body_is_function(body) && text.size && text.data[0] != '^' &&
         text.data[text.size - 1] > '9';
}

// How far the edges of a body are linked.
typedef struct {
  size_t node;
  uint32_t edge;
} Progress;

static bool link_node(Node *node, NodeLoader *loader, Progress *progress) {
  Body *body = node->body;
  for (uint32_t i = progress->edge, count = node_edge_count(node); i < count; i++) {
    PendingEdge *pending = (PendingEdge *)&node->inputs[i];
    if ((count - i) % PREFETCHED_INPUTS == 0) prefetch_inputs(body, pending);
    Str text = pending->spelling;
    Value value = is_plain_name(body, text) ? node_output(find_producer(body, loader, text), 0)
                                            : resolve_input(body, loader, text);
    if (!value.node) {
      progress->edge = i;
      return false;
    }
    pending->edge = (Edge){.producer = value.node, .consumer = node, .port = value.port};
    edge_link(&pending->edge);
  }
  *progress = (Progress){progress->node + 1, 0};
  return true;
}

// Stops before the first input that names a node which is still to come.
static void link_nodes(const NodeList *nodes, NodeLoader *loader, Progress *progress) {
  enum { LOOKAHEAD = 4 }; // For files that list consumers first.
  for (size_t i = progress->node, first = i; i < nodes->count + LOOKAHEAD; i++) {
    if (i < nodes->count && !(nodes->items[i]->flags & NODE_DUPLICATE))
      *recent_node(loader, nodes->items[i]->name) = nodes->items[i];
    if (i >= first + LOOKAHEAD && !link_node(nodes->items[i - LOOKAHEAD], loader, progress)) return;
  }
}

// Works in batches, so that a node is read, named and linked while it is in the processor's cache.
bool load_nodes(Body *body, NodeLoader *loader, Str message, uint32_t tag, size_t count) {
  enum { BATCH = 128 };
  Context *context = body->graph->context;
  NodeList *nodes = &body->nodes;
  if (!vec_reserve(context, nodes, count) || !names_reserve(context, &body->names, count))
    return false;
  Progress progress = {0};
  for (loader->has_all_nodes = false; !loader->has_all_nodes;) {
    size_t first = nodes->count, end = count - first < BATCH ? count : first + BATCH;
    for (WireField field; nodes->count < end && wire_next(&message, &field);)
      if (field.tag == tag && (!keep_going(context) || !load_node(body, loader, &field)))
        return false;
    loader->has_all_nodes = end == count;
    if (end > first && !names_insert_all(context, &body->names, nodes->items + first, end - first))
      return false;
    link_nodes(nodes, loader, &progress);
  }
  return !failed(context) && mark_loaded_cycles(body);
}
