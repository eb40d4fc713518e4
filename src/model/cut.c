#include "model/cut.h"

#include "base/suggest.h"
#include "graph/build.h"
#include "graph/keep.h"
#include "graph/replace.h"

Value find_main_value(const Graph *graph, Str spelling, const char *role) {
  Value value = body_value(graph->main, spelling);
  if (value.node && value.port != PORT_CONTROL) return value;
  Suggestion suggestion = {.wanted = spelling};
  EACH_NODE (node, graph->main) suggestion_offer(&suggestion, node->name);
  fail(graph->context, STATUS_FAILED, "the %s %s names no value of the main graph%s", role,
       QUOTED(spelling), HINT(&suggestion));
  return (Value){0};
}

static void take_name(Graph *graph, Node *placeholder, Node *old) {
  Str name = old->name;
  bool is_asked_for = node_keep_reasons(old) & KEEP_ASKED;
  node_release(graph, old, ~0U);
  node_move_control_uses(graph, old, placeholder);
  node_rename(graph, old, body_unique_name(graph->main, name));
  node_rename(graph, placeholder, name);
  if (is_asked_for) graph_keep(graph, name);
}

Node *cut_at(Graph *graph, Value value, Shape shape) {
  Node *old = value.node;
  if (failed(graph->context) || node_is_placeholder(old)) return old;
  DType dtype = dtype_base(value_dtype(value));
  if (dtype == DT_INVALID) {
    node_fail(old, STATUS_DECLINED,
              "its type is unknown, so it cannot be an input; declare its op");
    return NULL;
  }
  bool is_whole_node = node_output_count(old) == 1;
  Arena arena = {.context = graph->context};
  Str name = arena_format(&arena, "%.*s_%d", (int)old->name.size, old->name.data, value.port);
  Node *placeholder = node_add(graph, (NodeSpec){.op = STR("Placeholder"),
                                                 .name = name,
                                                 ATTRS({STR("dtype"), attr_type(dtype)},
                                                       {STR("shape"), attr_shape(&arena, shape)})});
  arena_free(&arena);
  if (placeholder && is_whole_node) take_name(graph, placeholder, old);
  return placeholder && value_move_uses(graph, value, node_output(placeholder, 0)) ? placeholder
                                                                                   : NULL;
}
