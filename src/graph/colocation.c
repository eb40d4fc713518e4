// A node's `_class` attribute lists, as "loc:@name", the nodes whose device it shares.
#include "graph/internal.h"

#define LOCATION STR("loc:@")

Str colocated_name(Attr item) {
  bool is_location = attr_is(item, ATTR_STRING) && str_starts_with(item.bytes, LOCATION);
  return is_location ? str_drop(item.bytes, LOCATION.size) : (Str){0};
}

// Edits leave old entries behind, so each is checked against the member's attribute before use.
typedef struct Member {
  Node *node;
  struct Member *next;
} Member;

static bool index_entry(Node *node, Str entry) {
  Body *body = node->body;
  if (!str_starts_with(entry, LOCATION)) return true;
  MapEntry *members =
      map_entry(node_context(node), &body->colocations, str_drop(entry, LOCATION.size));
  if (!members) return false;
  if (members->pointer && ((Member *)members->pointer)->node == node) return true;
  Member *member = arena_alloc(&body->graph->arena, sizeof *member);
  if (!member) return false;
  *member = (Member){node, members->pointer};
  members->pointer = member;
  return true;
}

bool colocation_index(Node *member, Attr classes) {
  Attr entry;
  for (AttrItems items = attr_items(classes);
       classes.kind == ATTR_STRING && attr_next(&items, &entry);)
    if (!index_entry(member, entry.bytes)) return false;
  return true;
}

static bool locates(Attr entry, Str name) {
  return str_starts_with(entry.bytes, LOCATION) &&
         str_equal(str_drop(entry.bytes, LOCATION.size), name);
}

typedef VEC(Attr) Entries;

static bool has_entry(const Entries *entries, Attr entry) {
  for (size_t i = 0; i < entries->count; i++)
    if (str_equal(entries->items[i].bytes, entry.bytes)) return true;
  return false;
}

static void retarget_member(Node *member, Str old_name, Attr substitutes) {
  Graph *graph = member->body->graph;
  Attr classes = node_own_attr(member, CLASS_ATTR), entry;
  Entries entries = {0};
  bool is_member = false;
  for (AttrItems items = attr_items(classes);
       classes.kind == ATTR_STRING && attr_next(&items, &entry);) {
    if (locates(entry, old_name))
      is_member = true;
    else
      (void)vec_push(graph->context, &entries, entry);
  }
  for (AttrItems items = attr_items(substitutes); is_member && attr_next(&items, &entry);)
    if (!locates(entry, old_name) && !has_entry(&entries, entry) &&
        index_entry(member, entry.bytes))
      (void)vec_push(graph->context, &entries, entry);
  if (is_member) {
    Attr list = entries.count ? attr_list(&graph->arena, entries.items, entries.count) : (Attr){0};
    raw_set_attr(member, (NamedAttr){CLASS_ATTR, list});
  }
  vec_free(graph->context, &entries);
}

static Attr location_list(Arena *arena, Str name) {
  Buffer text = {.context = arena->context};
  buffer_append(&text, LOCATION);
  buffer_append(&text, name);
  Attr list = attr_list(arena, (Attr[]){attr_string(buffer_str(&text))}, 1);
  buffer_free(&text);
  return list;
}

// Of a removed node's own entries, only those whose node is still there.
static Attr surviving_entries(Arena *arena, const Node *target) {
  Attr classes = node_own_attr(target, CLASS_ATTR), entry;
  Entries entries = {0};
  for (AttrItems items = attr_items(classes);
       classes.kind == ATTR_STRING && attr_next(&items, &entry);)
    if (str_starts_with(entry.bytes, LOCATION) &&
        body_node(target->body, str_drop(entry.bytes, LOCATION.size)))
      (void)vec_push(arena->context, &entries, entry);
  Attr list = attr_list(arena, entries.items, entries.count);
  vec_free(arena->context, &entries);
  return list;
}

bool colocation_retarget(Node *target, Str new_name) {
  Graph *graph = target->body->graph;
  const Member *member = map_get(&target->body->colocations, target->name);
  if (!member || (target->flags & NODE_DUPLICATE)) return true;
  Attr substitutes = new_name.size ? location_list(&graph->arena, new_name)
                                   : surviving_entries(&graph->arena, target);
  for (; member && keep_going(graph->context); member = member->next)
    if (node_is_live(member->node)) retarget_member(member->node, target->name, substitutes);
  return !failed(graph->context);
}

bool colocation_copy(Node *copy, const Node *source, const Map *copies) {
  Graph *graph = copy->body->graph;
  Attr classes = node_own_attr(source, CLASS_ATTR), entry;
  if (classes.kind != ATTR_STRING) return true;
  Arena arena = {.context = graph->context};
  Entries entries = {0};
  for (AttrItems items = attr_items(classes); attr_next(&items, &entry);) {
    if (!str_starts_with(entry.bytes, LOCATION)) continue;
    const Node *target = map_get(copies, str_drop(entry.bytes, LOCATION.size));
    if (target)
      (void)vec_push(graph->context, &entries, attr_item(location_list(&arena, target->name), 0));
  }
  if (entries.count && !failed(graph->context))
    store_attr(graph, copy, CLASS_ATTR, attr_list(&arena, entries.items, entries.count));
  vec_free(graph->context, &entries);
  arena_free(&arena);
  return !failed(graph->context);
}
