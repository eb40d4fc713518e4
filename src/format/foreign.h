// Recognizes the files that people mistake for a graph. Each function gives a phrase such as
// "an ONNX model", or NULL.
#pragma once

#include "base/str.h"

// By a signature that no graph has.
const char *foreign_format(Str bytes);
// For a binary file that turned out not to be a graph.
const char *foreign_message(Str bytes);
// For text that does not start with one of a graph's fields, from its first token on.
const char *foreign_text(Str text);
