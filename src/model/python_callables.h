// Python calls a model in more ways than by its signatures: as loaded(x), loaded.serve(x) and so
// on. An edit of a signature passes those by, so each must get the edit or go.
#pragma once

#include "model/objects.h"
#include "model/signature.h"

// A signature that the model had when it was loaded.
typedef struct {
  const Signature *former, *current;
  SignatureObject former_object; // Its function is one of the graph as it was loaded.
  bool former_entrances_agree;
  bool is_edited; // Its part of the main graph may compute something else.
} SignatureHistory;

// The callable that an edited signature was made from now calls the signature's function. Others
// that may run the same model go. Appends the functions that the objects no longer use to
// `retired`.
bool callables_follow_signatures(Graph *graph, Tree *meta, Graph *original,
                                 const SignatureHistory *signatures, size_t count,
                                 BodyList *retired);
