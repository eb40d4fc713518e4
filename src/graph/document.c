#include "graph/document.h"

#include "base/diagnostics.h"
#include "format/fields.h"
#include "graph/internal.h"
#include "graph/meta.h"
#include "graph/transaction.h"
#include "io/path.h"

struct Attachment {
  void *resource;
  void (*release)(void *resource);
  Attachment *next;
};

static Document *document_allocate(Context *context) {
  Document *document = mem_zeroed(context, 1, sizeof *document);
  if (document) document->context = context;
  return document;
}

static bool add_graph(Document *document, OpRegistry *registry, Str graph_def, Str meta_graph) {
  if (!vec_reserve(document->context, &document->graphs, 1)) return false;
  Graph *graph = graph_new(document->context, registry);
  if (!graph) return false;
  document->graphs.items[document->graphs.count++] = graph;
  graph->document = document;
  return graph_load(graph, graph_def, meta_graph);
}

static bool add_meta_graph(Document *document, OpRegistry *registry, Str meta_graph) {
  return add_graph(document, registry, wire_get_bytes(meta_graph, META_GRAPH_GRAPH), meta_graph);
}

static bool add_graphs(Document *document, OpRegistry *registry) {
  const Container *container = &document->container;
  Str message = container->message;
  document->target = container->format.kind;
  if (document->target == CONTAINER_GRAPH_DEF)
    return add_graph(document, registry, message, (Str){0});
  if (document->target == CONTAINER_META_GRAPH) return add_meta_graph(document, registry, message);
  for (Str meta_graph; wire_next_bytes(&message, SAVED_MODEL_META_GRAPH, &meta_graph);)
    if (!add_meta_graph(document, registry, meta_graph)) return false;
  return document->graphs.count ||
         fail(document->context, STATUS_BAD_INPUT, "%s: the SavedModel holds no MetaGraph",
              container->name.data);
}

static Document *keep_unless_failed(Document *document, bool succeeded) {
  if (succeeded) return document;
  document_free(document);
  return NULL;
}

Document *document_read(Context *context, OpRegistry *registry, const char *path, bool map) {
  Document *document = document_allocate(context);
  if (!document) return NULL;
  document->may_map_files = map;
  return keep_unless_failed(document, container_read(context, &document->container, path, map) &&
                                          add_graphs(document, registry));
}

Document *document_from_bytes(Context *context, OpRegistry *registry, Str bytes, const char *name,
                              bool copy) {
  Document *document = document_allocate(context);
  return keep_unless_failed(
      document, document &&
                    container_from_bytes(context, &document->container, bytes, name, copy) &&
                    add_graphs(document, registry));
}

Document *document_new(Context *context, OpRegistry *registry) {
  Document *document = document_allocate(context);
  if (!document) return NULL;
  document->container = (Container){.name = STR("the graph"), .folder = STR("")};
  return keep_unless_failed(document, add_graphs(document, registry));
}

void document_free(Document *document) {
  if (!document) return;
  Context *context = document->context;
  for (size_t i = 0; i < document->graphs.count; i++) graph_free(document->graphs.items[i]);
  vec_free(context, &document->graphs);
  vec_free(context, &document->added_assets);
  while (document->attachments) {
    Attachment *attachment = document->attachments;
    document->attachments = attachment->next;
    attachment->release(attachment->resource);
    mem_free(context, attachment);
  }
  container_free(context, &document->container);
  mem_free(context, document);
}

bool document_attach(Document *document, void *resource, void (*release)(void *resource)) {
  Attachment *attachment = mem_alloc(document->context, sizeof *attachment);
  if (!attachment) {
    release(resource);
    return false;
  }
  *attachment = (Attachment){resource, release, document->attachments};
  document->attachments = attachment;
  return true;
}

bool document_add_asset(Document *document, Str name, const char *source) {
  Arena *arena = &document->graphs.items[0]->arena;
  if (name.size == 0 || str_find(name, '/') < name.size || str_is(name, ".."))
    return fail(document->context, STATUS_BAD_INPUT, "%s is no name for an asset", QUOTED(name));
  AssetCopy asset = {arena_copy(arena, name).data, arena_copy(arena, str_from(source)).data};
  return !failed(document->context) && vec_push(document->context, &document->added_assets, asset);
}

const char *document_asset_path(Arena *arena, const Document *document, Str name) {
  for (size_t i = 0; i < document->added_assets.count; i++)
    if (str_is(name, document->added_assets.items[i].name))
      return document->added_assets.items[i].source;
  // A name from a model must not lead to the user's other files.
  bool is_within = name.size && name.data[0] != '/' && str_find(name, '\0') == name.size;
  for (Str rest = name; rest.size;) is_within &= !str_is(str_split(&rest, '/'), "..");
  Str folder = document->container.folder;
  Str inner = arena_format(arena, "assets/%.*s", (int)name.size, name.data);
  const char *path = inner.data && folder.size ? path_join(arena, folder.data, inner.data) : "";
  if (!folder.size) fail(arena->context, STATUS_DECLINED, "the model was read without its folder");
  if (!is_within) fail(arena->context, STATUS_DECLINED, "it lies outside the model's folder");
  if (!failed(arena->context) && path_is_special(path))
    fail(arena->context, STATUS_DECLINED, "it is not a file");
  return failed(arena->context) ? NULL : path;
}

bool document_is_changed(const Document *document) {
  for (size_t i = 0; i < document->graphs.count; i++)
    if (graph_is_changed(document->graphs.items[i])) return true;
  return false;
}

static void encode_graph_def(Graph *graph, Rope *out) {
  if (graph_is_changed(graph))
    graph_encode(graph, out);
  else
    rope_borrow(out, graph->graph_def);
}

Str graph_def_bytes(Arena *arena, Graph *graph) {
  if (!graph_is_changed(graph)) return graph->graph_def.data ? graph->graph_def : STR("");
  Rope message = rope_new(graph->context);
  graph_encode(graph, &message);
  Str bytes = {failed(graph->context) ? NULL : arena_alloc(arena, message.size + 1), message.size};
  if (bytes.data) rope_flatten(&message, (char *)bytes.data);
  rope_free(&message);
  return bytes.data ? bytes : (Str){0};
}

static void encode_meta_graph(Graph *graph, Rope *out) {
  if (graph->meta_graph.data && !graph_is_changed(graph)) {
    rope_borrow(out, graph->meta_graph);
    return;
  }
  Str meta = graph_meta(&out->copies, graph), rest = meta;
  WireField first;
  if (meta.size == 0) { // Loaders pick a MetaGraph by its tags.
    RopeField info = rope_begin_field(out, META_GRAPH_INFO),
              tag = rope_begin_field(out, META_INFO_TAG);
    rope_borrow(out, STR("serve"));
    rope_end_field(out, tag);
    rope_end_field(out, info);
  } else if (wire_next(&rest, &first) && first.tag == META_GRAPH_INFO) {
    rope_borrow(out, first.whole);
    meta = rest;
  }
  RopeField graph_def = rope_begin_field(out, META_GRAPH_GRAPH);
  encode_graph_def(graph, out);
  rope_end_field(out, graph_def);
  rope_borrow(out, meta);
}

static void encode_saved_model(const Document *document, Rope *out) {
  static const char first_version[] = {SAVED_MODEL_SCHEMA_VERSION, 1};
  bool was_saved_model = document->container.format.kind == CONTAINER_SAVED_MODEL;
  Str rest =
      was_saved_model ? document->container.message : (Str){first_version, sizeof first_version};
  for (WireField field; wire_next(&rest, &field);)
    if (field.tag != SAVED_MODEL_META_GRAPH) rope_borrow(out, field.whole);
  for (size_t i = 0; i < document->graphs.count; i++) {
    RopeField meta_graph = rope_begin_field(out, SAVED_MODEL_META_GRAPH);
    encode_meta_graph(document->graphs.items[i], out);
    rope_end_field(out, meta_graph);
  }
}

static bool is_for_serving(const Graph *graph) {
  Str info = wire_get_bytes(graph->meta_graph, META_GRAPH_INFO), tag;
  size_t count = 0;
  while (wire_next_bytes(&info, META_INFO_TAG, &tag)) count++;
  return count == 1 && str_is(tag, "serve");
}

Graph *document_main_graph(const Document *document) {
  for (size_t i = 0; i < document->graphs.count; i++)
    if (is_for_serving(document->graphs.items[i])) return document->graphs.items[i];
  return document->graphs.items[0];
}

static void warn_of_losses(const Document *document, ContainerKind kind, bool keeps_values) {
  Graph *graph = document_main_graph(document);
  bool was_saved_model = document->container.format.kind == CONTAINER_SAVED_MODEL;
  if (was_saved_model == (kind == CONTAINER_SAVED_MODEL)) return;
  if (document->graphs.count > 1)
    graph_warn(graph, NULL, "the SavedModel has %zu MetaGraphs, and the output holds only %s",
               document->graphs.count,
               is_for_serving(graph) ? "the one tagged 'serve'" : "the first");
  if (!keeps_values && graph_has_trait(graph, TRAIT_VARIABLE))
    graph_warn(graph, NULL, "the graph has variables, and the output will not hold their values%s",
               was_saved_model ? "; run freeze_variables to make them constants" : "");
}

static bool encode(const Document *document, ContainerKind kind, bool keeps_values, Rope *out) {
  if (kind == document->container.format.kind && !document_is_changed(document))
    rope_borrow(out, document->container.original);
  else if (kind == CONTAINER_SAVED_MODEL)
    encode_saved_model(document, out);
  else if (kind == CONTAINER_META_GRAPH)
    encode_meta_graph(document_main_graph(document), out);
  else
    encode_graph_def(document_main_graph(document), out);
  warn_of_losses(document, kind, keeps_values);
  return diagnostics_allow(document->context);
}

bool document_save(Document *document, const Destination *destination,
                   const Companions *companions) {
  Rope message = rope_new(document->context);
  bool saved =
      encode(document, destination->format.kind, destination->folder || companions->has_checkpoint,
             &message) &&
      container_write(document->context, destination, &message, &document->container, companions);
  rope_free(&message);
  return saved;
}

bool document_to_bytes(Document *document, Str *bytes, ContainerFormat format) {
  Rope message = rope_new(document->context);
  bool done = encode(document, format.kind, false, &message) &&
              container_to_bytes(document->context, bytes, format, &message);
  rope_free(&message);
  return done;
}
