#include "script/prompt.h"

#include "api/engine.h"
#include "api/summary.h"

struct graft_prompt {
  graft_engine *engine;
  Prompt *session;
  void (*print)(void *data, graft_str text);
  void *data;
};

static void forward(void *data, Str text) {
  const graft_prompt *prompt = data;
  if (prompt->print) prompt->print(prompt->data, public_str(text));
}

graft_status graft_prompt_new(graft_prompt **prompt, graft_document *document,
                              void (*print)(void *data, graft_str text), void *data) {
  *prompt = NULL;
  if (!document) return GRAFT_USAGE;
  graft_engine *engine = engine_of(((Document *)document)->context);
  graft_prompt *made = engine_script(engine) ? mem_alloc(&engine->context, sizeof *made) : NULL;
  if (made) {
    *made = (graft_prompt){.engine = engine, .print = print, .data = data};
    made->session = prompt_new(engine->script, (Document *)document, forward, made);
  }
  if (made && made->session)
    *prompt = made;
  else
    graft_prompt_free(made);
  return engine_return(engine);
}

void graft_prompt_free(graft_prompt *prompt) {
  if (!prompt) return;
  prompt_free(prompt->session);
  mem_free(&prompt->engine->context, prompt);
}

// The entry has been kept, so that lacking memory for this line must not make it a failure.
static void print_summary(graft_prompt *prompt, Changes changes) {
  size_t count = changes.moved_nodes + changes.has_others;
  for (Change change = 0; change < CHANGE_COUNT; change++)
    count += changes.nodes[change] + changes.functions[change];
  if (count == 0) return;
  Buffer line = {.context = &prompt->engine->context};
  buffer_append(&line, STR("-- "));
  summary_print_changes(&line, changes);
  if (!failed(line.context)) forward(prompt, buffer_str(&line));
  clear_error(line.context);
  buffer_free(&line);
}

graft_status graft_prompt_evaluate(bool *is_incomplete, graft_prompt *prompt, const char *text) {
  *is_incomplete = false;
  if (!prompt) return GRAFT_USAGE;
  Changes changes;
  if (prompt_evaluate(prompt->session, str_or_empty(text), &changes, is_incomplete))
    print_summary(prompt, changes);
  return engine_return(prompt->engine);
}

graft_status graft_prompt_undo(graft_prompt *prompt) {
  if (!prompt) return GRAFT_USAGE;
  prompt_undo(prompt->session);
  return engine_return(prompt->engine);
}

graft_status graft_prompt_complete(graft_buffer *names, graft_prompt *prompt, const char *start) {
  *names = (graft_buffer){0};
  if (!prompt) return GRAFT_USAGE;
  Buffer text = {.context = &prompt->engine->context};
  prompt_complete(prompt->session, str_or_empty(start), &text);
  return engine_return_text(prompt->engine, names, &text);
}
