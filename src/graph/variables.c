#include "graph/variables.h"

#include "format/container_storage.h"
#include "graph/internal.h"
#include "io/path.h"

// The part of a graph's state that says where its variables' values are. An edit replaces it whole.
struct Variables {
  Checkpoint *chosen;
  const Str *saved_keys; // NULL for all.
  size_t saved_count;
  bool has_assignments;
};

// An edit of the checkpoint that was chosen when it was made.
typedef struct {
  const Checkpoint *chosen;
  StoredTensor stored;
} StoredEdit;

// A TensorFlow 1 saver writes PREFIX.meta beside the checkpoint PREFIX.
const char *document_checkpoint_prefix(Arena *arena, const Document *document) {
  const Container *input = &document->container;
  const char *prefix = NULL;
  if (input->folder.size)
    prefix = path_join(arena, input->folder.data, MODEL_CHECKPOINT);
  else if (input->format.kind == CONTAINER_META_GRAPH)
    prefix = meta_graph_prefix(arena, input->name.data);
  const char *index = prefix ? arena_format(arena, "%s.index", prefix).data : NULL;
  return index && path_exists(index) ? prefix : NULL;
}

static void close_checkpoint(void *checkpoint) {
  checkpoint_close(checkpoint);
}

static Checkpoint *open_attached(Document *document, const char *prefix) {
  Checkpoint *checkpoint = checkpoint_open(document->context, prefix, document->may_map_files);
  return checkpoint && document_attach(document, checkpoint, close_checkpoint) ? checkpoint : NULL;
}

Checkpoint *document_checkpoint(Document *document) {
  Arena arena = {.context = document->context};
  const char *prefix = document->checkpoint ? NULL : document_checkpoint_prefix(&arena, document);
  if (prefix) document->checkpoint = open_attached(document, prefix);
  arena_free(&arena);
  return document->checkpoint;
}

static Variables state_of(const Graph *graph) {
  return graph->variables ? *graph->variables : (Variables){0};
}

static bool set_state(Graph *graph, Variables state) {
  Variables *copy = arena_alloc(&graph->arena, sizeof *copy);
  if (!copy || !raw_save(graph, NULL, (void *)&graph->variables, sizeof(Variables *))) return false;
  *copy = state;
  graph->variables = copy;
  return true;
}

bool graph_has_checkpoint(const Graph *graph) {
  Arena arena = {.context = graph->context};
  bool has_one = graph->variables || graph->document->checkpoint ||
                 document_checkpoint_prefix(&arena, graph->document);
  arena_free(&arena);
  return has_one;
}

Checkpoint *graph_checkpoint(Graph *graph) {
  Checkpoint *chosen = state_of(graph).chosen;
  return chosen ? chosen : document_checkpoint(graph->document);
}

bool graph_choose_checkpoint(Graph *graph, const char *prefix) {
  const Checkpoint *former = state_of(graph).chosen;
  if (former && strcmp(checkpoint_path(former), prefix) == 0) return true;
  Checkpoint *chosen = open_attached(graph->document, prefix);
  return chosen && set_state(graph, (Variables){.chosen = chosen});
}

static const StoredTensor *edit_in_force(const Graph *graph, const StoredEdit *edit) {
  return edit && edit->stored.checkpoint && edit->chosen == state_of(graph).chosen ? &edit->stored
                                                                                   : NULL;
}

StoredTensor graph_stored_tensor(Graph *graph, Str key) {
  const StoredTensor *edited = edit_in_force(graph, map_get(&graph->stored_edits, key));
  if (edited) return *edited;
  Checkpoint *checkpoint = graph_checkpoint(graph);
  return (StoredTensor){checkpoint && checkpoint_has(checkpoint, key) ? checkpoint : NULL, key,
                        NULL};
}

bool graph_store_tensor(Graph *graph, Str key, StoredTensor stored) {
  StoredEdit *edit = map_get(&graph->stored_edits, key);
  if (!edit) {
    key = arena_copy(&graph->arena, key);
    edit = ARENA_NEW(&graph->arena, StoredEdit, 1);
    if (failed(graph->context) || !map_put(graph->context, &graph->stored_edits, key, edit))
      return false;
  }
  Variables state = state_of(graph);
  state.has_assignments |= stored.assigned != NULL;
  stored.key = arena_copy(&graph->arena, stored.key);
  if (!set_state(graph, state) || !raw_save(graph, NULL, edit, sizeof *edit)) return false;
  *edit = (StoredEdit){state.chosen, stored};
  return true;
}

static bool find_stored(Graph *graph, Str key, StoredTensor *stored) {
  *stored = graph_stored_tensor(graph, key);
  return stored->checkpoint ||
         fail(graph->context, STATUS_BAD_INPUT, "%s: no checkpoint holds the tensor %s",
              graph->document->container.name.data, QUOTED(key));
}

bool graph_borrow_tensor(Graph *graph, Str key, Graph *other, Str other_key) {
  StoredTensor stored;
  return find_stored(other, other_key, &stored) && graph_store_tensor(graph, key, stored);
}

bool variable_assign(Node *variable, Str key, Str slice, const Tensor *value) {
  Graph *graph = variable->body->graph;
  StoredTensor stored;
  Assignment *assignment = ARENA_NEW(&graph->arena, Assignment, 1);
  if (!assignment || !find_stored(graph, key, &stored)) return false;
  *assignment =
      (Assignment){arena_copy(&graph->arena, slice), *value, slice.size ? stored.assigned : NULL};
  stored.assigned = assignment;
  return shape_copy(&graph->arena, &assignment->value.shape, value->shape) &&
         graph_store_tensor(graph, key, stored) &&
         raw_save(graph, variable, &variable->id, sizeof variable->id); // It counts as changed.
}

bool graph_narrow_checkpoint(Graph *graph, const Str *keys, size_t count) {
  Variables state = state_of(graph);
  state.saved_keys = keys;
  state.saved_count = count;
  return set_state(graph, state);
}

bool graph_checkpoint_is_edited(const Graph *graph) {
  return graph->variables != NULL;
}

bool graph_has_other_checkpoint(const Graph *graph) {
  return state_of(graph).chosen != NULL;
}

bool graph_has_assignments(const Graph *graph) {
  return state_of(graph).has_assignments;
}

bool graph_checkpoint_keys(Graph *graph, Map *keys) {
  Context *context = graph->context;
  Variables state = state_of(graph);
  for (size_t i = 0; i < state.saved_count; i++) map_entry(context, keys, state.saved_keys[i]);
  if (state.saved_keys) return !failed(context);

  const Checkpoint *checkpoint = graph_checkpoint(graph);
  for (size_t i = 0; checkpoint && i < checkpoint_count(checkpoint); i++)
    map_entry(context, keys, checkpoint_key(checkpoint, i));
  for (size_t i = 0; i < graph->stored_edits.entries.count; i++) {
    const MapEntry *entry = &graph->stored_edits.entries.items[i];
    if (edit_in_force(graph, entry->pointer)) map_entry(context, keys, entry->key);
  }
  return !failed(context);
}

bool checkpoint_key_is_variable(Str key) {
  return !str_ends_with(key, OBJECT_GRAPH_KEY); // A joined model has them in its parts' scopes.
}

void graph_page_out(const Graph *graph, Str weights) {
  if (state_of(graph).chosen) checkpoint_page_out(state_of(graph).chosen, weights);
  const Document *document = graph->document;
  if (document->checkpoint) checkpoint_page_out(document->checkpoint, weights);
  if (document->container.storage) file_page_out(&document->container.storage->file, weights);
}
