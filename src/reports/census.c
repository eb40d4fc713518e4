// Shows the most frequent shapes among a graph's subgraphs of one size.
#include "reports/census/census.h"
#include "base/json.h"
#include "reports/support/page.h"

enum { SIZE, TOP, LIMIT };
enum { PRINTED_SHAPES = 20 };

static const ParamSpec PARAMS[] = {
    [SIZE] = {"size", PARAM_INTEGER, "how many nodes a subgraph has, as in --size 3",
              BETWEEN(1, MAX_CENSUS_SIZE)},
    [TOP] = {"top", PARAM_INTEGER, "How many shapes to give; 0 for all.", .is_optional = true,
             AT_LEAST(0)},
    [LIMIT] = {"limit", PARAM_INTEGER, "The most steps to take; 0 for no limit.", "1000000000",
               AT_LEAST(0)},
};

static void print_location(Buffer *out, const Node *node) {
  buffer_append(out, STR("at "));
  buffer_append_printable(out, node->name);
  if (!body_is_function(node->body)) return;
  buffer_append(out, STR(" in function "));
  buffer_append_printable(out, node->body->name);
}

static void print_shape(const ReportCall *call, const CensusShape *shape, size_t size, int width,
                        Buffer *text) {
  Buffer *out = call->out;
  text->size = 0;
  print_number(text, shape->count);
  buffer_push(out, '\n');
  page_style(call, STYLE_HEADING);
  buffer_format(out, "%*s%.*s  ", width - (int)text->size, "", (int)text->size, text->data);
  census_print_shape(out, shape->example, size);
  page_end_line(call);

  text->size = 0;
  const Node *root = census_print_pattern(text, shape->example, size);
  page_style(call, STYLE_FAINT);
  buffer_format(out, "%*s  ", width, "");
  print_location(out, root ? root : shape->example[0]);
  page_end_line(call);
  if (root) buffer_format(out, "%*s  match = %.*s\n", width, "", (int)text->size, text->data);
}

static void print_text(const ReportCall *call, const Census *census, size_t top, Buffer *text) {
  Buffer *out = call->out;
  print_count(out, census->total, "subgraph");
  buffer_append(out, STR(" of "));
  print_count(out, census->size, "node");
  buffer_append(out, STR(", in "));
  print_count(out, census->shapes.count, "shape");
  buffer_push(out, '\n');
  if (top) print_number(text, census->shapes.items[0].count);
  int width = (int)text->size;
  for (size_t i = 0; i < top && keep_going(call->context); i++)
    print_shape(call, &census->shapes.items[i], census->size, width, text);
  if (top == census->shapes.count) return;
  buffer_append(out, STR("\nand "));
  print_count(out, census->shapes.count - top, "more shape");
  buffer_append(out, STR("; --top 0 prints all\n"));
}

static void write_shape(Json *json, const CensusShape *shape, size_t size, Buffer *text) {
  json_begin_object(json, NULL);
  json_int(json, "count", (int64_t)shape->count);
  text->size = 0;
  census_print_shape(text, shape->example, size);
  json_string(json, "shape", buffer_str(text));
  text->size = 0;
  const Node *root = census_print_pattern(text, shape->example, size);
  if (root) json_string(json, "pattern", buffer_str(text));
  json_begin_object(json, "example");
  const Body *body = shape->example[0]->body;
  if (body_is_function(body)) json_string(json, "function", body->name);
  if (root) json_string(json, "root", root->name);
  json_begin_array(json, "nodes");
  for (size_t i = 0; i < size; i++) json_string(json, NULL, shape->example[i]->name);
  json_end_array(json);
  json_begin_array(json, "ops");
  for (size_t i = 0; i < size; i++) json_string(json, NULL, shape->example[i]->op->name);
  json_end_array(json);
  json_end_object(json);
  json_end_object(json);
}

static void write_json(const ReportCall *call, const Census *census, size_t top, Buffer *text) {
  Json json = {.out = call->out};
  json_begin_object(&json, NULL);
  json_int(&json, "total", (int64_t)census->total);
  json_begin_array(&json, "shapes");
  for (size_t i = 0; i < top && keep_going(call->context); i++)
    write_shape(&json, &census->shapes.items[i], census->size, text);
  json_end_array(&json);
  json_end_object(&json);
  buffer_push(call->out, '\n');
}

static size_t shapes_to_show(const ReportCall *call, size_t count) {
  const Param *top = &call->params[TOP];
  uint64_t wanted = top->is_set ? (uint64_t)top->integer : call->as_json ? 0 : PRINTED_SHAPES;
  return wanted && wanted < count ? (size_t)wanted : count;
}

static bool run(ReportCall *call) {
  int64_t limit = call->params[LIMIT].integer;
  Census census = {.size = (size_t)call->params[SIZE].integer,
                   .work_limit = limit ? (uint64_t)limit : UINT64_MAX,
                   .on_progress = call->on_progress,
                   .progress_data = call->progress_data};
  Buffer text = {.context = call->context};
  if (census_take(&census, document_main_graph(call->documents[0])))
    (call->as_json ? write_json : print_text)(call, &census,
                                              shapes_to_show(call, census.shapes.count), &text);
  else if (call->context->status == STATUS_BAD_INPUT)
    fail_within(call->context, "%s", call->documents[0]->container.name.data);
  buffer_free(&text);
  census_free(&census);
  return !failed(call->context);
}

const Report report_census = {
    .name = "census",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .fewest_documents = 1,
    .most_documents = 1,
    .run = run,
};
