// A loader restores one checkpoint, feeds one list of assets and runs one initializer. Here those
// of the parts become one of each.
#include "graph/build.h"
#include "graph/variables.h"
#include "model/assets.h"
#include "model/join/part.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/sweep.h"
#include "model/variable_lists.h"

static Value add_string(Graph *graph, Str name, Str text) {
  return constant_add(graph, (NodeSpec){.name = name},
                      &(Tensor){DT_STRING, SHAPE_SCALAR, 1, 1, &text});
}

// ---- The saver

// Has a SaveV2 or a RestoreV2 use the keys that the part's tensors have in the joined checkpoint.
static void scope_keys(Joining *joining, const Part *part, Node *node) {
  Tensor keys;
  if (!value_constant(joining->arena, &keys, node_input(node, 1)) || keys.dtype != DT_STRING) {
    node_fail(node, STATUS_DECLINED, "its checkpoint's keys are not constant; freeze %s first",
              part->label);
    return;
  }
  Str *items = ARENA_NEW(joining->arena, Str, keys.count + 1);
  for (int64_t i = 0; items && i < keys.count; i++)
    items[i] = scoped(joining->arena, part, tensor_string(&keys, i));
  Tensor scoped_keys = {DT_STRING, keys.shape, keys.count, keys.count, items};
  Value constant = constant_add(joining->graph, (NodeSpec){.beside = node}, &scoped_keys);
  node_set_input(joining->graph, node, 1, constant);
}

// Goes through what the saver runs, in the main graph and in the functions that it calls.
static void scope_saver_keys(Joining *joining, const Part *part, const uint8_t *is_of_saver) {
  Graph *graph = joining->graph;
  uint32_t known_count = graph->node_count;
  bool *is_seen = ARENA_NEW(joining->arena, bool, graph->bodies.count);
  BodyList pending = {0};
  (void)vec_push(graph->context, &pending, graph->main);
  while (pending.count && keep_going(graph->context)) {
    Body *body = vec_pop(&pending);
    if (is_seen[body->id]) continue;
    is_seen[body->id] = true;
    EACH_NODE (node, body) {
      if (node->id >= known_count || (body == graph->main && !is_of_saver[node->id])) continue;
      if (node_is(node, "SaveV2") || node_is(node, "RestoreV2")) scope_keys(joining, part, node);
      node_callees(node, &pending);
    }
  }
  vec_free(graph->context, &pending);
}

static void borrow_checkpoint(Joining *joining, const Part *part) {
  Context *context = joining->graph->context;
  Map keys = {0};
  graph_checkpoint_keys(part->source, &keys);
  for (size_t i = 0; i < keys.entries.count && keep_going(context); i++) {
    Str key = keys.entries.items[i].key;
    graph_borrow_tensor(joining->graph, scoped(joining->arena, part, key), part->source, key);
  }
  map_free(context, &keys);
}

typedef struct {
  Node *prefix, *restoring;
  VEC(Value) saved; // The prefix under which each part has saved its own tensors.
} Saver;

static void adopt_saver(Joining *joining, const Part *part, Saver *saver) {
  enum { SAVES = 1 << 0, RESTORES = 1 << 1 };
  Graph *graph = joining->graph;
  Context *context = graph->context;
  Tree *own = tree_get(part->meta, META_GRAPH_SAVER);
  Node *prefix = meta_node(graph, tree_string(own, SAVER_FILENAME_TENSOR_NAME));
  Node *restoring = meta_node(graph, tree_string(own, SAVER_RESTORE_OP));
  Value saved = body_value(graph->main, tree_string(own, SAVER_SAVE_TENSOR_NAME));
  if (!prefix || !restoring || !saved.node || !graph_has_checkpoint(part->source)) return;

  if (!saver->prefix) {
    saver->prefix = saver_add_prefix(graph, joining->arena);
    saver->restoring =
        node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR("save/restore_all")});
  }
  Value shared = node_output(saver->prefix, 0);
  Value suffix = add_string(graph, STR("save/suffix"),
                            arena_format(joining->arena, "_part_%zu", saver->saved.count));
  Node *own_prefix = node_add(
      graph,
      (NodeSpec){.op = STR("StringJoin"), .name = STR("save/prefix"), INPUTS(shared, suffix)});
  uint8_t *runs = ARENA_NEW(joining->arena, uint8_t, graph->node_count + 1);
  NodeList pending = {0};
  if (vec_push(context, &pending, saved.node)) mark_ancestors(context, &pending, runs, SAVES);
  if (vec_push(context, &pending, restoring)) mark_ancestors(context, &pending, runs, RESTORES);
  EACH_USE (use, prefix) (void)vec_push(context, &pending, use->consumer);
  while (pending.count && !failed(context)) {
    Node *user = vec_pop(&pending);
    for (uint32_t i = 0; i < user->input_count; i++)
      if (node_input(user, i).node == prefix)
        node_set_input(graph, user, i,
                       runs[user->id] & RESTORES ? shared : node_output(own_prefix, 0));
  }
  vec_free(context, &pending);
  if (failed(context)) return;
  scope_saver_keys(joining, part, runs);
  borrow_checkpoint(joining, part);
  node_add_control_input(graph, saver->restoring, restoring);
  (void)vec_push(context, &saver->saved, saved);
}

// Each part's saver stays, since only it knows how to restore state such as a mutable table.
static void share_saver(Joining *joining) {
  Graph *graph = joining->graph;
  Saver saver = {0};
  for (size_t i = 0; i < joining->count && !failed(graph->context); i++)
    adopt_saver(joining, &joining->parts[i], &saver);
  if (saver.saved.count) {
    Node *all = node_add(graph, (NodeSpec){.op = STR("Pack"),
                                           .name = STR("save/prefixes"),
                                           .inputs = saver.saved.items,
                                           .input_count = saver.saved.count});
    Node *merge =
        node_add(graph, (NodeSpec){.op = STR("MergeV2Checkpoints"),
                                   .name = STR("save/MergeV2Checkpoints"),
                                   INPUTS(node_output(all, 0), node_output(saver.prefix, 0)),
                                   ATTRS({STR("delete_old_dirs"), attr_bool(false)})});
    saver_describe(graph, joining->meta, saver.prefix, merge, saver.restoring);
  }
  vec_free(graph->context, &saver.saved);
}

// ---- Variables in Python

static void carry_collection(Joining *joining, const Part *part, Str name) {
  Tree *own = tree_lookup(part->meta, META_GRAPH_COLLECTION, name);
  EACH_FIELD (item, tree_get(own, COLLECTION_BYTES_LIST), LIST_ITEM)
    tree_add(meta_collection(joining->meta, name, COLLECTION_BYTES_LIST), LIST_ITEM, item->bytes);
}

static void collect_variables(Joining *joining, const Part *part) {
  carry_collection(joining, part, GLOBAL_VARIABLES);
  carry_collection(joining, part, TRAINABLE_VARIABLES);
  carry_collection(joining, part, LOCAL_VARIABLES);
  VariableLists lists = {.meta = joining->meta};
  for (size_t i = 0; i < part->variable_count && !failed(joining->graph->context); i++) {
    Node *variable = body_node(joining->graph->main, part->variables[i].node);
    if (variable) variable_lists_add(&lists, variable, part->variables[i].is_trainable);
  }
}

// ---- Assets

// `names` maps the names that are taken to their files.
static void carry_asset(Joining *joining, const Part *part, Map *names, Tree *asset) {
  Context *context = joining->graph->context;
  Str name = tree_string(asset, ASSET_FILE_NAME);
  const char *path = document_asset_path(joining->arena, part->source->document, name);
  if (!path) {
    fail_within(context, "%s: the asset %s", part->label, QUOTED(name));
    return;
  }
  const char *owner;
  while (!failed(context) && (owner = map_get(names, name)) && strcmp(owner, path) != 0)
    name = arena_format(joining->arena, "%s_%.*s", part->scope.data, (int)name.size, name.data);
  if (failed(context)) return;
  if (!map_get(names, name) && map_put(context, names, name, (void *)path))
    document_add_asset(joining->graph->document, name, path);
  tree_set(asset, ASSET_FILE_NAME, name);
  tree_add(joining->meta, META_GRAPH_ASSET, tree_encode(asset));
}

static void share_assets(Joining *joining) {
  Map names = {0};
  for (size_t i = 0; i < joining->count; i++) {
    const Part *part = &joining->parts[i];
    EACH_FIELD (asset, part->meta, META_GRAPH_ASSET) carry_asset(joining, part, &names, asset);
    if (tree_first(part->meta, META_GRAPH_ASSET)) continue; // A loader then ignores the collection.
    Tree *collection = tree_lookup(part->meta, META_GRAPH_COLLECTION, STR(ASSET_COLLECTION));
    EACH_FIELD (any, tree_get(collection, COLLECTION_ANY_LIST), LIST_ITEM)
      carry_asset(joining, part, &names, tree_get(any, ANY_VALUE));
  }
  map_free(joining->graph->context, &names);
}

static void share_initializer(Joining *joining) {
  Graph *graph = joining->graph;
  NodeList nodes = {0};
  for (size_t i = 0; i < joining->count; i++)
    meta_initializers(graph, joining->parts[i].meta, &nodes);
  Node *group =
      nodes.count ? node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR("main_op")}) : NULL;
  for (size_t i = 0; i < nodes.count; i++) node_add_control_input(graph, group, nodes.items[i]);
  if (group) meta_set_main_op(joining->meta, group->name);
  vec_free(graph->context, &nodes);
}

bool parts_share_startup(Joining *joining) {
  share_saver(joining);
  for (size_t i = 0; i < joining->count && !failed(joining->graph->context); i++)
    collect_variables(joining, &joining->parts[i]);
  if (!failed(joining->graph->context)) share_assets(joining);
  if (!failed(joining->graph->context)) share_initializer(joining);
  return !failed(joining->graph->context);
}
