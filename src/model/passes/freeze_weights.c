// Replaces a model's variables with constants that hold the values in its checkpoint.
#include "graph/build.h"
#include "graph/document.h"
#include "graph/keep.h"
#include "model/assets.h"
#include "model/handles.h"
#include "model/narrow.h"
#include "model/other_checkpoint.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/state.h"
#include "model/sweep.h"
#include "model/table_file.h"
#include "model/variable_lists.h"
#include "rewrite/pass.h"

enum { SIGNATURE, CHECKPOINT, MOVING_AVERAGES, KEEP_STATE, DISCARD_WRITES };

static const ParamSpec params[] = {
    [SIGNATURE] = {"signature", PARAM_STRING, "The one signature to keep. By default all stay.",
                   .is_optional = true},
    [CHECKPOINT] = CHECKPOINT_PARAM,
    [MOVING_AVERAGES] = MOVING_AVERAGES_PARAM,
    [KEEP_STATE] = {"keep_state", PARAM_BOOLEAN,
                    "Leaves the variables that carry state in a plain graph too, for a later step.",
                    "false"},
    [DISCARD_WRITES] = {"discard_writes", PARAM_LIST,
                        "Variables that must freeze, or it declines; * and ? are wildcards.",
                        .is_optional = true},
};

enum { SAVER_USES = 1 << 0, INITIALIZERS_USE = 1 << 1, IS_GLOBAL = 1 << 2, IS_LOCAL = 1 << 3 };

typedef struct {
  Graph *graph;
  const Param *params;
  Arena arena;
  Tree *meta;
  bool makes_plain_graph;
  Restored *restored;  // By node id,
  uint8_t *uses;       // as is this.
  uint32_t node_count; // Of the nodes that those cover.
  NodeList variables;  // All that the saver restores.
  NodeList weights;    // Those that freeze.
  NodeList state;      // Those that stay.
} Freezer;

static void mark_listed(Freezer *freezer, Str collection, uint8_t mark) {
  NodeList listed = {0};
  if (meta_variables(freezer->graph, freezer->meta, collection, &listed))
    for (size_t i = 0; i < listed.count; i++) freezer->uses[listed.items[i]->id] |= mark;
  vec_free(freezer->graph->context, &listed);
}

static bool study_startup(Freezer *freezer) {
  Graph *graph = freezer->graph;
  NodeList nodes = {0};
  freezer->node_count = graph->node_count;
  freezer->uses = ARENA_NEW(&freezer->arena, uint8_t, graph->node_count + 1);
  if (meta_restorers(graph, freezer->meta, &nodes))
    freezer->restored = find_restored(&freezer->arena, graph, &nodes);
  mark_ancestors(graph->context, &nodes, freezer->uses, SAVER_USES);
  if (meta_initializers(graph, freezer->meta, &nodes))
    find_overrides(graph, freezer->restored, &nodes);
  mark_ancestors(graph->context, &nodes, freezer->uses, INITIALIZERS_USE);
  mark_listed(freezer, GLOBAL_VARIABLES, IS_GLOBAL);
  mark_listed(freezer, LOCAL_VARIABLES, IS_LOCAL);
  vec_free(graph->context, &nodes);
  return !failed(graph->context);
}

static bool restores_anything(const Freezer *freezer) {
  EACH_NODE (node, freezer->graph->main)
    if ((freezer->uses[node->id] & SAVER_USES) && node_holds_state(node)) return true;
  return false;
}

static bool is_unfilled(const Freezer *freezer, const Node *node) {
  return node_is_variable(node) && !(freezer->uses[node->id] & ~IS_GLOBAL);
}

static bool has_unfilled_variable(const Freezer *freezer) {
  EACH_NODE (node, freezer->graph->main)
    if (is_unfilled(freezer, node)) return true;
  return false;
}

static bool list_variables(Freezer *freezer) {
  Context *context = freezer->graph->context;
  EACH_BODY (body, freezer->graph)
    EACH_NODE (node, body)
      if (freezer->restored[node->id].key.data) (void)vec_push(context, &freezer->variables, node);
  return !failed(context);
}

static bool is_named_by(const Node *variable, Str glob) {
  if (str_ends_with(glob, STR(":0"))) glob.size -= 2;
  return str_matches_glob(variable->name, glob);
}

// An earlier step may have frozen the variable already.
static bool check_discarded_names(const Freezer *freezer) {
  const Param *globs = &freezer->params[DISCARD_WRITES];
  for (size_t i = 0; i < globs->item_count; i++) {
    bool matches = false;
    EACH_NODE (node, freezer->graph->main)
      matches |=
          (node_is_variable(node) || node_is(node, "Const")) && is_named_by(node, globs->items[i]);
    if (!matches)
      return fail(freezer->graph->context, STATUS_FAILED, "discard_writes: there is no variable %s",
                  QUOTED(globs->items[i]));
  }
  return true;
}

static bool drop_all_but_outputs(Freezer *freezer) {
  Graph *graph = freezer->graph;
  const Param *signature = &freezer->params[SIGNATURE];
  if (signature->is_set) meta_keep_signature(graph, freezer->meta, signature->text);
  if (graph->document->target != CONTAINER_GRAPH_DEF &&
      tree_first(freezer->meta, META_GRAPH_OBJECT_GRAPH))
    graph_note(graph, NULL, "a frozen SavedModel has its signatures, but no other Python objects");
  meta_drop_checkpoint(freezer->meta);
  NodeList saved = {0};
  EACH_NODE (node, graph->main)
    if (node_holds_state(node) && (freezer->uses[node->id] & SAVER_USES))
      (void)vec_push(graph->context, &saved, node);
  if (meta_store(graph, freezer->meta) && sweep_main_graph_around(graph, &saved))
    sweep_functions(graph, false);
  vec_free(graph->context, &saved);
  return !failed(graph->context);
}

static bool may_stay(const Freezer *freezer, const Node *variable) {
  const Param *globs = &freezer->params[DISCARD_WRITES];
  for (size_t i = 0; i < globs->item_count; i++)
    if (is_named_by(variable, globs->items[i])) return false;
  return !freezer->makes_plain_graph;
}

static bool decline_for_state(Freezer *freezer, const Node *variable, const Node *cause) {
  Str reason = state_reason(&freezer->arena, cause);
  return fail(freezer->graph->context, STATUS_DECLINED,
              "the variable %s cannot be frozen: %.*s. If that only serves training, leave it out "
              "with bind_input or -D signature=. Otherwise write a SavedModel folder%s, where it "
              "stays a variable",
              QUOTED(variable->name), (int)reason.size, reason.data,
              freezer->params[DISCARD_WRITES].is_set ? " without discard_writes" : "");
}

static bool sort_variables(Freezer *freezer) {
  Graph *graph = freezer->graph;
  NodeList *all = &freezer->variables;
  size_t count = 0;
  for (size_t i = 0; i < all->count; i++)
    if (node_is_live(all->items[i]) && !all->items[i]->body->is_removed)
      all->items[count++] = all->items[i];
  all->count = count;
  const Node **causes = find_state(&freezer->arena, graph, all, freezer->restored);
  for (size_t i = 0; i < count && !failed(graph->context); i++) {
    Node *variable = all->items[i];
    const Node *cause = causes[variable->id];
    if (cause && !may_stay(freezer, variable)) return decline_for_state(freezer, variable, cause);
    (void)vec_push(graph->context, cause ? &freezer->state : &freezer->weights, variable);
  }
  if (freezer->state.count && !failed(graph->context) && !freezer->params[KEEP_STATE].boolean) {
    const Node *first = freezer->state.items[0];
    Str reason = state_reason(&freezer->arena, causes[first->id]);
    graph_note(graph, first, "it stays a variable%s, as %.*s",
               freezer->state.count > 1 ? ", like others" : "", (int)reason.size, reason.data);
  }
  return !failed(graph->context);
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

static bool freeze_weights(Freezer *freezer) {
  Context *context = freezer->graph->context;
  const NodeList *weights = &freezer->weights;
  if (weights->count) pass_values_for_handles(freezer->graph, weights);
  for (size_t i = 0; i < weights->count && check_interrupts(context) && !failed(context); i++)
    make_constant(freezer, weights->items[i]);
  // The graph itself was read well, so this is the step's failure.
  if (context->status == STATUS_BAD_INPUT || context->status == STATUS_IO)
    context->status = STATUS_FAILED;
  return !failed(context);
}

// A saver lies in the main graph, so a variable in a function gets a second node there.
static bool save_state(Freezer *freezer) {
  Graph *graph = freezer->graph;
  NodeList *state = &freezer->state;
  if (state->count == 0) return true;
  Restored *restored = ARENA_NEW(&freezer->arena, Restored, graph->node_count + state->count);
  for (size_t i = 0; i < state->count && !failed(graph->context); i++) {
    const Node *variable = state->items[i];
    if (body_is_function(variable->body))
      state->items[i] = node_add(graph, (NodeSpec){.name = variable->name, .like = variable});
    if (state->items[i]) restored[state->items[i]->id] = freezer->restored[variable->id];
  }
  return add_variable_lists(graph, freezer->meta, restored) &&
         saver_build(graph, freezer->meta, state, restored);
}

// What the saver does not restore starts afresh in each session, and stays as it is.
static bool check_other_state(const Freezer *freezer) {
  const Node *unsaved = NULL;
  size_t unsaved_count = 0;
  EACH_NODE (node, freezer->graph->main) {
    if (node->id >= freezer->node_count || !node_holds_state(node) ||
        freezer->restored[node->id].key.data)
      continue;
    if (freezer->uses[node->id] & SAVER_USES)
      return node_fail(node, STATUS_DECLINED,
                       "it cannot be frozen: the saver restores it, but not as a plain variable");
    if (!is_unfilled(freezer, node)) continue;
    if (freezer->uses[node->id] & IS_GLOBAL)
      return node_fail(node, STATUS_DECLINED,
                       "it cannot be frozen: the saver leaves it out, so its trained value is "
                       "unknown; save the model with all of its variables");
    if (unsaved_count++ == 0) unsaved = node;
  }
  if (unsaved)
    graph_warn(freezer->graph, unsaved,
               "it stays a variable, as the saver does not restore it%s; run its initializer first",
               unsaved_count > 1 ? ", like others" : "");
  return !failed(freezer->graph->context);
}

static bool freeze(Freezer *freezer) {
  Graph *graph = freezer->graph;
  const Param *signature = &freezer->params[SIGNATURE];
  if (signature->is_set ? signature_is_elsewhere(graph, signature->text)
                        : graph != document_main_graph(graph->document)) {
    graph_note(graph, NULL, "another MetaGraph of the model keeps its variables");
    return !failed(graph->context);
  }
  if (!graph_outputs_are_known(graph))
    return fail(graph->context, STATUS_DECLINED,
                "the graph does not say what its outputs are: name them with --keep");
  bool needs_checkpoint;
  return check_discarded_names(freezer) && list_variables(freezer) &&
         drop_all_but_outputs(freezer) && sort_variables(freezer) && freeze_weights(freezer) &&
         save_state(freezer) &&
         (!freezer->makes_plain_graph || meta_unwrap(graph, freezer->meta, &needs_checkpoint)) &&
         meta_store_and_sweep(graph, freezer->meta, false) && check_other_state(freezer);
}

static void freeze_if_there_are_values(Freezer *freezer) {
  Graph *graph = freezer->graph;
  bool restores = restores_anything(freezer);
  bool needs_values = restores || has_unfilled_variable(freezer);
  if (needs_values && !graph_has_checkpoint(graph))
    fail(graph->context, STATUS_DECLINED,
         "there is no checkpoint: name one with -D checkpoint=, unless the input is a SavedModel "
         "with variables/variables.index, or PREFIX.meta with PREFIX.index beside it");
  else if (needs_values && !restores)
    fail(graph->context, STATUS_DECLINED,
         "no saver says which tensor of the checkpoint each variable gets; -D checkpoint= matches "
         "them by name");
  else if (restores || (freezer->makes_plain_graph && meta_has_assets(freezer->meta)))
    freeze(freezer);
  else if (graph == document_main_graph(graph->document))
    check_discarded_names(freezer);
  if (freezer->makes_plain_graph && !failed(graph->context)) tables_embed_files(graph, NULL);
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  if (!graph_is_written(graph)) return true;
  bool takes_averages = values[MOVING_AVERAGES].boolean;
  if ((values[CHECKPOINT].is_set || takes_averages) &&
      !graph_use_checkpoint(graph, values[CHECKPOINT].text, takes_averages))
    return false;
  Freezer freezer = {graph, values, .arena = {.context = context}};
  freezer.makes_plain_graph =
      graph->document->target == CONTAINER_GRAPH_DEF && !values[KEEP_STATE].boolean;
  freezer.meta = meta_open(&freezer.arena, graph);
  if (freezer.meta && study_startup(&freezer)) freeze_if_there_are_values(&freezer);
  vec_free(context, &freezer.variables);
  vec_free(context, &freezer.weights);
  vec_free(context, &freezer.state);
  arena_free(&freezer.arena);
  return !failed(context);
}

const Pass pass_freeze_weights = {
    .name = "freeze_weights",
    .doc = "Freezes the variables as the graph stands, where a write counts even in a branch that "
           "is never taken. It is a part of freeze_variables.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
