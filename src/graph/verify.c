#include "graph/verify.h"

#include "graph/function.h"
#include "graph/internal.h"
#include "ops/spec.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
  const Node *node;
  FaultHandler handler;
  void *data;
  unsigned faults;
} Verdict;

PRINTF_LIKE(3) static void report(Verdict *verdict, Fault fault, const char *format, ...) {
  verdict->faults |= fault;
  if (!verdict->handler) return;
  char text[MESSAGE_CAPACITY / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  verdict->handler(verdict->data, verdict->node, fault, text);
}

static bool is_missing_output(Value value) {
  const Node *producer = value.node;
  int64_t count = node_output_count(producer);
  if (value.port < PORT_SPELLED)
    return (count >= 0 && value.port >= count) || !value_can_be_spelled(value);
  // A name without an index stands for a whole list.
  Str output = spelled_port_text(producer->body->graph, value.port);
  return count >= 0 && !(producer->flags & NODE_ARGUMENT) && !function_is_generic(producer->body) &&
         str_find(output, ':') < output.size;
}

#define FREEZER_HINT                                                                               \
  "; TensorFlow's freezer leaves this fault, and `graft run inference` repairs it"

static bool is_frozen_variable(const Node *node, DType expected) {
  return (dtype_is_ref(expected) || expected == DT_RESOURCE) &&
         node_has_trait(node, TRAIT_CONSTANT);
}

static void verify_edge(Verdict *verdict, const Edge *edge) {
  Value value = edge_value(edge);
  const Node *producer = edge->producer;
  uint32_t index = edge_index(edge);
  if (producer->flags & NODE_MISSING) {
    report(verdict, FAULT_MISSING_INPUT, "its input %s names no node", QUOTED(producer->name));
  } else if (edge->port != PORT_CONTROL && is_missing_output(value)) {
    if (edge->port >= PORT_SPELLED)
      report(verdict, FAULT_MISSING_INPUT,
             "input %" PRIu32 " is output %s of %s, which has no such output", index + 1,
             QUOTED(spelled_port_text(producer->body->graph, edge->port)), QUOTED(producer->name));
    else
      report(verdict, FAULT_MISSING_INPUT,
             "input %" PRIu32 " is output %" PRId32 " of %s, which has no such output", index + 1,
             edge->port, QUOTED(producer->name));
  } else if (edge->port != PORT_CONTROL) {
    DType expected = node_expected_dtype(edge->consumer, index), actual = value_dtype(value);
    if (!dtype_fits(actual, expected))
      report(verdict, FAULT_INPUT_TYPE, "input %" PRIu32 " takes %s, but %s gives %s%s", index + 1,
             dtype_name(expected), QUOTED(producer->name), dtype_name(actual),
             is_frozen_variable(producer, expected) ? FREEZER_HINT : "");
  }
}

static bool may_take_whole_list(const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++) {
    int32_t port = node->inputs[i].port;
    if (port < PORT_SPELLED) continue;
    Str output = spelled_port_text(node->body->graph, port);
    if (str_find(output, ':') == output.size) return true;
  }
  return function_is_generic(node->body);
}

static void verify_inputs(Verdict *verdict) {
  const Node *node = verdict->node;
  for (uint32_t i = 0; i < node_edge_count(node); i++) verify_edge(verdict, &node->inputs[i]);
  int64_t expected = node_expected_input_count(node);
  if (expected >= 0 && expected != node->input_count && !may_take_whole_list(node))
    report(verdict, FAULT_INPUT_COUNT, "it takes %" PRId64 " input%s, but has %" PRIu32, expected,
           plural((uint64_t)expected), node->input_count);
  if (node->flags & NODE_MISORDERED)
    report(verdict, FAULT_INPUT_ORDER, "a control input comes before a data input");
}

static void verify_function_name(void *data, Str name) {
  Verdict *verdict = data;
  const Graph *graph = verdict->node->body->graph;
  // SymbolicGradient and its like may name an op.
  if (!graph_function(graph, name) && !registry_find(graph->registry, name))
    report(verdict, FAULT_MISSING_FUNCTION, "it names the function %s, which the graph lacks",
           QUOTED(name));
}

// The usual cases, without encoding the value, which may be large.
static bool is_plainly_accepted(const OpAttr *declared, Attr value) {
  if (declared->is_list || !attr_is(value, declared->kind)) return false;
  if (value.kind == ATTR_TYPE) return op_attr_accepts_type(declared, value.type);
  if (value.kind == ATTR_INT && declared->has_minimum) return value.integer >= declared->minimum;
  return !declared->allowed_values.size;
}

static void verify_attr_value(Verdict *verdict, const OpAttr *declared, Attr value) {
  if (value.kind == ATTR_PLACEHOLDER && body_is_function(verdict->node->body)) return;
  if (is_plainly_accepted(declared, value)) return;
  Context *context = node_context(verdict->node);
  Buffer encoded = {.context = context}, reason = {.context = context};
  attr_encode(&encoded, value);
  if (!failed(context) && !op_attr_accepts(declared, buffer_str(&encoded), &reason) &&
      !failed(context))
    report(verdict, FAULT_ATTR_VALUE, "the attribute %s %.*s", QUOTED(declared->name),
           (int)reason.size, reason.data);
  buffer_free(&encoded);
  buffer_free(&reason);
}

static void report_unknown_attr(Verdict *verdict, const OpDef *def, Str name) {
  Suggestion suggestion = {.wanted = name};
  for (uint32_t i = 0; verdict->handler && i < def->attr_count; i++)
    suggestion_offer(&suggestion, def->attrs[i].name);
  report(verdict, FAULT_UNKNOWN_ATTR, "%s has no attribute %s%s", def->name.data, QUOTED(name),
         HINT(&suggestion));
}

static void verify_attrs(Verdict *verdict, const OpDef *def) {
  const Node *node = verdict->node;
  NamedAttr attr;
  uint64_t present = 0; // Of the op's first 64 attributes.
  for (AttrCursor cursor = attr_cursor(node); attr_cursor_next(&cursor, &attr);) {
    const OpAttr *declared = op_def_attr(def, attr.name);
    if (declared) {
      if (declared - def->attrs < 64) present |= UINT64_C(1) << (declared - def->attrs);
      verify_attr_value(verdict, declared, attr.value);
      attr_visit_functions(attr.value, verify_function_name, verdict);
    } else if (!attr_name_is_internal(attr.name)) {
      report_unknown_attr(verdict, def, attr.name);
    }
  }
  for (uint32_t i = 0; i < def->attr_count; i++, present >>= 1)
    if (!(present & 1) && !def->attrs[i].has_default &&
        !attr_exists(node_own_attr(node, def->attrs[i].name)))
      report(verdict, FAULT_MISSING_ATTR, "it lacks the attribute %s", QUOTED(def->attrs[i].name));
}

static void verify_ports(Verdict *verdict, const Body *callee, const NodeList *ports,
                         const char *types_attr) {
  if (!types_attr) return;
  const char *noun = ports == &callee->arguments ? "argument" : "result";
  Attr types = node_attr(verdict->node, str_from(types_attr)), type;
  if (!types.is_list) return;
  if (attr_count(types) != ports->count) {
    report(verdict, FAULT_CALL, "function %s has %zu %s%s, but %s lists %zu", QUOTED(callee->name),
           ports->count, noun, plural(ports->count), types_attr, attr_count(types));
    return;
  }
  AttrItems items = attr_items(types);
  for (size_t i = 0; types.kind == ATTR_TYPE && attr_next(&items, &type); i++) {
    DType declared = node_type(ports->items[i], "T");
    if (!dtype_fits(type.type, declared))
      report(verdict, FAULT_CALL, "%s %s of function %s is %s, but %s says %s", noun,
             QUOTED(ports->items[i]->name), QUOTED(callee->name), dtype_name(declared), types_attr,
             dtype_name(type.type));
  }
}

// The attributes that may name a function to run, and those that list its argument and result
// types.
static const struct {
  Traits trait;
  const char *function, *arguments, *results;
} calls[] = {
    {TRAIT_CALL, "f", "Tin", "Tout"},
    {TRAIT_BRANCH, "then_branch", "Tin", "Tout"},
    {TRAIT_BRANCH, "else_branch", "Tin", "Tout"},
    {TRAIT_BRANCH, "branches", "Tin", "Tout"},
    {TRAIT_LOOP, "cond", "T", NULL},
    {TRAIT_LOOP, "body", "T", "T"},
};

static void verify_call(Verdict *verdict, size_t call, Attr function) {
  const Body *callee = graph_function(verdict->node->body->graph, attr_func_name(function));
  if (!callee || function_is_generic(callee)) return;
  verify_ports(verdict, callee, &callee->arguments, calls[call].arguments);
  verify_ports(verdict, callee, &callee->results, calls[call].results);
}

static void verify_calls(Verdict *verdict) {
  const Node *node = verdict->node;
  for (size_t i = 0; node->body->graph->bodies.count > 1 && i < COUNT_OF(calls); i++) {
    if (!node_has_trait(node, calls[i].trait)) continue;
    Attr functions = node_attr(node, str_from(calls[i].function)), function;
    if (!functions.is_list) verify_call(verdict, i, functions);
    for (AttrItems items = attr_items(functions); attr_next(&items, &function);)
      verify_call(verdict, i, function);
  }
}

unsigned node_verify(const Node *node, FaultHandler handler, void *data) {
  Verdict verdict = {node, handler, data, 0};
  if ((node->flags & NODE_DUPLICATE) && !(node->flags & NODE_CONTROL_RESULT))
    report(&verdict, FAULT_DUPLICATE_NAME, "an earlier node has the same name");
  if (node->flags & (NODE_ARGUMENT | NODE_MISSING | NODE_HEADER)) return verdict.faults;
  verify_inputs(&verdict);
  if (node->op->def && !node_is_pseudo(node)) {
    verify_attrs(&verdict, node->op->def);
    verify_calls(&verdict);
  }
  return verdict.faults;
}

static void fail_unless_excused(void *data, const Node *node, Fault fault, const char *text) {
  if (!(fault & *(const unsigned *)data)) node_fail(node, STATUS_FAILED, "%s", text);
}

bool check_sound(const Node *node, unsigned excused_faults) {
  if (!failed(node_context(node))) node_verify(node, fail_unless_excused, &excused_faults);
  return !failed(node_context(node));
}
