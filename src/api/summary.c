#include "api/summary.h"

#include "base/json.h"
#include "reports/support/page.h"

enum { MOST_RULES_IN_A_LINE = 5 };

// Goes through a tree of results, and meets each step before and after those inside it.
typedef struct {
  Context *context;
  const StepResult *step;
  bool is_leaving;
  VEC(const StepResult *) outer;
} Walk;

static void walk_on(Walk *walk) {
  const StepResult *step = walk->step;
  if (!walk->is_leaving && step->first_child) {
    walk->step = vec_push(walk->context, &walk->outer, step) ? step->first_child : NULL;
  } else if (!walk->is_leaving) {
    walk->is_leaving = true;
  } else if (step->next) {
    walk->step = step->next;
    walk->is_leaving = false;
  } else {
    walk->step = walk->outer.count ? vec_pop(&walk->outer) : NULL;
  }
  if (!walk->step) vec_free(walk->context, &walk->outer);
}

static const char *status_name(Status status) {
  return status == STATUS_OK ? "done" : status == STATUS_DECLINED ? "declined" : "failed";
}

void summary_print_changes(Buffer *out, Changes changes) {
  const char *separator = print_changes(out, "", changes.nodes, "node");
  separator = print_changes(out, separator, changes.functions, "function");
  if (changes.moved_nodes) {
    buffer_append(out, str_from(separator));
    print_count(out, changes.moved_nodes, "node");
    buffer_append(out, STR(" moved"));
  } else if (!*separator) {
    buffer_append(out, changes.has_others ? STR("changes outside the nodes") : STR("no change"));
  }
}

// " (square x2, times_one x1; 3 verified)", for the rules anywhere inside the step.
static void print_fired_rules(Buffer *out, const StepResult *step) {
  StepResult alone = *step;
  alone.next = NULL;
  Map fired = {0};
  size_t verifiable = 0, verified = 0;
  for (Walk walk = {.context = out->context, .step = &alone}; walk.step; walk_on(&walk)) {
    if (walk.is_leaving || !walk.step->rule_count) continue;
    bool stands = walk.step->status == STATUS_OK;
    for (size_t i = 0; i < walk.outer.count; i++)
      stands &= walk.outer.items[i]->status == STATUS_OK;
    for (size_t i = 0; stands && i < walk.step->rule_count; i++) {
      const RuleResult *rule = &walk.step->rules[i];
      MapEntry *entry = rule->fired ? map_entry(out->context, &fired, rule->name) : NULL;
      if (entry) entry->number += (int64_t)rule->fired;
      if (rule->is_verified) verifiable += rule->fired;
      verified += rule->verified;
    }
  }
  size_t count = fired.entries.count;
  for (size_t i = 0; i < count && i < MOST_RULES_IN_A_LINE; i++) {
    buffer_append(out, i ? STR(", ") : STR(" ("));
    buffer_append_printable(out, fired.entries.items[i].key);
    buffer_format(out, " x%lld", (long long)fired.entries.items[i].number);
  }
  if (count > MOST_RULES_IN_A_LINE) buffer_format(out, ", %zu more", count - MOST_RULES_IN_A_LINE);
  if (verifiable) buffer_format(out, "; %zu verified", verified);
  if (count) buffer_push(out, ')');
  map_free(out->context, &fired);
}

static void print_name(Buffer *out, Str name, bool with_color) {
  if (with_color) buffer_append(out, STR("\033[1m"));
  buffer_append_printable(out, name);
  if (with_color) buffer_append(out, STR("\033[0m"));
}

static void print_indent(Buffer *out, size_t depth) {
  for (size_t i = 0; i < depth; i++) buffer_append(out, STR("  "));
}

static void print_lines(Buffer *out, Str text, size_t depth) {
  while (text.size) {
    print_indent(out, depth);
    buffer_append_printable(out, str_split(&text, '\n'));
    buffer_push(out, '\n');
  }
}

static void print_step(Buffer *out, const RunRecord *run, const StepResult *step, size_t depth,
                       bool with_color) {
  print_indent(out, depth);
  print_name(out, step->name, with_color);
  if (depth == 0 && run->graph_count > 1) buffer_format(out, " (MetaGraph %zu)", step->graph_index);
  buffer_append(out, STR(": "));
  if (step->status == STATUS_OK)
    summary_print_changes(out, step->changes);
  else
    buffer_append(out, str_from(status_name(step->status)));

  size_t microseconds = (size_t)(step->seconds * 1e6);
  if (run->explains)
    buffer_format(out, " [%zu.%02zu ms]", microseconds / 1000, microseconds % 1000 / 10);
  else
    print_fired_rules(out, step);
  buffer_push(out, '\n');
}

static void explain_step(Buffer *out, const StepResult *step, size_t depth, bool with_color) {
  if (step->status != STATUS_OK) print_lines(out, step->reason, depth);
  for (size_t i = 0; i < step->rule_count; i++) {
    const RuleResult *rule = &step->rules[i];
    print_indent(out, depth);
    buffer_append(out, STR("rule "));
    print_name(out, rule->name, with_color);
    if (rule->fired)
      buffer_format(out, ": fired %zu time%s", rule->fired, plural(rule->fired));
    else
      buffer_append(out, STR(": never fired"));
    if (rule->fired && rule->is_verified) buffer_format(out, ", %zu verified", rule->verified);
    buffer_push(out, '\n');
    print_lines(out, rule->explanation, depth + 1);
  }
}

void summary_print(Buffer *out, const RunRecord *run, bool with_color) {
  if (!run->explains) {
    for (const StepResult *step = run->steps; step; step = step->next)
      print_step(out, run, step, 0, with_color);
    return;
  }
  for (Walk walk = {.context = out->context, .step = run->steps}; walk.step; walk_on(&walk)) {
    size_t depth = walk.outer.count;
    if (!walk.is_leaving) {
      print_step(out, run, walk.step, depth, with_color);
      explain_step(out, walk.step, depth + 1, with_color);
    } else if (walk.step->omitted_children) {
      print_indent(out, depth + 1);
      buffer_format(out, "and %zu more steps\n", walk.step->omitted_children);
    }
  }
}

static void write_changes(Json *json, Changes changes) {
  json_begin_object(json, "changes");
  json_int(json, "nodes_added", (int64_t)changes.nodes[CHANGE_ADDED]);
  json_int(json, "nodes_removed", (int64_t)changes.nodes[CHANGE_REMOVED]);
  json_int(json, "nodes_changed", (int64_t)changes.nodes[CHANGE_CHANGED]);
  json_int(json, "functions_added", (int64_t)changes.functions[CHANGE_ADDED]);
  json_int(json, "functions_removed", (int64_t)changes.functions[CHANGE_REMOVED]);
  json_int(json, "functions_changed", (int64_t)changes.functions[CHANGE_CHANGED]);
  json_end_object(json);
}

static void write_rules(Json *json, const StepResult *step) {
  json_begin_array(json, "rules");
  for (size_t i = 0; i < step->rule_count; i++) {
    const RuleResult *rule = &step->rules[i];
    json_begin_object(json, NULL);
    json_string(json, "name", rule->name);
    json_int(json, "fired", (int64_t)rule->fired);
    json_int(json, "verified", (int64_t)rule->verified);
    if (rule->explanation_json.size) json_raw(json, "explanation", rule->explanation_json);
    json_end_object(json);
  }
  json_end_array(json);
}

static void write_steps(Json *json, const RunRecord *run) {
  json_begin_array(json, "steps");
  for (Walk walk = {.context = json->out->context, .step = run->steps}; walk.step; walk_on(&walk)) {
    const StepResult *step = walk.step;
    if (walk.is_leaving) {
      json_end_array(json);
      json_end_object(json);
      continue;
    }
    json_begin_object(json, NULL);
    json_string(json, "name", step->name);
    json_int(json, "graph", (int64_t)step->graph_index);
    json_string(json, "status", str_from(status_name(step->status)));
    if (step->status != STATUS_OK) json_string(json, "reason", step->reason);
    if (run->explains) json_number(json, "seconds", step->seconds);
    write_changes(json, step->changes);
    write_rules(json, step);
    if (step->omitted_children) json_int(json, "omitted_steps", (int64_t)step->omitted_children);
    json_begin_array(json, "steps");
  }
  json_end_array(json);
}

static void write_diagnostics(Json *json, const RunRecord *run) {
  json_begin_array(json, "diagnostics");
  for (const Diagnostic *diagnostic = run->diagnostics; diagnostic; diagnostic = diagnostic->next) {
    if (diagnostic->severity == SEVERITY_FACT) continue;
    json_begin_object(json, NULL);
    diagnostic_write(json, diagnostic, "text");
    json_end_object(json);
  }
  json_end_array(json);
}

// Of several facts with one key, the last stands.
static void write_facts(Json *json, const RunRecord *run) {
  Context *context = json->out->context;
  Map facts = {0};
  for (Diagnostic *diagnostic = run->diagnostics; diagnostic; diagnostic = diagnostic->next)
    if (diagnostic->severity == SEVERITY_FACT)
      map_put(context, &facts, diagnostic->kind, diagnostic);
  for (size_t i = 0; i < facts.entries.count; i++) {
    const Diagnostic *fact = facts.entries.items[i].pointer;
    json_key(json, fact->kind);
    json_raw(json, NULL, fact->text);
  }
  map_free(context, &facts);
}

void summary_print_json(Buffer *out, const RunRecord *run) {
  Json json = {.out = out};
  json_begin_object(&json, NULL);
  json_string(&json, "status", str_from(status_name(run->status)));
  if (run->status != STATUS_OK) json_string(&json, "error", run->error);
  write_steps(&json, run);
  write_diagnostics(&json, run);
  write_facts(&json, run);
  json_end_object(&json);
  buffer_push(out, '\n');
}
