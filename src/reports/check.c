// Reports every fault of a file's graphs.
#include "base/json.h"
#include "model/entrances.h"
#include "reports/support/page.h"
#include "shapes/problems.h"

typedef struct {
  ReportCall *call;
  Json json;
  size_t graph_index;
  size_t errors, warnings;
} Tally;

static void print_problem(const Tally *tally, const Node *node, const Diagnostic *problem) {
  const ReportCall *call = tally->call;
  page_label(call, problem->severity == SEVERITY_ERROR ? STYLE_ERROR : STYLE_WARNING,
             severity_name(problem->severity));
  if (call->documents[0]->graphs.count > 1)
    buffer_format(call->out, "MetaGraph %zu: ", tally->graph_index);
  if (node) buffer_format(call->out, "%s: ", LABEL(node));
  buffer_append(call->out, problem->text);
  buffer_push(call->out, '\n');
}

static void write_problem(Tally *tally, const Node *node, const Diagnostic *problem) {
  Json *json = &tally->json;
  json_begin_object(json, NULL);
  diagnostic_write(json, problem, "message");
  json_int(json, "graph", (int64_t)tally->graph_index);
  if (node) json_string(json, "op", node->op->name);
  json_end_object(json);
}

static void on_problem(void *data, const Node *node, const Diagnostic *problem) {
  Tally *tally = data;
  *(problem->severity == SEVERITY_ERROR ? &tally->errors : &tally->warnings) += 1;
  if (tally->call->as_json)
    write_problem(tally, node, problem);
  else
    print_problem(tally, node, problem);
}

static void find_problems(Tally *tally, const Document *document) {
  for (; tally->graph_index < document->graphs.count; tally->graph_index++) {
    Graph *graph = document->graphs.items[tally->graph_index];
    if (!graph_find_problems(graph, on_problem, tally) ||
        !graph_find_split_entrances(graph, on_problem, tally))
      return;
  }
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
