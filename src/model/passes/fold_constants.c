// Replaces each node whose results are known beforehand with constants.
#include "eval/compute.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "graph/verify.h"
#include "model/folder.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

enum { MAX_GROWTH };

static const ParamSpec params[] = {
    [MAX_GROWTH] = {"max_growth", PARAM_INTEGER,
                    "The most bytes that folding may add to the graph's constants, in all.",
                    .default_text = "1048576", AT_LEAST(0)},
};

// A constant's buffer lasts from one run to the next, so nothing may overwrite it.
static bool may_replace(const Folder *folder, const Node *node) {
  if (is_overwritten(&folder->overwritten, node)) return false;
  if ((node->flags & (NODE_FED | NODE_DUPLICATE)) || node_has_effects(node) ||
      node_verify(node, NULL, NULL))
    return false;
  // A constant has one output, so it cannot keep the name of a node with several.
  return node_output_count(node) == 1 || !((node->flags & NODE_KEPT) || node_may_be_output(node));
}

// Inputs that are not constants get no dtype. Returns how many are.
static uint32_t read_constants(Folder *folder, Tensor *inputs, const Node *node) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < node->input_count; i++) {
    Value input = node_input(node, i);
    if (!is_overwritten(&folder->overwritten, input.node) &&
        value_constant(&folder->scratch, &inputs[i], input))
      count++;
    else
      inputs[i] = (Tensor){0};
  }
  return count;
}

// Stand-ins that store nothing, for an op that looks only at shapes. NULL unless those are known.
static Tensor *read_shapes(Folder *folder, const Node *node, ComputeNeeds needs) {
  Tensor *inputs = ARENA_NEW(&folder->scratch, Tensor, node->input_count);
  for (uint32_t i = 0; inputs && i < node->input_count; i++) {
    Value input = node_input(node, i);
    Shape shape = value_shape(input);
    inputs[i] =
        (Tensor){dtype_base(value_dtype(input)), shape, .count = shape_element_count(shape)};
    if (needs == NEEDS_RANKS ? shape.rank < 0 : inputs[i].count < 0) return NULL;
  }
  return inputs;
}

static bool has_declared_types(const Fold *fold) {
  for (size_t i = 0; i < fold->output_count; i++)
    if (fold->outputs[i].dtype != value_dtype(node_output(fold->node, (int32_t)i))) return false;
  return node_output_count(fold->node) == (int64_t)fold->output_count;
}

static void fold_by_computing(Folder *folder, Fold fold, const Tensor *operands) {
  Context *context = folder->graph->context;
  Computation computation = {
      .def = fold.node->op->def,
      .inputs = operands,
      .input_count = fold.node->input_count,
      .byte_limit = folder_size_limit(folder, fold.node, fold.inputs),
      .is_portable = true,
  };
  computation.attrs = node_attrs(&folder->scratch, fold.node, &computation.attr_count);
  fold.store = computation.attrs ? store_new(context) : NULL;
  if (!fold.store) return;
  computation.arena = &fold.store->arena;
  if (compute(&computation)) {
    fold.outputs = computation.outputs;
    fold.output_count = computation.output_count;
    if (has_declared_types(&fold)) folder_replace(folder, &fold);
  } else if (context->status == STATUS_DECLINED) {
    clear_error(context); // The node stays, and does at run time whatever TensorFlow does.
  }
  store_release(fold.store);
}

// Part of a shape may be known where the whole is not, as the width is in Shape(x)[1].
static void fold_known_sizes(Folder *folder, Fold fold) {
  Value value = node_output(fold.node, 0);
  DType dtype = value_dtype(value);
  if (!dtype_is_index(dtype) || node_output_count(fold.node) != 1) return;
  size_t count;
  const int64_t *sizes = value_known_ints(value, &count);
  if (!sizes || shape_element_count(value_shape(value)) != (int64_t)count ||
      !may_replace(folder, fold.node))
    return;
  Tensor output;
  void *data = tensor_new(&folder->scratch, &output, dtype, value_shape(value));
  if (!data) return;
  for (int64_t i = 0; i < output.count; i++) element_set_int(data, dtype, i, sizes[i]);
  fold.outputs = &output;
  fold.output_count = 1;
  folder_replace(folder, &fold);
}

// Folding an Identity of weights that others use too would store them twice.
static bool bypass_identity(Folder *folder, Node *node, const Tensor *constant) {
  Value input = node_input(node, 0);
  if (!node_is(node, "Identity") || node_sole_consumer(input.node) ||
      constant->count < SHARED_TENSOR_SIZE / 4 || node_bypass_needs_identity(node, input))
    return false;
  return node_bypass(folder->graph, node, input);
}

static void fold_node(Folder *folder, Node *node, ComputeNeeds needs, bool reads_shapes) {
  Tensor *inputs = ARENA_NEW(&folder->scratch, Tensor, node->input_count);
  if (!inputs || node->input_count == 0) return;
  Fold fold = {.node = node, .inputs = inputs};
  if (read_constants(folder, inputs, node) == node->input_count) {
    if (may_replace(folder, node) && !bypass_identity(folder, node, inputs))
      fold_by_computing(folder, fold, inputs);
  } else if (needs != NEEDS_VALUES) {
    const Tensor *shapes = read_shapes(folder, node, needs);
    if (shapes && may_replace(folder, node)) fold_by_computing(folder, fold, shapes);
  } else if (reads_shapes) {
    fold_known_sizes(folder, fold);
  }
}

// To wait for a constant is to wait for what it waits for, and would keep folded weights.
static void skip_constants_in_waits(Folder *folder, Node *node) {
  for (uint32_t i = node->control_count; i-- > 0 && keep_going(folder->graph->context);) {
    Node *producer = node_control_input(node, i);
    if (!node_has_trait(producer, TRAIT_CONSTANT) || producer->control_count > 1 ||
        (producer->flags & NODE_FED))
      continue;
    node_remove_control_input(folder->graph, node, producer);
    node_copy_control_inputs(folder->graph, node, producer);
    folder_discard(folder, producer);
  }
}

static void fold_body(Folder *folder, Body *body, const ComputeNeeds *needs, size_t op_count) {
  Graph *graph = folder->graph;
  bool reads_shapes = graph_has_op(graph, "Shape") || graph_has_op(graph, "ShapeN");
  NodeList order = {0};
  body_topological_order(body, &order);
  for (size_t i = 0; i < order.count && keep_going(graph->context); i++) {
    Node *node = order.items[i];
    if (!node_is_live(node)) continue;
    folder_classify(folder, node);
    if (node->op->id >= op_count || needs[node->op->id] == NEEDS_KERNEL) continue;
    fold_node(folder, node, needs[node->op->id], reads_shapes);
    arena_reset(&folder->scratch);
  }
  vec_free(graph->context, &order);
  EACH_NODE (node, body) skip_constants_in_waits(folder, node);
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  size_t op_count = graph->ops.entries.count;
  ComputeNeeds *needs = mem_zeroed(context, op_count + 1, sizeof *needs);
  if (!needs) return false;
  for (size_t i = 0; i < op_count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer;
    if (op && op->def && op->id < op_count && !(op->facts.traits & TRAIT_QUANTIZATION))
      needs[op->id] = compute_needs(op->name);
  }

  Folder folder = {graph, {.context = context}, .allowance = (size_t)values[MAX_GROWTH].integer};
  overwritten_find(&folder.overwritten, graph);
  EACH_BODY (body, graph)
    if (keep_going(context) && !(body_is_function(body) && function_is_generic(body)))
      fold_body(&folder, body, needs, op_count);
  folder_finish(&folder);
  mem_free(context, needs);
  return !failed(context);
}

const Pass pass_fold_constants = {
    .name = "fold_constants",
    .doc = "Replaces arithmetic and shape ops whose results are known beforehand with constants. "
           "The results are those of TensorFlow's CPU kernels. A node stays when it would raise an "
           "error, when it is stateful or may be fed, and when its result would exceed max_growth.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
