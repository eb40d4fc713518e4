// Any bytes are refused as bad input, or load, survive a trip through text, and make graphs that
// can be verified and saved as each kind.
#include "graph/document.h"
#include "graph/verify.h"
#include "round_trip.h"

static void ignore_fault(void *data, const Node *node, Fault fault, const char *text) {
  (void)data;
  (void)node;
  (void)fault;
  (void)text;
}

static void verify(const Graph *graph) {
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) node_verify(node, ignore_fault, NULL);
    body_find_cycles(body, ignore_fault, NULL);
  }
}

static void require_saving(Document *document, ContainerKind kind, Str input) {
  Context *context = document->context;
  const ContainerFormat *format = &document->container.format;
  Str saved = {0};
  bool is_saved = document_to_bytes(document, &saved, (ContainerFormat){kind, false});
  if (kind == format->kind && !format->is_text)
    REQUIRE(context, is_saved && str_equal(saved, input));
  clear_error(context);
  mem_free(context, (void *)saved.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  Str input = {(const char *)data, size};
  OpRegistry *registry = registry_new(&context);
  Document *document = document_from_bytes(&context, registry, input, "input", false);
  if (document) {
    require_round_trip(&context, &document->container);
    for (size_t i = 0; i < document->graphs.count; i++) verify(document->graphs.items[i]);
    for (ContainerKind kind = CONTAINER_GRAPH_DEF; kind <= CONTAINER_SAVED_MODEL; kind++)
      require_saving(document, kind, input);
    document_free(document);
  } else {
    REQUIRE(&context, context.status == STATUS_BAD_INPUT);
  }
  registry_free(registry);
  return finish_run(&context);
}
