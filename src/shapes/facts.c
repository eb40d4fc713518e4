#include "shapes/facts.h"

const void *store_intern(FactStore *store, Str bytes) {
  const void *found = map_get(&store->stored, bytes);
  if (found) return found;
  Str copy = arena_copy(&store->arena, bytes);
  bool is_stored =
      copy.data && map_put(store->arena.context, &store->stored, copy, (void *)copy.data);
  return is_stored ? copy.data : NULL;
}

static bool tells_anything(const Ints *elements, Dims dims) {
  if (!elements || elements->count != dims_product(dims)) return false;
  for (int i = 0; i < elements->count; i++)
    if (elements->at[i] != INT_UNKNOWN) return true;
  return false;
}

const Facts *facts_new(FactStore *store, Dims dims, Dims held, const Ints *elements) {
  if (!dims_have_rank(dims) && !dims_have_rank(held)) return NULL;
  int count = tells_anything(elements, dims) ? elements->count : 0;
  Facts head = {(int16_t)dims.rank, (int16_t)held.rank, count};
  int64_t words[1 + 2 * MOST_DIMS + MOST_INTS];
  _Static_assert(sizeof head == sizeof *words, "the head takes one word");
  memcpy(words, &head, sizeof head);
  size_t size = 1;
  for (int i = 0; i < dims.rank; i++) words[size++] = dim_from_int(dims.at[i]);
  for (int i = 0; i < held.rank; i++) words[size++] = dim_from_int(held.at[i]);
  for (int i = 0; i < count; i++) words[size++] = elements->at[i];
  return store_intern(store, (Str){(const char *)words, size * sizeof *words});
}

Ints facts_ints(const Facts *facts) {
  int64_t count = shape_element_count(facts_shape(facts));
  Ints ints = {.count = facts && count <= MOST_INTS ? (int)count : -1};
  for (int i = 0; i < ints.count; i++)
    ints.at[i] = facts->element_count ? shape_end(facts_held(facts))[i] : INT_UNKNOWN;
  return ints;
}

const Facts *facts_join(FactStore *store, const Facts *a, const Facts *b) {
  if (a == b) return a;
  Ints common = facts_ints(a), other = facts_ints(b);
  for (int i = 0; i < common.count; i++)
    if (common.at[i] != int_at(&other, i)) common.at[i] = INT_UNKNOWN;
  Dims dims = dims_join(dims_from_shape(facts_shape(a)), dims_from_shape(facts_shape(b)));
  Dims held = dims_join(dims_from_shape(facts_held(a)), dims_from_shape(facts_held(b)));
  return facts_new(store, dims, held, &common);
}

const Facts *facts_detached(FactStore *store, const Facts *facts) {
  if (!facts || !facts->element_count) return facts;
  Ints ints = facts_ints(facts);
  for (int i = 0; i < ints.count; i++)
    if (!int_is_known(ints.at[i])) ints.at[i] = INT_UNKNOWN;
  return facts_new(store, dims_from_shape(facts_shape(facts)), ANY_DIMS, &ints);
}
