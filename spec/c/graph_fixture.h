// Loads graphs from text, and describes them, for the tests of the graph core.
#pragma once

#include "base/diagnostics.h"
#include "check.h"
#include "graph/build.h"
#include "graph/document.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "graph/meta.h"
#include "graph/replace.h"
#include "graph/transaction.h"
#include "graph/verify.h"

#include <stdlib.h>

#define FLOAT_T "attr { key: 'T' value { type: DT_FLOAT } }"
#define FLOAT_DTYPE "attr { key: 'dtype' value { type: DT_FLOAT } }"
#define PLACEHOLDER(name) "node { name: '" name "' op: 'Placeholder' " FLOAT_DTYPE " }"
#define NODE(name, op, rest) "node { name: '" name "' op: '" op "' " rest " " FLOAT_T " }"
#define INNER(name, op, rest) "node_def { name: '" name "' op: '" op "' " rest " " FLOAT_T " }"
#define CLASS(name) "attr { key: '_class' value { list { s: 'loc:@" name "' } } }"
#define SHAPES(size)                                                                               \
  "attr { key: '_output_shapes' value { list { shape { dim { size: " size " } } } } }"
#define CALL(name, function, input)                                                                \
  "node { name: '" name "' op: 'PartitionedCall' input: '" input "'"                               \
  " attr { key: 'f' value { func { name: '" function "' } } }"                                     \
  " attr { key: 'Tin' value { list { type: DT_FLOAT } } }"                                         \
  " attr { key: 'Tout' value { list { type: DT_FLOAT } } } " SHAPES("2") " }"
#define FUNCTION(name, nodes, result)                                                              \
  "function { signature { name: '" name "' input_arg { name: 'arg' type: DT_FLOAT }"               \
  " output_arg { name: 'out' type: DT_FLOAT } } " nodes " ret { key: 'out' value: '" result        \
  "' } }"

typedef struct {
  Context context;
  OpRegistry *registry;
  Document *document;
  Graph *graph;
  Buffer text;
} Fixture;

static inline void fixture_load(Fixture *fixture, Str bytes) {
  fixture->document =
      document_from_bytes(&fixture->context, fixture->registry, bytes, "fixture", true);
  fixture->graph = fixture->document ? fixture->document->graphs.items[0] : NULL;
}

static inline void fixture_open(Fixture *fixture, Str bytes) {
  context_init(&fixture->context, NULL, NULL);
  fixture->registry = registry_new(&fixture->context);
  fixture->text = (Buffer){.context = &fixture->context};
  fixture_load(fixture, bytes);
  if (fixture->graph) return;
  fprintf(stderr, "%s\n", fixture->context.message);
  exit(1);
}

static inline void fixture_close(Fixture *fixture) {
  document_free(fixture->document);
  registry_free(fixture->registry);
  buffer_free(&fixture->text);
  diagnostics_withdraw(&fixture->context, NULL);
  CHECK(fixture->context.bytes_in_use == 0);
}

static inline Str fixture_bytes(Fixture *fixture) {
  Str bytes = {0};
  document_to_bytes(fixture->document, &bytes,
                    (ContainerFormat){.kind = fixture->document->target});
  return bytes;
}

static inline void fixture_reload(Fixture *fixture) {
  Str bytes = fixture_bytes(fixture);
  document_free(fixture->document);
  fixture_load(fixture, bytes);
  mem_free(&fixture->context, (void *)bytes.data);
}

// "name=Op(inputs)[attributes]@device", without the type attributes, which every node has.
static inline void describe_node(Buffer *out, const Node *node) {
  buffer_format(out, "%s%.*s=%s(", out->size ? " " : "", (int)node->name.size, node->name.data,
                node->op->name.data);
  for (uint32_t i = 0; i < node_edge_count(node); i++) {
    if (i) buffer_push(out, ',');
    value_spell(out, edge_value(&node->inputs[i]));
  }
  buffer_push(out, ')');
  Arena arena = {.context = out->context};
  size_t count;
  const NamedAttr *attrs = node_attrs(&arena, node, &count);
  for (size_t i = 0; i < count; i++) {
    if (attrs[i].value.kind == ATTR_TYPE) continue;
    buffer_format(out, "[%.*s=", (int)attrs[i].name.size, attrs[i].name.data);
    attr_print(out, attrs[i].value);
    buffer_push(out, ']');
  }
  arena_free(&arena);
  if (node_device(node).size) buffer_push(out, '@');
  buffer_append(out, node_device(node));
}

static inline const char *describe(Fixture *fixture) {
  Buffer *out = &fixture->text;
  out->size = 0;
  EACH_BODY (body, fixture->graph) {
    if (body_is_function(body)) buffer_format(out, " %.*s:", (int)body->name.size, body->name.data);
    const NodeList *lists[] = {&body->arguments, &body->nodes, &body->results,
                               &body->control_results};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
      for (size_t i = 0; i < lists[list]->count; i++)
        if (node_is_live(lists[list]->items[i])) describe_node(out, lists[list]->items[i]);
  }
  buffer_push(out, '\0');
  return out->data;
}
