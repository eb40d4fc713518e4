#include "reports/evaluation/evaluation.h"

#include "reports/support/page.h"

enum { SHOWN_ELEMENTS = 4 };

static bool is_about_elements(const FirstDifference *first) {
  return !first->error.data && first->difference.kind < DIFFERENCE_SHAPE;
}

static void find_position(int64_t *position, Shape shape, int64_t index) {
  for (int axis = shape.rank; axis-- > 0; index /= shape.dims[axis])
    position[axis] = index % shape.dims[axis];
}

// The element that differs most, or else the whole.
static void print_value(Buffer *out, const FirstDifference *first, const Tensor *tensor) {
  if (is_about_elements(first))
    tensor_print_element(out, tensor, first->difference.index);
  else
    tensor_print(out, tensor, SHOWN_ELEMENTS);
}

static void print_first_difference(const ReportCall *call, const FirstDifference *first) {
  Buffer *out = call->out;
  buffer_format(out, "The first difference is at %s", LABEL(first->node));
  if (first->error.data) {
    buffer_format(out, ":\n  only the second graph raises an error: %s\n", first->error.data);
    return;
  }
  if (is_about_elements(first) && first->found.shape.rank > 0) {
    int64_t position[MAX_RANK];
    find_position(position, first->found.shape, first->difference.index);
    buffer_append(out, STR(", in element "));
    shape_print(out, (Shape){first->found.shape.rank, position});
  }
  buffer_append(out, STR(":\n  first:  "));
  print_value(out, first, &first->expected);
  buffer_append(out, STR("\n  second: "));
  print_value(out, first, &first->found);
  buffer_push(out, '\n');
}

static void print_inputs(Buffer *out, const ModelComparison *comparison, const char *const *files) {
  if (comparison->input_count == 0 && !comparison->is_on_second_call) return;
  buffer_format(out, "That is%s%s\n", comparison->is_on_second_call ? " on the second call" : "",
                comparison->input_count ? " with these inputs:" : ".");
  for (size_t i = 0; i < comparison->input_count; i++) {
    buffer_append(out, STR("  "));
    buffer_append_printable(out, comparison->inputs[i].name);
    buffer_append(out, STR(" = "));
    if (files)
      buffer_append_printable(out, str_from(files[i]));
    else
      tensor_print(out, &comparison->inputs[i].tensor, SHOWN_ELEMENTS);
    buffer_push(out, '\n');
  }
}

static void print_text(const ReportCall *call, const ModelComparison *comparison,
                       const char *const *files) {
  page_style(call, comparison->is_same ? STYLE_ADDED : STYLE_ERROR);
  buffer_append(call->out, comparison->is_same ? STR("same on ") : STR("different on sample "));
  if (comparison->is_same)
    print_count(call->out, (uint64_t)comparison->sample_count, "sample");
  else
    print_number(call->out, (uint64_t)comparison->sample_count);
  page_end_line(call);
  Table table = table_start(call, "llll");
  for (size_t i = 0; i < comparison->output_count && !comparison->first_difference.error.data;
       i++) {
    const ComparedOutput *output = &comparison->outputs[i];
    table_text(&table, output->name);
    table_text(&table, output->is_same ? STR("same") : STR("differs"));
    buffer_format(table_cell(&table), "absolute error %.2g", output->absolute);
    buffer_format(table_cell(&table), "relative %.2g", output->relative);
  }
  table_finish(&table);
  if (comparison->is_same) return;
  print_first_difference(call, &comparison->first_difference);
  print_inputs(call->out, comparison, files);
}

static void write_value(Json *json, const char *key, const FirstDifference *first,
                        const Tensor *tensor) {
  Buffer text = {.context = json->out->context};
  print_value(&text, first, tensor);
  json_string(json, key, buffer_str(&text));
  buffer_free(&text);
}

static void write_first_difference(Json *json, const ModelComparison *comparison,
                                   const char *const *files) {
  const FirstDifference *first = &comparison->first_difference;
  json_begin_object(json, "first_difference");
  json_string(json, "node", first->node->name);
  json_string(json, "op", first->node->op->name);
  if (body_is_function(first->node->body)) json_string(json, "function", first->node->body->name);
  json_int(json, "call", comparison->is_on_second_call ? 2 : 1);
  if (first->error.data) {
    json_string(json, "error", first->error);
  } else {
    write_value(json, "first", first, &first->expected);
    write_value(json, "second", first, &first->found);
  }
  if (is_about_elements(first)) {
    int64_t position[MAX_RANK];
    find_position(position, first->found.shape, first->difference.index);
    json_begin_array(json, "element");
    for (int axis = 0; axis < first->found.shape.rank; axis++) json_int(json, NULL, position[axis]);
    json_end_array(json);
  }
  write_tensors(json, "inputs", comparison->inputs, comparison->input_count, files);
  json_end_object(json);
}

static void write_json(Buffer *out, const ModelComparison *comparison, const char *const *files) {
  Json json = {.out = out};
  json_begin_object(&json, NULL);
  json_bool(&json, "same", comparison->is_same);
  json_int(&json, "samples", comparison->sample_count);
  json_begin_array(&json, "outputs");
  for (size_t i = 0; i < comparison->output_count; i++) {
    const ComparedOutput *output = &comparison->outputs[i];
    json_begin_object(&json, NULL);
    json_string(&json, "name", output->name);
    json_string(&json, "dtype", str_from(dtype_name(output->dtype)));
    json_bool(&json, "same", output->is_same);
    json_number(&json, "absolute_error", output->absolute);
    json_number(&json, "relative_error", output->relative);
    json_end_object(&json);
  }
  json_end_array(&json);
  if (comparison->is_same)
    json_raw(&json, "first_difference", STR("null"));
  else
    write_first_difference(&json, comparison, files);
  json_end_object(&json);
  buffer_push(out, '\n');
}

void report_comparison(const ReportCall *call, const ModelComparison *comparison,
                       const char *const *files) {
  if (call->as_json)
    write_json(call->out, comparison, files);
  else
    print_text(call, comparison, files);
}
