// Lists the steps that go by name, or describes one step with its parameters.
#include "base/json.h"
#include "reports/support/page.h"
#include "script/script.h"

enum { LINE_WIDTH = 100, NAME_WIDTH = 28, DOC_INDENT = 6 };

// Goes on from `column`, and starts further lines there. A newline starts a paragraph.
static void print_wrapped(Buffer *out, Str text, int column) {
  while (text.size) {
    size_t used = (size_t)column;
    for (Str paragraph = str_split(&text, '\n'); paragraph.size;) {
      Str word = str_split(&paragraph, ' ');
      bool is_first = used == (size_t)column, fits = used + 1 + word.size <= LINE_WIDTH;
      if (!is_first) buffer_format(out, "%s%*s", fits ? " " : "\n", fits ? 0 : column, "");
      used = (is_first || !fits ? (size_t)column : used + 1) + word.size;
      buffer_append_printable(out, word);
    }
    if (text.size) buffer_format(out, "\n\n%*s", column, "");
  }
  buffer_push(out, '\n');
}

static Str first_sentence(Str text) {
  text = str_split(&text, '\n');
  for (size_t i = 0; i + 1 < text.size; i++)
    if (text.data[i] == '.' && text.data[i + 1] == ' ') return str_take(text, i + 1);
  return text;
}

static void print_name(const ReportCall *call, Str name) {
  page_style(call, STYLE_HEADING);
  buffer_append_printable(call->out, name);
  page_style(call, STYLE_PLAIN);
}

static void print_entry(const ReportCall *call, const StepInfo *step) {
  print_name(call, step->name);
  if (step->name.size < NAME_WIDTH)
    buffer_format(call->out, "%*s", NAME_WIDTH - (int)step->name.size, "");
  else
    buffer_format(call->out, "\n%*s", NAME_WIDTH, "");
  print_wrapped(call->out, first_sentence(step->doc), NAME_WIDTH);
}

static bool is_required(const ParamSpec *spec) {
  return !spec->default_text && !spec->is_optional;
}

static void print_param(const ReportCall *call, const ParamSpec *spec) {
  Buffer *out = call->out;
  buffer_append(out, STR("  "));
  print_name(call, str_from(spec->name));
  buffer_format(out, " (%s, ", param_type_name(spec->type));
  if (spec->choices) {
    buffer_append(out, spec->type == PARAM_LIST ? STR("any of ") : STR("one of "));
    buffer_append_printable(out, str_from(spec->choices));
    buffer_append(out, STR(", "));
  }
  if (spec->range.is_set) {
    param_print_range(out, spec->range);
    buffer_append(out, STR(", "));
  }
  if (spec->below) buffer_format(out, "below %s, ", QUOTED(str_from(spec->below)));
  if (spec->default_text) {
    buffer_append(out, STR("by default "));
    buffer_append_printable(out, str_from(*spec->default_text ? spec->default_text : "empty"));
  } else {
    buffer_append(out, is_required(spec) ? STR("required") : STR("optional"));
  }
  buffer_append(out, STR(")\n"));
  if (!*spec->doc) return;
  buffer_format(out, "%*s", DOC_INDENT, "");
  print_wrapped(out, str_from(spec->doc), DOC_INDENT);
}

static void print_step(const ReportCall *call, const StepInfo *step) {
  Buffer *out = call->out;
  print_name(call, step->name);
  buffer_format(out, " (%s)\n", step->origin);
  if (step->doc.size) {
    buffer_append(out, STR("  "));
    print_wrapped(out, step->doc, 2);
  }
  if (step->param_count) buffer_append(out, STR("\nParameters, set with -D NAME=VALUE:\n"));
  for (size_t i = 0; i < step->param_count; i++) print_param(call, &step->params[i]);
  if (step->part_count) buffer_append(out, STR("\nSteps and rules:\n"));
  for (size_t i = 0; i < step->part_count; i++) buffer_format(out, "  %s\n", step->parts[i].data);
}

static void write_param(Json *json, const ParamSpec *spec) {
  json_begin_object(json, NULL);
  json_string(json, "name", str_from(spec->name));
  json_string(json, "type", str_from(param_type_name(spec->type)));
  json_string(json, "doc", str_from(spec->doc));
  json_bool(json, "required", is_required(spec));
  if (spec->default_text) json_string(json, "default", str_from(spec->default_text));
  ParamRange range = spec->range;
  if (range.is_set && isfinite(range.minimum)) json_number(json, "minimum", range.minimum);
  if (range.is_set && isfinite(range.maximum)) json_number(json, "maximum", range.maximum);
  if (spec->below) json_string(json, "below", str_from(spec->below));
  if (spec->choices) {
    json_begin_array(json, "choices");
    for (Str rest = str_from(spec->choices); rest.size;)
      json_string(json, NULL, str_split(&rest, ','));
    json_end_array(json);
  }
  json_end_object(json);
}

static void write_step(Json *json, const StepInfo *step) {
  json_begin_object(json, NULL);
  json_string(json, "name", step->name);
  json_string(json, "origin", str_from(step->origin));
  json_string(json, "doc", step->doc);
  json_begin_array(json, "params");
  for (size_t i = 0; i < step->param_count; i++) write_param(json, &step->params[i]);
  json_end_array(json);
  json_begin_array(json, "parts");
  for (size_t i = 0; i < step->part_count; i++) json_string(json, NULL, step->parts[i]);
  json_end_array(json);
  json_end_object(json);
}

static void describe(const ReportCall *call, Arena *arena, Str name) {
  StepSource source = {.name = arena_copy(arena, name).data};
  StepInfo step;
  if (!source.name || !script_describe(call->script, arena, &step, source)) return;
  if (call->as_json)
    write_step(&(Json){.out = call->out}, &step);
  else
    print_step(call, &step);
}

static void list(const ReportCall *call, Arena *arena) {
  size_t count;
  const Str *names = script_step_names(call->script, arena, &count);
  Json json = {.out = call->out};
  if (call->as_json) {
    json_begin_object(&json, NULL);
    json_begin_array(&json, "passes");
  }
  for (size_t i = 0; i < count; i++) {
    StepInfo step;
    if (!script_describe(call->script, arena, &step, (StepSource){.name = names[i].data})) return;
    step.name = names[i];
    if (call->as_json)
      write_step(&json, &step);
    else
      print_entry(call, &step);
  }
  if (call->as_json) {
    json_end_array(&json);
    json_end_object(&json);
  }
}

static bool run(ReportCall *call) {
  Arena arena = {.context = call->context};
  if (call->params[0].is_set)
    describe(call, &arena, call->params[0].text);
  else
    list(call, &arena);
  if (call->as_json) buffer_push(call->out, '\n');
  arena_free(&arena);
  return !failed(call->context);
}

static const ParamSpec PARAMS[] = {
    {.name = "name",
     .type = PARAM_STRING,
     .doc = "The step or rule file to describe.",
     .is_optional = true},
};

const Report report_passes = {
    .name = "passes",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .run = run,
};
