#include "rewrite/worklist.h"

#include "graph/transaction.h"
#include "graph/verify.h"

// Looking at a node with more edges than this waits until all else is done, so that many edits
// around it cost one look.
enum { WIDE = 32 };

bool set_add_node(NodeSet *set, const Node *node) {
  while (set->count <= node->id / 64)
    if (!vec_push(node_context(node), set, 0)) return false;
  set->items[node->id / 64] |= (uint64_t)1 << node->id % 64;
  return true;
}

bool worklist_cover_nodes(Worklist *worklist) {
  size_t missing = worklist->graph->node_count - worklist->states.count;
  if (missing == 0) return true;
  if (!vec_reserve(worklist->graph->context, &worklist->states, missing)) return false;
  memset(worklist->states.items + worklist->states.count, 0, missing * sizeof(NodeState));
  worklist->states.count += missing;
  return true;
}

static NodeState *state_of(const Worklist *worklist, const Node *node) {
  return &worklist->states.items[node->id];
}

static uint32_t input_ops(const Node *node) {
  uint32_t bits = 0;
  for (size_t i = 0; i < node->input_count; i++) bits |= op_bit(node->inputs[i].producer->op);
  return bits;
}

// Makes the node wait for the first rule from `first_rule` on that seems to match at it.
static bool offer(Worklist *worklist, Node *node, size_t first_rule) {
  Candidates candidates = rule_index_find(&worklist->index, node);
  if (candidates.count == 0 || node->flags & (NODE_PSEUDO | NODE_REMOVED)) return true;
  NodeState *state = state_of(worklist, node);
  uint32_t absent_ops = ~input_ops(node);
  for (size_t i = 0; i < candidates.count; i++) {
    size_t rule = candidates.items[i].rule;
    if (candidates.items[i].input_ops & absent_ops || rule < first_rule) continue;
    if (state->awaited_rule && rule + 1 >= state->awaited_rule) break;
    RuleWork *work = &worklist->rules[rule];
    if (set_has_node(&work->settled, node) || !matcher_probe(&work->matcher, node)) continue;
    state->awaited_rule = (uint16_t)(rule + 1);
    if (rule < worklist->first_busy) worklist->first_busy = rule;
    return vec_push(worklist->graph->context, &work->waiting, node);
  }
  return !failed(worklist->graph->context);
}

// The last offered is the first tried.
static bool offer_in_order(Worklist *worklist, const NodeList *nodes) {
  for (size_t i = nodes->count; i-- > 0;) {
    nodes_prefetch(nodes, i - PREFETCH_DISTANCE);
    if (i >= PREFETCH_DISTANCE / 2)
      __builtin_prefetch(nodes->items[i - PREFETCH_DISTANCE / 2]->inputs);
    if (!offer(worklist, nodes->items[i], 0)) return false;
  }
  return true;
}

// Producers go first: otherwise the consumers of a chain would be moved once for each link.
static bool offer_body(Worklist *worklist, const Body *body) {
  if (body_is_in_order(body)) return offer_in_order(worklist, &body->nodes);
  NodeList order = {0};
  bool is_done = body_topological_order(body, &order) && offer_in_order(worklist, &order);
  vec_free(worklist->graph->context, &order);
  return is_done;
}

bool worklist_init(Worklist *worklist, Graph *graph, const Rule *rules, size_t count) {
  Context *context = graph->context;
  Arena empty = {.context = context};
  *worklist = (Worklist){.graph = graph,
                         .arena = empty,
                         .scratch = empty,
                         .index = {graph, rules, count, empty},
                         .first_busy = count};
  if (count > MAX_RULES)
    return fail(context, STATUS_FAILED, "at most %d rules can run together", MAX_RULES);
  worklist->rules = ARENA_NEW(&worklist->arena, RuleWork, count);
  for (size_t i = 0; i < count && !failed(context); i++) {
    matcher_init(&worklist->rules[i].matcher, &worklist->arena, &worklist->scratch,
                 &rules[i].query);
    // A rule's functions often look at the nodes of its captures.
    size_t reach = rules[i].query.depth + (rules[i].consult != NULL);
    if (reach > worklist->reach) worklist->reach = reach;
  }
  if (failed(context) || !rule_index_build(&worklist->index)) return false;
  if (worklist->index.indexed_count == 0) return true;
  if (!worklist_cover_nodes(worklist)) return false;
  for (size_t i = graph->bodies.count; i-- > 0;)
    if (!graph->bodies.items[i]->is_removed && !offer_body(worklist, graph->bodies.items[i]))
      return false;
  return true;
}

void worklist_free(Worklist *worklist) {
  Context *context = worklist->graph->context;
  for (size_t i = 0; worklist->rules && i < worklist->index.rule_count; i++) {
    vec_free(context, &worklist->rules[i].waiting);
    vec_free(context, &worklist->rules[i].settled);
    vec_free(context, &worklist->rules[i].refused);
    vec_free(context, &worklist->rules[i].is_refused);
  }
  vec_free(context, &worklist->states);
  vec_free(context, &worklist->changed);
  vec_free(context, &worklist->put_off);
  arena_free(&worklist->index.arena);
  arena_free(&worklist->scratch);
  arena_free(&worklist->arena);
}

static bool mark_changed(Worklist *worklist, Node *node) {
  NodeState *state = state_of(worklist, node);
  if (state->is_marked || !node_is_live(node)) return true;
  state->is_marked = true;
  return vec_push(worklist->graph->context, &worklist->changed, node);
}

static bool is_wide(const Node *node) {
  size_t count = node->input_count;
  for (const Edge *use = node->uses; use && count <= WIDE; use = use->next_use) count++;
  return count > WIDE;
}

static bool put_off(Worklist *worklist, Node *node) {
  NodeState *state = state_of(worklist, node);
  if (state->is_put_off) return true;
  state->is_put_off = true;
  return vec_push(worklist->graph->context, &worklist->put_off, node);
}

// Offers the changed nodes and their consumers within reach, level by level.
static bool spread(Worklist *worklist, bool puts_off) {
  NodeList *changed = &worklist->changed;
  for (size_t level = 0, at = 0; level < worklist->reach && at < changed->count; level++) {
    for (size_t end = changed->count; at < end; at++) {
      Node *node = changed->items[at];
      if (puts_off && is_wide(node)) {
        put_off(worklist, node);
        continue;
      }
      EACH_USE (use, node)
        if (use->port != PORT_CONTROL) mark_changed(worklist, use->consumer);
    }
  }
  while (changed->count) {
    Node *node = vec_pop(changed);
    state_of(worklist, node)->is_marked = false;
    if (puts_off && node->input_count > WIDE)
      put_off(worklist, node);
    else
      offer(worklist, node, 0);
  }
  return !failed(worklist->graph->context);
}

// A removed node keeps its mark, so that its inputs are gone through once.
static void mark_former_inputs(Worklist *worklist, const Node *removed) {
  NodeState *state = state_of(worklist, removed);
  for (size_t i = 0; !state->is_marked && i < node_edge_count(removed); i++)
    mark_changed(worklist, removed->inputs[i].producer);
  state->is_marked = true;
}

bool worklist_note_edits(Worklist *worklist, size_t first_edit) {
  size_t end = graph_edit_count(worklist->graph);
  if (first_edit == end) return true;
  if (!worklist_cover_nodes(worklist)) return false;
  worklist->edit_count++;
  for (size_t i = first_edit; i < end; i++) {
    Node *former_producer = NULL;
    Node *node = graph_edited_node(worklist->graph, i, &former_producer);
    if (node && node_is_live(node) &&
        !(rule_index_notice(&worklist->index, node) && mark_changed(worklist, node)))
      return false;
    // A node's other consumers matter only to a rule that has refused because of them.
    if (!worklist->has_refusals) continue;
    if (former_producer) mark_changed(worklist, former_producer);
    if (node && !node_is_live(node)) mark_former_inputs(worklist, node);
  }
  return spread(worklist, true);
}

bool worklist_pass_on(Worklist *worklist, size_t rule, Node *node) {
  return offer(worklist, node, rule + 1);
}

bool worklist_note_refusal(Worklist *worklist, size_t rule, Node *node) {
  RuleWork *work = &worklist->rules[rule];
  worklist->has_refusals = true;
  if (work->refused.count == 0) work->edits_at_refusal = worklist->edit_count;
  return set_has_node(&work->is_refused, node) ||
         (set_add_node(&work->is_refused, node) &&
          vec_push(worklist->graph->context, &work->refused, node));
}

static bool take_up_put_off(Worklist *worklist) {
  if (worklist->put_off.count == 0) return false;
  for (size_t i = 0; i < worklist->put_off.count; i++) {
    state_of(worklist, worklist->put_off.items[i])->is_put_off = false;
    mark_changed(worklist, worklist->put_off.items[i]);
  }
  worklist->put_off.count = 0;
  return spread(worklist, false);
}

static bool take_up_refused(Worklist *worklist) {
  for (size_t rule = 0; worklist->has_refusals && rule < worklist->index.rule_count; rule++) {
    RuleWork *work = &worklist->rules[rule];
    if (work->refused.count == 0 || work->edits_at_refusal == worklist->edit_count) continue;
    work->edits_at_refusal = worklist->edit_count;
    for (size_t i = work->refused.count; i-- > 0;) offer(worklist, work->refused.items[i], rule);
    return true;
  }
  return false;
}

// A rewrite goes on to a node's edges, and to its neighbours, which mostly lie beside it.
PREFETCHER void prefetch_surroundings(const NodeList *waiting) {
  enum { FAR = 8, NEAR = 4, LINE = 64 };
  if (waiting->count < FAR) return;
  uintptr_t far = (uintptr_t)waiting->items[waiting->count - FAR];
  for (uintptr_t at = far - sizeof(Node); at < far + 2 * sizeof(Node) + LINE; at += LINE)
    __builtin_prefetch((const void *)at); // NOLINT(performance-no-int-to-ptr): it may be no object.
  const Node *near = waiting->items[waiting->count - NEAR];
  __builtin_prefetch(near->inputs);
  __builtin_prefetch(near->uses);
}

Node *worklist_next(Worklist *worklist, size_t *rule) {
  while (keep_going(worklist->graph->context)) {
    if (worklist->first_busy == worklist->index.rule_count) {
      if (!take_up_put_off(worklist) && !take_up_refused(worklist)) break;
      continue;
    }
    NodeList *waiting = &worklist->rules[worklist->first_busy].waiting;
    if (waiting->count == 0) {
      worklist->first_busy++;
      continue;
    }
    prefetch_surroundings(waiting);
    Node *node = vec_pop(waiting);
    NodeState *state = state_of(worklist, node);
    if (state->awaited_rule != worklist->first_busy + 1) continue;
    state->awaited_rule = 0;
    *rule = worklist->first_busy;
    if (node_is_live(node) && !node->body->is_removed) return node;
  }
  return NULL;
}
