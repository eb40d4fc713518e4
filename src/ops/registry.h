// The ops that one engine knows: TensorFlow's, and those declared to it.
#pragma once

#include "base/arena.h"
#include "base/suggest.h"
#include "ops/op_def.h"

typedef struct OpRegistry OpRegistry;

OpRegistry *registry_new(Context *context);
void registry_free(OpRegistry *registry);

// NULL for an unknown op, and also, with an error recorded, when memory runs out.
// A definition lives as long as the registry.
const OpDef *registry_find(OpRegistry *registry, Str name);
// Offers the name of every known op.
void registry_suggest(const OpRegistry *registry, Suggestion *suggestion);
// Grows with each declaration, so that a graph can tell when to look its ops up again.
size_t registry_version(const OpRegistry *registry);

// Decodes a checked OpDef message: an entry of an OpList, or a function's signature.
const OpDef *op_def_decode(Arena *arena, Str message);
