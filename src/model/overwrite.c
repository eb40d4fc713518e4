#include "model/overwrite.h"

#include "base/diagnostics.h"
#include "format/identify.h"
#include "format/model_folder.h"
#include "graph/meta.h"
#include "io/path.h"
#include "model/companions.h"
#include "model/saver.h"
#include "model/signature.h"

Document *read_former_model(const Document *document, const Destination *destination) {
  Context *context = document->context;
  // A plain graph has nothing to lose, so a large one is not read just to be replaced.
  if (!destination->file || failed(context) || !file_may_hold_model(context, destination->file))
    return NULL;
  const Diagnostic *mark = context->diagnostics;
  Document *former = document_read(context, document->graphs.items[0]->registry, destination->file,
                                   document->may_map_files);
  diagnostics_withdraw(context, mark);
  if (context->status == STATUS_IO) clear_error(context);
  forgive_bad_data(context);
  return former;
}

// What a model has beside its nodes.
typedef struct {
  Map variables; // From a key, with its type and shape, to the variable.
  Map signatures;
  bool has_saver, has_objects;
} Holdings;

static void list_variables(Arena *arena, Map *variables, Graph *graph) {
  const Restored *restored = saver_restored(arena, graph);
  Buffer text = {.context = arena->context};
  EACH_NODE (node, graph->main) {
    if (!restored || !restored[node->id].key.data) continue;
    text.size = 0;
    buffer_append(&text, restored[node->id].key);
    buffer_append(&text, restored[node->id].slice);
    attr_print(&text, node_attr(node, STR("dtype")));
    attr_print(&text, node_attr(node, STR("shape")));
    Str key = arena_copy(arena, buffer_str(&text));
    if (key.data) map_put(arena->context, variables, key, node);
  }
  buffer_free(&text);
}

static Holdings holdings_of(Arena *arena, const Document *document, ContainerKind kind) {
  Holdings holdings = {0};
  for (size_t i = 0; i < document->graphs.count; i++) {
    Graph *graph = document->graphs.items[i];
    if (kind == CONTAINER_GRAPH_DEF) break;
    if (kind != CONTAINER_SAVED_MODEL && graph != document_main_graph(document)) continue;
    holdings.has_saver |= graph_has_saver(graph);
    holdings.has_objects |= wire_get_bytes(graph->meta_graph, META_GRAPH_OBJECT_GRAPH).size > 0;
    list_variables(arena, &holdings.variables, graph);
    for (Str rest = graph->meta_graph, entry; wire_next_bytes(&rest, META_GRAPH_SIGNATURE, &entry);)
      if (!str_equal(map_pair(entry).key, INIT_SIGNATURE))
        map_entry(arena->context, &holdings.signatures, map_pair(entry).key);
  }
  return holdings;
}

static void holdings_free(Context *context, Holdings *holdings) {
  map_free(context, &holdings->variables);
  map_free(context, &holdings->signatures);
}

static const MapEntry *first_lost(const Map *before, const Map *after) {
  for (size_t i = 0; i < before->entries.count; i++)
    if (!map_find(after, before->entries.items[i].key)) return &before->entries.items[i];
  return NULL;
}

static bool refuse(Context *context, const Destination *destination, const char *what, Str name) {
  return fail(context, STATUS_USAGE,
              "%s: writing here would lose %s%s%s; choose another output, or give --force (from a "
              "program, force the save)",
              destination->path, what, name.data ? " " : "", name.data ? QUOTED(name) : "");
}

static bool holds(Arena *arena, const char *folder, const char *name) {
  return folder && path_exists(path_join(arena, folder, name));
}

static bool loses_keras_layers(Arena *arena, const Destination *destination,
                               const Companions *companions) {
  bool is_carried = holds(arena, destination->base, KERAS_METADATA);
  for (size_t i = 0; i < companions->outdated.count; i++)
    is_carried &= strcmp(companions->outdated.items[i], KERAS_METADATA) != 0;
  return !is_carried && holds(arena, destination->folder, KERAS_METADATA);
}

// Nothing says what a checkpoint holds when its graph is missing or damaged.
static bool replaces_unknown_checkpoint(Arena *arena, const Document *document,
                                        const Destination *destination,
                                        const Companions *companions) {
  if (destination->folder)
    return holds(arena, destination->folder, MODEL_CHECKPOINT ".index") &&
           !(adopts_companions(document, destination) && !companions->has_checkpoint &&
             graph_has_saver(document_main_graph(document)));
  const char *prefix =
      companions->has_checkpoint ? meta_graph_prefix(arena, destination->file) : NULL;
  const char *index = prefix ? arena_format(arena, "%s.index", prefix).data : NULL;
  return index && path_exists(index);
}

bool check_nothing_is_lost(Arena *arena, const Document *document, const Destination *destination,
                           const Companions *companions, const Document *former) {
  Context *context = arena->context;
  if (!former)
    return !replaces_unknown_checkpoint(arena, document, destination, companions) ||
           refuse(context, destination, "the checkpoint that is there", (Str){0});
  Holdings before = holdings_of(arena, former, CONTAINER_SAVED_MODEL);
  Holdings after = holdings_of(arena, document, destination->format.kind);
  const MapEntry *variable = first_lost(&before.variables, &after.variables);
  const MapEntry *signature = first_lost(&before.signatures, &after.signatures);
  if (variable)
    refuse(context, destination, "variables, such as", ((const Node *)variable->pointer)->name);
  if (signature) refuse(context, destination, "the signature", signature->key);
  if (before.has_objects && !after.has_objects)
    refuse(context, destination, "the model's Python objects", (Str){0});
  if (before.has_saver && !after.has_saver)
    refuse(context, destination, "the state that the model's saver restores", (Str){0});
  if (loses_keras_layers(arena, destination, companions))
    refuse(context, destination, "the layers that Keras loads from", STR(KERAS_METADATA));
  holdings_free(context, &before);
  holdings_free(context, &after);
  return !failed(context);
}
