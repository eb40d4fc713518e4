#include "model/default_signature.h"

#include "graph/effects.h"
#include "graph/keep.h"
#include "model/signature_edit.h"

enum { MOST_LISTED_KEYS = 8, MOST_OUTPUTS_OF_NODE = 1024 };

typedef VEC(SignatureEnd) Ends;

static void tag_for_serving(Tree *meta) {
  Tree *info = tree_get(meta, META_GRAPH_INFO);
  if (!info) info = tree_add(meta, META_GRAPH_INFO, STR(""));
  if (!tree_first(info, META_INFO_TAG)) tree_add(info, META_INFO_TAG, STR("serve"));
}

static bool can_be_served(Value value) {
  DType dtype = value_dtype(value);
  return dtype != DT_INVALID && dtype != DT_RESOURCE && dtype != DT_VARIANT && !dtype_is_ref(dtype);
}

static void add_outputs(Arena *arena, Node *node, Ends *outputs) {
  int64_t count = node_output_count(node);
  for (int32_t port = 0; port < count && count <= MOST_OUTPUTS_OF_NODE; port++) {
    Str key = port ? arena_format(arena, "%.*s_%d", (int)node->name.size, node->name.data, port)
                   : node->name;
    if (can_be_served(node_output(node, port)) && !(port && body_node(node->body, key)))
      (void)vec_push(arena->context, outputs, (SignatureEnd){key, node_output(node, port)});
  }
}

// A run of the signature is not to train, save or restore the model.
static bool *mark_writers(Arena *arena, const Graph *graph) {
  bool *writes = ARENA_NEW(arena, bool, graph->node_count + 1);
  NodeList pending = {0};
  EACH_NODE (node, graph->main)
    if (writes && (node_has_trait(node, TRAIT_WRITES_VARIABLE) || node_is(node, "SaveV2") ||
                   (node_keep_reasons(node) & KEEP_SAVER)))
      writes[node->id] = vec_push(graph->context, &pending, node);
  while (pending.count && keep_going(graph->context)) {
    const Node *node = vec_pop(&pending);
    EACH_USE (use, node)
      if (!writes[use->consumer->id])
        writes[use->consumer->id] = vec_push(graph->context, &pending, use->consumer);
  }
  vec_free(graph->context, &pending);
  return failed(graph->context) ? NULL : writes;
}

static bool has_real_uses(const Node *node) {
  EACH_USE (use, node)
    if (!node_is_pseudo(use->consumer)) return true;
  return false;
}

static void find_outputs(Arena *arena, Graph *graph, Ends *outputs) {
  EACH_NODE (node, graph->main)
    if ((node_keep_reasons(node) & KEEP_ASKED) && !node_is_placeholder(node))
      add_outputs(arena, node, outputs);
  const bool *writes = outputs->count ? NULL : mark_writers(arena, graph);
  EACH_NODE (node, graph->main)
    if (writes && !writes[node->id] && node->input_count && !has_real_uses(node) &&
        !(node->flags & NODE_DUPLICATE) &&
        !node_has_trait(node, TRAIT_PLACEHOLDER | TRAITS_FLOW_START) &&
        node_own_effect(node) != EFFECT_READS_STATE)
      add_outputs(arena, node, outputs);
}

static void list_keys(Buffer *out, const SignatureTensor *tensors, size_t count) {
  for (size_t i = 0; i < count && i < MOST_LISTED_KEYS; i++)
    buffer_format(out, "%s%s", i ? ", " : "", QUOTED(tensors[i].key));
  if (count > MOST_LISTED_KEYS) buffer_format(out, " and %zu more", count - MOST_LISTED_KEYS);
  if (count == 0) buffer_append(out, STR("nothing"));
}

static void note_signature(Arena *arena, Graph *graph) {
  size_t count;
  const Signature *all = graph_signatures(arena, graph, &count);
  const Signature *signature = signature_named(all, count, DEFAULT_SIGNATURE);
  if (!signature) return;
  Buffer text = {.context = graph->context};
  list_keys(&text, signature->inputs, signature->input_count);
  buffer_append(&text, STR(" and gives "));
  list_keys(&text, signature->outputs, signature->output_count);
  graph_note(graph, NULL,
             "the graph had no signature, so serving_default takes %.*s; set_signature makes "
             "another",
             (int)text.size, text.data);
  buffer_free(&text);
}

bool graph_make_servable(Graph *graph) {
  Arena arena = {.context = graph->context};
  Tree *meta = meta_open(&arena, graph);
  tag_for_serving(meta);
  Ends outputs = {0};
  if (meta_store(graph, meta) && !tree_first(meta, META_GRAPH_SIGNATURE))
    find_outputs(&arena, graph, &outputs);
  if (outputs.count && signature_set(graph, DEFAULT_SIGNATURE, (SignatureEnds){0},
                                     (SignatureEnds){outputs.items, outputs.count}))
    note_signature(&arena, graph);
  vec_free(graph->context, &outputs);
  arena_free(&arena);
  return !failed(graph->context);
}
