// The ops that one engine knows: TensorFlow's, and those declared to it.
#pragma once

#include "base/arena.h"
#include "base/suggest.h"
#include "ops/facts.h"
#include "ops/spec.h"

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

// Adds an op, or takes the place of the one with that name. Definitions that were found earlier
// stay valid. The shape function's data must outlive the registry. Fails with STATUS_USAGE.
const OpDef *registry_declare(OpRegistry *registry, const OpSpec *spec);
// Declares every op of a checked, binary OpList, or none of them. An op that was known keeps what
// an OpList cannot say: its shape function and OP_DO_NOT_OPTIMIZE.
bool registry_declare_list(OpRegistry *registry, Str op_list);
// The names of all known ops, sorted, in an array that belongs to `arena`. Each ends in a NUL.
const Str *registry_names(const OpRegistry *registry, Arena *arena, size_t *count);

// The op's row, or what was declared. Failing that, an op is pure only if it is TensorFlow's, is
// not stateful, takes no reference and gives a value.
OpFacts registry_facts(OpRegistry *registry, Str name);
// The ops whose row or declared facts have one of these traits, sorted, in `arena`.
const Str *registry_ops_with(const OpRegistry *registry, Arena *arena, Traits traits,
                             size_t *count);
// Takes words of effect_names and trait_names, in a list that ends in NULL. Without an effect among
// them, the op's is unknown. Fails with STATUS_USAGE.
bool registry_declare_facts(OpRegistry *registry, Str name, const char *const *words);
// Where to declare an op's facts. They start as the present ones. NULL when out of memory.
OpFacts *registry_edit_facts(OpRegistry *registry, Str name);

// Decodes a checked OpDef message: an entry of an OpList, or a function's signature.
const OpDef *op_def_decode(Arena *arena, Str message);
