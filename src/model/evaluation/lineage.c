#include "model/evaluation/lineage.h"

#include "graph/call_graph.h"
#include "graph/effects.h"
#include "graph/keep.h"
#include "model/signature.h"

// A front end is short, so these bound the walk from a value back to the inputs.
enum { MOST_DEPTH = 100, MOST_STEPS = 4000 };

static void note_callers(Lineage *lineage, const NodeList *nodes, uint8_t *is_called) {
  Context *context = lineage->runner->context;
  BodyList callees = {0};
  for (size_t i = 0; i < nodes->count && !failed(context); i++) {
    const Node *node = nodes->items[i];
    for (node_callees(node, &callees); callees.count;) {
      const Body *callee = vec_pop(&callees);
      bool is_only = !is_called[callee->id] || lineage->callers[callee->id] == node;
      lineage->callers[callee->id] = is_only && node_first_argument(node) >= 0 ? node : NULL;
      is_called[callee->id] = true;
    }
  }
  vec_free(context, &callees);
}

bool lineage_open(Lineage *lineage, Runner *runner) {
  Graph *graph = runner->graph;
  *lineage = (Lineage){runner, .is_needed = ARENA_NEW(&runner->arena, uint8_t, graph->node_count),
                       ARENA_NEW(&runner->arena, const Node *, graph->bodies.count)};
  uint8_t *is_called = ARENA_NEW(&runner->arena, uint8_t, graph->bodies.count);
  if (!runner_list_nodes(runner, &lineage->nodes)) return false;
  for (size_t i = 0; i < lineage->nodes.count; i++)
    lineage->is_needed[lineage->nodes.items[i]->id] = true;
  for (size_t i = 0; i < runner->initializers.count; i++) {
    Value target = node_output(runner->initializers.items[i], PORT_CONTROL);
    interpreter_list_nodes(&runner->interpreter, &(Request){.fetches = &target, .fetch_count = 1},
                           &lineage->setup);
  }
  note_callers(lineage, &lineage->nodes, is_called);
  note_callers(lineage, &lineage->setup, is_called);
  return !failed(runner->context);
}

void lineage_close(Lineage *lineage) {
  if (!lineage->runner) return;
  vec_free(lineage->runner->context, &lineage->nodes);
  vec_free(lineage->runner->context, &lineage->setup);
}

const Endpoint *endpoint_with_value(const Endpoints *endpoints, Value value) {
  for (size_t i = 0; i < endpoints->count; i++)
    if (value_equal(endpoints->items[i].value, value)) return &endpoints->items[i];
  return NULL;
}

static size_t position_of(const Node *argument) {
  size_t position = 0;
  while (argument->body->arguments.items[position] != argument) position++;
  return position;
}

// What an argument is in a loop's next round. No value if its function is no loop's body.
static Value next_round_of(const Lineage *lineage, const Node *argument) {
  const Body *body = argument->body;
  const Node *caller = lineage->callers[body->id];
  size_t position = position_of(argument);
  return caller && node_is_loop(caller) && node_function(caller, "body") == body &&
                 position < body->results.count
             ? node_input(body->results.items[position], 0)
             : (Value){0};
}

static Value first_value_of(const Lineage *lineage, const Node *argument) {
  const Node *caller = lineage->callers[argument->body->id];
  return caller ? node_input(caller, position_of(argument) + (size_t)node_first_argument(caller))
                : (Value){0};
}

// Whether an argument has the value that its caller passes in every run of its function.
static bool is_invariant(Lineage *lineage, const Node *argument) {
  const Node *caller = lineage->callers[argument->body->id];
  if (!caller || !node_is_loop(caller)) return true;
  Value next = next_round_of(lineage, argument);
  while (next.node && node_has_trait(next.node, TRAIT_FORWARDS) && lineage->steps_left-- > 0)
    next = node_input(next.node, (size_t)next.port);
  return next.node == argument;
}

static Value origin_of(Lineage *lineage, Value value) {
  while (value.node && lineage->steps_left-- > 0 &&
         !endpoint_with_value(&lineage->runner->inputs, value)) {
    const Body *callee = node_call_target(value.node);
    if (callee && lineage->callers[callee->id] && (size_t)value.port < callee->results.count)
      value = node_input(callee->results.items[value.port], 0);
    else if ((value.node->flags & NODE_ARGUMENT) && is_invariant(lineage, value.node))
      value = first_value_of(lineage, value.node);
    else if (node_has_trait(value.node, TRAIT_FORWARDS))
      value = node_input(value.node, (size_t)value.port);
    else
      return value;
  }
  return lineage->steps_left > 0 ? value : (Value){0};
}

Value lineage_origin(Lineage *lineage, Value value) {
  lineage->steps_left = MOST_STEPS;
  return origin_of(lineage, value);
}

// Whether its outputs follow from its attributes and its inputs.
static bool is_describable(const Node *node) {
  const OpDef *def = node->op->def;
  if (node_has_trait(node, TRAITS_FLOW) || !def) return false;
  return !(def->flags & OP_STATEFUL) || node_own_effect(node) == EFFECT_READS_FILES ||
         node_own_effect(node) == EFFECT_READS_TABLE;
}

static bool describe_attrs(Buffer *out, Arena *arena, const Node *node) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; i < def->attr_count; i++) {
    Attr attr = node_attr(node, def->attrs[i].name);
    Tensor tensor;
    if (attr.kind == ATTR_FUNC) return false;
    if (attr_is(attr, ATTR_TENSOR) && attr_to_tensor(arena, &tensor, attr))
      attr = attr_tensor(arena, &tensor);
    attr_encode_entry(out, 1, (NamedAttr){def->attrs[i].name, attr});
  }
  return !failed(out->context);
}

static bool describe(Buffer *out, Lineage *lineage, Value value, int depth);

// NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep.
static bool describe_node(Buffer *out, Lineage *lineage, const Node *node, size_t first_input,
                          int depth) {
  buffer_format(out, "%s(%u", node->op->name.data, node->input_count);
  bool is_described = node->op->def && describe_attrs(out, &lineage->runner->arena, node);
  for (size_t i = first_input; is_described && i < node->input_count; i++)
    is_described = describe(out, lineage, node_input(node, i), depth + 1);
  return is_described;
}

// A loop's value is told by what it starts as, and by how it follows from the round before.
// NOLINTNEXTLINE(misc-no-recursion): as above.
static bool describe_recurrence(Buffer *out, Lineage *lineage, const Node *argument, int depth) {
  size_t at = 0;
  while (at < lineage->recurrence_count && lineage->recurrences[at] != argument) at++;
  buffer_format(out, "round %zu;", at);
  if (at < lineage->recurrence_count) return true;
  if (at == MOST_OPEN_RECURRENCES) return false;
  lineage->recurrences[lineage->recurrence_count++] = argument;
  bool is_described = describe(out, lineage, first_value_of(lineage, argument), depth + 1) &&
                      describe(out, lineage, next_round_of(lineage, argument), depth + 1);
  lineage->recurrence_count--;
  return is_described;
}

// A table that cannot change is told by the one node that fills it.
// NOLINTNEXTLINE(misc-no-recursion): as above.
static bool describe_table(Buffer *out, Lineage *lineage, const Node *table, int depth) {
  const Node *filler = NULL;
  for (size_t i = 0; i < lineage->setup.count; i++) {
    const Node *node = lineage->setup.items[i];
    if (node == filler || node_output_count(node) != 0 || node_first_argument(node) >= 0 ||
        origin_of(lineage, node_input(node, 0)).node != table)
      continue;
    if (filler) return false;
    filler = node;
  }
  if (!filler || lineage->is_in_setup) return false;
  lineage->is_in_setup = true;
  bool is_described = describe_node(out, lineage, filler, 1, depth);
  lineage->is_in_setup = false;
  return is_described;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static bool describe(Buffer *out, Lineage *lineage, Value value, int depth) {
  Runner *runner = lineage->runner;
  value = origin_of(lineage, value);
  if (!value.node || depth == MOST_DEPTH) return false;
  // A loader feeds the paths of assets, whose files may differ.
  if (lineage->is_in_setup &&
      (node_is_placeholder(value.node) || (node_keep_reasons(value.node) & KEEP_ASSET)))
    return false;
  const Endpoint *input = endpoint_with_value(&runner->inputs, value);
  if (!input) input = endpoint_with_value(&runner->signature_inputs, value);
  if (input || node_is_placeholder(value.node)) {
    Str name = key_as_node_name(&runner->arena, input ? input->name : value.node->name);
    buffer_format(out, "input %s;", name.data ? name.data : "");
    return true;
  }
  if (value.node->flags & NODE_ARGUMENT)
    return describe_recurrence(out, lineage, value.node, depth);
  if (!is_describable(value.node)) return false;
  if (node_has_trait(value.node, TRAIT_TABLE))
    return describe_table(out, lineage, value.node, depth);
  buffer_format(out, "%d of ", value.port);
  return describe_node(out, lineage, value.node, 0, depth);
}

uint64_t lineage_fingerprint(Lineage *lineage, Value value) {
  Buffer text = {.context = lineage->runner->context};
  lineage->steps_left = MOST_STEPS;
  uint64_t hash = describe(&text, lineage, value, 0) ? str_hash(buffer_str(&text)) | 1 : 0;
  buffer_free(&text);
  return hash;
}
