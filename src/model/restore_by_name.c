#include "model/restore_by_name.h"

static bool declared_shape(Arena *arena, Shape *shape, const Node *variable) {
  Attr attr =
      variable && node_is_variable(variable) ? node_attr(variable, STR("shape")) : (Attr){0};
  return attr_is(attr, ATTR_SHAPE) && attr_to_shape(arena, shape, attr);
}

// As in "10 4 0,5:0,4". The part starts at `start` along the axis where it is the smaller.
static Str spell_slice(Arena *arena, Shape whole, Shape part, int64_t *start) {
  Buffer text = {.context = arena->context};
  for (int axis = 0; axis < whole.rank; axis++)
    buffer_format(&text, "%lld ", (long long)whole.dims[axis]);
  for (int axis = 0; axis < whole.rank; axis++) {
    bool is_split = part.dims[axis] > 0 && part.dims[axis] < whole.dims[axis];
    buffer_format(&text, "%s%lld,%lld", axis ? ":" : "", is_split ? (long long)*start : 0,
                  (long long)part.dims[axis]);
    if (is_split && *start <= INT64_MAX - part.dims[axis]) *start += part.dims[axis];
  }
  Str slice = arena_copy(arena, buffer_str(&text));
  buffer_free(&text);
  return slice;
}

// The variables KEY/part_0, KEY/part_1 and so on lie end to end in the tensor KEY.
static void name_parts(Arena *arena, Restored *restored, const Graph *graph, Checkpoint *checkpoint,
                       Str key) {
  CheckpointTensor tensor;
  Shape whole, shape;
  if (!checkpoint_has(checkpoint, key) || !checkpoint_describe(checkpoint, key, &tensor) ||
      !shape_decode(arena, &whole, tensor.shape))
    return;
  int64_t start = 0;
  for (size_t i = 0; !failed(arena->context); i++) {
    const Node *part =
        body_node(graph->main, arena_format(arena, "%.*s/part_%zu", (int)key.size, key.data, i));
    if (!declared_shape(arena, &shape, part) || shape.rank != whole.rank) return;
    restored[part->id] = (Restored){.key = key, .slice = spell_slice(arena, whole, shape, &start)};
  }
}

// The nodes of a saver are often there, though nothing says which of them to run.
static void find_restorers(const Graph *graph, NodeList *restorers) {
  EACH_NODE (node, graph->main)
    for (size_t i = 0; i < node->input_count; i++) {
      const Node *source = node_input(node, i).node;
      if (node_is(source, "Identity") && source->input_count) source = node_input(source, 0).node;
      if (node_is(source, "RestoreV2")) (void)vec_push(graph->context, restorers, node);
    }
}

static void name_variable(Restored *restored, const Node *variable, const CheckpointNames *known) {
  const Str names[] = {node_string(variable, "shared_name"), variable->name};
  if (!checkpoint_find_key(known, restored->key).data) *restored = (Restored){0};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (checkpoint_find_key(known, names[i]).data) *restored = (Restored){.key = names[i]};
}

Restored *restored_by_name(Arena *arena, Graph *graph, const CheckpointNames *names,
                           NodeList *restorers) {
  find_restorers(graph, restorers);
  Restored *restored = find_restored(arena, graph, restorers);
  if (!restored) return NULL;
  EACH_NODE (node, graph->main)
    if (node_is_variable(node)) name_variable(&restored[node->id], node, names);
  Str suffix = STR("/part_0");
  EACH_NODE (node, graph->main)
    if (node_is_variable(node) && !restored[node->id].key.data && str_ends_with(node->name, suffix))
      name_parts(arena, restored, graph, names->checkpoint,
                 str_take(node->name, node->name.size - suffix.size));
  return failed(graph->context) ? NULL : restored;
}
