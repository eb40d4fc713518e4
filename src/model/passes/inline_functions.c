// Replaces calls with the nodes of their functions.
#include "graph/call_graph.h"
#include "graph/document.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "model/gradients.h"
#include "model/inline.h"
#include "model/sweep.h"
#include "rewrite/pass.h"

#include <inttypes.h>

enum { FUNCTIONS, MAX_NEW_NODES, FORCE };

static const ParamSpec params[] = {
    [FUNCTIONS] = {"functions", PARAM_LIST, "The functions to inline; * and ? are wildcards.",
                   .default_text = "*"},
    [MAX_NEW_NODES] = {"max_new_nodes", PARAM_INTEGER, "The most nodes that the graph may gain.",
                       .default_text = "1000000", AT_LEAST(0)},
    [FORCE] = {"force", PARAM_BOOLEAN,
               "Also inline functions that are marked to be compiled, fused or kept whole.",
               .default_text = "false"},
};

// All arrays are indexed by Body.id.
typedef struct {
  Graph *graph;
  const Param *values;
  Arena arena;
  CallGraph calls;
  Map interfaces; // How many functions implement each.
  bool *is_named, *is_inlined, *stays, *has_state;
  int64_t *sizes; // Once its calls are inlined.
} Inliner;

static bool is_marked_whole(const Node *node) {
  return node_bool(node, "_noinline") || node_bool(node, "_XlaMustCompile") ||
         attr_exists(node_own_attr(node, STR("_implements")));
}

static bool is_chosen(const Inliner *inliner, const Body *function) {
  const MapEntry *versions = map_find(&inliner->interfaces, function_interface(function));
  bool is_marked = is_marked_whole(function->header) || (versions && versions->number > 1);
  return inliner->is_named[function->id] && (!is_marked || inliner->values[FORCE].boolean);
}

static const char *obstacle_in(const Node *node) {
  if ((node->flags & NODE_DUPLICATE) && !node_is_pseudo(node))
    return "two of its nodes have one name";
  if ((node->flags & NODE_RESULT) && node_edge_count(node) == 0) return "a result has no value";
  for (uint32_t i = 0; i < node_edge_count(node); i++) {
    if (node->inputs[i].port >= PORT_SPELLED) return "it uses the outputs of an undeclared op";
    if (node->inputs[i].producer->flags & NODE_MISSING) return "an input in it names no node";
  }
  if (node_has_trait(node, TRAITS_FLOW_START)) return "it has TensorFlow 1 control flow";
  if (node_is_stateful(node) && node_bool(node, "use_node_name_sharing") &&
      !node_string(node, "shared_name").size)
    return "it finds a resource by the name of a node";
  return NULL;
}

// NULL when a copy of the function would do what the function does.
static const char *obstacle_to(const Inliner *inliner, const Body *function) {
  if (inliner->calls.bodies[function->id].cuts_recursion) return "it is recursive";
  if (function_is_generic(function)) return "it has attributes in its signature";
  if (function->in_gradients && !inliner->values[FORCE].boolean) return "it has its own gradient";
  const char *obstacle = NULL;
  EACH_NODE (node, function)
    if ((obstacle = obstacle_in(node))) return obstacle;
  for (size_t i = 0; !obstacle && i < function->results.count; i++)
    obstacle = obstacle_in(function->results.items[i]);
  for (size_t i = 0; !obstacle && i < function->control_results.count; i++)
    obstacle = obstacle_in(function->control_results.items[i]);
  return obstacle;
}

static bool is_in_cluster(const Node *call) {
  return attr_exists(node_own_attr(call, STR("_tpu_replicate"))) ||
         attr_exists(node_own_attr(call, STR("_replication_info")));
}

static bool will_inline(const Inliner *inliner, const Node *node) {
  const Body *callee = node_call_target(node);
  if (!callee || !inliner->is_inlined[callee->id] || function_is_generic(node->body)) return false;
  if ((node->flags & (NODE_FED | NODE_DUPLICATE)) || is_in_cluster(node)) return false;
  return (!is_marked_whole(node) || inliner->values[FORCE].boolean) &&
         node->input_count == callee->arguments.count &&
         node_output_count(node) == (int64_t)callee->results.count;
}

static int64_t add_saturating(int64_t a, int64_t b) {
  return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static void study(Inliner *inliner, const Body *body) {
  bool has_state = false;
  EACH_NODE (node, body) {
    bool is_replaced = will_inline(inliner, node);
    int64_t size = is_replaced ? inliner->sizes[node_call_target(node)->id] : 0;
    inliner->sizes[body->id] = add_saturating(inliner->sizes[body->id], add_saturating(size, 1));
    has_state |= node_is_worth_waiting_for(node, inliner->has_state);
  }
  EACH_CALL (site, &inliner->calls, body)
    if (!will_inline(inliner, site->node) || node_call_target(site->node) != site->callee)
      inliner->stays[site->callee->id] = true;

  const CallSite *caller = inliner->calls.bodies[body->id].callers;
  if (!caller || function_is_pinned(body)) inliner->stays[body->id] = true;
  if (!caller || !is_chosen(inliner, body)) return;
  const char *obstacle = obstacle_to(inliner, body);
  if (obstacle && node_call_target(caller->node))
    graph_note(inliner->graph, NULL, "function %s stays: %s", QUOTED(body->name), obstacle);
  inliner->is_inlined[body->id] = !obstacle;
  if (!obstacle) inliner->has_state[body->id] = has_state;
}

static void find_named(Inliner *inliner) {
  const Param *globs = &inliner->values[FUNCTIONS];
  for (size_t i = 0; i < globs->item_count && keep_going(inliner->graph->context); i++) {
    const Body *named = graph_function(inliner->graph, globs->items[i]);
    if (named)
      inliner->is_named[named->id] = true;
    else
      EACH_BODY (body, inliner->graph)
        inliner->is_named[body->id] |= str_matches_glob(body->name, globs->items[i]);
  }
}

static bool plan(Inliner *inliner) {
  Graph *graph = inliner->graph;
  size_t count = graph->bodies.count;
  bool **flags[] = {&inliner->is_named, &inliner->is_inlined, &inliner->stays, &inliner->has_state};
  for (size_t i = 0; i < COUNT_OF(flags); i++) *flags[i] = ARENA_NEW(&inliner->arena, bool, count);
  inliner->sizes = ARENA_NEW(&inliner->arena, int64_t, count);
  if (!call_graph_make(&inliner->calls, graph)) return false;
  find_named(inliner);
  EACH_BODY (body, graph) {
    inliner->has_state[body->id] = true;
    Str interface = function_interface(body);
    MapEntry *versions =
        interface.size ? map_entry(graph->context, &inliner->interfaces, interface) : NULL;
    if (versions) versions->number++;
  }
  for (size_t i = 0; i < inliner->calls.callees_first.count && keep_going(graph->context); i++)
    study(inliner, inliner->calls.callees_first.items[i]);
  return !failed(graph->context);
}

// Calls that nest can multiply a small file past any memory, so the sizes are known beforehand.
static bool check_growth(const Inliner *inliner) {
  int64_t before = 0, after = 0, limit = inliner->values[MAX_NEW_NODES].integer;
  EACH_BODY (body, inliner->graph) {
    EACH_NODE (node, body) before++;
    if (inliner->stays[body->id]) after = add_saturating(after, inliner->sizes[body->id]);
  }
  return after - before <= limit ||
         fail(inliner->graph->context, STATUS_DECLINED,
              "inlining would add more than the %" PRId64 " nodes that max_new_nodes allows",
              limit);
}

// Functions end in NoOps that wait for their effects, of which there may be none.
static void remove_idle_nodes(Graph *graph, uint32_t first_new) {
  NodeList idle = {0};
  for (uint32_t id = first_new; id < graph->node_count; id++)
    if (node_is(graph_node_by_id(graph, id), "NoOp"))
      (void)vec_push(graph->context, &idle, graph_node_by_id(graph, id));
  while (idle.count && keep_going(graph->context)) {
    Node *node = vec_pop(&idle);
    if (!node_is_live(node) || node_edge_count(node) || (node->flags & NODE_KEPT) ||
        node_may_be_output(node))
      continue;
    EACH_USE (use, node)
      if (node_is(use->consumer, "NoOp") && use->consumer->id >= first_new)
        (void)vec_push(graph->context, &idle, use->consumer);
    node_remove(graph, node);
  }
  vec_free(graph->context, &idle);
}

// Each copy is made once, straight into a body that stays, so deep nesting costs no more.
static void inline_all(const Inliner *inliner) {
  Graph *graph = inliner->graph;
  uint32_t first_new = graph->node_count;
  for (size_t i = 0; i < inliner->calls.callees_first.count; i++) {
    Body *body = inliner->calls.callees_first.items[i];
    if (!inliner->stays[body->id]) continue;
    EACH_NODE (node, body)
      if (keep_going(graph->context) && will_inline(inliner, node))
        inline_call(graph, node, inliner->has_state);
  }
  remove_idle_nodes(graph, first_new);
  EACH_BODY (body, graph)
    if (!inliner->stays[body->id]) function_remove(graph, body);
  keep_control_flow_differentiable(graph, first_new, inliner->values[MAX_NEW_NODES].integer);
}

// Another MetaGraph may have the function, or may have had it until this step.
static bool names_a_function(const Graph *graph, Str glob) {
  if (str_is(glob, "*") || graph_function(graph, glob)) return true;
  for (size_t i = 0; i < graph->document->graphs.count; i++) {
    const BodyList *bodies = &graph->document->graphs.items[i]->bodies;
    for (size_t j = 1; j < bodies->count; j++)
      if (str_matches_glob(bodies->items[j]->name, glob)) return true;
  }
  return false;
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  const Param *globs = &values[FUNCTIONS];
  for (size_t i = 0; i < globs->item_count && keep_going(context); i++)
    if (!names_a_function(graph, globs->items[i]))
      return fail(context, STATUS_DECLINED, "there is no function named %s",
                  QUOTED(globs->items[i]));
  if (!graph_next_body(graph->main)) return !failed(context);
  Inliner inliner = {graph, values, .arena = {.context = context}};
  if (plan(&inliner) && check_growth(&inliner)) inline_all(&inliner);
  call_graph_free(&inliner.calls);
  map_free(context, &inliner.interfaces);
  arena_free(&inliner.arena);
  return !failed(context);
}

const Pass pass_inline_functions = {
    .name = "inline_functions",
    .doc = "Replaces calls with the nodes of their functions, named call/node. Effects keep their "
           "order. The branches of If and Case and the bodies of While stay functions.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
