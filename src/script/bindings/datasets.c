// The table of facts about dataset ops, and what the tf.data rule files ask about a pipeline.
#include "data/pipeline_end.h"
#include "data/run_ahead.h"
#include "graph/dataset_ops.h"
#include "script/bindings.h"

static int graft_dataset_facts(lua_State *L) {
  Str name = lua_type(L, 1) == LUA_TSTRING ? check_str(L, 1) : check_node(L, 1)->op->name;
  DatasetOp op = registry_facts(registry_of(L), name).dataset;
  check_context(L);
  if (op.kind == STAGE_NONE) {
    lua_pushnil(L);
    return 1;
  }
  lua_createtable(L, 0, DATASET_FACT_COUNT);
  for (int i = 0; i < DATASET_FACT_COUNT; i++) {
    lua_pushboolean(L, dataset_op_has(op, 1U << i));
    lua_setfield(L, -2, dataset_fact_names[i]);
  }
  return return_copy(L, "graft.declare_dataset declares facts");
}

static int graft_stage_kind(lua_State *L) {
  static const char *const names[] = {
#define KIND(constant, name) [STAGE_##constant] = (name),
#include "ops/stage_kinds.inc"
#undef KIND
  };
  lua_pushstring(L, names[check_node(L, 1)->op->facts.dataset.kind]);
  return 1;
}

static int graft_declare_dataset(lua_State *L) {
  Str name = check_str(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  check_keys(L, 2, "a dataset op", dataset_fact_names);
  if (lua_rawlen(L, 2) > 0) raise_error(L, "facts are given by name, as in { reader = true }");
  unsigned facts = 0;
  for (int i = 0; i < DATASET_FACT_COUNT; i++) {
    int type = lua_getfield(L, 2, dataset_fact_names[i]);
    if (type != LUA_TNIL && type != LUA_TBOOLEAN)
      raise_error(L, "the fact '%s' must be a boolean, not a %s", dataset_fact_names[i],
                  type_name_at(L, -1));
    if (lua_toboolean(L, -1)) facts |= 1U << i;
    lua_pop(L, 1);
  }
  dataset_op_declare(context_of(L), registry_of(L), name, facts);
  check_context(L);
  return 0;
}

static int graft_check_pipeline(lua_State *L) {
  graph_check_has_datasets(check_graph(L, 1));
  check_context(L);
  return 0;
}

static int graph_pipeline_end(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  graph_check_has_datasets(graph);
  check_context(L);
  Value end = pipeline_find_end(graph);
  if (graph->context->status == STATUS_FAILED) {
    char reason[MESSAGE_CAPACITY];
    memcpy(reason, graph->context->message, sizeof reason);
    clear_error(graph->context);
    lua_pushnil(L);
    lua_pushstring(L, reason);
    return 2;
  }
  check_context(L);
  push_value(L, end);
  return 1;
}

enum { EFFECTS, RUNNING_AHEAD, IGNORED_ERRORS, RANDOM_ACCESS, RESTARTED_SHUFFLES, HAZARD_KINDS };

typedef struct {
  const Node *causes[HAZARD_KINDS];
} Hazards;

// By Node.id.
static Hazards *study_stages(Arena *arena, Effects *effects) {
  Graph *graph = effects->graph;
  const RunAhead *ahead = run_ahead_study(arena, effects);
  Hazards *hazards = ARENA_NEW(arena, Hazards, graph->node_count);
  EACH_BODY (body, graph)
    EACH_NODE (node, body) {
      if (!keep_going(graph->context) || !node_gives_dataset(node)) continue;
      const RunAhead *own = &ahead[node->id];
      hazards[node->id] = (Hazards){{callee_effect(effects, node, EFFECT_ANY_BUT_FILES),
                                     own->state ? own->state : own->race, own->ignorer,
                                     own->indexer, own->shuffle}};
    }
  return hazards;
}

// NULL when there are none. This cannot raise, so that it can clean up.
static Hazards *find_hazards(Arena *arena, Graph *graph) {
  Effects effects = {.graph = graph};
  bool may_have_some =
      graph_has_stage(graph, STAGE_IGNORE_ERRORS) || graph_has_stage(graph, STAGE_GLOBAL_SHUFFLE) ||
      some_function_has_effect(&effects, EFFECT_ANY_BUT_FILES) || graph_has_reseeding_stage(graph);
  Hazards *hazards = may_have_some ? study_stages(arena, &effects) : NULL;
  effects_free(&effects);
  return hazards;
}

static int graph_dataset_hazards(lua_State *L) {
  static const char *const names[] = {"effects", "running_ahead", "ignored_errors", "random_access",
                                      "restarted_shuffles"};
  Graph *graph = check_graph(L, 1);
  Arena *arena = &push_scratch(L)->arena;
  const Hazards *hazards = graph_check_has_datasets(graph) ? find_hazards(arena, graph) : NULL;
  check_context(L);
  uint32_t count = graph->node_count;
  lua_createtable(L, 0, HAZARD_KINDS);
  for (int kind = 0; kind < HAZARD_KINDS; kind++) {
    lua_newtable(L);
    for (uint32_t id = 0; hazards && id < count; id++) {
      if (!hazards[id].causes[kind]) continue;
      push_node(L, graph_node_by_id(graph, id));
      push_node(L, (Node *)hazards[id].causes[kind]);
      lua_rawset(L, -3);
    }
    lua_setfield(L, -2, names[kind]);
  }
  return 1;
}

BINDINGS(datasets) {
  static const luaL_Reg functions[] = {
      {"dataset_facts", graft_dataset_facts},
      {"stage_kind", graft_stage_kind},
      {"declare_dataset", graft_declare_dataset},
      {"check_pipeline", graft_check_pipeline},
      {0},
  };
  static const luaL_Reg graph_methods[] = {
      {"pipeline_end", graph_pipeline_end},
      {"dataset_hazards", graph_dataset_hazards},
      {0},
  };
  luaL_setfuncs(L, functions, 0);
  add_methods(L, &graph_class, graph_methods);
}
