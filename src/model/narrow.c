#include "model/narrow.h"

#include "graph/build.h"
#include "graph/keep.h"
#include "model/assets.h"
#include "model/objects.h"
#include "model/signature.h"
#include "model/structure.h"
#include "model/sweep.h"

#define MAIN_OP_COLLECTION "saved_model_main_op"
#define LEGACY_OP_COLLECTION "legacy_init_op"

typedef enum {
  FOR_TRAINING,
  FOR_CHECKPOINT,
  FOR_STARTING, // It serves the initializers.
  INITIALIZERS,
} Purpose;

// Where several collections hold initializers, a loader runs the first.
static const struct {
  const char *name;
  Purpose purpose;
} collections[] = {
    {MAIN_OP_COLLECTION, INITIALIZERS},  {LEGACY_OP_COLLECTION, INITIALIZERS},
    {"table_initializer", INITIALIZERS}, {ASSET_COLLECTION, FOR_STARTING},
    {"asset_filepaths", FOR_STARTING},   {"local_variables", FOR_STARTING},
    {"variables", FOR_CHECKPOINT},       {"trainable_variables", FOR_CHECKPOINT},
    {"global_step", FOR_CHECKPOINT},
};

static void drop_collections_up_to(Tree *meta, Purpose last) {
  EACH_FIELD (entry, meta, META_GRAPH_COLLECTION) {
    Purpose purpose = FOR_TRAINING;
    for (size_t i = 0; i < COUNT_OF(collections); i++)
      if (str_is(tree_string(entry, MAP_KEY), collections[i].name))
        purpose = collections[i].purpose;
    if (purpose <= last) tree_remove(entry);
  }
}

static void add_named(const Graph *graph, Str spelling, NodeList *nodes) {
  Node *node = meta_node(graph, spelling);
  if (node) (void)vec_push(graph->context, nodes, node);
}

bool meta_restorers(const Graph *graph, Tree *meta, NodeList *nodes) {
  add_named(graph, tree_string(tree_get(meta, META_GRAPH_SAVER), SAVER_RESTORE_OP), nodes);
  return !failed(graph->context);
}

bool meta_initializers(const Graph *graph, Tree *meta, NodeList *nodes) {
  size_t before = nodes->count;
  EACH_FIELD (entry, tree_lookup(meta, META_GRAPH_SIGNATURE, INIT_SIGNATURE), SIGNATURE_OUTPUT)
    add_named(graph, tree_string(tree_get(entry, MAP_VALUE), TENSOR_INFO_NAME), nodes);
  for (size_t i = 0; i < COUNT_OF(collections) && nodes->count == before; i++) {
    if (collections[i].purpose != INITIALIZERS) continue;
    Tree *collection = tree_lookup(meta, META_GRAPH_COLLECTION, str_from(collections[i].name));
    EACH_FIELD (name, tree_get(collection, COLLECTION_NODE_LIST), LIST_ITEM)
      add_named(graph, name->bytes, nodes);
  }
  return !failed(graph->context);
}

bool meta_variables(const Graph *graph, Tree *meta, Str collection, NodeList *nodes) {
  Tree *list =
      tree_get(tree_lookup(meta, META_GRAPH_COLLECTION, collection), COLLECTION_BYTES_LIST);
  EACH_FIELD (item, list, LIST_ITEM)
    add_named(graph, wire_get_bytes(item->bytes, VARIABLE_DEF_VARIABLE_NAME), nodes);
  return !failed(graph->context);
}

bool meta_has_main_op(Tree *meta) {
  return tree_lookup(meta, META_GRAPH_SIGNATURE, INIT_SIGNATURE) ||
         tree_lookup(meta, META_GRAPH_COLLECTION, STR(MAIN_OP_COLLECTION)) ||
         tree_lookup(meta, META_GRAPH_COLLECTION, STR(LEGACY_OP_COLLECTION));
}

void meta_set_main_op(Tree *meta, Str name) {
  Tree *collection = tree_lookup(meta, META_GRAPH_COLLECTION, STR(MAIN_OP_COLLECTION));
  if (!collection) collection = tree_insert(meta, META_GRAPH_COLLECTION, STR(MAIN_OP_COLLECTION));
  tree_add(tree_set(collection, COLLECTION_NODE_LIST, STR("")), LIST_ITEM, name);
}

void meta_drop_training(Tree *meta) {
  drop_collections_up_to(meta, FOR_TRAINING);
}

bool meta_keep_signature(Graph *graph, Tree *meta, Str name) {
  if (!signature_find(graph, meta, name)) return false;
  EACH_FIELD (entry, meta, META_GRAPH_SIGNATURE) {
    Str key = tree_string(entry, MAP_KEY);
    if (!str_equal(key, name) && !str_equal(key, INIT_SIGNATURE)) tree_remove(entry);
  }
  meta_drop_training(meta);
  return objects_forget_unused(meta);
}

static void drop_init_signature(Tree *meta) {
  EACH_FIELD (entry, meta, META_GRAPH_SIGNATURE)
    if (str_equal(tree_string(entry, MAP_KEY), INIT_SIGNATURE)) tree_remove(entry);
}

// Without an object graph, tf.saved_model.load takes every signature for a function of its inputs.
static void collect_init_signature(Tree *meta) {
  Tree *signature = tree_lookup(meta, META_GRAPH_SIGNATURE, INIT_SIGNATURE);
  Tree *info = tree_lookup(signature, SIGNATURE_OUTPUT, INIT_SIGNATURE);
  if (!info) return;
  meta_set_main_op(meta, tree_string(info, TENSOR_INFO_NAME));
  drop_init_signature(meta);
}

static void open_ragged_sizes(Tree *meta) {
  static const uint32_t sides[] = {SIGNATURE_INPUT, SIGNATURE_OUTPUT};
  EACH_FIELD (signature, meta, META_GRAPH_SIGNATURE)
    for (size_t i = 0; i < COUNT_OF(sides); i++)
      EACH_FIELD (entry, tree_get(signature, MAP_VALUE), sides[i])
        type_spec_open_ragged_sizes(
            tree_get(tree_get(tree_get(entry, MAP_VALUE), TENSOR_INFO_COMPOSITE),
                     COMPOSITE_TENSOR_TYPE_SPEC));
}

void meta_drop_objects(Tree *meta) {
  if (tree_first(meta, META_GRAPH_OBJECT_GRAPH)) open_ragged_sizes(meta);
  collect_init_signature(meta);
  tree_clear(meta, META_GRAPH_OBJECT_GRAPH);
}

void meta_drop_checkpoint(Tree *meta) {
  meta_drop_objects(meta);
  tree_clear(meta, META_GRAPH_SAVER);
  drop_collections_up_to(meta, FOR_CHECKPOINT);
}

static void keep_initializers(Graph *graph, const NodeList *initializers) {
  Node *group = initializers->items[0];
  if (initializers->count > 1 || !str_is(group->name, INITIALIZER_NAME)) {
    Node *namesake = body_node(graph->main, STR(INITIALIZER_NAME));
    if (namesake && !node_keep_reasons(namesake))
      node_rename(graph, namesake, body_unique_name(graph->main, namesake->name));
    group = node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR(INITIALIZER_NAME)});
    for (size_t i = 0; i < initializers->count; i++)
      node_add_control_input(graph, group, initializers->items[i]);
  }
  if (group && graph_keep(graph, group->name))
    graph_warn(graph, NULL, "the graph has tables or other state: run %s once before its outputs",
               QUOTED(group->name));
}

enum { OUTPUTS_USE = 1 << 0, INITIALIZERS_USE = 1 << 1, SAVER_USES = 1 << 2 };

static bool is_state_shared(const Graph *graph, const uint8_t *marks, uint8_t some, uint8_t other) {
  EACH_NODE (node, graph->main)
    if ((marks[node->id] & some) && (marks[node->id] & other) && node_holds_state(node))
      return true;
  return false;
}

static void drop_startup(Tree *meta) {
  drop_init_signature(meta);
  tree_clear(meta, META_GRAPH_ASSET);
  tree_clear(meta, META_GRAPH_COLLECTION);
  tree_clear(meta, META_GRAPH_OBJECT_GRAPH);
}

// Without a main op, TensorFlow's default one fills the local variables too.
static void add_local_initializers(Graph *graph, const NodeList *locals, const uint8_t *marks,
                                   NodeList *initializers) {
  NodeList used = {0};
  for (size_t i = 0; i < locals->count; i++)
    if (marks[locals->items[i]->id] & OUTPUTS_USE)
      (void)vec_push(graph->context, &used, locals->items[i]);
  if (used.count) initializers_of_state(graph, &used, initializers);
  vec_free(graph->context, &used);
}

static uint8_t *mark_uses(Graph *graph, Tree *meta, const NodeList *locals,
                          NodeList *initializers) {
  Context *context = graph->context;
  uint8_t *marks = ARENA_NEW(meta->arena, uint8_t, graph->node_count + 1);
  NodeList pending = {0};
  graph_kept_nodes(graph, KEEP_ASKED | KEEP_SIGNATURE | KEEP_RETVAL, &pending);
  if (mark_ancestors(context, &pending, marks, OUTPUTS_USE))
    add_local_initializers(graph, locals, marks, initializers);
  for (size_t i = 0; i < initializers->count; i++)
    (void)vec_push(context, &pending, initializers->items[i]);
  mark_ancestors(context, &pending, marks, INITIALIZERS_USE);
  meta_restorers(graph, meta, &pending);
  mark_ancestors(context, &pending, marks, SAVER_USES);
  vec_free(context, &pending);
  return failed(context) ? NULL : marks;
}

bool meta_unwrap(Graph *graph, Tree *meta, bool *needs_checkpoint) {
  NodeList initializers = {0}, locals = {0};
  Assets assets = {0};
  assets_detach(graph, meta, &assets);
  meta_initializers(graph, meta, &initializers);
  if (!meta_has_main_op(meta)) meta_variables(graph, meta, LOCAL_VARIABLES, &locals);
  drop_startup(meta);
  const uint8_t *marks =
      meta_store(graph, meta) ? mark_uses(graph, meta, &locals, &initializers) : NULL;
  if (marks) {
    bool needs_initializers = is_state_shared(graph, marks, OUTPUTS_USE, INITIALIZERS_USE);
    uint8_t users = OUTPUTS_USE | (needs_initializers ? INITIALIZERS_USE : 0);
    *needs_checkpoint = is_state_shared(graph, marks, users, SAVER_USES);
    if (needs_initializers) keep_initializers(graph, &initializers);
  }
  if (assets.count && sweep_main_graph(graph) && sweep_functions(graph, true))
    assets_embed(graph, &assets);
  vec_free(graph->context, &initializers);
  vec_free(graph->context, &locals);
  vec_free(graph->context, &assets);
  return !failed(graph->context);
}

bool meta_store_and_sweep(Graph *graph, const Tree *meta, bool keeps_gradients) {
  return meta_store(graph, meta) && sweep_main_graph(graph) &&
         sweep_functions(graph, keeps_gradients);
}
