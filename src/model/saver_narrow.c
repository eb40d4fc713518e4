// Drops the weights that a model no longer needs.
#include "format/fields.h"
#include "graph/keep.h"
#include "graph/transaction.h"
#include "model/narrow.h"
#include "model/object_variables.h"
#include "model/objects.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "model/twin_keys.h"

static uint8_t *ancestors_of(Arena *arena, Graph *graph, const NodeList *roots) {
  uint8_t *marks = ARENA_NEW(arena, uint8_t, graph->node_count + 1);
  NodeList pending = {0};
  for (size_t i = 0; i < roots->count; i++)
    (void)vec_push(graph->context, &pending, roots->items[i]);
  mark_ancestors(graph->context, &pending, marks, true);
  vec_free(graph->context, &pending);
  return failed(graph->context) ? NULL : marks;
}

const Node *other_restored_state(Arena *arena, Graph *graph, const NodeList *restorers,
                                 const Restored *restored, const uint8_t *is_needed) {
  const uint8_t *is_restored = ancestors_of(arena, graph, restorers);
  EACH_NODE (node, graph->main)
    if (is_restored && is_restored[node->id] && is_needed[node->id] && node_holds_state(node) &&
        !restored[node->id].key.data)
      return node;
  return NULL;
}

// Such a collection lists variables without needing them.
static bool lists_variables(Tree *entry) {
  Str name = tree_string(entry, MAP_KEY);
  return str_ends_with(name, STR("variables")) && !str_is(name, "local_variables");
}

// What the kept names would need without the saver, the objects and the lists of variables.
static uint8_t *find_needed(Graph *graph, Tree *meta) {
  Tree *bare = tree_parse(meta->arena, tree_encode(meta));
  saver_build(graph, bare, &(NodeList){0}, NULL);
  EACH_FIELD (entry, bare, META_GRAPH_COLLECTION)
    if (lists_variables(entry)) tree_remove(entry);

  Transaction trial = graph_begin(graph);
  NodeList kept = {0};
  if (meta_store(graph, bare)) graph_kept_nodes(graph, ~0U, &kept);
  uint8_t *is_needed = ancestors_of(meta->arena, graph, &kept);
  vec_free(graph->context, &kept);
  graph_rollback(graph, trial);
  return is_needed;
}

// A signature of TensorFlow 2 is a call that takes its variables.
static bool served_a_signature(const Node *variable, const uint8_t *is_of_saver) {
  EACH_USE (use, variable)
    if (node_call_target(use->consumer) && !is_of_saver[use->consumer->id]) return true;
  return false;
}

static bool is_worth_narrowing(Graph *graph, Tree *meta, const Restored *restored,
                               const uint8_t *is_needed) {
  NodeList saver = {0};
  graph_kept_nodes(graph, KEEP_SAVER, &saver);
  const uint8_t *is_of_saver = ancestors_of(meta->arena, graph, &saver);
  vec_free(graph->context, &saver);
  bool has_objects = tree_first(meta, META_GRAPH_OBJECT_GRAPH);
  EACH_NODE (node, graph->main)
    if (is_of_saver && restored[node->id].key.data && !is_needed[node->id] &&
        (!has_objects || served_a_signature(node, is_of_saver)))
      return true;
  return false;
}

static void unlist_unneeded(Graph *graph, Tree *list, bool holds_messages, const Restored *restored,
                            const uint8_t *is_needed) {
  EACH_FIELD (item, list, LIST_ITEM) {
    const Node *node =
        meta_node(graph, holds_messages ? wire_get_bytes(item->bytes, VARIABLE_DEF_VARIABLE_NAME)
                                        : item->bytes);
    if (node && restored[node->id].key.data && !is_needed[node->id]) tree_remove(item);
  }
}

static bool narrow_lists(Graph *graph, Tree *meta, const Restored *restored,
                         const uint8_t *is_needed) {
  EACH_FIELD (entry, meta, META_GRAPH_COLLECTION) {
    if (!lists_variables(entry)) continue;
    Tree *collection = tree_get(entry, MAP_VALUE);
    unlist_unneeded(graph, tree_get(collection, COLLECTION_BYTES_LIST), true, restored, is_needed);
    unlist_unneeded(graph, tree_get(collection, COLLECTION_NODE_LIST), false, restored, is_needed);
  }
  NodeList variables = {0};
  EACH_NODE (node, graph->main)
    if (restored[node->id].key.data) (void)vec_push(graph->context, &variables, node);
  if (saver_build(graph, meta, &(NodeList){0}, NULL) && meta_store(graph, meta))
    sweep_main_graph_around(graph, &variables);
  size_t count = 0;
  for (size_t i = 0; i < variables.count; i++)
    if (node_is_live(variables.items[i])) variables.items[count++] = variables.items[i];
  variables.count = count;
  saver_build(graph, meta, &variables, restored);
  vec_free(graph->context, &variables);
  return !failed(graph->context);
}

// Python restores more than the saver does, so the checkpoint keeps all its other keys.
static bool keep_other_keys(Graph *graph, const Map *all, const Map *dropped) {
  Str *keys = ARENA_NEW(&graph->arena, Str, all->entries.count + 1);
  size_t count = 0;
  for (size_t i = 0; keys && i < all->entries.count; i++)
    if (!map_find(dropped, all->entries.items[i].key)) keys[count++] = all->entries.items[i].key;
  return keys && graph_narrow_checkpoint(graph, keys, count);
}

// The saver is built apart from `meta`, whose objects are to stay.
static bool save_only(Graph *graph, Tree *meta, const Restored *restored, const Map *keys) {
  NodeList variables = {0};
  EACH_NODE (node, graph->main)
    if (restored[node->id].key.data && map_find(keys, restored[node->id].key))
      (void)vec_push(graph->context, &variables, node);
  Tree *apart = tree_parse(meta->arena, STR(""));
  if (saver_build(graph, apart, &variables, restored))
    tree_set(meta, META_GRAPH_SAVER, tree_encode(tree_get(apart, META_GRAPH_SAVER)));
  vec_free(graph->context, &variables);
  return !failed(graph->context);
}

static void list_needed_keys(Arena *arena, Map *needed, Graph *graph, const Restored *restored,
                             const uint8_t *is_needed) {
  Map twins = {0};
  find_twin_keys(arena, &twins, graph, restored);
  EACH_NODE (node, graph->main) {
    if (!restored[node->id].key.data || !is_needed[node->id]) continue;
    const Str *twin = map_get(&twins, restored[node->id].key);
    map_entry(graph->context, needed, restored[node->id].key);
    if (twin) map_entry(graph->context, needed, *twin);
  }
  map_free(graph->context, &twins);
}

static bool narrow_objects(Graph *graph, Tree *meta, const Restored *restored,
                           const uint8_t *is_needed) {
  Context *context = graph->context;
  Map needed = {0}, dropped = {0}, all = {0};
  list_needed_keys(meta->arena, &needed, graph, restored, is_needed);
  EACH_NODE (node, graph->main)
    if (restored[node->id].key.data && !map_find(&needed, restored[node->id].key))
      map_entry(context, &dropped, restored[node->id].key);
  if (needed.entries.count == 0) {
    graph_note(graph, NULL, "no variable is left, so the model's Python objects go too");
    narrow_lists(graph, meta, restored, is_needed);
  } else if (dropped.entries.count && graph_checkpoint_keys(graph, &all) &&
             objects_drop_variables(graph, meta, &dropped)) {
    graph_note(graph, NULL,
               "the Python objects lose %zu variable%s that no signature needs, and the functions "
               "that use %s",
               dropped.entries.count, plural(dropped.entries.count),
               dropped.entries.count == 1 ? "it" : "them");
    if (save_only(graph, meta, restored, &needed)) keep_other_keys(graph, &all, &dropped);
  }
  map_free(context, &needed);
  map_free(context, &dropped);
  map_free(context, &all);
  return !failed(context);
}

bool saver_narrow(Graph *graph, Tree *meta) {
  if (!tree_first(meta, META_GRAPH_SAVER) || !meta_store(graph, meta))
    return !failed(graph->context);
  NodeList restorers = {0};
  const uint8_t *is_needed = find_needed(graph, meta);
  meta_restorers(graph, meta, &restorers);
  const Restored *restored = is_needed ? find_restored(meta->arena, graph, &restorers) : NULL;
  if (restored && is_worth_narrowing(graph, meta, restored, is_needed) &&
      !other_restored_state(meta->arena, graph, &restorers, restored, is_needed))
    (graph_has_objects(graph) ? narrow_objects : narrow_lists)(graph, meta, restored, is_needed);
  vec_free(graph->context, &restorers);
  return !failed(graph->context);
}
