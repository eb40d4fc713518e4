#include "model/saver.h"

#include "format/fields.h"
#include "graph/build.h"
#include "model/narrow.h"
#include "model/signature.h"

enum { CHECKPOINT_FORMAT = 2, USUAL_KEPT_COUNT = 5, SAVE_INPUTS = 3 };

bool graph_has_saver(const Graph *graph) {
  return wire_get_bytes(graph->meta_graph, META_GRAPH_SAVER).data != NULL;
}

Restored *saver_restored(Arena *arena, Graph *graph) {
  NodeList restorers = {0};
  meta_restorers(graph, meta_open(arena, graph), &restorers);
  Restored *restored = failed(graph->context) ? NULL : find_restored(arena, graph, &restorers);
  vec_free(graph->context, &restorers);
  return restored;
}

// The tensors that a SaveV2 or a RestoreV2 handles.
typedef struct {
  Str *keys, *slices;
  Attr *dtypes;
  Node **variables;
  size_t count;
} Batch;

static bool start_batch(Arena *arena, Batch *batch, size_t room) {
  *batch = (Batch){ARENA_NEW(arena, Str, room), ARENA_NEW(arena, Str, room),
                   ARENA_NEW(arena, Attr, room), ARENA_NEW(arena, Node *, room), 0};
  return !failed(arena->context);
}

static void add_to_batch(Batch *batch, Node *variable, Restored restored) {
  batch->keys[batch->count] = restored.key;
  batch->slices[batch->count] = restored.slice;
  batch->dtypes[batch->count] = attr_type(node_type(variable, "dtype"));
  batch->variables[batch->count++] = variable;
}

static Value add_strings(Graph *graph, Str name, Shape shape, const Str *strings) {
  int64_t count = shape_element_count(shape);
  return constant_add(graph, (NodeSpec){.name = name},
                      &(Tensor){DT_STRING, shape, count, count, strings});
}

Node *saver_add_prefix(Graph *graph, Arena *arena) {
  Value usual = add_strings(graph, STR("save/filename"), SHAPE_SCALAR, &STR("model"));
  return node_add(graph, (NodeSpec){.op = STR("PlaceholderWithDefault"),
                                    .name = STR("save/Const"),
                                    INPUTS(usual),
                                    ATTRS({STR("shape"), attr_shape(arena, SHAPE_SCALAR)})});
}

// SaveV2 and RestoreV2 start with the same inputs. `inputs` has room for those before its `extra`.
static Node *add_batch_op(Graph *graph, Arena *arena, const char *op, Node *prefix,
                          const Batch *batch, Value *inputs, size_t extra) {
  Shape shape = {1, &(int64_t){(int64_t)batch->count}};
  inputs[0] = node_output(prefix, 0);
  inputs[1] =
      add_strings(graph, arena_format(arena, "save/%s/tensor_names", op), shape, batch->keys);
  inputs[2] =
      add_strings(graph, arena_format(arena, "save/%s/shape_and_slices", op), shape, batch->slices);
  return node_add(
      graph, (NodeSpec){.op = str_from(op),
                        .name = arena_format(arena, "save/%s", op),
                        .inputs = inputs,
                        .input_count = SAVE_INPUTS + extra,
                        ATTRS({STR("dtypes"), attr_list(arena, batch->dtypes, batch->count)})});
}

static bool is_resource(Node *variable) {
  return value_dtype(node_output(variable, 0)) == DT_RESOURCE;
}

static Node *add_saving(Graph *graph, Arena *arena, Node *prefix, const Batch *batch) {
  Value *inputs = ARENA_NEW(arena, Value, SAVE_INPUTS + batch->count);
  if (!inputs) return NULL;
  for (size_t i = 0; i < batch->count; i++) {
    Node *value = batch->variables[i];
    if (is_resource(value))
      value = node_add(graph, (NodeSpec){.op = STR("ReadVariableOp"),
                                         .name = STR("save/ReadVariableOp"),
                                         INPUTS(node_output(value, 0)),
                                         ATTRS({STR("dtype"), batch->dtypes[i]})});
    inputs[SAVE_INPUTS + i] = node_output(value, 0);
  }
  return add_batch_op(graph, arena, "SaveV2", prefix, batch, inputs, batch->count);
}

static Node *add_restoring(Graph *graph, Arena *arena, Node *prefix, const Batch *batch) {
  Value inputs[SAVE_INPUTS];
  Node *restore = add_batch_op(graph, arena, "RestoreV2", prefix, batch, inputs, 0);
  Node *all = node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR("save/restore_all")});
  for (size_t i = 0; i < batch->count && !failed(graph->context); i++) {
    Node *variable = batch->variables[i];
    Node *assign = node_add(
        graph, (NodeSpec){.op = is_resource(variable) ? STR("AssignVariableOp") : STR("Assign"),
                          .name = STR("save/Assign"),
                          INPUTS(node_output(variable, 0), node_output(restore, (int32_t)i))});
    // The checkpoint has the last word on the shape of a variable that declares none.
    if (!is_resource(variable))
      node_set_attr(graph, assign, STR("validate_shape"), attr_bool(false));
    node_add_control_input(graph, all, assign);
  }
  return all;
}

bool saver_describe(Graph *graph, Tree *meta, Node *prefix, Node *save, const Node *restoring) {
  Node *saving = identity_add(graph, node_output(prefix, 0), STR("save/control_dependency"));
  if (!node_add_control_input(graph, saving, save)) return false;
  Tree *saver = tree_set(meta, META_GRAPH_SAVER, STR(""));
  tree_set(saver, SAVER_FILENAME_TENSOR_NAME,
           arena_format(meta->arena, "%.*s:0", (int)prefix->name.size, prefix->name.data));
  tree_set(saver, SAVER_SAVE_TENSOR_NAME,
           arena_format(meta->arena, "%.*s:0", (int)saving->name.size, saving->name.data));
  tree_set(saver, SAVER_RESTORE_OP, restoring->name);
  tree_set_number(saver, SAVER_MAX_TO_KEEP, USUAL_KEPT_COUNT);
  tree_set_number(saver, SAVER_VERSION, CHECKPOINT_FORMAT);
  return !failed(graph->context);
}

static bool narrow_checkpoint(Graph *graph, const Batch *batch) {
  Str *keys = ARENA_NEW(&graph->arena, Str, batch->count);
  for (size_t i = 0; keys && i < batch->count; i++)
    keys[i] = arena_copy(&graph->arena, batch->keys[i]);
  return keys &&
         (!graph_has_checkpoint(graph) || graph_narrow_checkpoint(graph, keys, batch->count));
}

bool saver_build(Graph *graph, Tree *meta, const NodeList *variables, const Restored *restored) {
  if (!meta) return false;
  Arena *arena = meta->arena;
  meta_drop_objects(meta);
  tree_clear(meta, META_GRAPH_SAVER);
  EACH_FIELD (entry, meta, META_GRAPH_COLLECTION)
    if (str_is(tree_string(entry, MAP_KEY), "savers")) tree_remove(entry);
  if (variables->count == 0) return !failed(graph->context);

  // Several nodes may stand for one variable, which can be saved only once.
  Batch all, distinct;
  Map seen = {0};
  if (!start_batch(arena, &all, variables->count) ||
      !start_batch(arena, &distinct, variables->count))
    return false;
  for (size_t i = 0; i < variables->count; i++) {
    Restored its = restored[variables->items[i]->id];
    add_to_batch(&all, variables->items[i], its);
    if (is_first_to_restore(arena, &seen, its)) add_to_batch(&distinct, variables->items[i], its);
  }
  map_free(graph->context, &seen);

  Node *prefix = saver_add_prefix(graph, arena);
  Node *save = add_saving(graph, arena, prefix, &distinct);
  const Node *restoring = add_restoring(graph, arena, prefix, &all);
  return saver_describe(graph, meta, prefix, save, restoring) &&
         narrow_checkpoint(graph, &distinct);
}
