#include "model/variable_lists.h"

#include "graph/build.h"
#include "model/objects.h"
#include "model/saver.h"

typedef struct {
  Graph *graph;
  Tree *meta;
  CheckpointNames names;
  Tree **objects;
  size_t object_count;
  Node *initializer; // A description must name one, though the saver gives the values.
  Tree *all, *trainable;
} Lists;

// The checkpoint numbers its objects as the object graph does.
static bool is_trainable(const Lists *lists, Str key) {
  const MapEntry *entry = map_find(&lists->names.objects, key);
  Tree *variable = entry && (size_t)entry->number < lists->object_count
                       ? tree_get(lists->objects[entry->number], OBJECT_VARIABLE)
                       : NULL;
  const Tree *flag = tree_get(variable, SAVED_VARIABLE_TRAINABLE);
  return flag && flag->value;
}

static void add_item(Lists *lists, Tree **list, const char *name, Str description) {
  if (!*list)
    *list = tree_add(tree_insert(lists->meta, META_GRAPH_COLLECTION, str_from(name)),
                     COLLECTION_BYTES_LIST, STR(""));
  tree_add(*list, LIST_ITEM, description);
}

static Str first_output_of(Arena *arena, const Node *node) {
  return arena_format(arena, "%.*s:0", (int)node->name.size, node->name.data);
}

static void add_variable(Lists *lists, Node *variable, Str key) {
  Graph *graph = lists->graph;
  Arena *arena = lists->meta->arena;
  if (!lists->initializer)
    lists->initializer = node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR("restored")});
  Str name = arena_format(arena, "%.*s/Read", (int)variable->name.size, variable->name.data);
  const Node *read =
      node_add(graph, (NodeSpec){.op = STR("ReadVariableOp"),
                                 .name = name,
                                 INPUTS(node_output(variable, 0)),
                                 ATTRS({STR("dtype"), attr_type(node_type(variable, "dtype"))})});
  if (failed(graph->context)) return;
  Tree *description = tree_parse(arena, STR(""));
  tree_add(description, VARIABLE_DEF_VARIABLE_NAME, first_output_of(arena, variable));
  tree_add(description, VARIABLE_DEF_INITIALIZER_NAME, lists->initializer->name);
  tree_add(description, VARIABLE_DEF_SNAPSHOT_NAME, first_output_of(arena, read));
  tree_set_number(description, VARIABLE_DEF_IS_RESOURCE, true);
  tree_set_number(description, VARIABLE_DEF_TRAINABLE, is_trainable(lists, key));
  Str bytes = tree_encode(description);
  add_item(lists, &lists->all, "variables", bytes);
  if (is_trainable(lists, key)) add_item(lists, &lists->trainable, "trainable_variables", bytes);
}

bool add_variable_lists(Graph *graph, Tree *meta, const Restored *restored) {
  if (failed(graph->context) || graph->document->target == CONTAINER_GRAPH_DEF ||
      tree_lookup(meta, META_GRAPH_COLLECTION, STR("variables")) ||
      tree_lookup(meta, META_GRAPH_COLLECTION, STR("trainable_variables")))
    return !failed(graph->context);
  Lists lists = {.graph = graph, .meta = meta};
  lists.objects = objects_list(meta, &lists.object_count);
  checkpoint_names_read(meta->arena, &lists.names,
                        graph_stored_tensor(graph, OBJECT_GRAPH_KEY).checkpoint);
  Map seen = {0};
  uint32_t known_count = graph->node_count;
  EACH_NODE (node, graph->main)
    if (keep_going(graph->context) && node->id < known_count && restored[node->id].key.data &&
        value_dtype(node_output(node, 0)) == DT_RESOURCE &&
        is_first_to_restore(meta->arena, &seen, restored[node->id]))
      add_variable(&lists, node, restored[node->id].key);
  map_free(graph->context, &seen);
  checkpoint_names_free(graph->context, &lists.names);
  return !failed(graph->context);
}
