// Shows how two files' graphs differ.
#include "reports/diff/diff.h"
#include "base/json.h"
#include "graph/node.h"
#include "reports/support/page.h"

enum { SHOWN_INPUTS = 8, SHOWN_ELEMENTS = 4 };

static const struct {
  char sign;
  Style style;
} CHANGES[] = {
    [CHANGE_ADDED] = {'+', STYLE_ADDED},
    [CHANGE_REMOVED] = {'-', STYLE_REMOVED},
    [CHANGE_CHANGED] = {'~', STYLE_CHANGED},
};

typedef struct {
  ReportCall *call;
  Json json;
  size_t graph_index;
  Changes changes;
  size_t graphs[CHANGE_COUNT], others;
} Tally;

static Change change_between(const void *before, const void *after) {
  return !before ? CHANGE_ADDED : !after ? CHANGE_REMOVED : CHANGE_CHANGED;
}

static const char *role_of(const Node *node) {
  if (node->flags & NODE_HEADER) return "attributes";
  if (node->flags & NODE_ARGUMENT) return "argument";
  if (node->flags & NODE_CONTROL_RESULT) return "control_result";
  return node->flags & NODE_RESULT ? "result" : "node";
}

static void start_line(const ReportCall *call, const char *indent, Change change) {
  page_style(call, CHANGES[change].style);
  buffer_format(call->out, "%s%c ", indent, CHANGES[change].sign);
}

static void print_inputs(Buffer *out, const Node *node) {
  Buffer spelling = {.context = out->context};
  for (uint32_t i = 0; i < node_edge_count(node) && i < SHOWN_INPUTS; i++) {
    if (i) buffer_append(&spelling, STR(", "));
    value_spell(&spelling, edge_value(&node->inputs[i]));
  }
  buffer_append_printable(out, buffer_str(&spelling));
  if (node_edge_count(node) > SHOWN_INPUTS) buffer_append(out, STR(", ..."));
  buffer_free(&spelling);
}

static void print_constant(Buffer *out, Node *node) {
  Arena arena = {.context = out->context};
  Tensor tensor;
  if (value_constant(&arena, &tensor, node_output(node, 0))) {
    buffer_push(out, ' ');
    tensor_print(out, &tensor, SHOWN_ELEMENTS);
  }
  arena_free(&arena);
}

// "y = Mul(a, b)" or "result out = y:z:0"; without the inputs unless it is `whole`.
static void print_node(Buffer *out, Node *node, bool whole) {
  if (node->flags & NODE_CONTROL_RESULT)
    buffer_append(out, STR("control result "));
  else if (node_is_pseudo(node))
    buffer_format(out, "%s%s", role_of(node), node->flags & NODE_HEADER ? "" : " ");
  if (!(node->flags & NODE_HEADER)) buffer_append_printable(out, node->name);
  bool has_inputs = whole && node_edge_count(node) > 0;
  if (node_is_pseudo(node)) {
    if (has_inputs) buffer_append(out, STR(" = "));
    if (has_inputs) print_inputs(out, node);
    return;
  }
  buffer_append(out, STR(" = "));
  buffer_append_printable(out, node->op->name);
  if (has_inputs) {
    buffer_push(out, '(');
    print_inputs(out, node);
    buffer_push(out, ')');
  }
  if (whole) print_constant(out, node);
}

static void print_node_diff(const ReportCall *call, const char *indent, const NodeDiff *diff) {
  Change change = change_between(diff->before, diff->after);
  start_line(call, indent, change);
  print_node(call->out, node_diff_subject(diff), change != CHANGE_CHANGED);
  page_end_line(call);
  for (size_t i = 0; i < diff->count; i++) {
    buffer_format(call->out, "%s    ", indent);
    difference_print(call->out, &diff->differences[i]);
    buffer_push(call->out, '\n');
  }
}

static void print_body_diff(const ReportCall *call, const BodyDiff *diff) {
  const Body *body = body_diff_subject(diff);
  if (body_is_function(body)) {
    Change change = change_between(diff->before, diff->after);
    start_line(call, "", change);
    buffer_append(call->out, STR("function "));
    if (change == CHANGE_CHANGED && !str_equal(diff->before->name, body->name)) {
      buffer_append_printable(call->out, diff->before->name);
      buffer_append(call->out, STR(" -> "));
    }
    buffer_append_printable(call->out, body->name);
    page_end_line(call);
  }
  for (size_t i = 0; i < diff->count; i++)
    print_node_diff(call, body_is_function(body) ? "  " : "", &diff->nodes[i]);
}

static void print_diff(const ReportCall *call, const GraphDiff *diff) {
  for (size_t i = 0; i < diff->bodies.count; i++) print_body_diff(call, &diff->bodies.items[i]);
  for (size_t i = 0; i < diff->others.count; i++) {
    const Difference *difference = &diff->others.items[i];
    start_line(call, "", change_between(difference->before.data, difference->after.data));
    difference_print(call->out, difference);
    page_end_line(call);
  }
}

static void write_difference(Json *json, const Difference *difference) {
  json_string(json, "what", str_from(aspect_name(difference->aspect)));
  if (difference->name.size) json_string(json, "name", difference->name);
  if (difference->index) json_int(json, "input", (int64_t)difference->index);
  if (difference->before.data) json_string(json, "before", difference->before);
  if (difference->after.data) json_string(json, "after", difference->after);
  if (difference->detail.size) json_string(json, "detail", difference->detail);
}

static void begin_change(Tally *tally, Change change) {
  json_begin_object(&tally->json, NULL);
  json_string(&tally->json, "change", str_from(change_name(change)));
  json_int(&tally->json, "graph", (int64_t)tally->graph_index);
}

static void write_node_diff(Tally *tally, const NodeDiff *diff) {
  Json *json = &tally->json;
  const Node *node = node_diff_subject(diff);
  begin_change(tally, change_between(diff->before, diff->after));
  json_string(json, "what", str_from(role_of(node)));
  if (body_is_function(node->body)) json_string(json, "function", node->body->name);
  if (!(node->flags & NODE_HEADER)) json_string(json, "name", node->name);
  if (!node_is_pseudo(node)) json_string(json, "op", node->op->name);
  if (diff->count) json_begin_array(json, "differences");
  for (size_t i = 0; i < diff->count; i++) {
    json_begin_object(json, NULL);
    write_difference(json, &diff->differences[i]);
    json_end_object(json);
  }
  if (diff->count) json_end_array(json);
  json_end_object(json);
}

static void write_diff(Tally *tally, const GraphDiff *diff) {
  Json *json = &tally->json;
  for (size_t i = 0; i < diff->bodies.count; i++) {
    const BodyDiff *body = &diff->bodies.items[i];
    const Body *subject = body_diff_subject(body);
    if (body_is_function(subject)) {
      begin_change(tally, change_between(body->before, body->after));
      json_string(json, "what", STR("function"));
      json_string(json, "name", subject->name);
      if (body->before && !str_equal(body->before->name, subject->name))
        json_string(json, "before", body->before->name);
      json_end_object(json);
    }
    for (size_t j = 0; j < body->count; j++) write_node_diff(tally, &body->nodes[j]);
  }
  for (size_t i = 0; i < diff->others.count; i++) {
    const Difference *difference = &diff->others.items[i];
    begin_change(tally, change_between(difference->before.data, difference->after.data));
    write_difference(json, difference);
    json_end_object(json);
  }
}

static void count_changes(Tally *tally, const GraphDiff *diff) {
  for (size_t i = 0; i < diff->bodies.count; i++) {
    const BodyDiff *body = &diff->bodies.items[i];
    if (body_is_function(body_diff_subject(body)))
      tally->changes.functions[change_between(body->before, body->after)]++;
    for (const NodeDiff *node = body->nodes; node < body->nodes + body->count; node++)
      if (!node_is_pseudo(node_diff_subject(node)))
        tally->changes.nodes[change_between(node->before, node->after)]++;
  }
  tally->others += diff->others.count;
  tally->call->is_negative |= !diff_is_empty(diff);
}

static void report_lone_graph(Tally *tally, Change change) {
  ReportCall *call = tally->call;
  call->is_negative = true;
  tally->graphs[change]++;
  if (call->as_json) {
    begin_change(tally, change);
    json_string(&tally->json, "what", STR("graph"));
    json_end_object(&tally->json);
    return;
  }
  start_line(call, "", change);
  buffer_format(call->out, "MetaGraph %zu", tally->graph_index);
  page_end_line(call);
}

static void report_pair(Tally *tally, Graph *before, Graph *after, bool is_one_of_several) {
  ReportCall *call = tally->call;
  GraphDiff diff;
  if (graph_diff(&diff, before, after) &&
      (tally->graph_index > 0 || diff_variables(&diff, before->document, after->document))) {
    count_changes(tally, &diff);
    if (!call->as_json && is_one_of_several && !diff_is_empty(&diff))
      buffer_format(call->out, "MetaGraph %zu:\n", tally->graph_index);
    if (call->as_json)
      write_diff(tally, &diff);
    else
      print_diff(call, &diff);
  }
  diff_free(&diff);
}

// Two SavedModels are compared MetaGraph by MetaGraph.
static void report_graphs(Tally *tally, const Document *before, const Document *after) {
  if (before->container.format.kind != after->container.format.kind) {
    report_pair(tally, document_main_graph(before), document_main_graph(after), false);
    return;
  }
  size_t old_count = before->graphs.count, new_count = after->graphs.count;
  for (size_t i = 0; (i < old_count || i < new_count) && !failed(before->context); i++) {
    tally->graph_index = i;
    if (i < old_count && i < new_count)
      report_pair(tally, before->graphs.items[i], after->graphs.items[i], old_count > 1);
    else
      report_lone_graph(tally, i < new_count ? CHANGE_ADDED : CHANGE_REMOVED);
  }
}

static void print_summary(const Tally *tally) {
  Buffer *out = tally->call->out;
  if (!tally->call->is_negative) buffer_append(out, STR("no differences"));
  const char *separator = print_changes(out, "\n", tally->changes.nodes, "node");
  separator = print_changes(out, separator, tally->changes.functions, "function");
  separator = print_changes(out, separator, tally->graphs, "MetaGraph");
  if (tally->others == 0) return;
  buffer_append(out, str_from(separator));
  print_count(out, tally->others, "other difference");
}

static void write_counts(Json *json, const char *key, const size_t *counts) {
  json_begin_object(json, key);
  for (Change change = 0; change < CHANGE_COUNT; change++)
    json_int(json, change_name(change), (int64_t)counts[change]);
  json_end_object(json);
}

static void write_json(Tally *tally, const Document *before, const Document *after) {
  Json *json = &tally->json;
  json_begin_object(json, NULL);
  json_begin_array(json, "changes");
  report_graphs(tally, before, after);
  json_end_array(json);
  write_counts(json, "nodes", tally->changes.nodes);
  write_counts(json, "functions", tally->changes.functions);
  json_bool(json, "same", !tally->call->is_negative);
  json_end_object(json);
}

static bool run(ReportCall *call) {
  Tally tally = {.call = call, .json.out = call->out};
  if (call->as_json) {
    write_json(&tally, call->documents[0], call->documents[1]);
  } else {
    report_graphs(&tally, call->documents[0], call->documents[1]);
    print_summary(&tally);
  }
  buffer_push(call->out, '\n');
  return !failed(call->context);
}

const Report report_diff = {
    .name = "diff",
    .fewest_documents = 2,
    .most_documents = 2,
    .run = run,
};
