// Chaining models, so that the outputs of each feed the inputs of the next.
#pragma once

#include "graph/document.h"

typedef struct {
  Document *const *documents;
  size_t count;
  // Each list ends in NULL. A connection reads "OUTPUT=INPUT". A model uses the first of the
  // signatures that it has, or else its usual one.
  const char *const *connections, *const *signatures;
} JoinRequest;

// A new document with one signature. Its variables' values stay in the given documents, which do
// not change and must outlive it. NULL on failure.
Document *join_documents(const JoinRequest *request);
