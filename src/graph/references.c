#include "graph/references.h"

#include "format/fields.h"
#include "graph/internal.h"
#include "graph/keep.h"

// The messages on the way to a name. Those with the same layout share an entry.
typedef enum {
  OPAQUE,
  NODE_NAME,
  FUNCTION_NAME,
  META_GRAPH,
  SAVER,
  SIGNATURE_ENTRY,
  SIGNATURE,
  TENSOR_ENTRY,
  TENSOR_INFO,
  SPARSE_TENSOR,
  COMPOSITE_TENSOR,
  ASSET,
  COLLECTION_ENTRY,
  COLLECTION,
  NAME_LIST,
  BYTES_LIST,
  COLLECTED_BYTES,
  ANY_LIST,
  ANY,
  ANY_PAYLOAD,
  VARIABLE,
  QUEUE_RUNNER,
  COND_CONTEXT,
  WHILE_CONTEXT,
  NESTED_CONTEXT,
  CONTEXT_VALUES,
  NAME_PAIR,
  BUNDLE_SIGNATURES,
  BUNDLE_ENTRY,
  BUNDLE_SIGNATURE,
  BUNDLE_BINDINGS,
  BUNDLE_MAP,
  OBJECT_GRAPH,
  OBJECT,
  FUNCTION_ENTRY,
} Part;

#define FIELD(number) (1U << (number))

static const struct {
  Part parent;
  uint32_t fields;
  Part child;
  unsigned reasons;
} paths[] = {
    {META_GRAPH, FIELD(3), SAVER, KEEP_SAVER},
    {META_GRAPH, FIELD(4), COLLECTION_ENTRY, KEEP_COLLECTION},
    {META_GRAPH, FIELD(5), SIGNATURE_ENTRY, KEEP_SIGNATURE},
    {META_GRAPH, FIELD(6), ASSET, KEEP_ASSET},
    {META_GRAPH, FIELD(7), OBJECT_GRAPH, KEEP_COLLECTION},
    {SAVER, FIELD(1), NODE_NAME, KEEP_FED},
    {SAVER, FIELD(2) | FIELD(3), NODE_NAME, 0},
    {SIGNATURE_ENTRY, FIELD(2), SIGNATURE, 0},
    {SIGNATURE, FIELD(1), TENSOR_ENTRY, KEEP_FED},
    {SIGNATURE, FIELD(2), TENSOR_ENTRY, 0},
    {TENSOR_ENTRY, FIELD(2), TENSOR_INFO, 0},
    {TENSOR_INFO, FIELD(1), NODE_NAME, 0},
    {TENSOR_INFO, FIELD(4), SPARSE_TENSOR, 0},
    {TENSOR_INFO, FIELD(5), COMPOSITE_TENSOR, 0},
    {SPARSE_TENSOR, FIELD(1) | FIELD(2) | FIELD(3), NODE_NAME, 0},
    {COMPOSITE_TENSOR, FIELD(2), TENSOR_INFO, 0},
    {ASSET, FIELD(1), TENSOR_INFO, KEEP_FED},

    {COLLECTION_ENTRY, FIELD(2), COLLECTION, 0},
    {COLLECTION, FIELD(1), NAME_LIST, 0},
    {COLLECTION, FIELD(2), BYTES_LIST, 0},
    {COLLECTION, FIELD(5), ANY_LIST, 0},
    {NAME_LIST, FIELD(1), NODE_NAME, 0},
    {BYTES_LIST, FIELD(1), COLLECTED_BYTES, 0},
    {ANY_LIST, FIELD(1), ANY, 0},
    {ANY, FIELD(2), ANY_PAYLOAD, 0},
    {VARIABLE, FIELD(1) | FIELD(2) | FIELD(3) | FIELD(6), NODE_NAME, 0},
    {QUEUE_RUNNER, FIELD(1) | FIELD(2) | FIELD(3) | FIELD(4), NODE_NAME, 0},
    {COND_CONTEXT, FIELD(2) | FIELD(3), NODE_NAME, 0},
    {COND_CONTEXT, FIELD(5), CONTEXT_VALUES, 0},
    {COND_CONTEXT, FIELD(6), NESTED_CONTEXT, 0},
    {WHILE_CONTEXT, FIELD(5) | FIELD(6) | FIELD(7) | FIELD(8) | FIELD(10) | FIELD(11), NODE_NAME,
     0},
    {WHILE_CONTEXT, FIELD(9), CONTEXT_VALUES, 0},
    {WHILE_CONTEXT, FIELD(12), NESTED_CONTEXT, 0},
    {NESTED_CONTEXT, FIELD(1), COND_CONTEXT, 0},
    {NESTED_CONTEXT, FIELD(2), WHILE_CONTEXT, 0},
    {CONTEXT_VALUES, FIELD(1), NODE_NAME, 0},
    {CONTEXT_VALUES, FIELD(2), NAME_PAIR, 0},
    {NAME_PAIR, FIELD(1) | FIELD(2), NODE_NAME, 0},

    // A session bundle's signatures do not say which of their tensors are fed.
    {BUNDLE_SIGNATURES, FIELD(1), BUNDLE_SIGNATURE, 0},
    {BUNDLE_SIGNATURES, FIELD(2), BUNDLE_ENTRY, 0},
    {BUNDLE_ENTRY, FIELD(2), BUNDLE_SIGNATURE, 0},
    {BUNDLE_SIGNATURE, FIELD(1) | FIELD(2), BUNDLE_BINDINGS, 0},
    {BUNDLE_SIGNATURE, FIELD(3), BUNDLE_MAP, 0},
    {BUNDLE_BINDINGS, FIELD(1), TENSOR_INFO, KEEP_FED},
    {BUNDLE_BINDINGS, FIELD(2) | FIELD(3), TENSOR_INFO, 0},
    {BUNDLE_MAP, FIELD(1), TENSOR_ENTRY, KEEP_FED},

    // The loader reads a saved constant's value from the very node that it names.
    {OBJECT_GRAPH, FIELD(1), OBJECT, 0},
    {OBJECT, FIELD(9), NAME_LIST, KEEP_FED},
    {OBJECT_GRAPH, FIELD(2), FUNCTION_ENTRY, 0},
    {FUNCTION_ENTRY, FIELD(1), FUNCTION_NAME, 0},
};

// What a collection's bytes hold, by its key, and an Any, by the end of its type's name.
static const struct {
  const char *label;
  Part part;
} payloads[] = {
    {"queue_runners", QUEUE_RUNNER},
    {"savers", SAVER},
    {"cond_context", COND_CONTEXT},
    {"while_context", WHILE_CONTEXT},
    {".AssetFileDef", ASSET},
    {".AssetFile", ASSET},
    {".TensorInfo", TENSOR_INFO},
    {".SignatureDef", SIGNATURE},
    {"serving.Signatures", BUNDLE_SIGNATURES},
};

typedef struct {
  Part part;
  Str label; // The key of the enclosing collection, or the type of the enclosing Any.
  unsigned reasons;
  int depth;
} Place;

static bool is_message(Str bytes) {
  for (WireField field; wire_next(&bytes, &field);) continue;
  return bytes.size == 0;
}

static Part payload_part(Part part, Str label, Str bytes) {
  if (!is_message(bytes)) return OPAQUE;
  for (size_t i = 0; i < COUNT_OF(payloads); i++)
    if (str_ends_with(label, str_from(payloads[i].label))) return payloads[i].part;
  return part == COLLECTED_BYTES ? VARIABLE : OPAQUE; // Variables are collected under many keys.
}

static Place enter_field(Place place, const WireField *field) {
  Place inner = {OPAQUE, place.label, place.reasons, place.depth + 1};
  if (wire_type(field->tag) != WIRE_BYTES || wire_number(field->tag) > 31 ||
      inner.depth > WIRE_MAX_DEPTH)
    return inner;
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    if (paths[i].parent != place.part || !(paths[i].fields & FIELD(wire_number(field->tag))))
      continue;
    inner.part = paths[i].child;
    inner.reasons |= paths[i].reasons;
    break;
  }
  if (inner.part == COLLECTION_ENTRY) inner.label = wire_get_bytes(field->bytes, MAP_KEY);
  if (inner.part == ANY) inner.label = wire_get_bytes(field->bytes, ANY_TYPE_URL);
  if (inner.part == COLLECTED_BYTES || inner.part == ANY_PAYLOAD)
    inner.part = payload_part(inner.part, inner.label, field->bytes);
  return inner;
}

// NOLINTNEXTLINE(misc-no-recursion): at most WIRE_MAX_DEPTH deep.
static void visit(Place place, Str message, const ReferenceVisitor *visitor, Buffer *out) {
  for (WireField field; wire_next(&message, &field);) {
    if (place.part == META_GRAPH && field.tag == META_GRAPH_GRAPH) continue;
    Place inner = enter_field(place, &field);
    Str renamed = {0};
    if (inner.part == NODE_NAME)
      visitor->on_node(visitor->data, field.bytes, inner.reasons, &renamed);
    if (inner.part == FUNCTION_NAME && visitor->on_function)
      visitor->on_function(visitor->data, field.bytes);
    if (inner.part > FUNCTION_NAME) {
      size_t start = out ? wire_begin(out, field.tag) : 0;
      visit(inner, field.bytes, visitor, out);
      if (out) wire_end(out, start);
    } else if (out && renamed.data) {
      wire_put_bytes(out, field.tag, renamed);
    } else if (out) {
      buffer_append(out, field.whole);
    }
  }
  if (out) buffer_append(out, message);
}

void visit_references(Str meta_graph, const ReferenceVisitor *visitor, Buffer *out) {
  visit((Place){.part = META_GRAPH}, meta_graph, visitor, out);
}
