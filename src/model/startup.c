#include "model/startup.h"

#include "graph/build.h"
#include "graph/keep.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "model/table_file.h"

enum { IS_NEEDED = 1 << 0, IS_RESTORED = 1 << 1, IS_LOCAL = 1 << 2, RUNS_AT_START = 1 << 3 };

typedef struct {
  Graph *graph;
  Arena arena;
  Tree *meta;
  uint8_t *marks; // By node id.
  NodeList nodes, initializers;
} Startup;

static void mark_nodes(Startup *startup, uint8_t mark) {
  while (startup->nodes.count && !failed(startup->graph->context))
    startup->marks[vec_pop(&startup->nodes)->id] |= mark;
}

static bool mark_uses(Startup *startup) {
  Graph *graph = startup->graph;
  size_t count;
  const Signature *signatures = graph_signatures(&startup->arena, graph, &count);
  startup->marks = ARENA_NEW(&startup->arena, uint8_t, graph->node_count + 1);
  for (size_t i = 0; i < count && !failed(graph->context); i++) {
    Signature flat = signature_flatten(&startup->arena, graph, &signatures[i]);
    signature_nodes(graph, &flat, &startup->nodes);
    mark_nodes(startup, IS_NEEDED);
  }
  meta_variables(graph, startup->meta, LOCAL_VARIABLES, &startup->nodes);
  mark_nodes(startup, IS_LOCAL);
  meta_restorers(graph, startup->meta, &startup->nodes);
  return mark_ancestors(graph->context, &startup->nodes, startup->marks, IS_RESTORED);
}

// A trained variable's initializer would give it the value that it had before the training.
static bool list_unfilled_state(Startup *startup) {
  Graph *graph = startup->graph;
  EACH_NODE (node, graph->main) {
    uint8_t marks = startup->marks[node->id];
    if (!(marks & IS_NEEDED) || (marks & IS_RESTORED) || !node_holds_state(node)) continue;
    if (node_is_variable(node) && !(marks & IS_LOCAL))
      return node_fail(node, STATUS_BAD_INPUT,
                       "the model would lack this variable's value, as %s; name the checkpoint, as "
                       "in 'graft run use_checkpoint -D checkpoint=PATH'",
                       graph_has_saver(graph) ? "the saver leaves it out" : "it has no saver");
    if (node_is_variable(node) || node_has_trait(node, TRAIT_TABLE) || node_call_target(node))
      (void)vec_push(graph->context, &startup->nodes, node);
  }
  return !failed(graph->context);
}

static bool check_nothing_is_fed(Startup *startup) {
  Graph *graph = startup->graph;
  startup->nodes.count = 0;
  for (size_t i = 0; i < startup->initializers.count; i++)
    (void)vec_push(graph->context, &startup->nodes, startup->initializers.items[i]);
  if (!mark_ancestors(graph->context, &startup->nodes, startup->marks, RUNS_AT_START)) return false;
  EACH_NODE (node, graph->main)
    if ((startup->marks[node->id] & RUNS_AT_START) && node_must_be_fed(node))
      return node_fail(node, STATUS_BAD_INPUT,
                       "the model's tables or variables are filled from it, but a loader feeds "
                       "nothing; give it a value with bind_input");
  return true;
}

static void add_main_op(Startup *startup) {
  Graph *graph = startup->graph;
  Node *group = node_add(graph, (NodeSpec){.op = STR("NoOp"), .name = STR("main_op")});
  for (size_t i = 0; i < startup->initializers.count; i++)
    node_add_control_input(graph, group, startup->initializers.items[i]);
  if (failed(graph->context)) return;
  meta_set_main_op(startup->meta, group->name);
  if (meta_store(graph, startup->meta)) tables_embed_files(graph, NULL);
}

bool graph_add_startup(Graph *graph) {
  Startup startup = {graph, .arena = {.context = graph->context}};
  startup.meta = meta_open(&startup.arena, graph);
  if (startup.meta && !meta_has_main_op(startup.meta) && mark_uses(&startup) &&
      list_unfilled_state(&startup) && startup.nodes.count &&
      initializers_of_state(graph, &startup.nodes, &startup.initializers) &&
      startup.initializers.count && check_nothing_is_fed(&startup))
    add_main_op(&startup);
  vec_free(graph->context, &startup.nodes);
  vec_free(graph->context, &startup.initializers);
  arena_free(&startup.arena);
  return !failed(graph->context);
}
