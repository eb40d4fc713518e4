#include "reports/soundness/report.h"

#include "base/json.h"
#include "io/output.h"
#include "io/path.h"
#include "reports/evaluation/evaluation.h"

#include <ctype.h>

enum { LONGEST_FILE_NAME = 100 };

// Where one counterexample lies.
typedef struct {
  const char *graph;
  const char **inputs;
} Saved;

// A name from a rule file must not lead out of the folder, nor two names to one folder.
static const char *folder_name(Arena *arena, Map *taken, Str name) {
  char *safe =
      (char *)arena_copy(arena, name.size > LONGEST_FILE_NAME ? str_take(name, LONGEST_FILE_NAME)
                                : name.size                   ? name
                                                              : STR("_"))
          .data;
  if (!safe) return "";
  for (char *at = safe; *at; at++)
    if (!isascii(*at) || !isalnum(*at)) *at = '_';
  MapEntry *entry = map_entry(arena->context, taken, str_from(safe));
  if (!entry || entry->number++ == 0) return safe;
  Str numbered = arena_format(arena, "%s-%lld", safe, (long long)entry->number);
  return numbered.data ? numbered.data : "";
}

static Saved save(Arena *arena, const Soundness *result, const char *folder) {
  NamedTensor *inputs = ARENA_NEW(arena, NamedTensor, result->input_count + 1);
  if (!inputs) return (Saved){0};
  for (size_t i = 0; i < result->input_count; i++)
    inputs[i] = (NamedTensor){result->input_names[i], result->inputs[i]};
  Saved saved = {path_join(arena, folder, "graph.pb"),
                 save_tensors(arena, folder, inputs, result->input_count)};
  if (!failed(arena->context)) output_save(arena->context, saved.graph, result->graph_def);
  return saved;
}

static void write_counterexample(Json *json, const Soundness *result, Saved saved) {
  json_begin_object(json, "counterexample");
  json_string(json, "text", result->listing);
  json_string(json, "output", result->output);
  if (saved.graph) {
    json_string(json, "graph", str_from(saved.graph));
    json_begin_object(json, "inputs");
    for (size_t i = 0; i < result->input_count; i++) {
      json_key(json, result->input_names[i]);
      json_string(json, NULL, str_from(saved.inputs[i]));
    }
    json_end_object(json);
  }
  json_end_object(json);
}

static void write_result(Json *json, const Soundness *result, Saved saved) {
  json_begin_object(json, NULL);
  json_string(json, "name", result->name);
  json_string(json, "place", result->place);
  json_string(json, "verdict", str_from(rule_verdict_name(result->verdict)));
  json_int(json, "graphs", (int64_t)result->graph_count);
  if (result->remark.size) json_string(json, "remark", result->remark);
  if (result->verdict == RULE_FAILS)
    write_counterexample(json, result, saved);
  else
    json_raw(json, "counterexample", STR("null"));
  json_end_object(json);
}

static void print_result(Buffer *out, const Soundness *result, Saved saved) {
  buffer_append_printable(out, result->place);
  buffer_format(out, ": rule %s %s%s", QUOTED(result->name),
                result->verdict == RULE_UNTESTED ? "is " : "", rule_verdict_name(result->verdict));
  if (result->verdict == RULE_HOLDS)
    buffer_format(out, " on %zu graph%s", result->graph_count, plural(result->graph_count));
  if (result->remark.size)
    buffer_append(out, result->verdict == RULE_HOLDS ? STR("; ") : STR(": "));
  buffer_append_printable(out, result->remark);
  buffer_push(out, '\n');
  buffer_append(out, result->listing);
  if (!saved.graph) return;
  buffer_append(out, STR("  saved as "));
  buffer_append_printable(out, str_from(saved.graph));
  buffer_push(out, '\n');
}

bool soundness_report(Buffer *out, const SoundnessList *results, const char *folder, bool as_json) {
  Arena arena = {.context = out->context};
  Map taken = {0};
  Json json = {.out = out};
  if (as_json) {
    json_begin_object(&json, NULL);
    json_begin_array(&json, "rules");
  }
  for (const Soundness *result = results->first; result && !failed(out->context);
       result = result->next) {
    Saved saved = {0};
    if (folder && result->verdict == RULE_FAILS && make_report_folder(out->context, folder))
      saved = save(&arena, result,
                   path_join(&arena, folder, folder_name(&arena, &taken, result->name)));
    if (failed(out->context)) break;
    if (as_json)
      write_result(&json, result, saved);
    else
      print_result(out, result, saved);
  }
  if (as_json) {
    json_end_array(&json);
    json_end_object(&json);
    buffer_push(out, '\n');
  }
  map_free(out->context, &taken);
  arena_free(&arena);
  return !failed(out->context);
}
