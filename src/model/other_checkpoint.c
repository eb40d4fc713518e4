#include "model/other_checkpoint.h"

#include "graph/keep.h"
#include "model/narrow.h"
#include "model/objects.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/sweep.h"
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

// The key of the tensor that has this key or this name. No data when there is none.
static Str find_key(const Matching *matching, Str text) {
  if (text.size && checkpoint_has(matching->checkpoint, text)) return text;
  return checkpoint_names_get(&matching->names.keys, text);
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
    if (!key.data) key = find_key(matching, names[i]);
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

static bool declared_shape(Arena *arena, Shape *shape, const Node *variable) {
  Attr attr =
      variable && node_is_variable(variable) ? node_attr(variable, STR("shape")) : (Attr){0};
  return attr_is(attr, ATTR_SHAPE) && attr_to_shape(arena, shape, attr);
}

// As in "10 4 0,5:0,4". The part starts at `start` along the axis where it is the smaller.
static Str spell_slice(Arena *arena, Shape whole, Shape part, int64_t *start) {
  Buffer text = {.context = arena->context};
  for (int axis = 0; axis < whole.rank; axis++)
    buffer_format(&text, "%lld ", (long long)whole.dims[axis]);
  for (int axis = 0; axis < whole.rank; axis++) {
    bool is_split = part.dims[axis] > 0 && part.dims[axis] < whole.dims[axis];
    buffer_format(&text, "%s%lld,%lld", axis ? ":" : "", is_split ? (long long)*start : 0,
                  (long long)part.dims[axis]);
    if (is_split && *start <= INT64_MAX - part.dims[axis]) *start += part.dims[axis];
  }
  Str slice = arena_copy(arena, buffer_str(&text));
  buffer_free(&text);
  return slice;
}

// The variables KEY/part_0, KEY/part_1 and so on lie end to end in the tensor KEY.
static void name_parts(Matching *matching, Str key) {
  Arena *arena = matching->arena;
  CheckpointTensor tensor;
  Shape whole, shape;
  if (!checkpoint_has(matching->checkpoint, key) ||
      !checkpoint_describe(matching->checkpoint, key, &tensor) ||
      !shape_decode(arena, &whole, tensor.shape))
    return;
  int64_t start = 0;
  for (size_t i = 0; !failed(arena->context); i++) {
    const Node *part = body_node(matching->graph->main,
                                 arena_format(arena, "%.*s/part_%zu", (int)key.size, key.data, i));
    if (!declared_shape(arena, &shape, part) || shape.rank != whole.rank) return;
    matching->restored[part->id] =
        (Restored){.key = key, .slice = spell_slice(arena, whole, shape, &start)};
  }
}

// The nodes of a saver are often there, though nothing says which of them to run.
static void find_restorers(const Graph *graph, NodeList *restorers) {
  EACH_NODE (node, graph->main)
    for (size_t i = 0; i < node->input_count; i++) {
      const Node *source = node_input(node, i).node;
      if (node_is(source, "Identity") && source->input_count) source = node_input(source, 0).node;
      if (node_is(source, "RestoreV2")) (void)vec_push(graph->context, restorers, node);
    }
}

static void name_variable(Matching *matching, const Node *variable) {
  Restored *restored = &matching->restored[variable->id];
  const Str names[] = {node_string(variable, "shared_name"), variable->name};
  if (!find_key(matching, restored->key).data) *restored = (Restored){0};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (find_key(matching, names[i]).data) *restored = (Restored){.key = names[i]};
}

static bool add_saver(Matching *matching) {
  Graph *graph = matching->graph;
  NodeList restorers = {0}, variables = {0};
  find_restorers(graph, &restorers);
  matching->restored = find_restored(matching->arena, graph, &restorers);
  EACH_NODE (node, graph->main)
    if (matching->restored && node_is_variable(node)) name_variable(matching, node);
  EACH_NODE (node, graph->main) {
    if (failed(graph->context) || !node_is_variable(node)) continue;
    Str suffix = STR("/part_0");
    if (!matching->restored[node->id].key.data && str_ends_with(node->name, suffix))
      name_parts(matching, str_take(node->name, node->name.size - suffix.size));
  }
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

static bool needs_other_state(Matching *matching) {
  NodeList restorers = {0};
  meta_restorers(matching->graph, matching->meta, &restorers);
  bool needs_some = other_restored_state(matching->arena, matching->graph, &restorers,
                                         matching->restored, matching->is_needed);
  vec_free(matching->graph->context, &restorers);
  return needs_some;
}

// Python restores by the object graph in the checkpoint, so the result has the model's own, with
// all the keys that it lists.
static void keep_own_keys(Matching *matching) {
  Graph *graph = matching->graph;
  size_t count = checkpoint_count(matching->own), kept_count = 0;
  Str *keys = ARENA_NEW(&graph->arena, Str, count + 1);
  bool needs_tables = needs_other_state(matching);
  for (size_t i = 0; i < count && !failed(graph->context); i++) {
    Str key = keys[i] = checkpoint_key(matching->own, i);
    bool is_value = checkpoint_key_is_variable(key);
    if (is_value && graph_stored_tensor(graph, key).checkpoint) continue;
    StoredTensor found = {matching->checkpoint, find_key(matching, key), NULL};
    if (!is_value || !found.key.data) found = (StoredTensor){matching->own, key, NULL};
    kept_count += is_value && found.checkpoint == matching->own;
    if (is_value && found.checkpoint == matching->own && needs_tables &&
        !str_ends_with(key, STR("/VARIABLE_VALUE")))
      fail(graph->context, STATUS_FAILED, "the checkpoint %s has no tensor %s; is it this model's?",
           checkpoint_path(matching->checkpoint), QUOTED(key));
    graph_store_tensor(graph, key, found);
  }
  if (kept_count && graph->document->target != CONTAINER_GRAPH_DEF)
    graph_note(graph, NULL,
               "the checkpoint lacks %zu tensor%s that no signature needs; the model's own stay",
               kept_count, plural(kept_count));
  if (!failed(graph->context)) graph_narrow_checkpoint(graph, keys, count);
}

static bool follow_saver(Matching *matching, bool is_new) {
  Graph *graph = matching->graph;
  matching->restored = saver_restored(matching->arena, graph);
  EACH_NODE (node, graph->main)
    if (keep_going(graph->context) && matching->restored[node->id].key.data)
      match_variable(matching, node);
  if (failed(graph->context) || !is_new) return !failed(graph->context);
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
