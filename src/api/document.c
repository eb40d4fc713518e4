#include "api/engine.h"
#include "graph/keep.h"
#include "model/join/join.h"
#include "model/save.h"

static Document *document_of(graft_document *document) {
  return (Document *)document;
}

static graft_status return_document(graft_engine *engine, graft_document **result,
                                    Document *document) {
  if (document && !diagnostics_allow(&engine->context)) {
    document_free(document);
    document = NULL;
  }
  *result = (graft_document *)document;
  return engine_return(engine);
}

graft_status graft_load(graft_document **document, graft_engine *engine, const char *path) {
  Context *context = &engine->context;
  Document *loaded = NULL;
  if (require(context, path, "the path") && check_interrupts(context))
    loaded = document_read(context, engine->registry, path, engine->flags & GRAFT_MAP_FILES);
  return return_document(engine, document, loaded);
}

static graft_status load_bytes(graft_document **document, graft_engine *engine, Str bytes,
                               const char *name, bool copy) {
  Context *context = &engine->context;
  Document *loaded = NULL;
  if (bytes.size == 0) bytes = STR("");
  if (require(context, bytes.data, "the buffer") && check_interrupts(context))
    loaded =
        document_from_bytes(context, engine->registry, bytes, name ? name : "the buffer", copy);
  return return_document(engine, document, loaded);
}

graft_status graft_load_buffer(graft_document **document, graft_engine *engine, const void *data,
                               size_t size, const char *name) {
  return load_bytes(document, engine, (Str){data, size}, name, true);
}

graft_status graft_load_borrowed(graft_document **document, graft_engine *engine, const void *data,
                                 size_t size, const char *name) {
  return load_bytes(document, engine, (Str){data, size}, name, false);
}

graft_status graft_document_new(graft_document **document, graft_engine *engine) {
  return return_document(engine, document, document_new(&engine->context, engine->registry));
}

graft_status graft_join(graft_document **joined, graft_document *const *documents, size_t count,
                        const char *const *connections, const char *const *signatures) {
  static const char *const none[] = {NULL};
  *joined = NULL;
  if (!documents || count == 0 || !documents[0]) return GRAFT_USAGE;
  Context *context = document_of(documents[0])->context;
  if (count < 2) fail(context, STATUS_USAGE, "it takes two models or more to join them");
  for (size_t i = 1; i < count && require(context, documents[i], "a document"); i++)
    if (document_of(documents[i])->context != context)
      fail(context, STATUS_USAGE, "the documents belong to different engines");
  JoinRequest request = {(Document *const *)documents, count, connections ? connections : none,
                         signatures ? signatures : none};
  bool may_start = !failed(context) && check_interrupts(context);
  return return_document(engine_of(context), joined, may_start ? join_documents(&request) : NULL);
}

void graft_document_free(graft_document *document) {
  if (document) document_free(document_of(document));
}

// Each kind of container has two formats in a row: binary, then text.
graft_format graft_document_format(const graft_document *document) {
  if (!document) return GRAFT_GRAPH_DEF;
  ContainerFormat format = ((const Document *)document)->container.format;
  return (graft_format)(2 * format.kind + format.is_text);
}

static ContainerFormat container_format_of(graft_format format) {
  return (ContainerFormat){.kind = (ContainerKind)(format / 2), .is_text = format % 2};
}

graft_graph *graft_document_graph(graft_document *document, size_t index) {
  const Document *self = document_of(document);
  return self && index < self->graphs.count ? (graft_graph *)self->graphs.items[index] : NULL;
}

static graft_status save(Document *document, const char *path, bool force) {
  if (!document) return GRAFT_USAGE;
  Context *context = document->context;
  if (require(context, path, "the path") && check_interrupts(context))
    model_save(document, path, force);
  return engine_return(engine_of(context));
}

graft_status graft_save(graft_document *document, const char *path) {
  return save(document_of(document), path, false);
}

graft_status graft_force_save(graft_document *document, const char *path) {
  return save(document_of(document), path, true);
}

graft_status graft_save_buffer(graft_buffer *buffer, graft_document *document,
                               graft_format format) {
  *buffer = (graft_buffer){0};
  if (!document) return GRAFT_USAGE;
  Context *context = document_of(document)->context;
  Str bytes;
  if ((unsigned)format > GRAFT_SAVED_MODEL_TEXT)
    fail(context, STATUS_USAGE, "%d is not a graft_format", (int)format);
  else if (check_interrupts(context) &&
           model_to_bytes(document_of(document), &bytes, container_format_of(format)))
    *buffer = (graft_buffer){(char *)bytes.data, bytes.size};
  return engine_return(engine_of(context));
}

graft_status graft_set_destination(graft_document *document, const char *path) {
  if (!document) return GRAFT_USAGE;
  Document *self = document_of(document);
  Arena arena = {.context = self->context};
  Destination destination;
  if (require(self->context, path, "the path") &&
      container_destination(&arena, &destination, path, &self->container))
    self->target = destination.format.kind;
  arena_free(&arena);
  return engine_return(engine_of(self->context));
}

bool graft_destination_is_plain(const graft_document *document) {
  return document && ((const Document *)document)->target == CONTAINER_GRAPH_DEF;
}

// A name need be in only one of a SavedModel's graphs.
static graft_status keep(Document *self, const char *name, bool (*keep_in)(Graph *, Str)) {
  if (!self) return GRAFT_USAGE;
  Str spelling = str_or_empty(name);
  bool is_kept = false;
  for (size_t i = 0; i < self->graphs.count; i++) {
    Graph *graph = self->graphs.items[i];
    if (body_value(graph->main, spelling).node) is_kept |= keep_in(graph, spelling);
  }
  if (!is_kept) keep_in(document_main_graph(self), spelling); // To say why not.
  return engine_return(engine_of(self->context));
}

graft_status graft_keep(graft_document *document, const char *name) {
  return keep(document_of(document), name, graph_keep);
}

graft_status graft_feed(graft_document *document, const char *name) {
  return keep(document_of(document), name, graph_keep_fed);
}
