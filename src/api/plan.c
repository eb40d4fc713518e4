#include "api/engine.h"
#include "api/summary.h"

struct graft_plan {
  graft_engine *engine;
  Plan *steps;
  graft_status (*on_step)(void *data, graft_document *document, const char *step);
  void *step_data;
  bool is_running;
  Arena arena; // Holds the latest run.
  RunRecord latest;
};

static Plan *load_steps(graft_engine *engine, Arena *arena, const graft_step *steps, size_t count,
                        const char *const *params) {
  size_t setting_count;
  const Setting *settings = settings_parse(arena, params, &setting_count);
  StepSource *sources = ARENA_NEW(arena, StepSource, count + 1);
  if (!settings || !sources || !engine_script(engine)) return NULL;
  for (size_t i = 0; i < count; i++) {
    if (!require(&engine->context, steps[i].name, "a step's name")) return NULL;
    sources[i] = (StepSource){steps[i].name, str_of(steps[i].source)};
  }
  return plan_new(engine->script, sources, count, settings, setting_count);
}

graft_status graft_plan_new(graft_plan **plan, graft_engine *engine, const graft_step *steps,
                            size_t step_count, const char *const *params) {
  Context *context = &engine->context;
  graft_plan *made = mem_alloc(context, sizeof *made);
  if (made) {
    *made = (graft_plan){.engine = engine, .arena = {.context = context}};
    made->steps = load_steps(engine, &made->arena, steps, step_count, params);
  }
  *plan = diagnostics_allow(context) ? made : NULL;
  if (!*plan) graft_plan_free(made);
  return engine_return(engine);
}

void graft_plan_free(graft_plan *plan) {
  if (!plan) return;
  if (plan->steps) plan_free(plan->steps);
  arena_free(&plan->arena);
  mem_free(&plan->engine->context, plan);
}

void graft_plan_on_step(graft_plan *plan,
                        graft_status (*callback)(void *data, graft_document *document,
                                                 const char *step),
                        void *data) {
  if (!plan) return;
  plan->on_step = callback;
  plan->step_data = data;
}

static bool after_step(void *data, Document *document, const StepResult *result) {
  const graft_plan *plan = data;
  if (!diagnostics_allow(&plan->engine->context)) return false;
  if (!plan->on_step) return true;
  callback_begin(plan->engine);
  return callback_end(
      plan->engine, plan->on_step(plan->step_data, (graft_document *)document, result->name.data));
}

// The run is over, so that lacking memory for its record must not make it a failure.
static void record_outcome(graft_plan *plan, const Diagnostic *earlier) {
  Context *context = &plan->engine->context;
  Arena *arena = &plan->arena;
  RunRecord *run = &plan->latest;
  run->status = context->status;
  if (failed(context)) run->error = arena_copy(arena, str_from(context->message));
  for (const Diagnostic *at = context->diagnostics; at && at != earlier; at = at->next) {
    Diagnostic *copy = ARENA_NEW(arena, Diagnostic, 1);
    if (!copy) break;
    *copy = (Diagnostic){.next = run->diagnostics,
                         .severity = at->severity,
                         .function = arena_copy(arena, at->function),
                         .node = arena_copy(arena, at->node),
                         .kind = arena_copy(arena, at->kind),
                         .text = arena_copy(arena, at->text)};
    if (!copy->text.data) break;
    run->diagnostics = copy;
  }
  if (run->status == STATUS_OK) clear_error(context);
}

static bool may_run(const graft_plan *plan, const Document *document) {
  Context *context = &plan->engine->context;
  if (document->context != context)
    return fail(context, STATUS_USAGE, "the document belongs to another engine");
  return !plan->is_running || fail(context, STATUS_USAGE, "the plan is running already");
}

graft_status graft_plan_run(graft_plan *plan, graft_document *document, unsigned flags) {
  if (!plan || !document) return GRAFT_USAGE;
  Context *context = &plan->engine->context;
  Document *target = (Document *)document;
  if (!may_run(plan, target)) return engine_return(plan->engine);

  arena_reset(&plan->arena);
  plan->latest =
      (RunRecord){.graph_count = target->graphs.count, .explains = flags & GRAFT_EXPLAIN};
  RunOptions options = {.explains = plan->latest.explains, .data = plan};
  if (plan->on_step || context->refuses_warnings) options.after_step = after_step;
  const Diagnostic *earlier = context->diagnostics;
  plan->is_running = true;
  if (check_interrupts(context))
    plan_run(plan->steps, target, options, &plan->arena, &plan->latest.steps);
  plan->is_running = false;
  record_outcome(plan, earlier);
  return engine_return(plan->engine);
}

graft_status graft_plan_summary(graft_buffer *summary, graft_plan *plan, unsigned flags) {
  *summary = (graft_buffer){0};
  if (!plan) return GRAFT_USAGE;
  Buffer text = {.context = &plan->engine->context};
  if (flags & GRAFT_JSON)
    summary_print_json(&text, &plan->latest);
  else
    summary_print(&text, &plan->latest, flags & GRAFT_COLOR);
  return engine_return_text(plan->engine, summary, &text);
}

graft_status graft_run(graft_document *document, const char *step, const char *const *params) {
  if (!document) return GRAFT_USAGE;
  graft_engine *engine = engine_of(((Document *)document)->context);
  graft_plan *plan;
  graft_status status = graft_plan_new(&plan, engine, &(graft_step){.name = step}, 1, params);
  if (plan) status = graft_plan_run(plan, document, 0);
  graft_plan_free(plan);
  return status;
}
