#include "api/engine.h"

#include <stdarg.h>
#include <stdio.h>

#define SAME(public, internal) _Static_assert((int)(public) == (int)(internal), #public)
SAME(GRAFT_OK, STATUS_OK);
SAME(GRAFT_DECLINED, STATUS_DECLINED);
SAME(GRAFT_FAILED, STATUS_FAILED);
SAME(GRAFT_USAGE, STATUS_USAGE);
SAME(GRAFT_BAD_INPUT, STATUS_BAD_INPUT);
SAME(GRAFT_IO, STATUS_IO);
SAME(GRAFT_NO_MEMORY, STATUS_NO_MEMORY);
SAME(GRAFT_LIMIT, STATUS_LIMIT);
SAME(GRAFT_CANCELLED, STATUS_CANCELLED);

const char *graft_version(void) {
  return GRAFT_VERSION;
}

graft_status graft_engine_new(graft_engine **engine, unsigned flags) {
  return graft_engine_new_with_allocator(engine, flags, NULL, NULL);
}

graft_status graft_engine_new_with_allocator(graft_engine **engine, unsigned flags,
                                             graft_allocator allocate, void *data) {
  *engine = NULL;
  Context start;
  context_init(&start, allocate, data);
  graft_engine *made = start.allocate(data, NULL, 0, sizeof *made);
  if (!made) return GRAFT_NO_MEMORY;
  *made = (graft_engine){
      .flags = flags,
      .limits = {DEFAULT_TIME_LIMIT_SECONDS, (size_t)DEFAULT_MEMORY_LIMIT_MIB << 20},
      .arena = {.context = &made->context},
  };
  context_init(&made->context, allocate, data);
  made->context.refuses_warnings = flags & GRAFT_FAIL_ON_WARNING;
  made->registry = registry_new(&made->context);
  if (!made->registry) {
    graft_engine_free(made);
    return GRAFT_NO_MEMORY;
  }
  *engine = made;
  return GRAFT_OK;
}

void graft_engine_free(graft_engine *engine) {
  if (!engine) return;
  Context *context = &engine->context;
  if (engine->script) script_free(engine->script);
  if (engine->registry) registry_free(engine->registry);
  diagnostics_withdraw(context, NULL);
  arena_free(&engine->arena);
  context->allocate(context->allocator_data, engine, sizeof *engine, 0);
}

Script *engine_script(graft_engine *engine) {
  ScriptOptions options = {.is_trusted = engine->flags & GRAFT_TRUST,
                           .skips_verification = engine->flags & GRAFT_NO_VERIFY,
                           .limits = engine->limits};
  if (!engine->script) engine->script = script_new(&engine->context, engine->registry, options);
  return engine->script;
}

void graft_set_time_limit(graft_engine *engine, double seconds) {
  engine->limits.seconds = seconds > 0 ? seconds : 0;
  if (engine->script) script_set_limits(engine->script, engine->limits);
}

void graft_set_memory_limit(graft_engine *engine, size_t bytes) {
  engine->limits.bytes = bytes;
  if (engine->script) script_set_limits(engine->script, engine->limits);
}

void graft_cancel(graft_engine *engine) {
  atomic_store(&engine->context.cancelled, true);
}

void graft_on_diagnostic(graft_engine *engine,
                         void (*callback)(void *data, const graft_diagnostic *diagnostic),
                         void *data) {
  engine->on_diagnostic = callback;
  engine->diagnostic_data = data;
}

void graft_on_progress(graft_engine *engine, void (*callback)(void *data, double done),
                       void *data) {
  engine->on_progress = callback;
  engine->progress_data = data;
}

const char *graft_error(const graft_engine *engine) {
  return engine->error;
}

graft_status graft_fail(graft_engine *engine, graft_status status, const char *format, ...) {
  char text[MESSAGE_CAPACITY]; // An argument may be graft_error() itself.
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(engine->error, text, strlen(text) + 1);
  return status;
}

void graft_buffer_free(graft_engine *engine, graft_buffer *buffer) {
  if (!buffer || !buffer->data) return;
  mem_free(&engine->context, buffer->data);
  *buffer = (graft_buffer){0};
}

static void deliver(void *data, const Diagnostic *diagnostic) {
  graft_engine *engine = data;
  if (!engine->on_diagnostic || diagnostic->severity == SEVERITY_FACT) return;
  Buffer message = {.context = &engine->context};
  diagnostic_print(&message, diagnostic);
  buffer_push(&message, '\0');
  graft_diagnostic delivered = {
      .severity = diagnostic->severity == SEVERITY_WARNING ? GRAFT_WARNING : GRAFT_NOTE,
      .message = failed(&engine->context) ? diagnostic->text.data : message.data,
      .text = diagnostic->text.data,
      .function = diagnostic->function.data,
      .node = diagnostic->node.data,
  };
  // The call's work is done, and lacking memory for the place must not make it a failure.
  clear_error(&engine->context);
  engine->on_diagnostic(engine->diagnostic_data, &delivered);
  buffer_free(&message);
}

graft_status engine_return(graft_engine *engine) {
  Context *context = &engine->context;
  graft_status status = (graft_status)context->status;
  if (status != GRAFT_OK) graft_fail(engine, status, "%s", context->message);
  clear_error(context);
  if (engine->callback_depth > 0) return status;

  if (status == GRAFT_CANCELLED) atomic_store(&context->cancelled, false);
  diagnostics_deliver(context, deliver, engine);
  return status;
}

graft_status engine_return_text(graft_engine *engine, graft_buffer *result, Buffer *text) {
  if (buffer_reserve(text, 1)) text->data[text->size] = '\0';
  *result = (graft_buffer){0};
  if (failed(&engine->context))
    buffer_free(text);
  else
    *result = (graft_buffer){text->data, text->size};
  return engine_return(engine);
}

void callback_begin(graft_engine *engine) {
  engine->callback_depth++;
  engine->error[0] = '\0';
}

bool callback_end(graft_engine *engine, graft_status status) {
  engine->callback_depth--;
  if (status == GRAFT_OK) return !failed(&engine->context);
  return fail(&engine->context,
              (unsigned)status <= GRAFT_CANCELLED ? (Status)status : STATUS_FAILED, "%s",
              engine->error[0] ? engine->error : "the host gave no reason");
}

bool require(Context *context, const void *pointer, const char *what) {
  if (!pointer) fail(context, STATUS_USAGE, "%s is NULL", what);
  return pointer != NULL;
}

Setting *settings_parse(Arena *arena, const char *const *params, size_t *count) {
  for (*count = 0; params && params[*count];) ++*count;
  Setting *settings = ARENA_NEW(arena, Setting, *count + 1);
  for (size_t i = 0; settings && i < *count; i++) {
    Str text = str_from(params[i]);
    size_t equals = str_find(text, '=');
    if (equals == 0 || equals == text.size) {
      fail(arena->context, STATUS_USAGE, "a parameter is written key=value, not %s", QUOTED(text));
      return NULL;
    }
    settings[i] = (Setting){.key = str_take(text, equals), .value = str_drop(text, equals + 1)};
  }
  return settings;
}
