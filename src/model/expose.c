#include "model/expose.h"

#include "graph/build.h"
#include "graph/call_graph.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "graph/meta.h"
#include "graph/replace.h"
#include "model/objects.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "shapes/shapes.h"

typedef struct {
  Graph *graph;
  Arena arena;
  Str signature, key;
  CallGraph calls;
  NodeList path; // The calls that lead to the value, from the innermost to the main graph's.
} Exposure;

static const Signature *find_signature(Exposure *exposure) {
  size_t count;
  const Signature *signatures = graph_signatures(&exposure->arena, exposure->graph, &count);
  for (size_t i = 0; i < count; i++)
    if (str_equal(signatures[i].name, exposure->signature)) return &signatures[i];
  signature_find(exposure->graph, meta_open(&exposure->arena, exposure->graph),
                 exposure->signature);
  return NULL;
}

// Marks the main graph's nodes that the signature runs, and the headers of the functions.
static uint8_t *mark_what_runs(Exposure *exposure, const Signature *signature) {
  Context *context = exposure->graph->context;
  uint8_t *runs = ARENA_NEW(&exposure->arena, uint8_t, exposure->graph->node_count + 1);
  NodeList nodes = {0};
  BodyList bodies = {0};
  for (size_t i = 0; i < signature->output_count; i++)
    if (signature->outputs[i].value.node)
      (void)vec_push(context, &nodes, signature->outputs[i].value.node);
  if (mark_ancestors(context, &nodes, runs, true))
    (void)vec_push(context, &bodies, exposure->graph->main);
  while (bodies.count && keep_going(context)) {
    const Body *body = vec_pop(&bodies);
    EACH_CALL (site, &exposure->calls, body) {
      if (!body_is_function(body) && !runs[site->node->id]) continue;
      runs[site->node->id] = true;
      if (!runs[site->callee->header->id]) (void)vec_push(context, &bodies, site->callee);
      runs[site->callee->header->id] = true;
    }
  }
  vec_free(context, &nodes);
  vec_free(context, &bodies);
  return failed(context) ? NULL : runs;
}

static Node *sole_call(Exposure *exposure, const uint8_t *runs, const Body *function) {
  Context *context = exposure->graph->context;
  Node *call = NULL;
  EACH_CALLER (site, &exposure->calls, function) {
    if (node_call_target(site->node) != function)
      fail(context, STATUS_DECLINED, "it would have to leave function %s, which %s runs",
           QUOTED(function->name), LABEL(site->node));
    if (!runs[site->node->id]) continue;
    if (call)
      fail(context, STATUS_DECLINED, "signature %s calls function %s more than once",
           QUOTED(exposure->signature), QUOTED(function->name));
    call = site->node;
  }
  if (!call)
    fail(context, STATUS_DECLINED, "signature %s does not call function %s",
         QUOTED(exposure->signature), QUOTED(function->name));
  return failed(context) ? NULL : call;
}

// A function in a cycle has a second caller, so this ends.
static bool find_path(Exposure *exposure, const Signature *signature, const Body *body) {
  if (!call_graph_make(&exposure->calls, exposure->graph)) return false;
  const uint8_t *runs = mark_what_runs(exposure, signature);
  while (runs && body_is_function(body)) {
    Node *call = sole_call(exposure, runs, body);
    if (!call || !vec_push(exposure->graph->context, &exposure->path, call)) break;
    body = call->body;
  }
  return !failed(exposure->graph->context);
}

// Python objects that use a function on the path get a copy, which keeps its results as they are.
static bool spare_other_objects(Exposure *exposure, const Body *signature_function) {
  Graph *graph = exposure->graph;
  Map copies = {0};
  for (size_t i = 0; i < exposure->path.count; i++) {
    const Body *function = node_call_target(exposure->path.items[i]);
    if (function->in_object_graph && function != signature_function)
      map_put(graph->context, &copies, function->name, function_clone(graph, function, (Str){0}));
  }
  Tree *meta = meta_open(&exposure->arena, graph);
  if (objects_substitute(meta, &copies)) meta_store(graph, meta);
  map_free(graph->context, &copies);
  call_graph_free(&exposure->calls);
  return call_graph_make(&exposure->calls, graph);
}

static Attr list_with(Arena *arena, Attr list, size_t position, Attr item) {
  size_t count = attr_count(list);
  Attr *items = ARENA_NEW(arena, Attr, count + 2);
  if (!items) return (Attr){0};
  AttrItems old = attr_items(list);
  for (size_t i = 0; attr_next(&old, &items[i + (i >= position)]); i++) continue;
  items[position < count ? position : count] = item;
  return attr_list(arena, items, count + 1);
}

// Gives the call's new output. Its later ones move up, and their uses with them.
static Value widen_call(Exposure *exposure, Node *call, size_t position, DType dtype) {
  Graph *graph = exposure->graph;
  size_t count = node_call_target(call)->results.count;
  if (call->op->def)
    node_set_attr(
        graph, call, STR("Tout"),
        list_with(&exposure->arena, node_attr(call, STR("Tout")), position, attr_type(dtype)));
  node_remove_attr(graph, call, STR("_output_shapes"));
  for (size_t port = count - 1; port > position; port--)
    value_move_uses(graph, node_output(call, (int32_t)port - 1), node_output(call, (int32_t)port));
  return node_output(call, (int32_t)position);
}

static bool insert_result(Graph *graph, Body *function, size_t position, Str name, Value value) {
  NodeList later = {0};
  while (function->results.count > position && !failed(graph->context))
    if (vec_push(graph->context, &later, vec_last(&function->results)))
      function_remove_port(graph, vec_last(&later));
  function_add_result(graph, function, name, value);
  while (later.count) {
    const Node *result = vec_pop(&later);
    function_add_result(graph, function, result->name, node_input(result, 0));
  }
  vec_free(graph->context, &later);
  return !failed(graph->context);
}

static Value pass_out(Exposure *exposure, const Node *call, Value value, size_t position) {
  Body *function = node_call_target(call);
  DType dtype = dtype_base(value_dtype(value));
  Value outer = {0};
  if (insert_result(exposure->graph, function, position, exposure->key, value))
    EACH_CALLER (site, &exposure->calls, function) {
      Value output = widen_call(exposure, site->node, position, dtype);
      if (site->node == call) outer = output;
    }
  return outer;
}

// Python takes a signature's results in the order of their keys.
static bool find_position(Exposure *exposure, const SignatureObject *object, size_t *position) {
  Tree *outputs = tree_get(tree_get(object->concrete, CONCRETE_OUTPUTS), STRUCTURE_DICT);
  size_t count = 0;
  *position = 0;
  EACH_FIELD (entry, outputs, LIST_ITEM) {
    *position += str_compare(tree_string(entry, MAP_KEY), exposure->key) < 0;
    count++;
  }
  return (outputs && count == object->function->results.count) ||
         fail(exposure->graph->context, STATUS_DECLINED,
              "signature %s has outputs that are not plain tensors", QUOTED(exposure->signature));
}

static void describe_to_python(Tree *concrete, Str key, Value value) {
  Tree *outputs = tree_get(tree_get(concrete, CONCRETE_OUTPUTS), STRUCTURE_DICT);
  Tree *spec = tree_add(tree_insert(outputs, LIST_ITEM, key), STRUCTURE_TENSOR_SPEC, STR(""));
  if (!spec) return;
  tree_add(spec, TENSOR_SPEC_NAME, key);
  tree_add(spec, TENSOR_SPEC_SHAPE, shape_encode(spec->arena, value_shape(value)));
  tree_set_number(spec, TENSOR_SPEC_DTYPE, dtype_base(value_dtype(value)));
}

// The signatures let go of the call while its outputs move, and name them anew in `meta`.
static bool renumber_outputs(Graph *graph, Tree *meta, Node *call, size_t position) {
  if (node_keep_reasons(call) & ~(unsigned)KEEP_SIGNATURE)
    return node_fail(call, STATUS_DECLINED, "its name is kept, and its outputs would change");
  EACH_FIELD (signature, meta, META_GRAPH_SIGNATURE)
    EACH_FIELD (entry, tree_get(signature, MAP_VALUE), SIGNATURE_OUTPUT) {
      Tree *info = tree_get(entry, MAP_VALUE);
      Value value = body_value(graph->main, tree_string(info, TENSOR_INFO_NAME));
      if (value.node == call && value.port >= (int64_t)position)
        tensor_info_set_value(info, node_output(call, value.port + 1));
    }
  return node_release(graph, call, KEEP_SIGNATURE);
}

static bool describe(Exposure *exposure, Tree *meta, Value value) {
  Tree *signature = signature_find(exposure->graph, meta, exposure->signature);
  tensor_info_describe(tree_insert(signature, SIGNATURE_OUTPUT, exposure->key), value);
  describe_to_python(objects_signature(exposure->graph, meta, exposure->signature).concrete,
                     exposure->key, value);
  return meta_store(exposure->graph, meta);
}

static bool check_request(Exposure *exposure, const Signature *signature, Value value) {
  Context *context = exposure->graph->context;
  if (exposure->key.size == 0 || !utf8_is_valid(exposure->key))
    return fail(context, STATUS_FAILED, "%s cannot be a key", QUOTED(exposure->key));
  for (size_t i = 0; i < signature->output_count; i++)
    if (str_equal(signature->outputs[i].key, exposure->key))
      return fail(context, STATUS_FAILED, "signature %s has an output %s already",
                  QUOTED(signature->name), QUOTED(exposure->key));
  DType dtype = value_dtype(value);
  if (dtype == DT_INVALID || dtype == DT_RESOURCE)
    return fail(context, STATUS_DECLINED, "its type is %s", dtype_name(dtype));
  return true;
}

static bool expose(Exposure *exposure, Value value) {
  Graph *graph = exposure->graph;
  const Signature *signature = find_signature(exposure);
  if (!signature || !check_request(exposure, signature, value) ||
      !find_path(exposure, signature, value.node->body))
    return false;
  SignatureObject object =
      objects_signature(graph, meta_open(&exposure->arena, graph), exposure->signature);
  NodeList *path = &exposure->path;
  size_t last_position = 0;
  if (object.function && (!path->count || node_call_target(vec_last(path)) != object.function))
    return fail(graph->context, STATUS_DECLINED,
                "tf.saved_model.load would not see it, as it lies outside function %s",
                QUOTED(object.function->name));
  if (object.function && !find_position(exposure, &object, &last_position)) return false;
  if (!spare_other_objects(exposure, object.function)) return false;
  Tree *meta = meta_open(&exposure->arena, graph);
  if (object.function) renumber_outputs(graph, meta, vec_last(path), last_position);
  for (size_t i = 0; i < path->count && !failed(graph->context); i++) {
    const Body *function = node_call_target(path->items[i]);
    value = pass_out(exposure, path->items[i], value,
                     function == object.function ? last_position : function->results.count);
  }
  return !failed(graph->context) && describe(exposure, meta, value);
}

bool graph_expose(Graph *graph, Value value, Str signature, Str key) {
  Exposure exposure = {graph, {.context = graph->context}, signature, .key = key};
  if (!expose(&exposure, value)) fail_within(graph->context, "cannot expose %s", LABEL(value.node));
  vec_free(graph->context, &exposure.path);
  call_graph_free(&exposure.calls);
  arena_free(&exposure.arena);
  return !failed(graph->context);
}
