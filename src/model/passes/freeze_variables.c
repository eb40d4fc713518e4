// Replaces a model's variables with constants that hold the values in its checkpoint.
#include "graph/build.h"
#include "graph/document.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "model/handles.h"
#include "model/narrow.h"
#include "model/restore.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "rewrite/pass.h"

enum { SIGNATURE, DISCARD_WRITES };

static const ParamSpec params[] = {
    [SIGNATURE] = {"signature", PARAM_STRING, "The one signature to keep. By default all stay.",
                   .is_optional = true},
    [DISCARD_WRITES] = {"discard_writes", PARAM_LIST,
                        "Variables to freeze though they are assigned to; * and ? are wildcards.",
                        .is_optional = true},
};

typedef struct {
  Graph *graph;
  Arena arena;
  Restored *restored;  // By node id,
  uint8_t *saver_uses; // as is this.
  uint32_t node_count; // Of the nodes that those cover.
  NodeList variables;  // The ones to freeze.
} Freezer;

static bool has_variables(const Graph *graph) {
  EACH_NODE (node, graph->main)
    if (node_is_variable(node)) return true;
  return false;
}

static bool study_saver(Freezer *freezer, Tree *meta) {
  Graph *graph = freezer->graph;
  NodeList restorers = {0};
  meta_restorers(graph, meta, &restorers);
  freezer->node_count = graph->node_count;
  freezer->restored = find_restored(&freezer->arena, graph, &restorers);
  freezer->saver_uses = ARENA_NEW(&freezer->arena, uint8_t, graph->node_count + 1);
  mark_ancestors(graph->context, &restorers, freezer->saver_uses, true);
  vec_free(graph->context, &restorers);
  return !failed(graph->context);
}

static bool restores_anything(const Freezer *freezer) {
  EACH_NODE (node, freezer->graph->main)
    if (freezer->saver_uses[node->id] && node_holds_state(node)) return true;
  return false;
}

static bool drop_all_but_outputs(Graph *graph, Tree *meta, const Param *signature) {
  bool needs_checkpoint;
  if (signature->is_set) meta_keep_signature(graph, meta, signature->text);
  if (graph->document->target == CONTAINER_GRAPH_DEF)
    meta_unwrap(graph, meta, &needs_checkpoint);
  else if (tree_first(meta, META_GRAPH_OBJECT_GRAPH))
    graph_note(graph, NULL, "a frozen SavedModel has its signatures, but no other Python objects");
  meta_drop_checkpoint(meta);
  return meta_store_and_sweep(graph, meta, false);
}

static bool is_restored(const Freezer *freezer, const Node *node) {
  return node->id < freezer->node_count && freezer->restored[node->id].key.data;
}

// What the saver does not restore starts afresh in each session, and stays as it is.
static bool check_other_state(const Freezer *freezer) {
  const Node *unsaved = NULL;
  size_t unsaved_count = 0;
  EACH_NODE (node, freezer->graph->main) {
    if (node->id >= freezer->node_count || !node_holds_state(node) || is_restored(freezer, node))
      continue;
    if (freezer->saver_uses[node->id])
      return node_fail(node, STATUS_DECLINED,
                       "it cannot be frozen: the saver restores it, but not as a plain variable");
    if (node_is_variable(node) && unsaved_count++ == 0) unsaved = node;
  }
  if (unsaved)
    graph_note(freezer->graph, unsaved,
               "it stays a variable, as the checkpoint has no value for it%s",
               unsaved_count > 1 ? "; so do others" : "");
  return !failed(freezer->graph->context);
}

static bool list_variables(Freezer *freezer) {
  Context *context = freezer->graph->context;
  EACH_BODY (body, freezer->graph)
    EACH_NODE (node, body)
      if (is_restored(freezer, node)) (void)vec_push(context, &freezer->variables, node);
  return !failed(context);
}

// The node changes in place, so that its name, its uses and the nodes colocated with it stay.
static void make_constant(Freezer *freezer, Node *variable) {
  Graph *graph = freezer->graph;
  Tensor tensor;
  if (!read_restored(&graph->arena, variable, freezer->restored[variable->id], &tensor)) return;
  Attr value = attr_tensor(&graph->arena, &tensor);
  graph_page_out(graph, value.content);
  node_set_op(graph, variable, STR("Const"));
  node_set_attr(graph, variable, STR("value"), value);
  node_remove_attr(graph, variable, STR("_output_shapes"));
}

static bool make_constants(Freezer *freezer) {
  Context *context = freezer->graph->context;
  for (size_t i = 0; i < freezer->variables.count && check_interrupts(context) && !failed(context);
       i++)
    make_constant(freezer, freezer->variables.items[i]);
  // The graph itself was read well, so this is the step's failure.
  if (context->status == STATUS_BAD_INPUT || context->status == STATUS_IO)
    context->status = STATUS_FAILED;
  return !failed(context);
}

static bool freeze(Freezer *freezer, Tree *meta, const Param *values) {
  Graph *graph = freezer->graph;
  const Param *signature = &values[SIGNATURE], *discarded = &values[DISCARD_WRITES];
  if (signature->is_set ? signature_is_elsewhere(graph, signature->text)
                        : graph != document_main_graph(graph->document)) {
    graph_note(graph, NULL, "another MetaGraph of the model keeps its variables");
    return !failed(graph->context);
  }
  if (!graph_outputs_are_known(graph))
    return fail(graph->context, STATUS_DECLINED,
                "the graph does not say what its outputs are: name them with --keep");
  NodeList initializers = {0};
  if (meta_initializers(graph, meta, &initializers))
    take_overrides(graph, freezer->restored, &initializers);
  vec_free(graph->context, &initializers);
  if (!drop_all_but_outputs(graph, meta, signature) || !check_other_state(freezer) ||
      !list_variables(freezer))
    return false;
  return freezer->variables.count == 0 ||
         (pass_values_for_handles(graph, &freezer->variables, discarded->items,
                                  discarded->item_count) &&
          make_constants(freezer));
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  if (!graph_is_written(graph)) return true;
  Freezer freezer = {graph, .arena = {.context = context}};
  bool has_checkpoint = graph_has_checkpoint(graph);
  if (!has_checkpoint && has_variables(graph))
    fail(context, STATUS_DECLINED,
         "there is no checkpoint: the input must be a SavedModel's folder, or PREFIX.meta with "
         "PREFIX.index beside it");
  Tree *meta = has_checkpoint ? meta_open(&freezer.arena, graph) : NULL;
  if (meta && study_saver(&freezer, meta) && restores_anything(&freezer))
    freeze(&freezer, meta, values);
  vec_free(context, &freezer.variables);
  arena_free(&freezer.arena);
  return !failed(context);
}

const Pass pass_freeze_variables = {
    .name = "freeze_variables",
    .doc = "Replaces variables with constants that hold the values in the model's checkpoint. The "
           "saver goes, with all else that the signatures and kept names do not need. It declines "
           "when those write to a variable.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
