#include "reports/report.h"

#include "api/engine.h"

static const Report *find_report(Context *context, const char *name) {
  Suggestion suggestion = {.wanted = str_or_empty(name)};
  for (const Report *const *report = builtin_reports; *report; report++) {
    if (str_is(suggestion.wanted, (*report)->name)) return *report;
    suggestion_offer(&suggestion, str_from((*report)->name));
  }
  fail(context, STATUS_USAGE, "there is no report %s%s", QUOTED(suggestion.wanted),
       HINT(&suggestion));
  return NULL;
}

static bool take_documents(ReportCall *call, Arena *arena, const Report *report,
                           graft_document *const *documents, size_t count) {
  if (count < report->fewest_documents || count > report->most_documents)
    return fail(call->context, STATUS_USAGE, "%s cannot take %zu document%s", report->name, count,
                plural(count));
  Document **taken = ARENA_NEW(arena, Document *, count + 1);
  for (size_t i = 0; taken && i < count; i++) {
    taken[i] = (Document *)documents[i];
    if (!taken[i] || taken[i]->context != call->context)
      return fail(call->context, STATUS_USAGE, "document %zu is not one of this engine's", i);
    for (size_t j = 0; j < taken[i]->graphs.count; j++)
      graph_refresh_ops(taken[i]->graphs.items[j]);
  }
  call->documents = taken;
  call->document_count = count;
  return !failed(call->context);
}

static bool take_params(ReportCall *call, Arena *arena, const Report *report,
                        const char *const *params) {
  size_t count;
  const Setting *settings = settings_parse(arena, params, &count);
  if (settings)
    call->params = params_parse(arena, str_from(report->name), report->params, report->param_count,
                                settings, count);
  return !failed(call->context);
}

graft_status graft_report(graft_buffer *answer, bool *is_negative, graft_engine *engine,
                          const char *name, graft_document *const *documents, size_t document_count,
                          const char *const *params, unsigned flags) {
  Context *context = &engine->context;
  Arena arena = {.context = context};
  Buffer text = {.context = context};
  ReportCall call = {.context = context,
                     .registry = engine->registry,
                     .script = engine_script(engine),
                     .as_json = flags & GRAFT_JSON,
                     .with_color = flags & GRAFT_COLOR && !(flags & GRAFT_JSON),
                     .on_progress = engine->on_progress,
                     .progress_data = engine->progress_data,
                     .out = &text};
  const Report *report = find_report(context, name);
  if (report && take_documents(&call, &arena, report, documents, document_count) &&
      take_params(&call, &arena, report, params) && check_interrupts(context) &&
      report->run(&call) && !failed(context) && !diagnostics_allow(context)) {
    clear_error(context);
    call.is_negative = true;
  }
  arena_free(&arena);
  if (is_negative) *is_negative = call.is_negative && !failed(context);
  return engine_return_text(engine, answer, &text);
}
