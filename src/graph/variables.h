// The checkpoint of a SavedModel.
#pragma once

#include "format/checkpoint.h"
#include "graph/document.h"

// NULL when the document has none, which is no error, and on failure.
Checkpoint *document_open_variables(const Document *document);
// False for the entry in which TensorFlow 2 describes its objects.
bool checkpoint_key_is_variable(Str key);
