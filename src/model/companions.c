#include "model/companions.h"

#include "format/model_folder.h"
#include "graph/meta.h"
#include "io/path.h"
#include "model/assets.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/signature.h"

typedef struct {
  Arena *arena;
  Context *context;
  Companions *companions;
  Document *document;
  const Destination *destination;
  const Document *former;
} Planning;

#define EACH_WRITTEN_GRAPH(graph, planning)                                                        \
  for (Graph *graph = next_written(planning, NULL); graph; graph = next_written(planning, graph))

static Graph *next_written(const Planning *planning, const Graph *last) {
  const Document *document = planning->document;
  if (failed(planning->context)) return NULL;
  if (planning->destination->format.kind != CONTAINER_SAVED_MODEL)
    return last ? NULL : document_main_graph(document);
  size_t next = 0;
  while (last && document->graphs.items[next++] != last) continue;
  return next < document->graphs.count ? document->graphs.items[next] : NULL;
}

bool adopts_companions(const Document *document, const Destination *destination) {
  Str own = document->container.folder;
  return destination->base && !(own.size && path_is_same(own.data, destination->base));
}

static bool leave_out(Planning *planning, const char *path) {
  return vec_push(planning->context, &planning->companions->outdated, path);
}

// ---- The checkpoint

static bool assignments_agree(const Assignment *a, const Assignment *b) {
  for (; a && b; a = a->earlier, b = b->earlier)
    if (!str_equal(a->slice, b->slice) || !tensor_equal(&a->value, &b->value)) return false;
  return a == b;
}

// A SavedModel's graphs share one checkpoint.
static StoredTensor agreed_tensor(Planning *planning, Str key) {
  StoredTensor agreed = {0};
  EACH_WRITTEN_GRAPH(graph, planning) {
    StoredTensor stored = graph_stored_tensor(graph, key);
    if (stored.assigned && agreed.assigned && !assignments_agree(stored.assigned, agreed.assigned))
      fail(planning->context, STATUS_FAILED,
           "two MetaGraphs give the tensor %s different values, but they share one checkpoint",
           QUOTED(key));
    if (stored.checkpoint && graph_has_saver(graph) && (stored.assigned || !agreed.checkpoint))
      agreed = stored;
  }
  if (!agreed.checkpoint)
    fail(planning->context, STATUS_FAILED, "the checkpoint has no tensor %s; is it this model's?",
         QUOTED(key));
  return agreed;
}

static void check_restorable(Planning *planning, Graph *graph) {
  const Restored *restored = saver_restored(planning->arena, graph);
  Tensor described;
  EACH_NODE (node, graph->main)
    if (keep_going(planning->context) && restored[node->id].key.data &&
        !describe_restored(planning->arena, node, restored[node->id], &described))
      fail_within(planning->context, "%s would not load (prune drops what is not needed)",
                  planning->destination->path);
}

static void write_checkpoint(Planning *planning) {
  Map keys = {0};
  EACH_WRITTEN_GRAPH(graph, planning) {
    if (!graph_has_saver(graph)) continue;
    check_restorable(planning, graph);
    graph_checkpoint_keys(graph, &keys);
  }
  planning->companions->has_checkpoint = true;
  for (size_t i = 0; i < keys.entries.count && keep_going(planning->context); i++) {
    Str key = keys.entries.items[i].key;
    CheckpointItem item;
    if (stored_item(planning->arena, &item, key, agreed_tensor(planning, key)))
      (void)vec_push(planning->context, &planning->companions->tensors, item);
  }
  map_free(planning->context, &keys);
}

static bool fail_without_variables(const Planning *planning, const char *cause) {
  const Container *input = &planning->document->container;
  const char *remedy =
      input->format.kind == CONTAINER_SAVED_MODEL
          ? "name the SavedModel's folder as the input"
          : "name the checkpoint, as in 'graft run use_checkpoint -D checkpoint=PATH'";
  return fail(planning->context, STATUS_USAGE,
              "%s: the model would lack its variables' values, as %s %s; %s",
              planning->destination->path, input->name.data, cause, remedy);
}

static void check_adopted_checkpoint(Planning *planning) {
  const char *prefix = path_join(planning->arena, planning->destination->base, MODEL_CHECKPOINT);
  if (!path_exists(
          path_join(planning->arena, planning->destination->base, MODEL_CHECKPOINT ".index"))) {
    fail_without_variables(planning, "comes without them");
    return;
  }
  Checkpoint *checkpoint = checkpoint_open(planning->context, prefix, false);
  EACH_WRITTEN_GRAPH(graph, planning) {
    const Restored *restored = saver_restored(planning->arena, graph);
    EACH_NODE (node, graph->main)
      if (restored && restored[node->id].key.data &&
          !checkpoint_has(checkpoint, restored[node->id].key))
        fail_without_variables(planning, "comes without them, and those in the folder are others");
  }
  checkpoint_close(checkpoint);
}

// A graph without a saver gives its variables their values only if it has initializers that a
// loader runs.
static void check_variables_are_filled(Planning *planning) {
  Graph *graph = document_main_graph(planning->document);
  if (!graph_has_trait(graph, TRAIT_VARIABLE)) return;
  NodeList initializers = {0};
  if (meta_initializers(graph, meta_open(planning->arena, graph), &initializers) &&
      initializers.count == 0)
    fail_without_variables(planning, "has no saver");
  vec_free(planning->context, &initializers);
}

static bool had_saver(const Document *document) {
  for (Str rest = document->container.message, meta_graph;
       document->container.format.kind == CONTAINER_SAVED_MODEL &&
       wire_next_bytes(&rest, SAVED_MODEL_META_GRAPH, &meta_graph);)
    if (wire_get_bytes(meta_graph, META_GRAPH_SAVER).data) return true;
  return false;
}

static void plan_checkpoint(Planning *planning) {
  Document *document = planning->document;
  const Destination *destination = planning->destination;
  bool has_saver = false, has_values = false, has_new_values = false, is_edited = false;
  EACH_WRITTEN_GRAPH(graph, planning) {
    if (!graph_has_saver(graph)) continue;
    has_saver = true;
    has_values |= graph_has_checkpoint(graph);
    has_new_values |= graph_has_assignments(graph) || graph_has_other_checkpoint(graph);
    is_edited |= graph_checkpoint_is_edited(graph);
  }
  bool adopts = adopts_companions(document, destination);
  if (!destination->folder) {
    if (is_edited && destination->file && meta_graph_prefix(planning->arena, destination->file))
      write_checkpoint(planning);
    else if (has_new_values)
      fail(planning->context, STATUS_USAGE,
           "%s has no room for the variables' new values: write a SavedModel's folder or a .meta "
           "file, or run freeze_variables",
           destination->path);
  } else if (!has_saver) {
    if (adopts || had_saver(document)) leave_out(planning, "variables");
    if (document->container.format.kind != CONTAINER_SAVED_MODEL)
      check_variables_are_filled(planning);
  } else if (adopts && !is_edited) {
    check_adopted_checkpoint(planning);
  } else if (!destination->base && !has_values) {
    fail_without_variables(planning, "comes without them");
  } else if (!destination->base || is_edited || document->checkpoint_is_replaced) {
    write_checkpoint(planning);
  }
}

// ---- Assets

void list_asset_names(Context *context, Map *names, Str meta_graph) {
  Str entry;
  for (Str rest = meta_graph; wire_next_bytes(&rest, META_GRAPH_ASSET, &entry);)
    map_entry(context, names, wire_get_bytes(entry, ASSET_FILE_NAME));
  for (Str rest = meta_graph; wire_next_bytes(&rest, META_GRAPH_COLLECTION, &entry);) {
    if (!str_is(map_pair(entry).key, ASSET_COLLECTION)) continue;
    Str list = wire_get_bytes(map_pair(entry).value, COLLECTION_ANY_LIST);
    for (Str any; wire_next_bytes(&list, LIST_ITEM, &any);)
      map_entry(context, names, wire_get_bytes(wire_get_bytes(any, ANY_VALUE), ASSET_FILE_NAME));
  }
}

// Only files that the base's graph named: the user may keep others there.
static void leave_out_orphans(Planning *planning, const Document *base, const Map *needed) {
  Map named = {0};
  for (Str rest = base->container.message, meta_graph;
       wire_next_bytes(&rest, SAVED_MODEL_META_GRAPH, &meta_graph);)
    list_asset_names(planning->context, &named, meta_graph);
  const char *assets = path_join(planning->arena, planning->destination->base, "assets");
  Names files = {0};
  if (named.entries.count && path_is_folder(assets)) folder_list(planning->arena, &files, assets);
  for (size_t i = 0; i < files.count; i++)
    if (map_find(&named, str_from(files.items[i])) && !map_find(needed, str_from(files.items[i])))
      leave_out(planning, path_join(planning->arena, "assets", files.items[i]));
  vec_free(planning->context, &files);
  map_free(planning->context, &named);
}

static void add_assets(Planning *planning, Map *needed) {
  const AssetCopies *added = &planning->document->added_assets;
  for (size_t i = 0; i < added->count; i++) {
    MapEntry *entry = map_find(needed, str_from(added->items[i].name));
    if (entry && !entry->number++)
      (void)vec_push(planning->context, &planning->companions->assets, added->items[i]);
  }
}

static void check_assets(Planning *planning, const Map *needed) {
  const char *base = planning->destination->base;
  for (size_t i = 0; i < needed->entries.count; i++) {
    Str name = needed->entries.items[i].key;
    const char *path =
        arena_format(planning->arena, "%s/assets/%.*s", base ? base : "", (int)name.size, name.data)
            .data;
    if (path && !needed->entries.items[i].number && !(base && path_exists(path)))
      fail(planning->context, STATUS_USAGE,
           "%s: the model would lack its asset %s; name the SavedModel's folder as the input",
           planning->destination->path, QUOTED(name));
  }
}

static void plan_assets(Planning *planning) {
  const Destination *destination = planning->destination;
  bool adopts = adopts_companions(planning->document, destination);
  Map needed = {0};
  EACH_WRITTEN_GRAPH(graph, planning)
  list_asset_names(planning->context, &needed, graph_meta(planning->arena, graph));
  add_assets(planning, &needed);
  if (adopts || !destination->base) check_assets(planning, &needed);
  const Document *base = adopts ? planning->former : planning->document;
  if (destination->base && base) leave_out_orphans(planning, base, &needed);
  map_free(planning->context, &needed);
}

bool plan_companions(Arena *arena, Companions *companions, Document *document,
                     const Destination *destination, const Document *former) {
  Planning planning = {arena, arena->context, companions, document, destination, former};
  companions->graph_is_changed = document_is_changed(document);
  if (adopts_companions(document, destination) &&
      (companions->graph_is_changed || !former ||
       !str_equal(document->container.message, former->container.message))) {
    companions->graph_is_changed = true;
    leave_out(&planning, KERAS_METADATA);
  }
  plan_checkpoint(&planning);
  if (destination->folder) plan_assets(&planning);
  return !failed(arena->context);
}

void companions_free(Context *context, Companions *companions) {
  vec_free(context, &companions->outdated);
  vec_free(context, &companions->tensors);
  vec_free(context, &companions->assets);
}
