#include "rewrite/firing.h"

#include "graph/transaction.h"
#include "graph/verify.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void note_reason(Firing *firing, const char *format,
                                                              va_list arguments) {
  char reason[MESSAGE_CAPACITY];
  vsnprintf(reason, sizeof reason, format, arguments);
  firing->text.size = 0;
  buffer_append(&firing->text, str_from(reason));
}

bool firing_refuse(Firing *firing, const char *format, ...) {
  if (!firing->wants_reason) return false;
  va_list arguments;
  va_start(arguments, format);
  note_reason(firing, format, arguments);
  va_end(arguments);
  return false;
}

bool firing_refuse_aloud(Firing *firing, const char *format, ...) {
  firing->refusal_is_surprising = true;
  va_list arguments;
  va_start(arguments, format);
  note_reason(firing, format, arguments);
  va_end(arguments);
  return false;
}

bool firing_verify(Firing *firing) {
  if (!firing->rule->is_verified) return true;
  FiringStart start = {firing->match, firing->first_new, firing->first_edit};
  firing->was_verified = verifier_check(&firing->verifier, firing->rule, start);
  return !failed(firing->graph->context);
}

static bool is_result(const Firing *firing, const Node *node) {
  for (size_t i = 0; i < firing->results.count; i++)
    if (firing->results.items[i].node == node) return true;
  return false;
}

// Removes what the rule's functions built and nothing came to use.
static void remove_leftovers(Firing *firing, uint32_t end) {
  for (uint32_t id = end; id-- > firing->first_new;) {
    Node *node = graph_node_by_id(firing->graph, id);
    if (node_is_live(node) && !node_is_pseudo(node) && !node->uses && !is_result(firing, node))
      node_remove(firing->graph, node);
  }
}

// What a rule's functions did to the graph by themselves.
static FiringResult result_of_own_edits(Firing *firing, const Op *root_op) {
  const Graph *graph = firing->graph;
  const Node *root = firing->match->nodes[0].node;
  if (!node_is_live(root)) {
    inner_nodes_remove(firing);
    return FIRING_REWROTE;
  }
  firing->results.count = 0;
  remove_leftovers(firing, graph->node_count);
  FiringResult result = FIRING_REFUSED;
  for (size_t i = firing->first_edit; i < graph_edit_count(graph); i++) {
    Node *former_producer = NULL;
    const Node *node = graph_edited_node(graph, i, &former_producer);
    if (!node || (node->id >= firing->first_new && !node_is_live(node))) continue;
    if (root->op != root_op || (former_producer && match_find_node(firing->match, node) >= 0))
      return FIRING_REWROTE;
    result = FIRING_SETTLED;
  }
  return result;
}

static bool roots_are_live(const Matcher *match) {
  for (size_t i = 0; i < match->query->root_count; i++)
    if (!node_is_live(match->roots[i].node)) return false;
  return true;
}

static bool inputs_exist(Firing *firing) {
  for (size_t i = 0; i < firing->match->node_count; i++) {
    const Node *node = firing->match->nodes[i].node;
    size_t count = i > 0 && node->control_count > MOST_COPIED_CONTROLS ? node->input_count
                                                                       : node_edge_count(node);
    for (size_t j = 0; j < count; j++)
      if (node->inputs[j].producer->flags & NODE_MISSING)
        return firing_refuse_aloud(firing, "the input %s of %s names no node",
                                   QUOTED(node->inputs[j].producer->name), QUOTED(node->name));
  }
  return true;
}

// The checks that need no replacement, and so spare the rule's functions.
static bool may_fire(Firing *firing) {
  const Rule *rule = firing->rule;
  const Node *root = firing->match->nodes[0].node;
  if (rule->action != ACTION_REPORT && !inputs_exist(firing)) return false;
  if (rule->is_exclusive && !inner_nodes_are_exclusive(firing)) return false;
  if (rule->action == ACTION_INSERT_AFTER && node_output_count(root) == 0)
    return firing_refuse(firing, "it has no output to insert after");
  return rule->action != ACTION_REPLACE || rule->query.root_count == 1 ||
         roots_are_independent(firing);
}

static void locate_rule(void *data, char *place, size_t capacity) {
  const Rule *rule = ((const Firing *)data)->rule;
  snprintf(place, capacity, "%s: rule %s", rule->place.data, QUOTED(rule->name));
}

static bool build_and_edit(Firing *firing, const Template *template, bool has_ties) {
  const Matcher *match = firing->match;
  Value root = match->roots[0];
  TemplateSite site = {.graph = firing->graph,
                       .scratch = &firing->scratch,
                       .beside = root.node,
                       .match = match,
                       .replaced = {root.node, root.port == PORT_UNSPECIFIED ? 0 : root.port}};
  if (!template_build(template, site, &firing->results)) return false;
  if (firing->results.count == 0) return firing_refuse(firing, "the replacement is an empty list");
  if (firing->rule->action == ACTION_INSERT_AFTER) return firing_insert_after(firing);
  return firing_replace(firing, template, has_ties) && inner_nodes_remove(firing);
}

static bool only_names_values(const Template *template) {
  for (size_t i = 0; i < template->result_count; i++)
    if (template->results[i].kind == OPERAND_LITERAL) return false;
  return template->node_count == 0;
}

// A rule is not to blame for failing where the graph leaves types open, or is unsound already.
static void excuse_failure(Firing *firing) {
  Context *context = firing->graph->context;
  if (context->status != STATUS_FAILED) return;
  char message[MESSAGE_CAPACITY];
  memcpy(message, context->message, sizeof message);
  clear_error(context);
  const Matcher *match = firing->match;
  if (match->nodes[0].node->body->is_generic) {
    firing_refuse_aloud(firing, "the function leaves its types to its callers");
    return;
  }
  for (size_t i = 0; i < match->node_count; i++) {
    if (!node_verify(match->nodes[i].node, NULL, NULL)) continue;
    firing_refuse_aloud(firing, "%s is not sound, as `graft check` will show",
                        QUOTED(match->nodes[i].node->name));
    return;
  }
  fail(context, STATUS_FAILED, "%s", message);
}

// Most firings cannot be refused once they have edited, and do without a transaction of their own.
static bool edit(Firing *firing, const Template *template) {
  Graph *graph = firing->graph;
  void (*locate)(void *, char *, size_t) = graph->locate;
  void *locate_data = graph->locate_data;
  graph->locate = locate_rule;
  graph->locate_data = firing;

  bool has_ties = firing->rule->action == ACTION_REPLACE && inner_nodes_have_ties(firing->match);
  bool has_fired;
  if (!has_ties && only_names_values(template) && template->result_count == 1) {
    has_fired = build_and_edit(firing, template, false);
  } else {
    node_prefetch_name(firing->match->nodes[0].node);
    Transaction attempt = graph_begin(graph);
    has_fired = build_and_edit(firing, template, has_ties);
    if (has_fired)
      has_fired = graph_end(graph, attempt);
    else
      graph_rollback(graph, attempt);
    if (!has_fired) excuse_failure(firing);
  }
  graph->locate = locate;
  graph->locate_data = locate_data;
  return has_fired;
}

static bool report(Firing *firing, Str message) {
  Buffer printable = {.context = firing->graph->context};
  buffer_append_printable(&printable, message);
  buffer_push(&printable, '\0');
  if (!failed(printable.context))
    graph_warn(firing->graph, firing->match->nodes[0].node, "%s", printable.data);
  buffer_free(&printable);
  return !failed(firing->graph->context);
}

static FiringResult apply(Firing *firing) {
  const Rule *rule = firing->rule;
  const Op *root_op = firing->match->nodes[0].node->op;
  Reply reply = {&firing->scratch, rule->template, &firing->text, firing->wants_reason};
  bool goes_on = !rule->consult || rule->consult(rule, firing->match, &reply);
  bool has_edited = rule->consult && graph_edit_count(firing->graph) != firing->first_edit;
  uint32_t built_end = firing->graph->node_count;

  if (goes_on && rule->action == ACTION_REPORT) {
    report(firing, rule->message.data ? rule->message : buffer_str(&firing->text));
    return FIRING_SETTLED;
  }
  if (goes_on && roots_are_live(firing->match) && edit(firing, &reply.template)) {
    remove_leftovers(firing, built_end);
    return rule->action == ACTION_REPLACE ? FIRING_REWROTE : FIRING_SETTLED;
  }
  if (!has_edited || failed(firing->graph->context)) return FIRING_REFUSED;
  FiringResult result = result_of_own_edits(firing, root_op);
  region_clear(&firing->verifier.region);
  return result != FIRING_REFUSED && firing_verify(firing) ? result : FIRING_REFUSED;
}

FiringResult firing_apply(Firing *firing, const Rule *rule, const Matcher *match) {
  Graph *graph = firing->graph;
  arena_reset(&firing->scratch);
  firing->rule = rule;
  firing->match = match;
  firing->first_new = graph->node_count;
  firing->text.size = firing->results.count = 0;
  firing->first_edit = graph_edit_count(graph);
  firing->refusal_is_surprising = firing->was_verified = false;
  if (!may_fire(firing)) return FIRING_REFUSED;

  bool kept_shapes = graph->edits_keep_shapes;
  graph->edits_keep_shapes = kept_shapes || rule->keeps_shapes;
  FiringResult result = apply(firing);
  graph->edits_keep_shapes = kept_shapes;
  return result;
}

void firing_free(Firing *firing) {
  Context *context = firing->graph->context;
  arena_free(&firing->scratch);
  buffer_free(&firing->text);
  vec_free(context, &firing->results);
  vec_free(context, &firing->outputs);
  vec_free(context, &firing->nodes);
  overwritten_free(&firing->overwritten, context);
  verifier_free(&firing->verifier);
}
