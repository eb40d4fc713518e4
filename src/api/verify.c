#include "api/engine.h"
#include "reports/soundness/report.h"

graft_status graft_verify(graft_buffer *report, bool *has_failed, graft_engine *engine,
                          const graft_step *steps, size_t step_count, const char *folder,
                          unsigned flags) {
  Context *context = &engine->context;
  Arena arena = {.context = context};
  SoundnessList results = {0};
  for (size_t i = 0;
       i < step_count && require(context, steps[i].name, "a step's name") && engine_script(engine);
       i++) {
    const Soundness *earlier = results.last;
    if (!script_test_rules(engine->script, &arena,
                           (StepSource){steps[i].name, str_of(steps[i].source)}, &results))
      break;
    if (results.last == earlier)
      fail(context, STATUS_USAGE,
           "%s has no rules to verify; `graft run --compare` checks any step on a model",
           steps[i].name);
  }
  Buffer text = {.context = context};
  bool is_negative = false;
  for (const Soundness *at = results.first; at; at = at->next)
    is_negative |= at->verdict == RULE_FAILS;
  if (!failed(context)) soundness_report(&text, &results, folder, flags & GRAFT_JSON);
  if (has_failed) *has_failed = is_negative && !failed(context);
  arena_free(&arena);
  return engine_return_text(engine, report, &text);
}
