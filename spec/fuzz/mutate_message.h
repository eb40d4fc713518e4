// Mutates one field of a message and leaves it well formed, so that a fuzzer gets past the reader.
#pragma once

#include "base/vec.h"
#include "format/schema.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

typedef struct {
  const FieldSchema *schema;
  WireField wire;
  size_t parent; // SIZE_MAX at the top.
} Site;

typedef VEC(Site) Sites;

static inline uint32_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*state >> 33);
}

static inline void list_fields(Context *context, Sites *sites, const MessageSchema *schema,
                               Str message, size_t parent) {
  for (WireField wire; wire_next(&message, &wire);) {
    const FieldSchema *field = schema_field_for_tag(schema, wire.tag);
    if (field) (void)vec_push(context, sites, (Site){field, wire, parent});
  }
}

// Another field of the same kind. Names and inputs count as one, which rewires the graph.
static inline const Site *pick_relative(const Sites *sites, const Site *site, uint64_t *random) {
  const char *name = strcmp(site->schema->name, "input") == 0 && next_random(random) % 2
                         ? "name"
                         : site->schema->name;
  size_t start = next_random(random);
  for (size_t i = 0; i < sites->count; i++) {
    const Site *other = &sites->items[(start + i) % sites->count];
    if (other->schema->descriptor == site->schema->descriptor &&
        other->schema->type == site->schema->type && strcmp(other->schema->name, name) == 0)
      return other;
  }
  return site;
}

static inline void put_changed_value(Buffer *out, const Site *site, uint64_t *random) {
  static const int64_t edges[] = {0, 1, 2, 3, -1, -2, 255, INT32_MAX, INT64_MAX, INT64_MIN};
  if (wire_type(site->wire.tag) != WIRE_BYTES) {
    uint32_t choice = next_random(random) % (2 * COUNT_OF(edges));
    wire_put_value(out, site->wire.tag,
                   choice < COUNT_OF(edges) ? (uint64_t)edges[choice] : next_random(random) % 24);
    return;
  }
  uint8_t bytes[512];
  size_t size = site->wire.bytes.size < sizeof bytes ? site->wire.bytes.size : sizeof bytes;
  memcpy(bytes, site->wire.bytes.data, size);
  size = LLVMFuzzerMutate(bytes, size, sizeof bytes);
  wire_put_bytes(out, site->wire.tag, (Str){(const char *)bytes, size});
}

static inline void put_mutated(Buffer *out, const Sites *sites, const Site *site,
                               uint64_t *random) {
  const Site *relative = pick_relative(sites, site, random);
  uint32_t choice = next_random(random) % 8;
  if (choice == 0) return;
  if (choice == 1) buffer_append(out, site->wire.whole);
  if (choice == 2 && strcmp(site->schema->name, "input") == 0) {
    buffer_append(out, site->wire.whole);
    size_t start = wire_begin(out, site->wire.tag);
    buffer_push(out, '^');
    buffer_append(out, str_take(relative->wire.bytes, str_find(relative->wire.bytes, ':')));
    wire_end(out, start);
  } else if (choice > 4 && !field_is_message(site->schema)) {
    put_changed_value(out, site, random);
  } else if (wire_type(site->wire.tag) == WIRE_BYTES) {
    wire_put_bytes(out, site->wire.tag, relative->wire.bytes);
  } else {
    wire_put_value(out, site->wire.tag, relative->wire.value);
  }
}

// Makes `bytes` all of `whole`, with what it held in the place of `part`.
static inline void embed(Buffer *bytes, Str whole, Str part, uint32_t tag) {
  Buffer joined = {.context = bytes->context};
  size_t before = (size_t)(part.data - whole.data);
  if (tag) wire_put_header(&joined, tag, whole.size - part.size + bytes->size);
  buffer_append(&joined, str_take(whole, before));
  buffer_append(&joined, buffer_str(bytes));
  buffer_append(&joined, str_drop(whole, before + part.size));
  buffer_free(bytes);
  *bytes = joined;
}

static inline size_t mutate_message(const MessageSchema *schema, uint8_t *data, size_t size,
                                    size_t capacity, uint64_t random) {
  Context context;
  context_init(&context, NULL, NULL);
  Str message = {(const char *)data, size};
  Sites sites = {0};
  list_fields(&context, &sites, schema, message, SIZE_MAX);
  for (size_t i = 0; i < sites.count; i++)
    if (field_is_message(sites.items[i].schema))
      list_fields(&context, &sites, sites.items[i].schema->descriptor, sites.items[i].wire.bytes,
                  i);
  if (sites.count == 0) return LLVMFuzzerMutate(data, size, capacity);

  Buffer bytes = {.context = &context};
  const Site *site = &sites.items[next_random(&random) % sites.count];
  put_mutated(&bytes, &sites, site, &random);
  for (; site->parent != SIZE_MAX; site = &sites.items[site->parent]) {
    const WireField *parent = &sites.items[site->parent].wire;
    embed(&bytes, parent->bytes, site->wire.whole, parent->tag);
  }
  embed(&bytes, message, site->wire.whole, 0);
  if (bytes.size && bytes.size <= capacity) memcpy(data, bytes.data, size = bytes.size);
  buffer_free(&bytes);
  vec_free(&context, &sites);
  return size;
}
