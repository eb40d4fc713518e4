#include "model/variable_lists.h"

#include "graph/build.h"
#include "model/narrow.h"
#include "model/objects.h"
#include "model/saver.h"

typedef struct {
  CheckpointNames names;
  Tree **objects;
  size_t count;
} Objects;

// The checkpoint numbers its objects as the object graph does.
static bool was_trainable(const Objects *known, Str key) {
  const MapEntry *entry = map_find(&known->names.objects, key);
  Tree *variable = entry && (size_t)entry->number < known->count
                       ? tree_get(known->objects[entry->number], OBJECT_VARIABLE)
                       : NULL;
  const Tree *flag = tree_get(variable, SAVED_VARIABLE_TRAINABLE);
  return flag && flag->value;
}

Tree *meta_collection(Tree *meta, Str name, uint32_t kind) {
  Tree *collection = tree_lookup(meta, META_GRAPH_COLLECTION, name);
  if (!collection) collection = tree_insert(meta, META_GRAPH_COLLECTION, name);
  Tree *list = tree_get(collection, kind);
  return list ? list : tree_add(collection, kind, STR(""));
}

static void add_item(Tree *meta, Str name, Str description) {
  tree_add(meta_collection(meta, name, COLLECTION_BYTES_LIST), LIST_ITEM, description);
}

static Str first_output_of(Arena *arena, const Node *node) {
  return arena_format(arena, "%.*s:0", (int)node->name.size, node->name.data);
}

bool variable_lists_add(VariableLists *lists, Node *variable, bool is_trainable) {
  Graph *graph = variable->body->graph;
  Arena *arena = lists->meta->arena;
  if (!lists->initializer)
    lists->initializer = node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR("restored")});
  Str name = arena_format(arena, "%.*s/Read", (int)variable->name.size, variable->name.data);
  const Node *read =
      node_add(graph, (NodeSpec){.op = STR("ReadVariableOp"),
                                 .name = name,
                                 INPUTS(node_output(variable, 0)),
                                 ATTRS({STR("dtype"), attr_type(node_type(variable, "dtype"))})});
  if (failed(graph->context)) return false;
  Tree *description = tree_parse(arena, STR(""));
  tree_add(description, VARIABLE_DEF_VARIABLE_NAME, first_output_of(arena, variable));
  tree_add(description, VARIABLE_DEF_INITIALIZER_NAME, lists->initializer->name);
  tree_add(description, VARIABLE_DEF_SNAPSHOT_NAME, first_output_of(arena, read));
  tree_set_number(description, VARIABLE_DEF_IS_RESOURCE, true);
  tree_set_number(description, VARIABLE_DEF_TRAINABLE, is_trainable);
  Str bytes = tree_encode(description);
  add_item(lists->meta, GLOBAL_VARIABLES, bytes);
  if (is_trainable) add_item(lists->meta, TRAINABLE_VARIABLES, bytes);
  return !failed(graph->context);
}

bool add_variable_lists(Graph *graph, Tree *meta, const Restored *restored) {
  if (failed(graph->context) || graph->document->target == CONTAINER_GRAPH_DEF ||
      tree_lookup(meta, META_GRAPH_COLLECTION, GLOBAL_VARIABLES) ||
      tree_lookup(meta, META_GRAPH_COLLECTION, TRAINABLE_VARIABLES))
    return !failed(graph->context);
  VariableLists lists = {.meta = meta};
  Objects known = {0};
  known.objects = objects_list(meta, &known.count);
  checkpoint_names_read(meta->arena, &known.names,
                        graph_stored_tensor(graph, OBJECT_GRAPH_KEY).checkpoint);
  Map seen = {0};
  uint32_t known_count = graph->node_count;
  EACH_NODE (node, graph->main)
    if (keep_going(graph->context) && node->id < known_count && restored[node->id].key.data &&
        value_dtype(node_output(node, 0)) == DT_RESOURCE &&
        is_first_to_restore(meta->arena, &seen, restored[node->id]))
      variable_lists_add(&lists, node, was_trainable(&known, restored[node->id].key));
  map_free(graph->context, &seen);
  checkpoint_names_free(graph->context, &known.names);
  return !failed(graph->context);
}
