#include "shapes/run_check.h"

#include "graph/as_loaded.h"
#include "graph/node.h"
#include "shapes/problems.h"

// Checking all of a graph up to this size takes a few milliseconds. In a larger one, only what the
// edits can reach is checked.
enum { MOST_NODES_CHECKED_WHOLE = 5000 };

typedef struct {
  const Node *node;
  Str kind, text;
} Error;

typedef struct {
  RunCheck *check;
  VEC(Error) errors;
} Findings;

static void collect(void *data, const Node *node, const Diagnostic *problem) {
  Findings *findings = data;
  Arena *arena = &findings->check->arena;
  if (problem->severity == SEVERITY_ERROR)
    (void)vec_push(arena->context, &findings->errors,
                   (Error){node, problem->kind, arena_copy(arena, problem->text)});
}

// An error is the same one when it stays with its node, or when it keeps its cause while the node
// is renamed or inlined.
enum { BY_PLACE, BY_CAUSE };

static Str key_of(Arena *arena, Error error, int key) {
  if (key == BY_PLACE && error.node)
    return arena_format(arena, "%s in %s at %s", error.kind.data, QUOTED(error.node->body->name),
                        QUOTED(error.node->name));
  const char *cause = error.text.data; // Without the node that a call blames, or the shapes met.
  for (const char *place; (place = strstr(cause, "': "));) cause = place + strlen("': ");
  const char *shapes = strstr(cause, " (input shape");
  return arena_format(arena, "%s: %.*s", error.kind.data,
                      (int)(shapes ? (size_t)(shapes - cause) : strlen(cause)), cause);
}

// An error of the main graph can move, but one in a function can also be copied by inlining.
static void excuse(RunCheck *check, Error error) {
  enum { ANY_NUMBER = INT32_MAX };
  Context *context = check->arena.context;
  bool may_multiply = !error.node || body_is_function(error.node->body) ||
                      node_has_trait(error.node, TRAIT_BRANCH | TRAIT_LOOP) ||
                      node_call_target(error.node);
  map_entry(context, &check->excuses, key_of(&check->arena, error, BY_PLACE));
  MapEntry *cause = map_entry(context, &check->excuses, key_of(&check->arena, error, BY_CAUSE));
  if (cause) cause->number += may_multiply ? ANY_NUMBER : 1;
}

static void learn_earlier_errors(RunCheck *check, Graph *earlier) {
  Context *context = check->arena.context;
  Findings findings = {.check = check};
  if (earlier) graph_find_problems(earlier, collect, &findings);
  for (size_t i = 0; i < findings.errors.count && !failed(context); i++)
    excuse(check, findings.errors.items[i]);
  vec_free(context, &findings.errors);
  check->knows_earlier_errors = true;
}

RunCheck run_check_begin(Graph *graph) {
  RunCheck check = {.graph = graph, .arena.context = graph->context};
  // Otherwise the file tells, should there be anything to ask.
  if (graph_is_changed(graph) && graph->node_count <= MOST_NODES_CHECKED_WHOLE)
    learn_earlier_errors(&check, graph);
  return check;
}

static bool has_stayed(RunCheck *check, Error error) {
  return map_find(&check->excuses, key_of(&check->arena, error, BY_PLACE));
}

// Uses up one of the earlier errors with this cause.
static bool take_excuse(RunCheck *check, Error error) {
  MapEntry *cause = map_find(&check->excuses, key_of(&check->arena, error, BY_CAUSE));
  return cause && cause->number-- > 0;
}

static void fail_at_new_error(RunCheck *check, const Findings *findings) {
  Context *context = check->arena.context;
  if (!check->knows_earlier_errors) {
    AsLoaded loaded = {.edited = check->graph};
    learn_earlier_errors(check, as_loaded(&loaded));
    as_loaded_free(&loaded);
  }
  for (size_t i = 0; i < findings->errors.count && keep_going(context); i++)
    if (has_stayed(check, findings->errors.items[i])) take_excuse(check, findings->errors.items[i]);
  for (size_t i = 0; i < findings->errors.count && keep_going(context); i++) {
    Error error = findings->errors.items[i];
    if (!has_stayed(check, error) && !take_excuse(check, error))
      fail(context, STATUS_FAILED, "the result would have a new error: %s%s%s",
           error.node ? LABEL(error.node) : "", error.node ? ": " : "", error.text.data);
  }
}

void run_check_free(RunCheck *check) {
  map_free(check->arena.context, &check->excuses);
  arena_free(&check->arena);
}

bool run_check_end(RunCheck *check, Transaction transaction) {
  Graph *graph = check->graph;
  Context *context = graph->context;
  Findings findings = {.check = check};
  bool is_large = transaction.node_count > MOST_NODES_CHECKED_WHOLE;
  if (!failed(context) && is_large)
    graph_find_problems_near_edits(graph, transaction, collect, &findings);
  // It takes all the errors to tell a new one from one that has moved.
  if (!failed(context) && (!is_large || findings.errors.count)) {
    findings.errors.count = 0;
    graph_find_problems(graph, collect, &findings);
  }

  if (findings.errors.count && !failed(context) && graph_edit_count(graph) > transaction.edit_count)
    fail_at_new_error(check, &findings);
  if (findings.errors.count && !failed(context))
    graph_warn(graph, findings.errors.items[0].node,
               "the input has an error that the result keeps: %s%s",
               findings.errors.items[0].text.data,
               findings.errors.count > 1 ? "; `graft check` lists the others" : "");
  vec_free(context, &findings.errors);
  run_check_free(check);
  return !failed(context);
}
