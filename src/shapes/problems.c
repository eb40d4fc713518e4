#include "shapes/problems.h"

#include "graph/edit.h"
#include "graph/meta.h"
#include "graph/node.h"
#include "graph/reach.h"
#include "graph/verify.h"
#include "graph/version.h"
#include "shapes/shapes.h"

#include <stdarg.h>
#include <stdio.h>

// Each suggestion looks at every known op.
enum { MOST_SUGGESTIONS = 50 };

typedef struct {
  Graph *graph;
  Context *context;
  ProblemHandler handler;
  void *data;
  int64_t version;
  Arena scratch;
  Map unknown_ops; // Those told of so far.
} Search;

PRINTF_LIKE(5)
static void tell(const Search *search, Severity severity, const char *kind, const Node *node,
                 const char *format, ...) {
  char text[MESSAGE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  Diagnostic problem = {.severity = severity, .kind = str_from(kind), .text = str_from(text)};
  if (node) {
    problem.function = node->body->name;
    problem.node = node->name;
  }
  search->handler(search->data, node, &problem);
}

static const char *fault_kind(Fault fault) {
  switch (fault) {
  case FAULT_DUPLICATE_NAME: return "duplicate_name";
  case FAULT_MISSING_INPUT: return "missing_input";
  case FAULT_INPUT_COUNT: return "input_count";
  case FAULT_INPUT_TYPE: return "input_type";
  case FAULT_INPUT_ORDER: return "input_order";
  case FAULT_MISSING_ATTR: return "missing_attr";
  case FAULT_UNKNOWN_ATTR: return "unknown_attr";
  case FAULT_ATTR_VALUE: return "attr_value";
  case FAULT_MISSING_FUNCTION: return "missing_function";
  case FAULT_CALL: return "call";
  case FAULT_CYCLE: return "cycle";
  }
  return "other";
}

// TensorFlow ignores an attribute that it does not know, which a later version may have added.
static void tell_fault(void *data, const Node *node, Fault fault, const char *text) {
  tell(data, fault == FAULT_UNKNOWN_ATTR ? SEVERITY_WARNING : SEVERITY_ERROR, fault_kind(fault),
       node, "%s", text);
}

static void check_name(const Search *search, const Node *node) {
  if (body_is_function(node->body) || is_valid_node_name(node->name)) return;
  tell(search, SEVERITY_ERROR, "invalid_name", node,
       "a name starts with a letter, a digit, '.' or '_', and goes on with those, '/', '-' or '>'");
}

static void check_unknown_op(Search *search, const Node *node) {
  const Op *op = node->op;
  if (graph_function(search->graph, op->name) || map_find(&search->unknown_ops, op->name)) return;
  Suggestion suggestion = {.wanted = op->name};
  if (search->unknown_ops.entries.count < MOST_SUGGESTIONS)
    registry_suggest(search->graph->registry, &suggestion);
  // An unknown op is more often a custom one than a slip, so only a near miss is offered.
  if (suggestion.distance > 2 || 4 * suggestion.distance > op->name.size) suggestion.best = STR("");
  if (!map_entry(search->context, &search->unknown_ops, op->name)) return;
  char others[64] = "";
  if (op->node_count > 1)
    snprintf(others, sizeof others, ", here and in %zu more", op->node_count - 1);
  tell(search, op->name.size ? SEVERITY_WARNING : SEVERITY_ERROR, "unknown_op", node,
       "the op %s is unknown%s%s", QUOTED(op->name), others, HINT(&suggestion));
}

static void check_op(Search *search, const Node *node) {
  const OpDef *def = node->op->def;
  if (!def)
    check_unknown_op(search, node);
  else if (def->removed_in && search->version >= def->removed_in)
    tell(search, SEVERITY_ERROR, "removed_op", node,
         "the op was removed in GraphDef version %d, and this graph has version %d",
         def->removed_in, (int)search->version);
}

static void check_constant(Search *search, const Node *node) {
  DType declared = node_is(node, "Const") ? node_type(node, "dtype") : DT_INVALID;
  if (dtype_class(declared) == DTYPE_OTHER) return;
  Attr value = node_own_attr(node, STR("value"));
  if (!attr_is(value, ATTR_TENSOR)) return;
  Tensor tensor;
  if (attr_to_tensor(&search->scratch, &tensor, value)) {
    if (tensor.dtype != declared)
      tell(search, SEVERITY_ERROR, "constant", node, "its value is %s, but its dtype says %s",
           dtype_name(tensor.dtype), dtype_name(declared));
  } else if (search->context->status == STATUS_BAD_INPUT) {
    Str cause = arena_copy(&search->scratch, str_from(search->context->message));
    if (cause.data) clear_error(search->context);
    if (cause.data) tell(search, SEVERITY_ERROR, "constant", node, "%s", cause.data);
  }
  arena_reset(&search->scratch);
}

// Within a function, TensorFlow itself writes the names of nodes that were left outside.
static void check_colocation(const Search *search, const Node *node) {
  if (body_is_function(node->body)) return;
  Attr entry;
  for (AttrItems items = attr_items(node_own_attr(node, STR("_class")));
       attr_next(&items, &entry);) {
    Str name = colocated_name(entry);
    if (name.data && !body_node(node->body, name))
      tell(search, SEVERITY_ERROR, "colocation", node,
           "it is colocated with %s, which names no node", QUOTED(name));
  }
}

static void check_shapes(const Search *search, Node *node) {
  if (node_is_pseudo(node) || node_has_trait(node, TRAIT_CONSTANT)) return;
  ShapeConflict conflict = node_shape_conflict(node);
  // With its inputs out of place, a node's shapes would only repeat the complaint.
  if (!conflict.text || (node_verify(node, NULL, NULL) & FAULT_INPUT_COUNT)) return;
  if (conflict.origin == node)
    tell(search, SEVERITY_ERROR, "shape", node, "%s", conflict.text);
  else if (!node_shape_conflict(conflict.origin).text) // Otherwise it is told of where it lies.
    tell(search, SEVERITY_ERROR, "shape", node, "its inputs do not suit %s: %s",
         LABEL(conflict.origin), conflict.text);
}

static void check_definition(Search *search, const Node *node) {
  check_name(search, node);
  check_op(search, node);
  check_constant(search, node);
  check_colocation(search, node);
}

static void check_node(Search *search, Node *node) {
  check_definition(search, node);
  node_verify(node, tell_fault, search);
  check_shapes(search, node);
}

static void check_ports(Search *search, const NodeList *ports) {
  for (size_t i = 0; i < ports->count && keep_going(search->context); i++)
    node_verify(ports->items[i], tell_fault, search);
}

static void check_body(Search *search, Body *body) {
  if (body_is_function(body) && graph_function(search->graph, body->name) != body)
    tell(search, SEVERITY_WARNING, "duplicate_name", NULL, "there are several functions named %s",
         QUOTED(body->name));
  check_ports(search, &body->arguments);
  EACH_NODE (node, body) {
    if (!keep_going(search->context)) return;
    check_node(search, node);
  }
  check_ports(search, &body->results);
  check_ports(search, &body->control_results);
  if (!failed(search->context)) body_find_cycles(body, tell_fault, search);
}

static void check_signature_tensors(const Search *search, Str signature, const char *role,
                                    const SignatureTensor *tensors, size_t count) {
  for (const SignatureTensor *tensor = tensors; count--; tensor++)
    if (tensor->tensor.size && !tensor->value.node)
      tell(search, SEVERITY_ERROR, "signature", NULL,
           "%s %s of signature %s is %s, which names no value", role, QUOTED(tensor->key),
           QUOTED(signature), QUOTED(tensor->tensor));
}

static void check_signatures(Search *search) {
  size_t count;
  const Signature *signature = graph_signatures(&search->scratch, search->graph, &count);
  for (; signature && count--; signature++) {
    check_signature_tensors(search, signature->name, "input", signature->inputs,
                            signature->input_count);
    check_signature_tensors(search, signature->name, "output", signature->outputs,
                            signature->output_count);
  }
}

static Search search_start(Graph *graph, ProblemHandler handler, void *data) {
  graph_refresh_ops(graph);
  return (Search){.graph = graph,
                  .context = graph->context,
                  .handler = handler,
                  .data = data,
                  .version = graph_def_version(graph),
                  .scratch.context = graph->context};
}

static bool search_finish(Search *search) {
  if (!failed(search->context)) check_signatures(search);
  arena_free(&search->scratch);
  map_free(search->context, &search->unknown_ops);
  return !failed(search->context);
}

bool graph_find_problems(Graph *graph, ProblemHandler handler, void *data) {
  Search search = search_start(graph, handler, data);
  EACH_BODY (body, graph)
    if (!failed(graph->context)) check_body(&search, body);
  return search_finish(&search);
}

bool graph_find_problems_near_edits(Graph *graph, Transaction transaction, ProblemHandler handler,
                                    void *data) {
  Search search = search_start(graph, handler, data);
  NodeList nodes = {0};
  graph_list_altered(graph, transaction, &nodes);
  for (size_t i = 0; i < nodes.count && keep_going(graph->context); i++)
    check_definition(&search, nodes.items[i]);
  nodes.count = 0;
  graph_list_reshaped(graph, transaction, &nodes);
  for (size_t i = 0; i < nodes.count && keep_going(graph->context); i++)
    check_shapes(&search, nodes.items[i]);
  vec_free(graph->context, &nodes);
  return search_finish(&search);
}
