// Runs a set of rules to a fixed point, within a budget.
#include "base/diagnostics.h"
#include "graph/transaction.h"
#include "rewrite/explain.h"
#include "rewrite/firing.h"
#include "rewrite/worklist.h"

// The budget has two parts. A run may make so many rewrites for each node of the graph. And a
// rewrite's lineage, one more than the least lineage among the nodes that it uses up, may grow
// only so long: that stops rules which feed on their own output early, however large the graph.
// A rewrite with many edits counts as several.
enum {
  BASE_BUDGET = 20000,
  BUDGET_PER_NODE = 64,
  LONGEST_LINEAGE = 10000,
  EDITS_PER_REWRITE = 64,
  MOST_WEIGHT = LONGEST_LINEAGE / 20,
  LAST_REWRITES = 1000, // The rules that made these are to blame when the first part runs out.
};

typedef struct {
  RuleLog log;
  bool is_runaway, has_warned;
} RuleRecord;

typedef struct {
  Graph *graph;
  const Rule *rules;
  size_t rule_count;
  RuleOutcome *outcomes;
  RuleRecord *records;
  Worklist worklist;
  Firing firing;
  size_t rewrites, budget;

  // The attempt under way.
  size_t rule;
  FiringResult result;
  unsigned lineage;
} Driver;

bool rule_blame(Context *context, const Rule *rule, const Node *node) {
  if (context->status != STATUS_FAILED) return false;
  if (!node) return fail_within(context, "%s: rule %s", rule->place.data, QUOTED(rule->name));
  return fail_within(context, "%s: rule %s at %s", rule->place.data, QUOTED(rule->name),
                     LABEL(node));
}

static bool fail_runaway(const Driver *driver, const Node *node) {
  Context *context = driver->graph->context;
  Buffer names = {.context = context};
  size_t count = 0;
  for (size_t i = 0; i < driver->rule_count; i++)
    if (driver->records[i].is_runaway)
      buffer_format(&names, "%s%s (%s)", count++ ? ", " : "", QUOTED(driver->rules[i].name),
                    driver->rules[i].place.data);
  fail(context, STATUS_FAILED, "%s %.*s %s: gave up after %zu rewrites, the last at %s",
       count == 1 ? "the rule" : "the rules", (int)names.size, names.data ? names.data : "",
       count == 1 ? "keeps matching its own output" : "keep undoing or feeding each other",
       driver->rewrites, LABEL(node));
  buffer_free(&names);
  return false;
}

static bool charge_rewrite(Driver *driver, const Node *root) {
  size_t weight = (graph_edit_count(driver->graph) - driver->firing.first_edit) / EDITS_PER_REWRITE;
  unsigned lineage = driver->lineage + 1 + (unsigned)(weight < MOST_WEIGHT ? weight : MOST_WEIGHT);
  driver->rewrites++;
  if (lineage > LONGEST_LINEAGE / 2 || driver->rewrites + LAST_REWRITES > driver->budget)
    driver->records[driver->rule].is_runaway = true;
  if (lineage > LONGEST_LINEAGE || driver->rewrites > driver->budget)
    return fail_runaway(driver, root);

  if (!worklist_cover_nodes(&driver->worklist)) return false;
  NodeState *states = driver->worklist.states.items;
  states[root->id].lineage = lineage;
  for (uint32_t id = driver->firing.first_new; id < driver->graph->node_count; id++)
    states[id].lineage = lineage;
  return true;
}

static unsigned least_lineage(const Driver *driver, const Matcher *match) {
  const NodeState *states = driver->worklist.states.items;
  unsigned least = states[match->nodes[0].node->id].lineage;
  for (size_t i = 1; i < match->node_count; i++) {
    const Node *node = match->nodes[i].node;
    if (!node_is_live(node) && states[node->id].lineage < least) least = states[node->id].lineage;
  }
  return least;
}

static bool fire(Matcher *match, void *data) {
  Driver *driver = data;
  driver->result = firing_apply(&driver->firing, &driver->rules[driver->rule], match);
  if (driver->result != FIRING_REFUSED) {
    driver->lineage = least_lineage(driver, match);
    return true;
  }
  if (driver->firing.wants_reason)
    log_refusal(&driver->records[driver->rule].log, &driver->worklist.arena, match->nodes[0].node,
                buffer_str(&driver->firing.text));
  return false;
}

// A rule does not insert after what it has inserted.
static bool settle(Driver *driver, const Node *root) {
  NodeSet *settled = &driver->worklist.rules[driver->rule].settled;
  if (driver->rules[driver->rule].action == ACTION_INSERT_AFTER)
    for (uint32_t id = driver->firing.first_new; id < driver->graph->node_count; id++)
      set_add_node(settled, graph_node_by_id(driver->graph, id));
  return set_add_node(settled, root);
}

static bool after_firing(Driver *driver, Node *node, Place place) {
  driver->outcomes[driver->rule].fired++;
  driver->outcomes[driver->rule].verified += driver->firing.was_verified;
  if (driver->firing.wants_reason)
    log_firing(&driver->records[driver->rule].log, &driver->worklist.arena, node, place);
  if (driver->result == FIRING_SETTLED && !settle(driver, node)) return false;
  if (graph_edit_count(driver->graph) != driver->firing.first_edit &&
      !(charge_rewrite(driver, node) &&
        worklist_note_edits(&driver->worklist, driver->firing.first_edit)))
    return false;
  return !node_is_live(node) || worklist_pass_on(&driver->worklist, driver->rule, node);
}

// Once for each rule, tells of a miss that its author could not have foreseen.
static void warn_of_miss(Driver *driver, const Node *node, Str reason) {
  const Rule *rule = &driver->rules[driver->rule];
  if (driver->records[driver->rule].has_warned) return;
  driver->records[driver->rule].has_warned = true;
  graph_warn(driver->graph, node, "%s: rule %s is not applied here: %.*s", rule->place.data,
             QUOTED(rule->name), (int)reason.size, reason.data);
}

static bool after_refusal(Driver *driver, Node *node, const Diagnostic *earlier) {
  Worklist *worklist = &driver->worklist;
  const RuleWork *work = &worklist->rules[driver->rule];
  // The rule's functions have said it all the first time.
  if (set_has_node(&work->is_refused, node)) {
    diagnostics_withdraw(driver->graph->context, earlier);
  }
  if (work->matcher.gave_up)
    warn_of_miss(driver, node, STR("there are too many ways to match to try them all"));
  else if (driver->firing.refusal_is_surprising)
    warn_of_miss(driver, node, buffer_str(&driver->firing.text));
  return worklist_note_refusal(worklist, driver->rule, node) &&
         worklist_pass_on(worklist, driver->rule, node);
}

static bool attempt(Driver *driver, Node *node) {
  Context *context = driver->graph->context;
  const Diagnostic *earlier = context->diagnostics;
  Place place = place_of(node);
  driver->firing.refusal_is_surprising = false;
  bool has_fired = matcher_run(&driver->worklist.rules[driver->rule].matcher, node, fire, driver);
  if (failed(context)) return rule_blame(context, &driver->rules[driver->rule], node);
  return has_fired ? after_firing(driver, node, place) : after_refusal(driver, node, earlier);
}

bool rules_run(Graph *graph, const Rule *rules, size_t count, WeightSource weights,
               Arena *explanations, RuleOutcome *outcomes) {
  Context *context = graph->context;
  Driver driver = {
      .graph = graph,
      .rules = rules,
      .rule_count = count,
      .outcomes = outcomes,
      .firing = {graph,
                 {.context = context},
                 {.context = context},
                 explanations != NULL,
                 .verifier = {graph, .weights = weights}},
      .budget = BASE_BUDGET + (size_t)BUDGET_PER_NODE * graph->node_count,
  };
  if (worklist_init(&driver.worklist, graph, rules, count))
    driver.records = ARENA_NEW(&driver.worklist.arena, RuleRecord, count);
  for (Node *node; (node = worklist_next(&driver.worklist, &driver.rule));) attempt(&driver, node);

  for (size_t i = 0; driver.records && i < count; i++) {
    if (!failed(context)) verifier_remark(&driver.firing.verifier, &rules[i], &outcomes[i]);
    if (explanations && !failed(context))
      log_explain(&driver.records[i].log, explanations, graph, &driver.worklist.rules[i].matcher,
                  &outcomes[i]);
    log_free(&driver.records[i].log, context);
  }
  firing_free(&driver.firing);
  worklist_free(&driver.worklist);
  return !failed(context);
}
