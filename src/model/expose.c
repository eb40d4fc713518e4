#include "model/expose.h"

#include "graph/build.h"
#include "graph/call_graph.h"
#include "graph/function.h"
#include "model/objects.h"
#include "model/signature.h"
#include "model/sweep.h"

typedef struct {
  Graph *graph;
  Arena arena;
  Str signature, key;
  CallGraph calls;
  NodeList path; // The calls that lead to the value, from the innermost to the main graph's.
} Exposure;

static const Signature *find_signature(Exposure *exposure) {
  size_t count;
  Graph *graph = exposure->graph;
  if (!signature_find(graph, meta_open(&exposure->arena, graph), exposure->signature)) return NULL;
  const Signature *all = graph_signatures(&exposure->arena, graph, &count);
  return signature_named(all, count, exposure->signature);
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
static bool spare_objects(Exposure *exposure) {
  Graph *graph = exposure->graph;
  Map copies = {0};
  for (size_t i = 0; i < exposure->path.count; i++) {
    const Body *function = node_call_target(exposure->path.items[i]);
    if (function->in_object_graph)
      map_put(graph->context, &copies, function->name, function_clone(graph, function, (Str){0}));
  }
  Tree *meta = meta_open(&exposure->arena, graph);
  if (objects_substitute(meta, &copies)) meta_store(graph, meta);
  map_free(graph->context, &copies);
  call_graph_free(&exposure->calls);
  return call_graph_make(&exposure->calls, graph);
}

static Attr list_with(Arena *arena, Attr list, Attr last) {
  size_t count = 0;
  Attr *items = ARENA_NEW(arena, Attr, attr_count(list) + 1);
  if (!items) return (Attr){0};
  for (AttrItems old = attr_items(list); attr_next(&old, &items[count]);) count++;
  items[count] = last;
  return attr_list(arena, items, count + 1);
}

// Adds a result to the call's function, and gives the call's output for it.
static Value pass_out(Exposure *exposure, Node *call, Value value) {
  Graph *graph = exposure->graph;
  Body *function = node_call_target(call);
  Attr type = attr_type(dtype_base(value_dtype(value)));
  if (!function_add_result(graph, function, exposure->key, value)) return (Value){0};
  EACH_CALLER (site, &exposure->calls, function) {
    if (site->node->op->def)
      node_set_attr(graph, site->node, STR("Tout"),
                    list_with(&exposure->arena, node_attr(site->node, STR("Tout")), type));
    node_remove_attr(graph, site->node, STR("_output_shapes"));
  }
  return node_output(call, (int32_t)function->results.count - 1);
}

static bool describe(Exposure *exposure, Value value) {
  Tree *meta = meta_open_settled(&exposure->arena, exposure->graph);
  Tree *signature = signature_find(exposure->graph, meta, exposure->signature);
  tensor_info_describe(tree_insert(signature, SIGNATURE_OUTPUT, exposure->key), value);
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
  spare_objects(exposure);
  for (size_t i = 0; i < exposure->path.count && !failed(graph->context); i++)
    value = pass_out(exposure, exposure->path.items[i], value);
  return !failed(graph->context) && describe(exposure, value);
}

bool graph_expose(Graph *graph, Value value, Str signature, Str key) {
  Exposure exposure = {graph, {.context = graph->context}, signature, .key = key};
  bool were_standard = graph->edits_are_standard;
  graph->edits_are_standard = true; // A further output changes none of the others.
  if (!expose(&exposure, value)) fail_within(graph->context, "cannot expose %s", LABEL(value.node));
  graph->edits_are_standard = were_standard;
  vec_free(graph->context, &exposure.path);
  call_graph_free(&exposure.calls);
  arena_free(&exposure.arena);
  return !failed(graph->context);
}
