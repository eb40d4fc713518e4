// Writing a document as a model that means one thing to every loader.
#pragma once

#include "graph/document.h"

// As document_save and document_to_bytes, for the document as it is once it has settled. A graph
// that becomes a SavedModel gets a signature, and descriptions that edits have made untrue are left
// out. The document itself stays as it is.
// Without `force`, it refuses to replace variables, signatures or Python objects by none or others.
bool model_save(Document *document, const char *path, bool force);
bool model_to_bytes(Document *document, Str *bytes, ContainerFormat format);
