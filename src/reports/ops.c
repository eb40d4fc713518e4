// Lists the known ops, or shows one as the spec strings that would declare it.
#include "base/json.h"
#include "reports/report.h"

static const struct {
  OpFlag flag;
  const char *name;
} FLAGS[] = {
    {OP_STATEFUL, "stateful"},
    {OP_COMMUTATIVE, "commutative"},
    {OP_AGGREGATE, "aggregate"},
    {OP_COMMUNICATES, "communicates"},
    {OP_DO_NOT_OPTIMIZE, "do_not_optimize"},
    {OP_ALLOWS_UNINITIALIZED_INPUT, "allows_uninitialized_input"},
};

static void print_args(Buffer *out, const char *heading, const OpArg *args, size_t count) {
  for (size_t i = 0; i < count; i++) {
    buffer_format(out, "  %-9s", i ? "" : heading);
    op_arg_print(out, &args[i]);
    buffer_push(out, '\n');
  }
}

static void print_op(Buffer *out, const OpDef *def, OpFacts facts) {
  buffer_format(out, "%s\n", def->name.data);
  print_args(out, "inputs", def->inputs, def->input_count);
  print_args(out, "outputs", def->outputs, def->output_count);
  for (size_t i = 0; i < def->attr_count; i++) {
    buffer_format(out, "  %-9s", i ? "" : "attrs");
    op_attr_print(out, &def->attrs[i]);
    buffer_push(out, '\n');
  }
  const char *separator = "  flags    ";
  for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
    if (!(def->flags & FLAGS[i].flag)) continue;
    buffer_format(out, "%s%s", separator, FLAGS[i].name);
    separator = ", ";
  }
  if (def->flags) buffer_push(out, '\n');
  buffer_format(out, "  facts    %s", effect_name(facts.effect));
  for (int i = 0; i < TRAIT_COUNT; i++)
    if (facts.traits >> i & 1) buffer_format(out, ", %s", trait_names[i]);
  buffer_push(out, '\n');
  if (def->removed_in) buffer_format(out, "  removed  in GraphDef version %d\n", def->removed_in);
}

static void write_args(Json *json, Buffer *spec, const char *key, const OpArg *args, size_t count) {
  json_begin_array(json, key);
  for (size_t i = 0; i < count; i++) {
    spec->size = 0;
    op_arg_print(spec, &args[i]);
    json_string(json, NULL, buffer_str(spec));
  }
  json_end_array(json);
}

static void write_op(Json *json, const OpDef *def, OpFacts facts) {
  Buffer spec = {.context = json->out->context};
  json_begin_object(json, NULL);
  json_string(json, "name", def->name);
  write_args(json, &spec, "inputs", def->inputs, def->input_count);
  write_args(json, &spec, "outputs", def->outputs, def->output_count);
  json_begin_array(json, "attrs");
  for (size_t i = 0; i < def->attr_count; i++) {
    spec.size = 0;
    op_attr_print(&spec, &def->attrs[i]);
    json_string(json, NULL, buffer_str(&spec));
  }
  json_end_array(json);
  for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
    json_bool(json, FLAGS[i].name, def->flags & FLAGS[i].flag);
  json_string(json, "effect", str_from(effect_name(facts.effect)));
  json_begin_array(json, "traits");
  for (int i = 0; i < TRAIT_COUNT; i++)
    if (facts.traits >> i & 1) json_string(json, NULL, str_from(trait_names[i]));
  json_end_array(json);
  if (def->removed_in) json_int(json, "removed_in", def->removed_in);
  json_end_object(json);
  buffer_free(&spec);
}

static void describe(const ReportCall *call, Str name) {
  const OpDef *def = registry_find(call->registry, name);
  if (!def) {
    Suggestion suggestion = {.wanted = name};
    registry_suggest(call->registry, &suggestion);
    fail(call->context, STATUS_USAGE, "there is no op %s%s", QUOTED(name), HINT(&suggestion));
  } else if (call->as_json) {
    write_op(&(Json){.out = call->out}, def, registry_facts(call->registry, name));
  } else {
    print_op(call->out, def, registry_facts(call->registry, name));
  }
}

static void write_all(const ReportCall *call, const Str *names, size_t count) {
  Json json = {.out = call->out};
  json_begin_object(&json, NULL);
  json_begin_array(&json, "ops");
  for (size_t i = 0; i < count && keep_going(call->context); i++) {
    const OpDef *def = registry_find(call->registry, names[i]);
    if (def) write_op(&json, def, registry_facts(call->registry, names[i]));
  }
  json_end_array(&json);
  json_end_object(&json);
}

static void list(const ReportCall *call) {
  Arena arena = {.context = call->context};
  size_t count;
  const Str *names = registry_names(call->registry, &arena, &count);
  if (call->as_json) write_all(call, names, count);
  for (size_t i = 0; !call->as_json && i < count; i++)
    buffer_format(call->out, "%s\n", names[i].data);
  arena_free(&arena);
}

static bool run(ReportCall *call) {
  if (call->params[0].is_set)
    describe(call, call->params[0].text);
  else
    list(call);
  if (call->as_json) buffer_push(call->out, '\n');
  return !failed(call->context);
}

static const ParamSpec PARAMS[] = {
    {.name = "name", .type = PARAM_STRING, .doc = "The op to describe.", .is_optional = true},
};

const Report report_ops = {
    .name = "ops",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .run = run,
};
