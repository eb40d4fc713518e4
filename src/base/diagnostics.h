// Warnings, notes and facts. They wait in the context until the engine delivers them, so that those
// of an attempt that was undone can be withdrawn with it.
#pragma once

#include "base/context.h"

typedef enum {
  SEVERITY_WARNING,
  SEVERITY_NOTE,
  SEVERITY_FACT, // Not for people: `text` is JSON, for the member `key` of the run's JSON report.
} Severity;

// Every Str here ends in a NUL, and is empty when it does not apply.
typedef struct Diagnostic {
  struct Diagnostic *next;
  Severity severity;
  Str function, node, key;
  Str text; // Names in it are quoted already.
} Diagnostic;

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
