// Text from a graph, made harmless for a terminal: control characters, direction overrides and
// broken UTF-8 are shown as escapes.
#pragma once

#include "base/buffer.h"

typedef struct {
  char text[256];
} Quoted;

// Between single quotes, with the middle left out when it is long.
Quoted quote(Str text);
// For a "%s" in a message. The text lives until the end of the enclosing statement.
#define QUOTED(str) (quote(str).text)

// Whole and without quotes.
void buffer_append_printable(Buffer *buffer, Str text);
