// What a step or a check has to say. Those of a step wait in the context until the engine delivers
// them, so that those of an attempt that was undone can be withdrawn with it.
#pragma once

#include "base/json.h"

typedef enum {
  SEVERITY_ERROR,
  SEVERITY_WARNING,
  SEVERITY_UNKNOWN, // A check cannot tell.
  SEVERITY_NOTE,
  SEVERITY_FACT, // Not for people: `text` is JSON, for the member `kind` of the run's JSON report.
} Severity;

// A Str here is empty when it does not apply, and ends in a NUL once it is in the context.
typedef struct Diagnostic {
  struct Diagnostic *next;
  Severity severity;
  Str kind; // As in "missing_input".
  Str function, node;
  Str text; // Names in it are quoted already.
} Diagnostic;

const char *severity_name(Severity severity);
// As in "node 'a' in function 'f': text".
void diagnostic_print(Buffer *out, const Diagnostic *diagnostic);
// Writes members into an open object, the text as `text_key`.
void diagnostic_write(Json *json, const Diagnostic *diagnostic, const char *text_key);

// Copies the strings.
bool diagnostics_add(Context *context, Diagnostic diagnostic);
// For the last moment at which work can be given up. False after an error, and fails when a warning
// is waiting that the host refuses.
bool diagnostics_allow(Context *context);
// Withdraws what was added since context->diagnostics was `mark`.
void diagnostics_withdraw(Context *context, const Diagnostic *mark);
// Hands each one to `deliver`, oldest first, and frees it.
void diagnostics_deliver(Context *context, void (*deliver)(void *data, const Diagnostic *),
                         void *data);
