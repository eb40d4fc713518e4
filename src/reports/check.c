// Reports every fault of a file's graphs.
#include "base/json.h"
#include "reports/support/page.h"
#include "shapes/problems.h"

typedef struct {
  ReportCall *call;
  Json json;
  size_t graph_index;
  size_t errors, warnings;
} Tally;

static const char *severity(const Problem *problem) {
  return problem->is_error ? "error" : "warning";
}

static void print_problem(const Tally *tally, const Problem *problem) {
  const ReportCall *call = tally->call;
  page_label(call, problem->is_error ? STYLE_ERROR : STYLE_WARNING, severity(problem));
  if (call->documents[0]->graphs.count > 1)
    buffer_format(call->out, "MetaGraph %zu: ", tally->graph_index);
  if (problem->node) buffer_format(call->out, "%s: ", LABEL(problem->node));
  buffer_format(call->out, "%s\n", problem->text);
}

static void write_problem(Tally *tally, const Problem *problem) {
  Json *json = &tally->json;
  const Node *node = problem->node;
  json_begin_object(json, NULL);
  json_string(json, "severity", str_from(severity(problem)));
  json_string(json, "kind", str_from(problem->kind));
  json_int(json, "graph", (int64_t)tally->graph_index);
  if (node && body_is_function(node->body)) json_string(json, "function", node->body->name);
  if (node) json_string(json, "node", node->name);
  if (node) json_string(json, "op", node->op->name);
  json_string(json, "message", str_from(problem->text));
  json_end_object(json);
}

static void on_problem(void *data, const Problem *problem) {
  Tally *tally = data;
  *(problem->is_error ? &tally->errors : &tally->warnings) += 1;
  if (tally->call->as_json)
    write_problem(tally, problem);
  else
    print_problem(tally, problem);
}

static void find_problems(Tally *tally, const Document *document) {
  for (; tally->graph_index < document->graphs.count; tally->graph_index++)
    if (!graph_find_problems(document->graphs.items[tally->graph_index], on_problem, tally)) return;
}

static void print_text(Tally *tally, const Document *document) {
  find_problems(tally, document);
  buffer_append_printable(tally->call->out, document->container.name);
  buffer_format(tally->call->out, ": %zu error%s, %zu warning%s", tally->errors,
                plural(tally->errors), tally->warnings, plural(tally->warnings));
}

static void write_json(Tally *tally, const Document *document) {
  Json *json = &tally->json;
  json_begin_object(json, NULL);
  json_string(json, "file", document->container.name);
  json_begin_array(json, "findings");
  find_problems(tally, document);
  json_end_array(json);
  json_int(json, "errors", (int64_t)tally->errors);
  json_int(json, "warnings", (int64_t)tally->warnings);
  json_end_object(json);
}

static bool run(ReportCall *call) {
  Tally tally = {.call = call, .json.out = call->out};
  (call->as_json ? write_json : print_text)(&tally, call->documents[0]);
  buffer_push(call->out, '\n');
  call->is_negative = tally.errors > 0 || (tally.warnings > 0 && call->context->refuses_warnings);
  return !failed(call->context);
}

const Report report_check = {
    .name = "check",
    .fewest_documents = 1,
    .most_documents = 1,
    .run = run,
};
