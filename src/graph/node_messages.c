// Warnings, notes and errors that name a node.
#include "base/diagnostics.h"
#include "graph/node.h"

#include <stdarg.h>
#include <stdio.h>

NodeLabel node_label(const Node *node) {
  NodeLabel label;
  size_t size = sizeof label.text;
  Quoted name = quote(node->name), op = quote(node->op->name);
  int used;
  if (node->flags & NODE_HEADER)
    used = snprintf(label.text, size, "the attributes");
  else if (node->flags & NODE_ANCHOR)
    used = snprintf(label.text, size, "the kept name %s", name.text);
  else if (node->flags & (NODE_ARGUMENT | NODE_RESULT))
    used = snprintf(label.text, size, "%s %s", node->flags & NODE_RESULT ? "result" : "argument",
                    name.text);
  else if (node->flags & NODE_MISSING)
    used = snprintf(label.text, size, "the missing node %s", name.text);
  else
    used = snprintf(label.text, size, "node %s (%.*s)", name.text, (int)strlen(op.text) - 2,
                    op.text + 1);
  if (body_is_function(node->body))
    snprintf(label.text + used, size - (size_t)used, " in function %s", QUOTED(node->body->name));
  return label;
}

__attribute__((format(printf, 4, 0))) static void
diagnose(Graph *graph, Severity severity, const Node *node, const char *format, va_list arguments) {
  char text[MESSAGE_CAPACITY];
  vsnprintf(text, sizeof text, format, arguments);
  Diagnostic diagnostic = {.severity = severity, .text = str_from(text)};
  if (node) {
    diagnostic.function = node->body->name;
    diagnostic.node = node->name;
  }
  diagnostics_add(graph->context, diagnostic);
}

void graph_warn(Graph *graph, const Node *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  diagnose(graph, SEVERITY_WARNING, node, format, arguments);
  va_end(arguments);
}

void graph_note(Graph *graph, const Node *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  diagnose(graph, SEVERITY_NOTE, node, format, arguments);
  va_end(arguments);
}

bool node_fail(const Node *node, Status status, const char *format, ...) {
  char text[MESSAGE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return fail(node_context(node), status, "%s: %s", LABEL(node), text);
}
