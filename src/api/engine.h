// What the files behind graft.h share. Most public handles are the core's own pointers, renamed.
#pragma once

#include "base/diagnostics.h"
#include "graft.h"
#include "script/script.h"

struct graft_engine {
  Context context; // First, so that whatever has the context has the engine.
  unsigned flags;
  OpRegistry *registry;
  Script *script; // Made when it is first needed.
  ScriptLimits limits;
  Arena arena; // For what the host registers.

  unsigned callback_depth; // How many of the host's passes and the like are under way.
  void (*on_diagnostic)(void *data, const graft_diagnostic *diagnostic);
  void *diagnostic_data;
  void (*on_progress)(void *data, double done);
  void *progress_data;
  char error[MESSAGE_CAPACITY];
};

static inline graft_engine *engine_of(Context *context) {
  return (graft_engine *)context;
}

static inline Str str_of(graft_str text) {
  return (Str){text.data, text.size};
}

// NULL reads as empty.
static inline Str str_or_empty(const char *text) {
  return str_from(text ? text : "");
}

static inline graft_str public_str(Str text) {
  return (graft_str){text.data ? text.data : "", text.size};
}

// NULL on failure.
Script *engine_script(graft_engine *engine);

// Every public call that can fail ends with this. It turns the pending error into a status and,
// unless a callback made the call, delivers the diagnostics.
graft_status engine_return(graft_engine *engine);
// The same for a call that gives text. The buffer becomes the caller's, or is freed after an error.
graft_status engine_return_text(graft_engine *engine, graft_buffer *result, Buffer *text);

// A host's callback that may use the API goes between these. The second makes a status other than
// GRAFT_OK the pending error, and then returns false.
void callback_begin(graft_engine *engine);
bool callback_end(graft_engine *engine, graft_status status);

// Fails with STATUS_USAGE when `pointer` is NULL. `what` is as in "the path".
bool require(Context *context, const void *pointer, const char *what);
// From "key=value" strings, which the result borrows from. NULL on failure.
Setting *settings_parse(Arena *arena, const char *const *params, size_t *count);
