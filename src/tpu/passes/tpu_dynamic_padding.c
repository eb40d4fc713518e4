// Moves the padding map of an outlined cluster from its calls to its function's arguments.
#include "graph/edit.h"
#include "rewrite/pass.h"
#include "tpu/cluster.h"

static bool index_arguments(Arena *arena, InputIndex *inputs, const Node *call,
                            const Body *function) {
  Attr indices = node_own_attr(call, STR(CALL_INDICES_ATTR)), index;
  if (attr_count(indices) != function->arguments.count ||
      (function->arguments.count && indices.kind != ATTR_INT))
    return node_fail(call, STATUS_FAILED, CALL_INDICES_ATTR " needs an int for each argument");
  size_t position = 0;
  for (AttrItems items = attr_items(indices); attr_next(&items, &index); position++)
    if (!input_index_add(arena, inputs, call, index.integer, position)) return false;
  return true;
}

static bool annotate(Arena *arena, Node *argument, const Padding *paddings, size_t count) {
  Attr *dimensions = ARENA_NEW(arena, Attr, count), *sizes = ARENA_NEW(arena, Attr, count);
  if (!dimensions || !sizes) return false;
  for (size_t i = 0; i < count; i++) {
    dimensions[i] = attr_int(paddings[i].dimension);
    sizes[i] = attr_int((int64_t)paddings[i].size);
  }
  NamedAttr lists[] = {{STR("padding_arg_indices"), attr_list(arena, sizes, count)},
                       {STR("shape_indices"), attr_list(arena, dimensions, count)}};
  return node_set_attr(argument->body->graph, argument, STR("_padding_map"),
                       attr_func(arena, STR(""), lists, COUNT_OF(lists)));
}

static bool annotate_arguments(Node *call, Body *function) {
  Context *context = node_context(call);
  Arena arena = {.context = context};
  InputIndex inputs = {0};
  PaddingList paddings = {0};
  if (index_arguments(&arena, &inputs, call, function))
    read_paddings(&paddings, call, node_own_attr(call, STR(CALL_PADDING_ATTR)), &inputs);
  for (size_t at = 0, count; at < paddings.count && keep_going(context); at += count) {
    count = padding_run(&paddings, at);
    annotate(&arena, function->arguments.items[paddings.items[at].value], &paddings.items[at],
             count);
  }
  vec_free(context, &paddings);
  map_free(context, &inputs.positions);
  arena_free(&arena);
  return !failed(context);
}

// The function of a replicated cluster, when the node is a call of one.
static Body *replicated_function(const Node *node) {
  Body *function = node_call_target(node);
  bool is_replicated = function && attr_exists(node_own_attr(node, STR(CALL_INDICES_ATTR))) &&
                       node_int(node, CALL_REPLICA_COUNT_ATTR, 0) != 1;
  return is_replicated ? function : NULL;
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  bool *is_done = mem_zeroed(graph->context, graph->bodies.count, sizeof *is_done);
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) {
      if (!keep_going(graph->context)) break;
      if (node_is(node, "TPUReplicateMetadata") && attr_count(node_attr(node, STR("padding_map"))))
        node_fail(node, STATUS_DECLINED, "its cluster has no function yet; run tpu_outline first");
      Body *function = replicated_function(node);
      if (!function || is_done[function->id]) continue;
      is_done[function->id] = true;
      annotate_arguments(node, function);
    }
  }
  mem_free(graph->context, is_done);
  return !failed(graph->context);
}

const Pass pass_tpu_dynamic_padding = {
    .name = "tpu_dynamic_padding",
    .doc = "Marks the padded arguments of outlined TPU clusters. Each gets a `_padding_map` that "
           "lists its padded dimensions and the arguments that hold their real sizes.",
    .keeps_shapes = true,
    .run = run,
};
