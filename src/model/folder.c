#include "model/folder.h"

#include "graph/build.h"
#include "graph/keep.h"
#include "graph/replace.h"

enum {
  FREE_SIZE = 256,     // A constant this small costs about as much as the node that it replaces.
  COPIED_CONTROLS = 4, // More would add up along a chain of folds.
  EXAMINED_USES = 64,
};

// NULL when out of memory. The address holds until the next call for a newer node.
static FoldFacts *folder_facts(Folder *folder, const Node *node) {
  while (folder->facts.count <= node->id)
    if (!vec_push(folder->graph->context, &folder->facts, (FoldFacts){0})) return NULL;
  return &folder->facts.items[node->id];
}

static FoldFacts known_facts(const Folder *folder, const Node *node) {
  return node->id < folder->facts.count ? folder->facts.items[node->id] : (FoldFacts){0};
}

static bool is_plain(const Folder *folder, const Node *node) {
  return (node->flags & NODE_ARGUMENT) || known_facts(folder, node).is_plain;
}

void folder_classify(Folder *folder, const Node *node) {
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    if (!is_plain(folder, node->inputs[i].producer)) return;
  FoldFacts *facts = folder_facts(folder, node);
  if (facts) facts->is_plain = !node_has_effects(node) && !node_has_trait(node, TRAITS_FLOW_START);
}

// ---- Growth

static size_t saturating_sum(size_t a, size_t b) {
  return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

// A repeated value is small in the file, but TensorFlow holds all of it for as long as the model.
static size_t loaded_size(const Tensor *tensor) {
  size_t repeats = (size_t)(tensor->count - tensor->stored), size = element_size(tensor->dtype);
  if (tensor->dtype == DT_STRING) size += tensor_string(tensor, tensor->count).size;
  if (__builtin_mul_overflow(repeats, size, &size)) return SIZE_MAX;
  return saturating_sum(size, tensor_stored_size(tensor));
}

// Whether this edge is the first of its producer's data edges, and all lead to the same consumer.
static bool frees_producer(const Edge *edge) {
  const Edge *first = NULL;
  size_t left = EXAMINED_USES + (size_t)edge->consumer->input_count;
  EACH_USE (use, edge->producer) {
    if (left-- == 0) return false;
    if (use->port == PORT_CONTROL) continue;
    if (!first) first = use;
    if (first != edge || use->consumer != edge->consumer) return false;
  }
  return true;
}

// The allowance with the constants that go when the node does.
static size_t available_size(const Folder *folder, const Node *node, const Tensor *inputs) {
  size_t size = folder->allowance;
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (!inputs[i].dtype || !frees_producer(&node->inputs[i])) continue;
    size_t charged = known_facts(folder, node->inputs[i].producer).charged_size;
    size = saturating_sum(size, charged ? charged : tensor_stored_size(&inputs[i]));
  }
  return size;
}

size_t folder_size_limit(const Folder *folder, const Node *node, const Tensor *inputs) {
  size_t size = available_size(folder, node, inputs);
  return size < FREE_SIZE ? FREE_SIZE : size;
}

static bool charge_for(Folder *folder, const Fold *fold) {
  size_t size = 0, available = available_size(folder, fold->node, fold->inputs);
  for (size_t i = 0; i < fold->output_count; i++)
    size = saturating_sum(size, loaded_size(&fold->outputs[i]));
  if (size > FREE_SIZE && size > available) return false;
  // Small results are free, so small inputs must not pile up an allowance either.
  if (size > FREE_SIZE || available - folder->allowance > FREE_SIZE)
    folder->allowance = available - size;
  return true;
}

// ---- Replacing

static bool lies_within(const void *data, Str bytes) {
  return (uintptr_t)data - (uintptr_t)bytes.data < bytes.size;
}

// Whether the output's elements can stay where they are, and the store, if any, that they need.
static bool can_borrow(const Folder *folder, const Fold *fold, const Tensor *output,
                       TensorStore **store) {
  *store = NULL;
  if (output->dtype == DT_STRING || output->stored < output->count ||
      tensor_stored_size(output) < SHARED_TENSOR_SIZE)
    return false;
  for (uint32_t i = 0; i < fold->node->input_count; i++) {
    if (fold->inputs[i].data != output->data) continue;
    const Node *source = fold->node->inputs[i].producer;
    Attr value = node_attr(source, STR("value"));
    *store = known_facts(folder, source).store;
    return lies_within(output->data, value.content) || lies_within(output->data, value.bytes);
  }
  *store = fold->store;
  return *store != NULL;
}

// The constant runs after what the node ran after, and so in the same branch and loop.
static void inherit_order(Folder *folder, const Fold *fold, Node *constant) {
  Graph *graph = folder->graph;
  node_copy_control_inputs(graph, constant, fold->node);
  for (uint32_t i = 0; i < fold->node->input_count; i++) {
    Value input = node_input(fold->node, i);
    if (fold->inputs[i].dtype && input.node->control_count <= COPIED_CONTROLS)
      node_copy_control_inputs(graph, constant, input.node);
    else if (fold->inputs[i].dtype || !is_plain(folder, input.node))
      node_wait_for_value(graph, constant, input);
  }
}

static Value add_constant(Folder *folder, const Fold *fold, const Tensor *output) {
  TensorStore *store;
  bool borrows = can_borrow(folder, fold, output, &store);
  NodeSpec place = {.beside = fold->node};
  Value value = (borrows ? constant_add_borrowed : constant_add)(folder->graph, place, output);
  FoldFacts *facts = value.node ? folder_facts(folder, value.node) : NULL;
  if (!facts) return (Value){0};
  *facts =
      (FoldFacts){.store = borrows ? store_hold(store) : NULL, .charged_size = loaded_size(output)};
  inherit_order(folder, fold, value.node);
  folder_classify(folder, value.node);
  return value;
}

// The constants for the outputs that are used. The first is always there, to take the name.
static Value *add_constants(Folder *folder, const Fold *fold) {
  Value *values = ARENA_NEW(&folder->scratch, Value, fold->output_count);
  bool *is_used = ARENA_NEW(&folder->scratch, bool, fold->output_count);
  if (!values || !is_used) return NULL;
  EACH_USE (use, fold->node)
    if (use->port >= 0 && (size_t)use->port < fold->output_count) is_used[use->port] = true;
  for (size_t i = 0; i < fold->output_count && keep_going(folder->graph->context); i++)
    values[i] = i == 0 || is_used[i] ? add_constant(folder, fold, &fold->outputs[i]) : values[0];
  return values;
}

void folder_discard(Folder *folder, Node *node) {
  if (!node_is_live(node) || node_is_pseudo(node)) return;
  // Where the outputs are not known, someone may fetch a node of which only the shape was used.
  if (node_is(node, "Const") || !node_may_be_output(node)) node_remove_unused(folder->graph, node);
  if (node_is_live(node) || node->id >= folder->facts.count) return;
  // The pass made it and removed it, so no undo brings it back.
  store_release(folder->facts.items[node->id].store);
  folder->facts.items[node->id].store = NULL;
}

void folder_replace(Folder *folder, const Fold *fold) {
  if (!charge_for(folder, fold)) return;
  Graph *graph = folder->graph;
  uint32_t first_new = graph->node_count, input_count = fold->node->input_count;
  Node **producers = ARENA_NEW(&folder->scratch, Node *, input_count);
  Value *values = add_constants(folder, fold);
  if (failed(graph->context)) return;
  for (uint32_t i = 0; i < input_count; i++) producers[i] = fold->node->inputs[i].producer;
  if (!node_replace_values(graph, fold->node, values, fold->output_count, first_new)) return;
  for (uint32_t i = 0; i < input_count; i++) folder_discard(folder, producers[i]);
  if (fold->output_count > 1) folder_discard(folder, values[0].node);
}

void folder_finish(Folder *folder) {
  Graph *graph = folder->graph;
  for (uint32_t id = 0; id < folder->facts.count; id++) {
    TensorStore *store = folder->facts.items[id].store;
    if (store && !failed(graph->context) && node_is_live(graph_node_by_id(graph, id)))
      store_attach(store, graph);
    store_release(store);
  }
  vec_free(graph->context, &folder->facts);
  overwritten_free(&folder->overwritten, graph->context);
  arena_free(&folder->scratch);
}
