#include "model/state.h"

#include "graph/keep.h"
#include "model/handles.h"
#include "model/initializers.h"
#include "model/liveness.h"
#include "model/sweep.h"
#include "model/value_flow.h"

typedef struct Write {
  Node *node;
  struct Write *next;
} Write;

// Of variables that are frozen together or not at all.
typedef struct {
  const Node *cause;
  Write *writes;
} Group;

typedef struct {
  Graph *graph;
  Arena *arena;
  const Restored *restored;
  ValueFlow flow;
  Liveness liveness;
  Group *groups;   // By the id of the member that stands for each.
  bool *has_alias; // By node id.
} Study;

static Group *group_of(const Study *study, const Node *variable) {
  return &study->groups[flow_group(&study->flow, variable)->id];
}

// Several nodes may stand for one variable.
static void join_aliases(Study *study, const NodeList *variables) {
  Context *context = study->graph->context;
  Map known = {0};
  for (size_t i = 0; i < variables->count && keep_going(context); i++) {
    Node *variable = variables->items[i];
    const Restored *restored = &study->restored[variable->id];
    Str name = arena_format(study->arena, "%.*s %.*s", (int)restored->key.size, restored->key.data,
                            (int)restored->slice.size, restored->slice.data);
    MapEntry *entry = name.data ? map_entry(context, &known, name) : NULL;
    if (!entry) break;
    const Node *other = entry->pointer;
    entry->pointer = variable;
    if (!other) continue;
    flow_join_groups(&study->flow, other, variable);
    study->has_alias[other->id] = study->has_alias[variable->id] = true;
  }
  map_free(context, &known);
}

// An optimizer's step writes to several variables, and may write to one that is not to be frozen.
static bool is_droppable_write(const Study *study, const Node *node) {
  if (!node_has_trait(node, TRAIT_WRITES_VARIABLE)) return false;
  for (uint32_t i = 0; i < node->input_count; i++) {
    DType expected = node_expected_dtype(node, i);
    if ((expected == DT_RESOURCE || dtype_is_ref(expected)) &&
        !flow_at_input(&study->flow, node, i))
      return false;
  }
  return true;
}

static bool assigns_frozen_value(const Study *study, const Node *node) {
  if (!node_sets_variable(node)) return false;
  const Node *variable = node_input(node, 0).node;
  return node_is_variable(variable) && !study->has_alias[variable->id] &&
         value_equal(node_input(node, 1), study->restored[variable->id].override);
}

static void sort_arrival(Study *study, const Arrival *arrival) {
  Group *group = group_of(study, arrival->source);
  Node *user = arrival->user;
  if (arrival->input == 0 &&
      (node_can_read_a_value_instead(user) || assigns_frozen_value(study, user)))
    return;
  Write *write = is_droppable_write(study, user) ? ARENA_NEW(study->arena, Write, 1) : NULL;
  if (write) {
    *write = (Write){user, group->writes};
    group->writes = write;
  } else if (!group->cause) {
    group->cause = user;
  }
}

// A kept node without values, such as a training step, is kept for the writes that it waits for.
static void observe_other_writes(Study *study) {
  Graph *graph = study->graph;
  uint8_t *is_wanted = ARENA_NEW(study->arena, uint8_t, graph->node_count + 1);
  NodeList pending = {0};
  EACH_NODE (node, graph->main)
    if ((node_keep_reasons(node) & KEEP_ASKED) && node_output_count(node) == 0)
      (void)vec_push(graph->context, &pending, node);
  mark_ancestors(graph->context, &pending, is_wanted, true);
  vec_free(graph->context, &pending);
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (keep_going(graph->context) && node_has_trait(node, TRAIT_WRITES_VARIABLE) &&
          (is_wanted[node->id] || !is_droppable_write(study, node)))
        liveness_observe(&study->liveness, node);
}

static void observe_writes(Study *study, Group *group) {
  if (group->writes && !group->cause) group->cause = group->writes->node;
  for (; group->writes; group->writes = group->writes->next)
    liveness_observe(&study->liveness, group->writes->node);
}

// What is written to a variable that stays, or that is read for an output, is observed in turn.
static void follow_writes(Study *study, const NodeList *variables) {
  for (size_t i = 0; i < variables->count && !failed(study->graph->context); i++)
    if (group_of(study, variables->items[i])->cause)
      observe_writes(study, group_of(study, variables->items[i]));
  const NodeList *read = &study->liveness.variables;
  for (size_t i = 0; i < read->count && keep_going(study->graph->context); i++)
    observe_writes(study, group_of(study, read->items[i]));
}

const Node **find_state(Arena *arena, Graph *graph, const NodeList *variables,
                        const Restored *restored) {
  Study study = {graph, arena, .restored = restored};
  study.groups = ARENA_NEW(arena, Group, graph->node_count + 1);
  study.has_alias = ARENA_NEW(arena, bool, graph->node_count + 1);
  const Node **causes = ARENA_NEW(arena, const Node *, graph->node_count + 1);
  if (value_flow_trace(&study.flow, graph, variables)) join_aliases(&study, variables);
  bool has_writes = false;
  for (size_t i = 0; i < study.flow.arrivals.count && !failed(graph->context); i++) {
    sort_arrival(&study, &study.flow.arrivals.items[i]);
    has_writes |= node_has_trait(study.flow.arrivals.items[i].user, TRAIT_WRITES_VARIABLE);
  }
  if (has_writes && liveness_start(&study.liveness, graph, &study.flow.calls)) {
    observe_other_writes(&study);
    follow_writes(&study, variables);
  }
  for (size_t i = 0; i < variables->count && !failed(graph->context); i++)
    causes[variables->items[i]->id] = group_of(&study, variables->items[i])->cause;
  liveness_free(&study.liveness);
  value_flow_free(&study.flow);
  return failed(graph->context) ? NULL : causes;
}

Str state_reason(Arena *arena, const Node *cause) {
  const char *deed = "may write to it";
  if (node_has_trait(cause, TRAIT_WRITES_VARIABLE))
    deed = "writes to it, and an output depends on that";
  else if (node_first_argument(cause) >= 0)
    deed = "passes another resource in its place, or passes it to a function that cannot change";
  return arena_format(arena, "%s %s", LABEL(cause), deed);
}
