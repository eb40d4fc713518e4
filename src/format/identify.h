// Tells from its content which kind of graph file this is, or says what it is instead.
#pragma once

#include "format/container.h"
#include "format/validate.h"

const MessageSchema *container_schema(ContainerKind kind);

// `kind` starts as what the file's name suggests, which decides only when the content cannot.
// The validation is of the kind that was found, and may hold a fault.
bool identify_binary(Context *context, Str bytes, ContainerKind *kind, Validation *validation);
// `text` is UTF-8.
bool identify_text(Context *context, Str text, ContainerKind *kind);
// False when the start of the file shows that it is no MetaGraph or SavedModel, or it cannot be
// read.
bool file_may_hold_model(Context *context, const char *path);
// Records that the input is no graph, and what it seems to be if that is known. Returns false.
bool fail_foreign(Context *context, const char *description);
