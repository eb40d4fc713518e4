#include "model/settle.h"

#include "graph/call_graph.h"
#include "graph/function.h"
#include "graph/transaction.h"
#include "model/entrances.h"
#include "model/narrow.h"
#include "model/python_callables.h"
#include "model/python_function.h"
#include "model/saver.h"
#include "model/signature_truth.h"
#include "model/structure.h"
#include "model/variable_lists.h"

typedef struct {
  Graph *graph;
  AsLoaded *loaded;
  Arena arena;
  Tree *meta, *former_meta;
  const Signature *former_signatures;
  size_t former_count;
  uint64_t *objects;           // As python_function_make takes them.
  BodyList retired;            // The functions that Python called, and no longer does.
  SignatureHistory *histories; // One for each former signature that is left.
  size_t history_count;
} Settlement;

static void bind(Settlement *settlement, Value former, uint64_t object) {
  if (!former.node || node_output_count(former.node) != 1) return;
  const Node *node = graph_node_by_id(settlement->graph, former.node->id);
  // A constant may change in place, since Python reads its value from that very node.
  if (node_is(former.node, "Const") ? node_is(node, "Const")
                                    : nodes_compute_alike(node, former.node))
    settlement->objects[node->id] = object + 1;
}

static void bind_call(Settlement *settlement, const Node *call, Tree **objects, size_t count) {
  Tree *concrete = tree_lookup(tree_get(settlement->former_meta, META_GRAPH_OBJECT_GRAPH),
                               OBJECT_GRAPH_FUNCTION, node_call_target(call)->name);
  size_t capture_count;
  const uint64_t *ids = objects_captured(concrete, &capture_count);
  for (size_t i = 0; i < capture_count && capture_count <= call->input_count; i++) {
    Value value = node_input(call, call->input_count - capture_count + i);
    if (ids[i] < count && value_may_stand_for(value, objects[ids[i]]))
      bind(settlement, value, ids[i]);
  }
}

// No file says which node stands for which Python object, but its calls showed it when it was
// loaded.
static bool find_objects(Settlement *settlement, Graph *original) {
  size_t count;
  Tree **objects = objects_list(settlement->former_meta, &count);
  settlement->objects = ARENA_NEW(&settlement->arena, uint64_t, settlement->graph->node_count + 1);
  if (failed(original->context)) return false;
  EACH_NODE (node, original->main)
    if (node_call_target(node) && node_call_target(node)->in_object_graph)
      bind_call(settlement, node, objects, count);
  for (size_t i = 0; i < settlement->former_count; i++) {
    Entrances found =
        entrances_compare(original, settlement->former_meta, &settlement->former_signatures[i]);
    for (size_t j = 0; j < found.capture_count; j++)
      bind(settlement, found.captured_values[j], found.captured_objects[j]);
  }
  return !failed(original->context);
}

static bool captures_the_same(const Settlement *settlement, Entrances found) {
  for (size_t i = 0; i < found.capture_count; i++) {
    const Node *node = found.captured_values[i].node;
    if (node && settlement->objects[node->id] != found.captured_objects[i] + 1) return false;
  }
  return true;
}

static bool needs_function(Settlement *settlement, const Signature *signature, Entrances found) {
  Graph *graph = settlement->graph;
  SignatureObject object = objects_signature(graph, settlement->meta, signature->name);
  if (found.agreement == ENTRANCES_AGREE)
    return !captures_the_same(settlement, found) ||
           !structure_has_inputs(tree_get(object.concrete, CONCRETE_INPUTS), signature) ||
           !structure_has_outputs(tree_get(object.concrete, CONCRETE_OUTPUTS), signature);
  // Entrances that did not agree in the file are left to `graft check`, unless an edit bears on
  // them.
  const Signature *former =
      signature_named(settlement->former_signatures, settlement->former_count, signature->name);
  return !former || graph->meta_is_changed || !model_computes_the_same(graph, settlement->loaded) ||
         entrances_compare(settlement->loaded->graph, settlement->former_meta, former).agreement ==
             ENTRANCES_AGREE;
}

static void replace_function(Settlement *settlement, const Signature *signature) {
  Graph *graph = settlement->graph;
  SignatureObject old = objects_signature(graph, settlement->meta, signature->name);
  if (old.function) (void)vec_push(graph->context, &settlement->retired, old.function);
  if (!python_function_make(graph, settlement->meta, signature, settlement->objects,
                            settlement->loaded))
    fail_within(graph->context, "signature %s", QUOTED(signature->name));
  // It holds the inputs' default values.
  const Tree *spec = tree_get(old.bare, BARE_FUNCTION_SPEC);
  if (spec && structure_has_inputs(tree_get(old.concrete, CONCRETE_INPUTS), signature))
    tree_add(objects_signature(graph, settlement->meta, signature->name).bare, BARE_FUNCTION_SPEC,
             tree_encode(spec));
}

static void record_history(Settlement *settlement, const Signature *signature, bool is_edited) {
  Graph *original = settlement->loaded->graph;
  const Signature *former =
      signature_named(settlement->former_signatures, settlement->former_count, signature->name);
  if (!former) return;
  Entrances found = entrances_compare(original, settlement->former_meta, former);
  settlement->histories[settlement->history_count++] = (SignatureHistory){
      former, signature, objects_signature(original, settlement->former_meta, signature->name),
      found.agreement == ENTRANCES_AGREE, is_edited};
}

static void settle_signature(Settlement *settlement, const Signature *signature) {
  Entrances found = entrances_compare(settlement->graph, settlement->meta, signature);
  bool is_replaced = needs_function(settlement, signature, found);
  bool computes_alike = found.agreement == ENTRANCES_AGREE && captures_the_same(settlement, found);
  if (is_replaced) replace_function(settlement, signature);
  record_history(settlement, signature,
                 is_replaced && !computes_alike && settlement->graph->main->has_custom_edits);
}

// One of them may be all that calls another.
static void remove_retired(Settlement *settlement) {
  Graph *graph = settlement->graph;
  for (bool may_find_more = settlement->retired.count; may_find_more;) {
    CallGraph calls = {0};
    call_graph_make(&calls, graph);
    may_find_more = false;
    for (size_t i = 0; i < settlement->retired.count && !failed(graph->context); i++) {
      Body *function = settlement->retired.items[i];
      if (!function->is_removed && !function_is_pinned(function) &&
          !call_graph_uses(&calls, function))
        may_find_more |= function_remove(graph, function);
    }
    call_graph_free(&calls);
  }
}

static bool replace_functions(Settlement *settlement) {
  Graph *graph = settlement->graph, *original = as_loaded(settlement->loaded);
  if (!original) return false;
  Arena *arena = &settlement->arena;
  settlement->meta = meta_open(arena, graph);
  settlement->former_meta = meta_open(arena, original);
  settlement->former_signatures = graph_signatures(arena, original, &settlement->former_count);
  size_t count;
  const Signature *signatures = graph_signatures(arena, graph, &count);
  settlement->histories = ARENA_NEW(arena, SignatureHistory, count + 1);
  find_objects(settlement, original);
  for (size_t i = 0; i < count && !failed(graph->context); i++)
    if (!str_equal(signatures[i].name, INIT_SIGNATURE))
      settle_signature(settlement, &signatures[i]);
  if (!failed(graph->context))
    callables_follow_signatures(graph, settlement->meta, original, settlement->histories,
                                settlement->history_count, &settlement->retired);
  if (objects_forget_unused(settlement->meta) && meta_store(graph, settlement->meta))
    remove_retired(settlement);
  return !failed(graph->context);
}

// Without an object graph, tf.saved_model.load runs the main graph itself.
static void give_up_objects(Graph *graph, Arena *arena) {
  char reason[MESSAGE_CAPACITY];
  memcpy(reason, graph->context->message, sizeof reason);
  clear_error(graph->context);
  Tree *meta = meta_open(arena, graph);
  add_variable_lists(graph, meta, saver_restored(arena, graph));
  meta_drop_objects(meta);
  if (meta_store(graph, meta))
    graph_warn(graph, NULL,
               "the model keeps its signatures and variables, but not its other Python objects: %s",
               reason);
}

static void settle_objects(Graph *graph, AsLoaded *loaded) {
  Settlement settlement = {graph, loaded, .arena = {.context = graph->context}};
  Transaction attempt = graph_begin(graph);
  replace_functions(&settlement);
  if (!graph_end(graph, attempt) && graph->context->status == STATUS_DECLINED)
    give_up_objects(graph, &settlement.arena);
  vec_free(graph->context, &settlement.retired);
  arena_free(&settlement.arena);
}

bool model_settle(Graph *graph, ContainerKind kind) {
  if (kind == CONTAINER_GRAPH_DEF || !graph->meta_graph.size || !graph_is_changed(graph))
    return !failed(graph->context);
  AsLoaded loaded = {.edited = graph};
  Transaction transaction = graph_begin(graph);
  graph->edits_keep_shapes = graph->edits_are_standard = true;
  if (signatures_follow_edits(graph, &loaded) && graph_has_objects(graph))
    settle_objects(graph, &loaded);
  as_loaded_free(&loaded);
  if (!failed(graph->context)) graph_verify_edits(graph, transaction);
  return graph_end(graph, transaction);
}
