#include "graph/journal.h"

#include "graph/internal.h"

enum {
  JOURNALED_FLAGS =
      NODE_DIRTY | NODE_RETYPED | NODE_RESHAPED | NODE_KEPT | NODE_FED | NODE_DUPLICATE,
};

typedef struct {
  void *address;
  size_t size;
  char bytes[];
} SavedMemory;

static void announce(Graph *graph, Node *node, EditKind kind) {
  graph->version++;
  if (node && (kind == EDIT_SAVE || kind == EDIT_SET_OP)) node->first_dtype = DT_INVALID;
  if (node && graph->shape_cache.on_change)
    graph->shape_cache.on_change(graph->shape_cache.data, node);
}

static bool changes_text(const Node *node, EditKind kind) {
  return node && kind != EDIT_FLAGS && !(node->flags & NODE_ANCHOR);
}

static void note_new_computation(Graph *graph, const Node *node) {
  if (!graph->edits_are_standard && !node_is_pseudo(node)) node->body->has_custom_edits = true;
}

static bool changes_computation(EditKind kind) {
  return kind == EDIT_ADD_NODE || kind == EDIT_REMOVE_NODE || kind == EDIT_SET_OP ||
         kind == EDIT_SET_EDGE || kind == EDIT_PUSH_EDGE || kind == EDIT_POP_EDGE;
}

// Doubling leaves copies behind, whereas room that is never touched costs nothing. So once the
// edits are many, there is room for one at each node.
static bool make_room(Graph *graph) {
  enum { MANY_EDITS = 4096 };
  Journal *journal = graph->journal;
  return vec_reserve(graph->context, &journal->edits,
                     journal->edits.count < MANY_EDITS ? 1 : graph->node_count + 1);
}

// Once this succeeds, the edit itself must not fail.
static inline bool record(Graph *graph, Node *node, Edit edit) {
  if (failed(graph->context)) return false;
  edit.node_id = node ? node->id : NO_NODE;
  edit.old_flags =
      (uint16_t)(node ? node->flags & (JOURNALED_FLAGS | NODE_PSEUDO | NODE_REMOVED) : 0);
  Journal *journal = graph->journal;
  if (journal->depth) {
    if (journal->edits.count == journal->edits.capacity && !make_room(graph)) return false;
    journal->edits.items[journal->edits.count++] = edit;
  }
  announce(graph, node, edit.kind);
  if (changes_text(node, edit.kind)) {
    node->flags |= NODE_DIRTY;
    node->body->edit_count++;
    if (changes_computation(edit.kind)) note_new_computation(graph, node);
  }
  return true;
}

static bool record_for(Node *node, Edit edit) {
  return record(node->body->graph, node, edit);
}

static SavedMemory *save_memory(Graph *graph, void *address, const void *bytes, size_t size) {
  SavedMemory *saved = arena_alloc(&graph->journal->saved, sizeof *saved + size);
  if (!saved) return NULL;
  saved->address = address;
  saved->size = size;
  if (size) memcpy(saved->bytes, bytes, size);
  return saved;
}

const void *edit_saved_address(const Edit *edit) {
  return ((const SavedMemory *)edit->old)->address;
}

void *edit_saved_bytes(const Edit *edit) {
  return ((SavedMemory *)edit->old)->bytes;
}

void edit_swap_saved(const Edit *edit) {
  SavedMemory *saved = edit->old;
  char *now = saved->address;
  for (size_t i = 0; i < saved->size; i++) {
    char byte = now[i];
    now[i] = saved->bytes[i];
    saved->bytes[i] = byte;
  }
}

static void index_name(Node *node) {
  NameTable *table = node_name_table(node);
  if (table && !(node->flags & NODE_DUPLICATE)) names_insert(table, node);
}

static void revive(Node *node) {
  node->flags &= ~(uint32_t)NODE_REMOVED;
  node->op->node_count += !node_is_pseudo(node);
  for (uint32_t i = 0; i < node_edge_count(node); i++) edge_link(&node->inputs[i]);
  index_name(node);
}

static void bury(Node *node) {
  node->flags |= NODE_REMOVED;
  node->op->node_count -= !node_is_pseudo(node);
  for (uint32_t i = 0; i < node_edge_count(node); i++) edge_unlink(&node->inputs[i]);
}

bool raw_add_node(Node *node) {
  Context *context = node_context(node);
  NodeList *list = node_list(node);
  NameTable *table = node_name_table(node);
  node->flags |= NODE_REMOVED;
  if ((list && !vec_reserve(context, list, 1)) || (table && !names_reserve(context, table, 1)) ||
      !record_for(node, (Edit){.kind = EDIT_ADD_NODE}))
    return false;
  if (list) list->items[list->count++] = node;
  revive(node);
  return true;
}

bool raw_remove_node(Node *node) {
  if (!record_for(node, (Edit){.kind = EDIT_REMOVE_NODE})) return false;
  bury(node);
  return true;
}

static void point_edge(Edge *edge, Value value) {
  edge_unlink(edge);
  edge->producer = value.node;
  edge->port = value.port;
  edge_link(edge);
}

bool raw_set_edge(Edge *edge, Value value) {
  Edit edit = {.kind = EDIT_SET_EDGE,
               .index = edge_index(edge),
               .old = edge->producer,
               .old_port = edge->port};
  if (!record_for(edge->consumer, edit)) return false;
  point_edge(edge, value);
  return true;
}

bool node_reserve_edges(Node *node, size_t extra) {
  NodeEdits *edits = node_edits(node);
  uint32_t count = node_edge_count(node);
  if (!edits) return false;
  if (extra <= edits->edge_capacity - count) return true;
  size_t capacity = count + (extra > count ? extra : count);
  if (capacity > INT32_MAX) return node_fail(node, STATUS_LIMIT, "the limit on inputs was reached");
  Edge *edges = arena_alloc(&node->body->graph->arena, capacity * sizeof *edges);
  if (!edges) return false;
  for (uint32_t i = 0; i < count; i++) {
    edge_unlink(&node->inputs[i]);
    edges[i] = node->inputs[i];
    edge_link(&edges[i]);
  }
  node->inputs = edges;
  edits->edge_capacity = (uint32_t)capacity;
  return true;
}

static void push_edge(Node *node, Value value) {
  Edge *edge = &node->inputs[node_edge_count(node)];
  *edge = (Edge){.producer = value.node, .consumer = node, .port = value.port};
  edge_link(edge);
  *(value.port == PORT_CONTROL ? &node->control_count : &node->input_count) += 1;
}

static void pop_edge(Node *node) {
  edge_unlink(&node->inputs[node_edge_count(node) - 1]);
  *(node->control_count ? &node->control_count : &node->input_count) -= 1;
}

bool raw_push_edge(Node *node, Value value) {
  if (!node_reserve_edges(node, 1) ||
      !record_for(node, (Edit){.kind = EDIT_PUSH_EDGE, .index = node_edge_count(node)}))
    return false;
  push_edge(node, value);
  return true;
}

bool raw_pop_edge(Node *node) {
  const Edge *last = &node->inputs[node_edge_count(node) - 1];
  Edit edit = {.kind = EDIT_POP_EDGE,
               .index = edge_index(last),
               .old = last->producer,
               .old_port = last->port};
  if (!node_edits(node) || !record_for(node, edit)) return false; // The edits remember the room.
  pop_edge(node);
  return true;
}

bool raw_set_name(Node *node, Str name) {
  Graph *graph = node->body->graph;
  NameTable *table = node_name_table(node);
  SavedMemory *saved = save_memory(graph, &node->name, &node->name, sizeof node->name);
  if (!saved || !names_reserve(graph->context, table, 1) ||
      !record_for(node, (Edit){.kind = EDIT_RENAME, .old = saved}))
    return false;
  node->name = name;
  node->flags &= ~(uint32_t)NODE_DUPLICATE;
  index_name(node);
  return true;
}

static void change_op(Node *node, Op *op) {
  node->op->node_count--;
  node->op = op;
  op->node_count++;
}

bool raw_set_op(Node *node, Op *op) {
  if (!record_for(node, (Edit){.kind = EDIT_SET_OP, .old = node->op})) return false;
  change_op(node, op);
  return true;
}

bool raw_save(Graph *graph, Node *node, void *address, size_t size) {
  SavedMemory *saved = save_memory(graph, address, address, size);
  return saved && record(graph, node, (Edit){.kind = EDIT_SAVE, .old = saved});
}

AttrEdit **attr_edit_link(NodeEdits *edits, Str name) {
  AttrEdit **link = &edits->attrs;
  while (*link && str_compare((*link)->attr.name, name) < 0) link = &(*link)->next;
  return link;
}

bool raw_set_attr(Node *node, NamedAttr attr) {
  Graph *graph = node->body->graph;
  if (!node_edits(node)) return false;
  if (!attr_name_is_internal(attr.name)) note_new_computation(graph, node);
  AttrEdit **link = attr_edit_link(node->edits, attr.name);
  if (*link && str_equal((*link)->attr.name, attr.name)) {
    if (!raw_save(graph, node, &(*link)->attr.value, sizeof attr.value)) return false;
    (*link)->attr.value = attr.value;
    return true;
  }
  AttrEdit *edit = arena_alloc(&graph->arena, sizeof *edit);
  if (!edit || !raw_save(graph, node, (void *)link, sizeof(AttrEdit *))) return false;
  *edit = (AttrEdit){attr, *link};
  *link = edit;
  return true;
}

bool raw_touch(Node *node) {
  return (node->flags & NODE_DIRTY) || record_for(node, (Edit){.kind = EDIT_TOUCH});
}

bool raw_set_flags(Node *node, uint32_t flags, bool on) {
  uint32_t wanted = on ? node->flags | flags : node->flags & ~flags;
  if (wanted == node->flags) return true;
  if (!record_for(node, (Edit){.kind = EDIT_FLAGS})) return false;
  node->flags = wanted;
  return true;
}

bool raw_unlist(Node *port) {
  NodeList *list = node_list(port);
  size_t index = list->count - 1;
  while (list->items[index] != port) index--;
  if (!record_for(port, (Edit){.kind = EDIT_UNLIST, .index = (uint32_t)index})) return false;
  for (list->count--; index < list->count; index++) list->items[index] = list->items[index + 1];
  return true;
}

static void relist(Node *port, size_t index) {
  NodeList *list = node_list(port);
  for (size_t i = list->count++; i > index; i--) list->items[i] = list->items[i - 1];
  list->items[index] = port;
}

static void set_order(Body *body, const void *order, size_t size) {
  if (size) memmove((void *)body->nodes.items, order, size);
  body->nodes.count = size / sizeof(Node *);
}

static uint32_t count_moved(const Body *body, Node *const *order) {
  uint32_t moved = 0;
  EACH_NODE (node, body) moved += node != *order++;
  return moved;
}

bool raw_set_order(Body *body, Node *const *order, size_t count) {
  Edit edit = {.kind = EDIT_ORDER, .index = count_moved(body, order)};
  if (edit.index == 0) return true;
  edit.old =
      save_memory(body->graph, body, (void *)body->nodes.items, body->nodes.count * sizeof(Node *));
  if (!edit.old || !record(body->graph, NULL, edit)) return false;
  set_order(body, (const void *)order, count * sizeof(Node *));
  body->edit_count++;
  return true;
}

static void set_function_removed(Body *function, bool is_removed) {
  function->is_removed = is_removed;
  MapEntry *entry = map_find(&function->graph->functions, function->name);
  if (!is_removed) entry->pointer = function;
}

bool raw_set_function_removed(Body *function, bool is_removed) {
  Graph *graph = function->graph;
  Edit edit = {.kind = is_removed ? EDIT_REMOVE_FUNCTION : EDIT_ADD_FUNCTION, .old = function};
  if (!map_entry(graph->context, &graph->functions, function->name) || !record(graph, NULL, edit))
    return false;
  set_function_removed(function, is_removed);
  return true;
}

static void restore(const SavedMemory *saved) {
  memcpy(saved->address, saved->bytes, saved->size);
}

static void undo_without_node(const Edit *edit) {
  const SavedMemory *saved = edit->old;
  if (edit->kind == EDIT_SAVE) {
    restore(saved);
  } else if (edit->kind == EDIT_ORDER) {
    Body *body = saved->address;
    set_order(body, saved->bytes, saved->size);
    body->edit_count--;
  } else {
    set_function_removed(edit->old, edit->kind == EDIT_ADD_FUNCTION);
  }
}

static void undo_on_node(Node *node, const Edit *edit) {
  node->flags = (node->flags & ~(uint32_t)JOURNALED_FLAGS) | (edit->old_flags & JOURNALED_FLAGS);
  node->body->edit_count -= changes_text(node, edit->kind);
  switch (edit->kind) {
  case EDIT_ADD_NODE:
    bury(node);
    if (node_list(node)) node_list(node)->count--;
    break;
  case EDIT_REMOVE_NODE: revive(node); break;
  case EDIT_SET_EDGE:
    point_edge(&node->inputs[edit->index], (Value){edit->old, edit->old_port});
    break;
  case EDIT_PUSH_EDGE: pop_edge(node); break;
  case EDIT_POP_EDGE: push_edge(node, (Value){edit->old, edit->old_port}); break;
  case EDIT_RENAME:
    restore(edit->old);
    index_name(node);
    break;
  case EDIT_SET_OP: change_op(node, edit->old); break;
  case EDIT_SAVE: restore(edit->old); break;
  case EDIT_UNLIST: relist(node, edit->index); break;
  default: break;
  }
}

void journal_undo(Graph *graph, size_t count) {
  if (graph->journal->tied_edits > count) graph->journal->tied_edits = count;
  while (graph->journal->edits.count > count) {
    const Edit *edit = &vec_pop(&graph->journal->edits);
    Node *node = edit_node(graph, edit);
    announce(graph, node, edit->kind);
    if (node)
      undo_on_node(node, edit);
    else
      undo_without_node(edit);
  }
}

void journal_clear(Graph *graph) {
  vec_free(graph->context, &graph->journal->edits);
  vec_free(graph->context, &graph->journal->suspects);
  vec_free(graph->context, &graph->journal->doubted);
  vec_free(graph->context, &graph->journal->is_in_doubt);
  arena_free(&graph->journal->saved);
  graph->journal->tied_edits = 0;
}
