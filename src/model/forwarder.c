#include "model/forwarder.h"

#include "graph/as_loaded.h"
#include "graph/build.h"
#include "graph/function.h"
#include "model/structure.h"

#define NOWHERE SIZE_MAX

// Where each argument and each result of one function is among those of another.
typedef struct {
  size_t *arguments, *results;
} Places;

static size_t *new_places(Arena *arena, size_t count) {
  size_t *places = ARENA_NEW(arena, size_t, count + 1);
  for (size_t i = 0; places && i < count; i++) places[i] = NOWHERE;
  return places;
}

static Places places_for(Arena *arena, const Body *function) {
  return (Places){new_places(arena, function->arguments.count),
                  new_places(arena, function->results.count)};
}

static Value past_identities(Value value) {
  for (size_t left = value.node ? value.node->body->nodes.count : 0;
       left && node_is(value.node, "Identity") && value.node->input_count == 1; left--)
    value = node_input(value.node, 0);
  return value;
}

// Its call, if the function does nothing else.
static const Node *only_call(const Body *function) {
  const Node *call = NULL;
  EACH_NODE (node, function) {
    if (node_is(node, "Identity") || node_is(node, "NoOp")) continue;
    if (call || !node_call_target(node)) return NULL;
    call = node;
  }
  return call && call->input_count == node_call_target(call)->arguments.count ? call : NULL;
}

static bool lists_are_alike(const NodeList *left, const NodeList *right) {
  for (size_t i = 0; i < left->count && left->count == right->count; i++) {
    const Node *a = left->items[i], *b = right->items[i];
    if (!str_equal(a->name, b->name) || node_edge_count(a) != node_edge_count(b) ||
        (!node_is_pseudo(a) && !nodes_compute_alike(a, b)))
      return false;
    for (uint32_t j = 0; j < node_edge_count(a); j++)
      if (!str_equal(a->inputs[j].producer->name, b->inputs[j].producer->name) ||
          a->inputs[j].port != b->inputs[j].port)
        return false;
  }
  return left->count == right->count;
}

// Saving traces a tf.function again, if its signature was given as a concrete function.
static bool is_traced_again(const Body *trace, const Body *first) {
  if (!lists_are_alike(&trace->arguments, &first->arguments)) return false;
  for (size_t i = 0; i < trace->arguments.count; i++) {
    Node *a = trace->arguments.items[i], *b = first->arguments.items[i];
    if (value_dtype(node_output(a, 0)) != value_dtype(node_output(b, 0)) ||
        !attr_equal(node_context(a), node_attr(a, STR("_output_shapes")),
                    node_attr(b, STR("_output_shapes"))))
      return false;
  }
  return lists_are_alike(&trace->nodes, &first->nodes) &&
         lists_are_alike(&trace->results, &first->results) &&
         lists_are_alike(&trace->control_results, &first->control_results);
}

static void link_places(size_t *outer, size_t *inner, size_t outer_place, size_t inner_place) {
  outer[outer_place] = inner_place;
  inner[inner_place] = outer_place;
}

static bool match_call(const Body *function, const Body *callee, Places outer, Places inner) {
  const Node *call = only_call(function);
  if (!call ||
      (node_call_target(call) != callee && !is_traced_again(callee, node_call_target(call))))
    return false;
  for (size_t i = 0; i < function->arguments.count; i++)
    for (size_t j = 0; j < call->input_count; j++)
      if (past_identities(node_input(call, j)).node == function->arguments.items[i])
        link_places(outer.arguments, inner.arguments, i, j);
  for (size_t i = 0; i < function->results.count; i++) {
    Value result = past_identities(node_input(function->results.items[i], 0));
    if (result.node == call && result.port >= 0 && (size_t)result.port < callee->results.count)
      link_places(outer.results, inner.results, i, (size_t)result.port);
  }
  return true;
}

static bool capture_the_same(Tree *concrete, Tree *other) {
  size_t count, other_count;
  const uint64_t *ids = objects_captured(concrete, &count);
  const uint64_t *other_ids = objects_captured(other, &other_count);
  return ids && other_ids && count == other_count &&
         memcmp(ids, other_ids, count * sizeof *ids) == 0;
}

// Gives the places of the trace's ends in the signature's former function, or no places.
static Places match(Tree *meta, const Body *trace, const SignatureHistory *signature) {
  Arena *arena = meta->arena;
  const Body *former = signature->former_object.function;
  if (!former || !signature->former_entrances_agree ||
      !capture_the_same(objects_concrete(meta, trace->name), signature->former_object.concrete))
    return (Places){0};
  Places own = places_for(arena, trace), others = places_for(arena, former);
  if (failed(arena->context)) return (Places){0};
  if (trace != former)
    return match_call(former, trace, others, own) || match_call(trace, former, own, others)
               ? own
               : (Places){0};
  for (size_t i = 0; i < trace->arguments.count; i++) own.arguments[i] = i;
  for (size_t i = 0; i < trace->results.count; i++) own.results[i] = i;
  return own;
}

bool trace_was_signature(Tree *meta, const Body *trace, const SignatureHistory *signature) {
  return match(meta, trace, signature).arguments != NULL;
}

// Keys may have been renamed, and a replaced input keeps only its key.
static const SignatureTensor *counterpart(const SignatureTensor *tensors, size_t count,
                                          const SignatureTensor *former) {
  if (!former) return NULL;
  for (size_t i = 0; i < count; i++)
    if (str_equal(tensors[i].tensor, former->tensor)) return &tensors[i];
  return signature_tensor(tensors, count, former->key);
}

static Str keyword_at(SignatureObject object, size_t place) {
  EACH_FIELD (keyword, object.bare, BARE_FUNCTION_KEYWORD)
    if (place-- == 0) return keyword->bytes;
  return STR("");
}

static size_t place_of_keyword(SignatureObject object, Str key) {
  size_t place = 0;
  EACH_FIELD (keyword, object.bare, BARE_FUNCTION_KEYWORD) {
    if (str_equal(keyword->bytes, key)) return place;
    place++;
  }
  return NOWHERE;
}

typedef struct {
  Graph *graph;
  Arena *arena;
  const Body *trace;
  SignatureObject former_object, object;
  Signature former, current; // Flattened.
  Places places;             // Of the trace's ends in the former function, and then in the new.
  Tree *concrete;            // Describes the trace.
} Forwarding;

static bool move_inputs(Forwarding *forwarding) {
  const Signature *former = &forwarding->former, *current = &forwarding->current;
  size_t capture_count, *places = forwarding->places.arguments;
  objects_captured(forwarding->concrete, &capture_count);
  bool *is_fed = ARENA_NEW(forwarding->arena, bool, current->input_count + 1);
  if (!is_fed || current->input_count + capture_count != forwarding->trace->arguments.count)
    return false;
  for (size_t i = 0; i < current->input_count; i++) {
    const SignatureTensor *was = signature_tensor(former->inputs, former->input_count,
                                                  keyword_at(forwarding->former_object, places[i]));
    const SignatureTensor *input = counterpart(current->inputs, current->input_count, was);
    if (!input || input->dtype != was->dtype || !shape_takes_all_of(input->shape, was->shape))
      return false;
    places[i] = place_of_keyword(forwarding->object, input->key);
    if (places[i] >= current->input_count || is_fed[places[i]]) return false;
    is_fed[places[i]] = true;
  }
  return true;
}

static bool move_outputs(Forwarding *forwarding) {
  const Signature *former = &forwarding->former, *current = &forwarding->current;
  size_t *places = forwarding->places.results;
  for (size_t i = 0; i < forwarding->trace->results.count; i++) {
    const SignatureTensor *output =
        places[i] < former->output_count
            ? counterpart(current->outputs, current->output_count, &former->outputs[places[i]])
            : NULL;
    if (!output) return false;
    places[i] = (size_t)(output - current->outputs);
  }
  return true;
}

// Gives the description of the results, with their new types and shapes; no data if it cannot.
static Str describe_results(const Forwarding *forwarding) {
  Tree *structure =
      tree_parse(forwarding->arena, tree_encode(tree_get(forwarding->concrete, CONCRETE_OUTPUTS)));
  Trees specs = {0};
  bool fits =
      structure_list_specs(structure, &specs) && specs.count == forwarding->trace->results.count;
  for (size_t i = 0; fits && i < specs.count; i++) {
    const SignatureTensor *output = &forwarding->current.outputs[forwarding->places.results[i]];
    tree_set(specs.items[i], TENSOR_SPEC_SHAPE, shape_encode(forwarding->arena, output->shape));
    tree_set_number(specs.items[i], TENSOR_SPEC_DTYPE, output->dtype);
  }
  vec_free(forwarding->graph->context, &specs);
  return fits ? tree_encode(structure) : (Str){0};
}

static Value copy_argument(Graph *graph, Body *function, Node *model) {
  static const char *const attrs[] = {"_user_specified_name", "_output_shapes"};
  Node *argument =
      function_add_argument(graph, function, model->name, value_dtype(node_output(model, 0)));
  for (size_t i = 0; i < COUNT_OF(attrs); i++)
    node_set_attr(graph, argument, str_from(attrs[i]), node_attr(model, str_from(attrs[i])));
  return node_output(argument, 0);
}

static Body *add_function(const Forwarding *forwarding) {
  Graph *graph = forwarding->graph;
  Arena *arena = forwarding->arena;
  const Body *trace = forwarding->trace, *callee = forwarding->object.function;
  Body *function = function_add(graph, trace->name);
  Value *inputs = ARENA_NEW(arena, Value, callee->arguments.count + 1);
  Attr *types = ARENA_NEW(arena, Attr, callee->results.count + 1);
  if (failed(graph->context)) return NULL;
  for (size_t i = 0; i < callee->arguments.count; i++)
    if (i < forwarding->current.input_count)
      inputs[forwarding->places.arguments[i]] =
          copy_argument(graph, function, trace->arguments.items[i]);
    else
      inputs[i] = copy_argument(graph, function, callee->arguments.items[i]);
  for (size_t i = 0; i < callee->results.count; i++)
    types[i] = attr_type(value_dtype(node_input(callee->results.items[i], 0)));
  Node *call = node_add(
      graph, (NodeSpec){.op = STR("StatefulPartitionedCall"),
                        .body = function,
                        .inputs = inputs,
                        .input_count = callee->arguments.count,
                        ATTRS({STR("f"), attr_func(arena, callee->name, NULL, 0)},
                              {STR("Tout"), attr_list(arena, types, callee->results.count)})});
  for (size_t i = 0; call && i < trace->results.count; i++)
    function_add_result(graph, function, trace->results.items[i]->name,
                        node_output(call, (int32_t)forwarding->places.results[i]));
  return function_add_control_result(graph, function, call) ? function : NULL;
}

Body *forwarder_make(Graph *graph, Tree *meta, const Body *trace,
                     const SignatureHistory *signature) {
  Arena *arena = meta->arena;
  Tree *objects = tree_get(meta, META_GRAPH_OBJECT_GRAPH);
  Forwarding forwarding = {graph,
                           arena,
                           trace,
                           signature->former_object,
                           objects_signature(graph, meta, signature->current->name),
                           signature_flatten(arena, trace->graph, signature->former),
                           signature_flatten(arena, graph, signature->current),
                           match(meta, trace, signature),
                           objects_concrete(meta, trace->name)};
  if (failed(graph->context) || !forwarding.places.arguments || !forwarding.concrete ||
      !forwarding.object.function || !move_inputs(&forwarding) || !move_outputs(&forwarding))
    return NULL;
  Str results = describe_results(&forwarding);
  Body *function = results.data ? add_function(&forwarding) : NULL;
  if (!function) return NULL;
  Tree *concrete = tree_insert(objects, OBJECT_GRAPH_FUNCTION, function->name);
  tree_add(concrete, CONCRETE_INPUTS, tree_encode(tree_get(forwarding.concrete, CONCRETE_INPUTS)));
  tree_add(concrete, CONCRETE_OUTPUTS, results);
  size_t count;
  const uint64_t *ids = objects_captured(forwarding.object.concrete, &count);
  for (size_t i = 0; i < count; i++) objects_add_capture(concrete, ids[i]);
  return failed(graph->context) ? NULL : function;
}
