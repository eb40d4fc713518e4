#include "model/signature_truth.h"

#include "graph/keep.h"
#include "model/signature.h"
#include "shapes/dims.h"
#include "shapes/shapes.h"

typedef struct {
  Graph *graph;
  AsLoaded *loaded;
  Arena arena;
  Tree *meta;
} Review;

// The signature of the same name before any edit, flattened. Empty if there was none.
static Signature former_signature(Review *review, const Signature *signature) {
  Graph *original = as_loaded(review->loaded);
  size_t count = 0;
  const Signature *all = original ? graph_signatures(&review->arena, original, &count) : NULL;
  const Signature *former = signature_named(all, count, signature->name);
  return former ? signature_flatten(&review->arena, original, former) : (Signature){0};
}

// A signature may also feed an inner value on purpose.
static bool was_replaced(Review *review, const SignatureTensor *input) {
  if (!input->value.node || node_is_placeholder(input->value.node)) return false;
  const Graph *original = as_loaded(review->loaded);
  const Node *former = original ? body_node(original->main, input->value.node->name) : NULL;
  return former && node_is_placeholder(former);
}

// Appends the placeholders that the signature would need if `input` were its output instead.
static void list_sources(Review *review, const Signature *flat, size_t input, NodeList *sources) {
  SignatureTensor replaced = flat->inputs[input];
  Signature behind = {.inputs = flat->inputs,
                      .input_count = flat->input_count,
                      .outputs = &replaced,
                      .output_count = 1};
  flat->inputs[input].value = (Value){0};
  signature_nodes(review->graph, &behind, sources);
  flat->inputs[input] = replaced;
  size_t count = 0;
  for (size_t i = 0; i < sources->count; i++)
    if (node_must_be_fed(sources->items[i])) sources->items[count++] = sources->items[i];
  sources->count = count;
}

static void follow_input(Review *review, Tree *message, const Signature *flat, size_t index) {
  Graph *graph = review->graph;
  SignatureTensor *input = &flat->inputs[index];
  Tree *info = tree_lookup(message, SIGNATURE_INPUT, input->key);
  NodeList sources = {0};
  list_sources(review, flat, index, &sources);
  if (!info || sources.count > 1) {
    node_fail(input->value.node, STATUS_FAILED,
              "it has replaced the input %s of signature %s; name the new inputs with "
              "set_signature",
              QUOTED(input->key), QUOTED(flat->name));
  } else if (sources.count == 0) {
    signature_remove_input(message, input->key);
    graph_note(graph, NULL, "signature %s no longer takes %s", QUOTED(flat->name),
               QUOTED(input->key));
    input->value = (Value){0};
  } else {
    signature_remove_input(message, input->key);
    input->value = node_output(sources.items[0], 0);
    tensor_info_describe(tree_insert(message, SIGNATURE_INPUT, input->key), input->value);
    graph_note(graph, input->value.node, "it is now the input %s of signature %s",
               QUOTED(input->key), QUOTED(flat->name));
  }
  input->message = (Str){0};
  vec_free(graph->context, &sources);
}

// One that the signature already lacked when it was loaded is no edit's fault.
static void check_unfed(Review *review, const Signature *flat) {
  Graph *graph = review->graph;
  NodeList nodes = {0}, former_nodes = {0};
  Map lacked = {0};
  signature_nodes(graph, flat, &nodes);
  for (size_t i = 0, unfed = 0; i < nodes.count && !failed(graph->context); i++) {
    const Node *node = nodes.items[i];
    if (!node_must_be_fed(node) || (node_keep_reasons(node) & KEEP_ASSET)) continue;
    if (unfed++ == 0) {
      Signature former = former_signature(review, flat);
      if (former.output_count) signature_nodes(review->loaded->graph, &former, &former_nodes);
      for (size_t j = 0; j < former_nodes.count; j++)
        map_entry(graph->context, &lacked, RAW_BYTES(former_nodes.items[j]->id));
    }
    if (!map_find(&lacked, RAW_BYTES(node->id)))
      node_fail(node, STATUS_FAILED,
                "signature %s needs it, but does not feed it; name the inputs with set_signature",
                QUOTED(flat->name));
  }
  map_free(graph->context, &lacked);
  vec_free(graph->context, &nodes);
  vec_free(graph->context, &former_nodes);
}

// Whether the node's `_output_shapes`, which an edit drops once they may be outdated, bear out a
// shape that says more than inference can.
static bool is_borne_out(Arena *arena, const SignatureTensor *tensor, Shape inferred) {
  Attr noted = attr_item(node_own_attr(tensor->value.node, STR("_output_shapes")),
                         (size_t)tensor->value.port);
  Shape shape;
  Dims both = dims_from_shape(tensor->shape);
  return attr_is(noted, ATTR_SHAPE) && attr_to_shape(arena, &shape, noted) &&
         shape_equal(shape, tensor->shape) && dims_refine(&both, dims_from_shape(inferred)) &&
         shape_equal(dims_as_shape(&both), shape);
}

// A signature may declare another shape than inference shows. That stays while inference shows the
// same as before.
static bool is_outdated(Review *review, const Signature *flat, uint32_t side,
                        const SignatureTensor *tensor) {
  DType dtype = dtype_base(value_dtype(tensor->value));
  if (dtype != DT_INVALID && tensor->dtype != DT_INVALID && dtype != dtype_base(tensor->dtype))
    return true;
  Shape shape = value_shape(tensor->value);
  if (shape_equal(shape, tensor->shape)) return false;
  Signature former = former_signature(review, flat);
  const SignatureTensor *was =
      side == SIGNATURE_INPUT ? signature_tensor(former.inputs, former.input_count, tensor->key)
                              : signature_tensor(former.outputs, former.output_count, tensor->key);
  if (!was) return !is_borne_out(&review->arena, tensor, shape);
  return !was->value.node || !shape_equal(value_shape(was->value), shape);
}

static void refresh(Review *review, Tree *message, const Signature *flat, uint32_t side) {
  const SignatureTensor *tensors = side == SIGNATURE_INPUT ? flat->inputs : flat->outputs;
  size_t count = side == SIGNATURE_INPUT ? flat->input_count : flat->output_count;
  for (size_t i = 0; i < count && keep_going(review->graph->context); i++)
    if (tensors[i].value.node && tensors[i].message.size &&
        is_outdated(review, flat, side, &tensors[i]))
      tensor_info_describe(tree_lookup(message, side, tensors[i].key), tensors[i].value);
}

static void review_signature(Review *review, const Signature *signature) {
  Tree *message = tree_lookup(review->meta, META_GRAPH_SIGNATURE, signature->name);
  Signature flat = signature_flatten(&review->arena, review->graph, signature);
  for (size_t i = 0; i < flat.input_count && !failed(review->graph->context); i++)
    if (was_replaced(review, &flat.inputs[i])) follow_input(review, message, &flat, i);
  check_unfed(review, &flat);
  refresh(review, message, &flat, SIGNATURE_INPUT);
  refresh(review, message, &flat, SIGNATURE_OUTPUT);
}

bool signatures_follow_edits(Graph *graph, AsLoaded *loaded) {
  Review review = {graph, loaded, .arena = {.context = graph->context}};
  size_t count;
  const Signature *signatures = graph_signatures(&review.arena, graph, &count);
  review.meta = meta_open(&review.arena, graph);
  for (size_t i = 0; i < count && !failed(graph->context); i++)
    if (!str_equal(signatures[i].name, INIT_SIGNATURE)) review_signature(&review, &signatures[i]);
  meta_store(graph, review.meta);
  arena_free(&review.arena);
  return !failed(graph->context);
}

bool model_computes_the_same(Graph *graph, AsLoaded *loaded) {
  NodeList ends = {0};
  bool is_same =
      loaded_nodes_compute_the_same(loaded) && graph_kept_nodes(graph, KEEP_SIGNATURE, &ends);
  for (size_t i = 0; is_same && i < ends.count; i++)
    is_same = ends.items[i]->id < loaded->graph->node_count;
  vec_free(graph->context, &ends);
  return is_same;
}
