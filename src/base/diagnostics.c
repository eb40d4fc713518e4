#include "base/diagnostics.h"

#include "base/quote.h"

const char *severity_name(Severity severity) {
  static const char *const names[] = {"error", "warning", "unknown", "note", "fact"};
  return names[severity];
}

void diagnostic_print(Buffer *out, const Diagnostic *diagnostic) {
  Str node = diagnostic->node, function = diagnostic->function;
  if (node.size) buffer_format(out, "node %s%s", QUOTED(node), function.size ? " in " : ": ");
  if (function.size) buffer_format(out, "function %s: ", QUOTED(function));
  buffer_append(out, diagnostic->text);
}

void diagnostic_write(Json *json, const Diagnostic *diagnostic, const char *text_key) {
  json_string(json, "severity", str_from(severity_name(diagnostic->severity)));
  if (diagnostic->kind.size) json_string(json, "kind", diagnostic->kind);
  if (diagnostic->function.size) json_string(json, "function", diagnostic->function);
  if (diagnostic->node.size) json_string(json, "node", diagnostic->node);
  json_string(json, text_key, diagnostic->text);
}

bool diagnostics_add(Context *context, Diagnostic diagnostic) {
  Str *strings[] = {&diagnostic.function, &diagnostic.node, &diagnostic.kind, &diagnostic.text};
  size_t size = sizeof diagnostic;
  for (size_t i = 0; i < COUNT_OF(strings); i++) size += strings[i]->size + 1;
  Diagnostic *stored = mem_zeroed(context, 1, size);
  if (!stored) return false;

  char *room = (char *)(stored + 1);
  for (size_t i = 0; i < COUNT_OF(strings); i++) {
    if (strings[i]->size) memcpy(room, strings[i]->data, strings[i]->size);
    strings[i]->data = room;
    room += strings[i]->size + 1;
  }
  diagnostic.next = context->diagnostics;
  *stored = diagnostic;
  context->diagnostics = stored;
  return true;
}

bool diagnostics_allow(Context *context) {
  for (const Diagnostic *at = context->diagnostics; at && context->refuses_warnings; at = at->next)
    if (at->severity == SEVERITY_WARNING)
      return fail(context, STATUS_FAILED, "stopped at a warning, as asked");
  return !failed(context);
}

void diagnostics_withdraw(Context *context, const Diagnostic *mark) {
  while (context->diagnostics && context->diagnostics != mark) {
    Diagnostic *newest = context->diagnostics;
    context->diagnostics = newest->next;
    mem_free(context, newest);
  }
}

void diagnostics_deliver(Context *context, void (*deliver)(void *data, const Diagnostic *),
                         void *data) {
  Diagnostic *oldest = NULL;
  while (context->diagnostics) {
    Diagnostic *newest = context->diagnostics;
    context->diagnostics = newest->next;
    newest->next = oldest;
    oldest = newest;
  }
  while (oldest) {
    Diagnostic *next = oldest->next;
    deliver(data, oldest);
    mem_free(context, oldest);
    oldest = next;
  }
}
