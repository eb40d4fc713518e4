// Lets one node stand for all that have the same op, attributes, device and inputs.
#include "format/fields.h"
#include "graph/buffers.h"
#include "graph/effects.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "graph/verify.h"
#include "rewrite/pass.h"

#include <stdlib.h>

// Weights nearly always differ this early, so that the rest of them need not be read.
enum { SAMPLE_SIZE = 64 };

typedef struct {
  Graph *graph;
  Overwritten overwritten;
  Arena scratch; // For one node.
  Buffer key;
  bool key_is_exact; // Otherwise it only samples or hashes a tensor.
  Arena keys;
  Map originals; // From a key to the first node of the body that had it.
} Merger;

// ---- What may be merged

static bool is_plain_data(Value value) {
  DType dtype = value_dtype(value);
  return !dtype_is_ref(dtype) && dtype != DT_RESOURCE && dtype != DT_VARIANT;
}

static bool handles_only_plain_data(const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++)
    if (!is_plain_data(node_input(node, i))) return false;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && !is_plain_data(edge_value(use))) return false;
  return true;
}

// Whoever knows a node by its name may feed it, which must not reach the consumers of its twin.
static bool may_merge(const Merger *merger, const Node *node) {
  return !(node->flags & (NODE_KEPT | NODE_FED | NODE_DUPLICATE)) && !node_may_be_output(node) &&
         node_is_pure(node) &&
         !node_has_trait(node, TRAIT_PLACEHOLDER | (TRAITS_FLOW & ~TRAIT_SWITCH)) &&
         !is_overwritten(&merger->overwritten, node) && handles_only_plain_data(node);
}

static bool can_stand_for(Node *original, const Node *twin) {
  EACH_USE (use, twin)
    if (use_would_repeat_branch_input(use, node_output(original, use->port))) return false;
  return !node_verify(twin, NULL, NULL);
}

// ---- Keys

static void put_number(Buffer *key, uint64_t number) {
  wire_put_varint(key, number);
}

static void put_text(Buffer *key, Str text) {
  put_number(key, text.size);
  buffer_append(key, text);
}

static int compare_numbers(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return COMPARE(left, right);
}

static void put_inputs(Merger *merger, const Node *node) {
  uint64_t *edges = ARENA_NEW(&merger->scratch, uint64_t, node_edge_count(node));
  if (!edges) return;
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    edges[i] = (uint64_t)(uint32_t)node->inputs[i].port << 32 | node->inputs[i].producer->id;
  // A longer sum rounds differently in another order.
  if (node->input_count == 2 && node_is_commutative(node))
    qsort(edges, 2, sizeof *edges, compare_numbers);
  qsort(edges + node->input_count, node->control_count, sizeof *edges, compare_numbers);
  put_number(&merger->key, node_edge_count(node));
  for (uint32_t i = 0; i < node_edge_count(node); i++) put_number(&merger->key, edges[i]);
}

static void put_tensor(Merger *merger, const Tensor *tensor, bool reads_all) {
  Buffer *key = &merger->key;
  put_number(key, tensor->dtype);
  put_number(key, (uint64_t)tensor->shape.rank);
  for (int i = 0; i < tensor->shape.rank; i++) put_number(key, (uint64_t)tensor->shape.dims[i]);
  int64_t count = tensor_is_uniform(tensor) ? tensor->count > 0 : tensor->stored;
  put_number(key, (uint64_t)count);
  if (tensor->dtype == DT_STRING) {
    for (int64_t i = 0; i < count; i++) put_text(key, tensor_string(tensor, i));
    return;
  }
  Str bytes = {tensor_element(tensor, 0), (size_t)count * element_size(tensor->dtype)};
  if (bytes.size > SAMPLE_SIZE) {
    merger->key_is_exact = false;
    put_number(key, reads_all ? str_hash(bytes) : 0);
    bytes.size = SAMPLE_SIZE;
  }
  buffer_append(key, bytes);
}

static bool says_nothing(const Node *node, NamedAttr attr) {
  const OpAttr *def = op_def_attr(node->op->def, attr.name);
  if (!def) return str_is(attr.name, "_output_shapes");
  return def->has_default &&
         attr_equal(node_context(node), attr.value, attr_decode(def->default_value));
}

static void put_attrs(Merger *merger, Node *node, bool reads_all) {
  Tensor constant;
  bool is_constant = value_constant(&merger->scratch, &constant, node_output(node, 0));
  size_t count = 0;
  const NamedAttr *attrs = node_attrs(&merger->scratch, node, &count);
  for (size_t i = 0; attrs && i < count; i++)
    if (!(is_constant && str_is(attrs[i].name, "value")) && !says_nothing(node, attrs[i]))
      attr_encode_entry(&merger->key, NODE_DEF_ATTR, attrs[i]);
  put_number(&merger->key, 0);
  if (is_constant) put_tensor(merger, &constant, reads_all);
}

// The first node with this node's key, which may be the node itself. NULL after an error.
static Node *first_with_key(Merger *merger, Node *node, bool reads_all) {
  Context *context = merger->graph->context;
  merger->key.size = 0;
  merger->key_is_exact = true;
  put_number(&merger->key, node->op->id);
  put_text(&merger->key, node_device(node));
  put_inputs(merger, node);
  put_attrs(merger, node, reads_all);
  if (failed(context)) return NULL;
  Node *first = map_get(&merger->originals, buffer_str(&merger->key));
  if (first) return first;
  Str key = arena_copy(&merger->keys, buffer_str(&merger->key));
  return key.data && map_put(context, &merger->originals, key, node) ? node : NULL;
}

// NULL when no earlier node is the same.
static Node *find_original(Merger *merger, Node *node) {
  for (int reads_all = 0; reads_all < 2; reads_all++) {
    Node *first = first_with_key(merger, node, reads_all);
    if (!first || first == node) return NULL;
    if (merger->key_is_exact || attr_equal(node_context(node), node_attr(first, STR("value")),
                                           node_attr(node, STR("value"))))
      return first;
  }
  return NULL;
}

// ---- Merging

static void merge(Merger *merger, Node *twin, Node *original) {
  Graph *graph = merger->graph;
  node_move_control_uses(graph, twin, original);
  for (Edge *use; (use = twin->uses) && keep_going(graph->context);)
    node_set_input(graph, use->consumer, edge_index(use), node_output(original, use->port));
  node_remove(graph, twin);
}

// In this order a node's inputs have been merged before its key is made.
static void merge_in_body(Merger *merger, const Body *body) {
  Context *context = merger->graph->context;
  NodeList order = {0};
  body_topological_order(body, &order);
  for (size_t i = 0; i < order.count && keep_going(context); i++) {
    Node *node = order.items[i];
    Node *original = may_merge(merger, node) ? find_original(merger, node) : NULL;
    if (original && can_stand_for(original, node)) merge(merger, node, original);
    arena_reset(&merger->scratch);
  }
  vec_free(context, &order);
  map_free(context, &merger->originals);
  arena_reset(&merger->keys);
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  Context *context = graph->context;
  Merger merger = {graph, .scratch = {.context = context}, .key = {.context = context},
                   .keys = {.context = context}};
  overwritten_find(&merger.overwritten, graph);
  EACH_BODY (body, graph)
    if (keep_going(context) && !(body_is_function(body) && function_is_generic(body)))
      merge_in_body(&merger, body);
  overwritten_free(&merger.overwritten, context);
  arena_free(&merger.scratch);
  arena_free(&merger.keys);
  buffer_free(&merger.key);
  return !failed(context);
}

const Pass pass_merge_duplicates = {
    .name = "merge_duplicates",
    .doc = "Lets one node stand for all that have the same op, attributes, device and inputs. "
           "Equal constants are merged too. Only pure nodes are merged, and none that is kept by "
           "name or whose buffer may be overwritten.",
    .keeps_shapes = true,
    .run = run,
};
