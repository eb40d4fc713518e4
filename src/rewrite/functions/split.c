#include "rewrite/functions/split.h"

#include "graph/build.h"
#include "graph/verify.h"
#include "rewrite/functions/parts.h"

enum { FIRST, SECOND };

// What becomes of a node or an argument.
typedef struct {
  bool is_in[2];
  Node *copies[2];
} Fate;

typedef struct {
  Graph *graph;
  const Body *whole;
  Body *halves[2];
  Arena arena;
  NodeList order;
  Map fates;     // By name.
  Map crossings; // From a value that passes between the halves to its argument in the second.
} Splitter;

typedef struct {
  uint32_t node_id;
  int32_t port;
} ValueKey;

static Fate *fate_of(const Splitter *splitter, const Node *node) {
  return map_get(&splitter->fates, node->name);
}

static void add_fates(Splitter *splitter, const NodeList *nodes) {
  Context *context = splitter->graph->context;
  Fate *fates = ARENA_NEW(&splitter->arena, Fate, nodes->count);
  for (size_t i = 0; i < nodes->count && !failed(context); i++)
    map_put(context, &splitter->fates, nodes->items[i]->name, &fates[i]);
}

static bool is_plain_constant(const Node *node) {
  return node_is(node, "Const") && node->control_count == 0;
}

// Goes from consumers to producers. A constant that both halves need is copied, not passed.
static void assign_halves(const Splitter *splitter) {
  for (size_t i = splitter->order.count; i-- > 0;) {
    const Node *node = splitter->order.items[i];
    Fate *fate = fate_of(splitter, node);
    bool is_first = fate->is_in[FIRST];
    if (!is_first) fate->is_in[SECOND] = true;
    for (uint32_t j = 0; j < node_edge_count(node); j++) {
      const Node *input = node->inputs[j].producer;
      if (is_first || is_plain_constant(input))
        fate_of(splitter, input)->is_in[is_first ? FIRST : SECOND] = true;
    }
  }
}

static void pass_across(Splitter *splitter, Value value) {
  Graph *graph = splitter->graph;
  const Fate *fate = fate_of(splitter, value.node);
  ValueKey key = {value.node->id, value.port};
  Str bytes = {(const char *)&key, sizeof key};
  if (failed(graph->context) || fate->is_in[SECOND] || map_find(&splitter->crossings, bytes))
    return;
  DType dtype = value_dtype(value);
  if (dtype == DT_INVALID || dtype_is_ref(dtype))
    node_fail(value.node, STATUS_DECLINED, "its value cannot pass from one function to another");
  Body *second = splitter->halves[SECOND];
  Node *argument = value.node->flags & NODE_ARGUMENT
                       ? function_add_argument_like(graph, second, value.node).node
                       : function_add_argument(graph, second, STR("passed"), dtype);
  function_add_result(graph, splitter->halves[FIRST], STR("passed"),
                      node_output(fate->copies[FIRST], value.port));
  bytes = arena_copy(&splitter->arena, bytes);
  if (!failed(graph->context)) map_put(graph->context, &splitter->crossings, bytes, argument);
}

static void pass_inputs_across(Splitter *splitter, const NodeList *nodes) {
  for (size_t i = 0; i < nodes->count && keep_going(splitter->graph->context); i++) {
    const Node *node = nodes->items[i];
    if (!node_is_pseudo(node) && !fate_of(splitter, node)->is_in[SECOND]) continue;
    for (uint32_t j = 0; j < node->input_count; j++) pass_across(splitter, node_input(node, j));
  }
}

static Value value_in(const Splitter *splitter, int half, Value value) {
  Node *copy = fate_of(splitter, value.node)->copies[half];
  if (copy) return node_output(copy, value.port);
  ValueKey key = {value.node->id, value.port};
  return node_output(map_get(&splitter->crossings, RAW_BYTES(key)), 0);
}

// The second half starts when the first has ended, so it needs no control edge from there.
static void copy_node(Splitter *splitter, int half, const Node *node) {
  Graph *graph = splitter->graph;
  Value *inputs = ARENA_NEW(&splitter->arena, Value, node->input_count);
  if (failed(graph->context)) return;
  for (uint32_t i = 0; i < node->input_count; i++)
    inputs[i] = value_in(splitter, half, node_input(node, i));
  Node *copy =
      node_clone(graph, splitter->halves[half], node, node->name, inputs, node->input_count);
  fate_of(splitter, node)->copies[half] = copy;
  for (uint32_t i = 0; i < node->control_count; i++) {
    Node *awaited = fate_of(splitter, node_control_input(node, i))->copies[half];
    if (awaited) node_add_control_input(graph, copy, awaited);
  }
}

static void copy_half(Splitter *splitter, int half, size_t first_argument) {
  Graph *graph = splitter->graph;
  const NodeList *arguments = &splitter->whole->arguments;
  for (size_t i = first_argument; i < arguments->count && !failed(graph->context); i++)
    fate_of(splitter, arguments->items[i])->copies[half] =
        function_add_argument_like(graph, splitter->halves[half], arguments->items[i]).node;
  for (size_t i = 0; i < splitter->order.count && keep_going(graph->context); i++)
    if (fate_of(splitter, splitter->order.items[i])->is_in[half])
      copy_node(splitter, half, splitter->order.items[i]);
}

static void add_results(const Splitter *splitter) {
  Graph *graph = splitter->graph;
  const NodeList *results = &splitter->whole->results, *ends = &splitter->whole->control_results;
  for (size_t i = 0; i < results->count && !failed(graph->context); i++)
    function_add_result(graph, splitter->halves[SECOND], results->items[i]->name,
                        value_in(splitter, SECOND, node_input(results->items[i], 0)));
  // Nothing in the second half can wait for the first, so that must keep its own loose ends.
  EACH_NODE (node, splitter->halves[FIRST])
    if (!node->uses) function_add_control_result(graph, node->body, node);
  for (size_t i = 0; i < ends->count && !failed(graph->context); i++) {
    const Fate *fate = fate_of(splitter, node_control_input(ends->items[i], 0));
    int half = fate->copies[FIRST] ? FIRST : SECOND;
    function_add_control_result(graph, splitter->halves[half], fate->copies[half]);
  }
}

static void build_halves(Splitter *splitter, size_t element_size) {
  const Body *whole = splitter->whole;
  for (size_t i = element_size; i < whole->arguments.count; i++)
    fate_of(splitter, whole->arguments.items[i])->is_in[SECOND] = true;
  splitter->halves[FIRST] = function_add_like(splitter->graph, whole, "_first");
  splitter->halves[SECOND] = function_add_like(splitter->graph, whole, "_second");
  copy_half(splitter, FIRST, 0);
  pass_inputs_across(splitter, &splitter->order);
  pass_inputs_across(splitter, &whole->results);
  if (splitter->crossings.entries.count == 0 && element_size > 0)
    pass_across(splitter, node_output(whole->arguments.items[0], 0));
  copy_half(splitter, SECOND, element_size);
  if (!failed(splitter->graph->context)) add_results(splitter);
}

static void decline_cycle(void *data, const Node *node, Fault fault, const char *text) {
  (void)data, (void)fault;
  node_fail(node, STATUS_DECLINED, "%s", text);
}

bool function_split(Graph *graph, const Body *function, const NodeList *nodes,
                    size_t captured_count, Halves *halves) {
  Context *context = graph->context;
  if (!function_check_movable(function)) return false;
  if (captured_count > function->arguments.count)
    return fail(context, STATUS_DECLINED, "function %s has fewer than %zu arguments",
                QUOTED(function->name), captured_count);
  Splitter splitter = {graph, function, .arena = {.context = context}};
  body_find_cycles(function, decline_cycle, NULL);
  body_topological_order(function, &splitter.order);
  add_fates(&splitter, &function->arguments);
  add_fates(&splitter, &splitter.order);
  if (!failed(context)) {
    for (size_t i = 0; i < nodes->count; i++)
      fate_of(&splitter, nodes->items[i])->is_in[FIRST] = true;
    assign_halves(&splitter);
    build_halves(&splitter, function->arguments.count - captured_count);
  }
  *halves = (Halves){splitter.halves[FIRST], splitter.halves[SECOND]};
  vec_free(context, &splitter.order);
  map_free(context, &splitter.fates);
  map_free(context, &splitter.crossings);
  arena_free(&splitter.arena);
  return !failed(context);
}
