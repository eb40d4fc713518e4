// Finding nodes by name. Slots are never freed: one whose node is removed or renamed goes stale,
// and the next node with that hash takes it over. So removing costs nothing, and undoing needs no
// memory.
#include "graph/edit.h"
#include "graph/internal.h"

typedef struct NameSlot {
  uint32_t hash;
  uint32_t id_plus_1; // 0 marks a slot that was never used.
} NameSlot;

static uint32_t hash_name(Str name) {
  return (uint32_t)str_hash(name);
}

// Scaling the hash, rather than masking it, lets a loaded graph's table be no larger than it needs.
static NameSlot *first_slot(const NameTable *table, uint32_t hash) {
  return &table->slots[(uint64_t)hash * table->slot_count >> 32];
}

static NameSlot *next_slot(const NameTable *table, NameSlot *slot) {
  return ++slot == table->slots + table->slot_count ? table->slots : slot;
}

bool names_reserve(Context *context, NameTable *table, size_t extra) {
  size_t count = table->used + extra;
  if (count * 4 / 3 < table->slot_count) return true;
  NameTable grown = {.slot_count = count * 3 / 2 + table->used + 4, .used = table->used};
  grown.slots = mem_zeroed(context, grown.slot_count, sizeof *grown.slots);
  if (!grown.slots) return false;
  for (size_t i = 0; i < table->slot_count; i++) {
    if (!table->slots[i].id_plus_1) continue;
    NameSlot *slot = first_slot(&grown, table->slots[i].hash);
    while (slot->id_plus_1) slot = next_slot(&grown, slot);
    *slot = table->slots[i];
  }
  mem_free(context, table->slots);
  *table = grown;
  return true;
}

static Node *find_hashed(const Graph *graph, const NameTable *table, Str name, uint32_t hash) {
  for (NameSlot *slot = first_slot(table, hash); slot->id_plus_1; slot = next_slot(table, slot)) {
    if (slot->hash != hash) continue;
    Node *node = graph_node_by_id(graph, slot->id_plus_1 - 1);
    if (node_is_live(node) && str_equal(node->name, name)) return node;
  }
  return NULL;
}

Node *names_find(const Graph *graph, const NameTable *table, Str name) {
  return table->used ? find_hashed(graph, table, name, hash_name(name)) : NULL;
}

void names_prefetch(const NameTable *table, Str name) {
  if (table->used) __builtin_prefetch(first_slot(table, hash_name(name)));
}

void node_prefetch_name(const Node *node) {
  names_prefetch(&node->body->names, node->name);
}

static bool can_take_over(const NameSlot *slot, const Node *node) {
  const Node *holder = graph_node_by_id(node->body->graph, slot->id_plus_1 - 1);
  return holder == node || !node_is_live(holder) || hash_name(holder->name) != slot->hash;
}

static void insert_hashed(NameTable *table, const Node *node, uint32_t hash) {
  for (NameSlot *slot = first_slot(table, hash);; slot = next_slot(table, slot)) {
    if (slot->id_plus_1 && (slot->hash != hash || !can_take_over(slot, node))) continue;
    table->used += !slot->id_plus_1;
    *slot = (NameSlot){hash, node->id + 1};
    return;
  }
}

void names_insert(NameTable *table, Node *node) {
  insert_hashed(table, node, hash_name(node->name));
}

static void insert_unless_taken(NameTable *table, Node *node, uint32_t hash) {
  NameSlot *slot = first_slot(table, hash);
  while (slot->id_plus_1 && slot->hash != hash) slot = next_slot(table, slot);
  if (!slot->id_plus_1) {
    *slot = (NameSlot){hash, node->id + 1};
    table->used++;
  } else if (find_hashed(node->body->graph, table, node->name, hash)) {
    node->flags |= NODE_DUPLICATE;
  } else {
    insert_hashed(table, node, hash);
  }
}

bool names_insert_all(Context *context, NameTable *table, Node *const *nodes, size_t count) {
  enum { BATCH = 32 }; // A large table misses the cache each time, so slots are fetched ahead.
  if (!names_reserve(context, table, count)) return false;
  for (size_t start = 0; start < count; start += BATCH) {
    size_t size = count - start < BATCH ? count - start : BATCH;
    uint32_t hashes[BATCH];
    for (size_t i = 0; i < size; i++) {
      hashes[i] = hash_name(nodes[start + i]->name);
      __builtin_prefetch(first_slot(table, hashes[i]));
    }
    for (size_t i = 0; i < size; i++) insert_unless_taken(table, nodes[start + i], hashes[i]);
  }
  return true;
}

NameTable *node_name_table(const Node *node) {
  if (node->flags & NODE_HEADER) return NULL;
  if (node->flags & NODE_RESULT) return &node->body->result_names;
  return node->flags & NODE_ANCHOR ? &node->body->graph->anchor_names : &node->body->names;
}

Node *body_node(const Body *body, Str name) {
  Node *node = names_find(body->graph, &body->names, name);
  return node && !(node->flags & NODE_MISSING) ? node : NULL;
}

Node *body_missing_node(Body *body, Str name) {
  Graph *graph = body->graph;
  Node *node = names_find(graph, &body->names, name);
  if (node) return node;
  if (!names_reserve(graph->context, &body->names, 1)) return NULL;
  node = node_allocate(body, name, graph_op(graph, STR("_Missing")), NODE_MISSING);
  if (node) names_insert(&body->names, node);
  return node;
}

Str unique_name(Graph *graph, Map *counters, Str wanted, bool (*is_taken)(const void *, Str),
                const void *owner) {
  if (!is_taken(owner, wanted)) return arena_copy(&graph->arena, wanted);
  MapEntry *counter = map_find(counters, wanted);
  if (!counter) {
    Str key = arena_copy(&graph->arena, wanted);
    counter = key.data ? map_entry(graph->context, counters, key) : NULL;
    if (!counter) return (Str){0};
  }
  Buffer name = {.context = graph->context};
  buffer_append(&name, wanted);
  do {
    name.size = failed(graph->context) ? 0 : wanted.size;
    buffer_push(&name, '_');
    buffer_append_int(&name, ++counter->number);
  } while (!failed(graph->context) && is_taken(owner, buffer_str(&name)));
  Str unique = failed(graph->context) ? (Str){0} : arena_copy(&graph->arena, buffer_str(&name));
  buffer_free(&name);
  return unique;
}

bool body_name_is_taken(const void *owner, Str name) {
  const Body *body = owner;
  return names_find(body->graph, &body->names, name) ||
         (!body_is_function(body) && anchor_of(body->graph, name));
}

Str body_unique_name(Body *body, Str wanted) {
  return unique_name(body->graph, &body->name_counters, wanted, body_name_is_taken, body);
}
