#include "model/other_checkpoint.h"

#include "graph/keep.h"
#include "model/narrow.h"
#include "model/objects.h"
#include "model/restore_by_name.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "model/twin_keys.h"
#include "model/variable_lists.h"

typedef struct {
  Graph *graph;
  Arena *arena;
  Tree *meta;
  bool takes_averages;
  Checkpoint *checkpoint;
  Checkpoint *own; // The one that the graph's Python objects were saved with, or NULL.
  CheckpointNames names, own_names;
  Restored *restored; // By node id,
  uint8_t *is_needed; // as is this.
  size_t average_count, renamed_count;
} Matching;

static bool find_needed(Matching *matching) {
  Graph *graph = matching->graph;
  matching->is_needed = ARENA_NEW(matching->arena, uint8_t, graph->node_count + 1);
  if (!matching->is_needed) return false;
  if (!graph_outputs_are_known(graph)) memset(matching->is_needed, true, graph->node_count);
  NodeList outputs = {0};
  graph_kept_nodes(graph, KEEP_ASKED | KEEP_SIGNATURE | KEEP_RETVAL, &outputs);
  mark_ancestors(graph->context, &outputs, matching->is_needed, true);
  vec_free(graph->context, &outputs);
  return !failed(graph->context);
}

static void accept_missing(const Matching *matching, const Node *variable) {
  if (!matching->is_needed[variable->id]) return;
  node_fail(variable, STATUS_FAILED, "the checkpoint %s has no value for it; is it this model's?%s",
            checkpoint_path(matching->checkpoint),
            graph_outputs_are_known(matching->graph)
                ? ""
                : " If the outputs do not need it, name them with --keep");
}

static void match_variable(Matching *matching, const Node *variable) {
  Restored restored = matching->restored[variable->id];
  if (graph_stored_tensor(matching->graph, restored.key).assigned) return;
  Str own_name = checkpoint_names_get(&matching->own_names.names, restored.key);
  const Str names[] = {restored.key, own_name.data ? own_name : variable->name};
  Str key = {0}, average = {0};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (!key.data) key = checkpoint_find_key(&matching->names, names[i]);
    if (!average.data) average = checkpoint_names_get(&matching->names.averages, names[i]);
  }
  Str saved_name = checkpoint_names_get(&matching->names.names, key);
  if (saved_name.data) average = checkpoint_names_get(&matching->names.averages, saved_name);
  matching->average_count += average.data && !str_equal(average, key);
  if (matching->takes_averages && average.data) key = average;
  if (!key.data) {
    accept_missing(matching, variable);
    return;
  }
  if (!str_equal(key, restored.key)) {
    matching->renamed_count++;
    graph_store_tensor(matching->graph, restored.key,
                       (StoredTensor){matching->checkpoint, key, NULL});
  }
  Tensor described;
  describe_restored(matching->arena, variable, restored, &described);
}

// ---- A graph without a saver

static bool add_saver(Matching *matching) {
  Graph *graph = matching->graph;
  NodeList restorers = {0}, variables = {0};
  matching->restored = restored_by_name(matching->arena, graph, &matching->names, &restorers);
  EACH_NODE (node, graph->main) {
    if (failed(graph->context) || !node_is_variable(node)) continue;
    if (!matching->restored[node->id].key.data)
      accept_missing(matching, node);
    else if (vec_push(graph->context, &variables, node))
      match_variable(matching, node);
  }
  const Node *other = failed(graph->context)
                          ? NULL
                          : other_restored_state(matching->arena, graph, &restorers,
                                                 matching->restored, matching->is_needed);
  if (other)
    node_fail(other, STATUS_DECLINED,
              "it is no plain variable, so only its own saver can restore it; give the "
              "checkpoint's .meta file as the input");
  if (add_variable_lists(graph, matching->meta, matching->restored) &&
      saver_build(graph, matching->meta, &variables, matching->restored))
    meta_store(graph, matching->meta);
  vec_free(graph->context, &restorers);
  vec_free(graph->context, &variables);
  return !failed(graph->context);
}

// ---- A graph with a saver

static void match_other_keys(Matching *matching, const Node *restore, const Map *variable_keys,
                             bool are_needed) {
  Tensor keys;
  if (!node_is(restore, "RestoreV2") ||
      !value_constant(matching->arena, &keys, node_input(restore, 1)) || keys.dtype != DT_STRING)
    return;
  for (int64_t i = 0; i < keys.stored && keep_going(matching->graph->context); i++) {
    Str key = tensor_string(&keys, i), found = checkpoint_find_key(&matching->names, key);
    if (map_find(variable_keys, key)) continue;
    if (found.data)
      graph_store_tensor(matching->graph, key, (StoredTensor){matching->checkpoint, found, NULL});
    else if (are_needed && checkpoint_key_is_variable(key))
      fail(matching->graph->context, STATUS_FAILED,
           "the checkpoint %s has no tensor %s; is it this model's?",
           checkpoint_path(matching->checkpoint), QUOTED(key));
  }
}

// A saver also restores what is no variable, such as a mutable table.
static void match_other_state(Matching *matching) {
  Graph *graph = matching->graph;
  Map variable_keys = {0};
  EACH_NODE (node, graph->main)
    if (matching->restored[node->id].key.data)
      map_entry(graph->context, &variable_keys, matching->restored[node->id].key);
  NodeList restorers = {0};
  meta_restorers(graph, matching->meta, &restorers);
  // A saver fails as a whole, so one that is written needs each of its keys from somewhere.
  bool are_needed = (!matching->own && graph->document->target != CONTAINER_GRAPH_DEF) ||
                    other_restored_state(matching->arena, graph, &restorers, matching->restored,
                                         matching->is_needed);
  uint8_t *is_run = ARENA_NEW(matching->arena, uint8_t, graph->node_count + 1);
  mark_ancestors(graph->context, &restorers, is_run, true);
  EACH_NODE (node, graph->main) {
    if (failed(graph->context) || !is_run[node->id]) continue;
    match_other_keys(matching, node, &variable_keys, are_needed);
    if (node_call_target(node))
      EACH_NODE (inner, node_call_target(node))
        match_other_keys(matching, inner, &variable_keys, are_needed);
  }
  vec_free(graph->context, &restorers);
  map_free(graph->context, &variable_keys);
}

// Python restores by the object graph in the checkpoint, so the result has the model's own, with
// all the keys that it lists.
static void keep_own_keys(Matching *matching) {
  Graph *graph = matching->graph;
  size_t count = checkpoint_count(matching->own), kept_count = 0;
  Str *keys = ARENA_NEW(&graph->arena, Str, count + 1);
  for (size_t i = 0; i < count && !failed(graph->context); i++) {
    Str key = keys[i] = checkpoint_key(matching->own, i);
    bool is_value = checkpoint_key_is_variable(key);
    if (is_value && graph_stored_tensor(graph, key).checkpoint) continue;
    kept_count += is_value;
    graph_store_tensor(graph, key, (StoredTensor){matching->own, key, NULL});
  }
  if (kept_count && graph->document->target != CONTAINER_GRAPH_DEF)
    graph_note(graph, NULL,
               "the checkpoint lacks %zu tensor%s that no signature needs; the model's own stay",
               kept_count, plural(kept_count));
  if (!failed(graph->context)) graph_narrow_checkpoint(graph, keys, count);
}

static void match_twins(Matching *matching) {
  Graph *graph = matching->graph;
  Map twins = {0};
  if (matching->own) find_twin_keys(matching->arena, &twins, graph, matching->restored);
  for (size_t i = 0; i < twins.entries.count; i++) {
    StoredTensor stored = graph_stored_tensor(graph, twins.entries.items[i].key);
    if (stored.checkpoint)
      graph_store_tensor(graph, *(Str *)twins.entries.items[i].pointer, stored);
  }
  map_free(graph->context, &twins);
}

static bool follow_saver(Matching *matching, bool is_new) {
  Graph *graph = matching->graph;
  matching->restored = saver_restored(matching->arena, graph);
  EACH_NODE (node, graph->main)
    if (keep_going(graph->context) && matching->restored[node->id].key.data)
      match_variable(matching, node);
  match_twins(matching);
  if (failed(graph->context) || !is_new) return !failed(graph->context);
  match_other_state(matching);
  if (matching->own) {
    keep_own_keys(matching);
  } else if (matching->renamed_count && graph_has_objects(graph)) {
    graph_note(graph, NULL,
               "the model's Python objects are left out, as the checkpoint has others");
    add_variable_lists(graph, matching->meta, matching->restored);
    meta_drop_objects(matching->meta);
    meta_store(graph, matching->meta);
  }
  return !failed(graph->context);
}

static bool match(Matching *matching, const char *prefix) {
  Graph *graph = matching->graph;
  const Checkpoint *former = graph_checkpoint(graph);
  bool is_new = prefix && (!former || strcmp(checkpoint_path(former), prefix) != 0);
  if (!former && !prefix)
    return fail(graph->context, STATUS_DECLINED,
                "the input has no checkpoint: name one with -D checkpoint=PATH");
  if (is_new && graph_has_assignments(graph))
    return fail(graph->context, STATUS_DECLINED,
                "an earlier step's changes to the checkpoint would be lost: run use_checkpoint "
                "before it");
  if (is_new && !graph_choose_checkpoint(graph, prefix)) return false;
  matching->checkpoint = graph_checkpoint(graph);
  matching->own = graph_has_objects(graph) ? document_checkpoint(graph->document) : NULL;
  matching->meta = meta_open(matching->arena, graph);
  return checkpoint_names_read(matching->arena, &matching->names, matching->checkpoint) &&
         checkpoint_names_read(matching->arena, &matching->own_names, matching->own) &&
         find_needed(matching) &&
         (graph_has_saver(graph) ? follow_saver(matching, is_new) : add_saver(matching));
}

bool graph_use_checkpoint(Graph *graph, Str path, bool takes_averages) {
  Context *context = graph->context;
  Arena arena = {.context = context};
  Matching matching = {graph, &arena, .takes_averages = takes_averages};
  if (path.data && !path.size) fail(context, STATUS_USAGE, "the checkpoint's path is empty");
  const char *given = path.size ? arena_copy(&arena, path).data : NULL;
  const char *prefix = given ? checkpoint_locate(&arena, given) : NULL;
  if (!failed(context) && graph_has_trait(graph, TRAIT_VARIABLE) && match(&matching, prefix)) {
    if (takes_averages && !matching.average_count)
      fail(context, STATUS_FAILED, "the checkpoint %s has no moving averages of these variables",
           checkpoint_path(matching.checkpoint));
    if (!takes_averages && matching.average_count)
      graph_note(graph, NULL, "the checkpoint has moving averages too: -D moving_averages=true");
  }
  checkpoint_names_free(context, &matching.names);
  checkpoint_names_free(context, &matching.own_names);
  arena_free(&arena);
  return !failed(context);
}
