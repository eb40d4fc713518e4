#include "rewrite/matcher.h"

// Each attempt earns some steps, and may spend what earlier ones left, up to a limit. So one hard
// node can be matched, and a graph full of them is soon done with. A wide node brings its own.
enum { MOST_STEPS = 100000, STEPS_PER_ATTEMPT = 1000, STEPS_PER_INPUT = 8 };

enum { LOOK_AHEAD = 8 };

// What is left to match. Goals are linked through the C stack, so that returning backtracks.
typedef struct Goal {
  const struct Goal *next;
  const Pattern *op; // Its inputs from order[done] on. NULL for the roots from `done` on.
  size_t done;
  int parent;
  bool permutes;
} Goal;

static bool match_value(Matcher *matcher, const Pattern *pattern, Value value, int parent,
                        const Goal *goal);

static bool miss(Matcher *matcher, MissKind kind, const Pattern *pattern, Value value) {
  size_t progress = 4 * matcher->node_count + matcher->trail_count + (kind != MISS_OP);
  Miss *closest = matcher->miss;
  if (closest && (closest->kind == MISS_NONE || progress > closest->progress))
    *closest = (Miss){.kind = kind, .progress = progress, .pattern = pattern, .value = value};
  return false;
}

static bool may_go_on(const Matcher *matcher) {
  return !matcher->gave_up && !failed(matcher->scratch->context);
}

static bool take_step(Matcher *matcher) {
  if (++matcher->steps > matcher->step_limit + STEPS_PER_INPUT * matcher->widest)
    matcher->gave_up = true;
  return !matcher->gave_up && keep_going(matcher->scratch->context);
}

static size_t listed_input_count(const Pattern *op) {
  return op->part_count - (op->rest != NULL);
}

// Whether one of the op's first `count` inputs, in the order of matching, took this position.
static bool is_taken(const Matcher *matcher, const Pattern *op, size_t count, size_t position) {
  for (size_t i = 0; i < count; i++)
    if (matcher->positions[op->order[i]->index] == position) return true;
  return false;
}

Value match_next_of_rest(const Matcher *matcher, const Binding *rest, size_t *position) {
  while (is_taken(matcher, rest->op, listed_input_count(rest->op), *position)) ++*position;
  return node_input(rest->value.node, (*position)++);
}

static bool rests_are_equal(const Matcher *matcher, const Binding *a, const Binding *b) {
  for (size_t i = 0, j = 0;;) {
    Value value = match_next_of_rest(matcher, a, &i);
    if (!value_equal(value, match_next_of_rest(matcher, b, &j))) return false;
    if (!value.node) return true;
  }
}

// The capture stays bound until the op's match_value returns or its next input is tried.
static bool bind_rest(Matcher *matcher, const Pattern *op, Node *node) {
  if (!op->rest || op->rest->capture == NO_CAPTURE) return true;
  Binding *bound = &matcher->bindings[op->rest->capture];
  Binding rest = {.is_bound = true, .value = node_output(node, 0), .op = op};
  if (bound->is_bound)
    return rests_are_equal(matcher, bound, &rest) || miss(matcher, MISS_REST, op->rest, rest.value);
  *bound = rest;
  matcher->trail[matcher->trail_count++] = op->rest->capture;
  return true;
}

static bool match_root(Matcher *matcher, size_t root, Node *node) {
  for (size_t i = 0; i < root; i++)
    if (matcher->roots[i].node == node) return false;
  const Pattern *pattern = &matcher->query->roots[root];
  matcher->roots[root] = node_output(node, pattern->port);
  Value value = node_output(node, pattern->port == PORT_UNSPECIFIED ? 0 : pattern->port);
  return match_value(matcher, pattern, value, NO_PARENT, &(Goal){.done = root + 1});
}

static Edge *use_at(const Node *node, Bookmark mark) {
  bool holds = mark.consumer && node_is_live(mark.consumer) &&
               node_input(mark.consumer, mark.index).node == node;
  return holds ? &mark.consumer->inputs[mark.index] : node->uses;
}

// The first of the next few uses that a rewrite with this one is likely to leave in place.
static Bookmark bookmark_after(const Matcher *matcher, const Edge *use) {
  const Edge *next = use;
  for (int i = 0; i < LOOK_AHEAD; i++) {
    next = next->next_use ? next->next_use : use->producer->uses;
    if (next->consumer != use->consumer && match_find_node(matcher, next->consumer) == NO_PARENT)
      break;
  }
  return (Bookmark){next->consumer, edge_index(next)};
}

// Tries the node and what consumes it, up to `depth` edges away, as a root. It goes round the uses
// from where the last search stopped, so that pairing off a million siblings is one trip.
static bool search_root(Matcher *matcher, size_t root, Node *node, size_t depth, Bookmark *mark) {
  if (node_is_pseudo(node) && !(node->flags & NODE_ARGUMENT)) return false;
  const Graph *graph = node->body->graph;
  size_t version = graph->version;
  if (!node_is_pseudo(node) && pattern_admits(&matcher->query->roots[root], node->op) &&
      match_root(matcher, root, node))
    return true;
  // A handler that edits the graph may have changed the list of uses.
  if (depth == 0 || graph->version != version || !node->uses) return false;
  const Edge *first = use_at(node, *mark), *use = first;
  do {
    if (!take_step(matcher)) return false;
    const Edge *next = use->next_use ? use->next_use : node->uses;
    *mark = bookmark_after(matcher, use);
    if (use->port != PORT_CONTROL &&
        search_root(matcher, root, use->consumer, depth - 1, &(Bookmark){0}))
      return true;
    use = next;
  } while (graph->version == version && use != first);
  return false;
}

static bool match_roots(Matcher *matcher, size_t root) {
  const Query *query = matcher->query;
  if (!matcher->handler) return true;
  if (root == query->root_count) return matcher->handler(matcher, matcher->handler_data);
  Value shared = matcher->bindings[query->links[root].capture].value;
  return search_root(matcher, root, shared.node, query->links[root].depth,
                     &matcher->bookmarks[root]) ||
         miss(matcher, MISS_ROOT, &query->roots[root], shared);
}

// Tries the position that the pattern gives an input first, and then any other that is free.
static bool match_input(Matcher *matcher, const Goal *goal) {
  const Pattern *op = goal->op, *part = op->order[goal->done];
  const Node *node = matcher->nodes[goal->parent].node;
  Goal after = *goal;
  after.done++;

  size_t own = (size_t)(part - op->parts);
  if (op->rest && part > op->rest) own += node->input_count - op->part_count;
  Value tried = {0};
  if (!goal->permutes || !is_taken(matcher, op, goal->done, own)) {
    tried = node_input(node, own);
    matcher->positions[part->index] = (uint32_t)own;
    if (match_value(matcher, part, tried, goal->parent, &after)) return true;
  }
  for (uint32_t i = 0; goal->permutes && i < node->input_count && may_go_on(matcher); i++) {
    if (value_equal(node_input(node, i), tried) || is_taken(matcher, op, goal->done, i)) continue;
    matcher->positions[part->index] = i;
    if (match_value(matcher, part, node_input(node, i), goal->parent, &after)) return true;
  }
  return false;
}

static bool reach(Matcher *matcher, const Goal *goal) {
  for (; goal->op; goal = goal->next) {
    if (goal->done < listed_input_count(goal->op)) return match_input(matcher, goal);
    if (!bind_rest(matcher, goal->op, matcher->nodes[goal->parent].node)) return false;
  }
  return match_roots(matcher, goal->done);
}

// TensorFlow does not call Maximum and Minimum commutative, but whoever writes a pattern does.
static bool inputs_permute(const Node *node) {
  const OpDef *def = node->op->def;
  return node->input_count > 1 && def && def->input_count <= 2 &&
         (node_is_commutative(node) || node_has_trait(node, TRAIT_NEARLY_COMMUTATIVE));
}

static bool match_parts(Matcher *matcher, const Pattern *pattern, Value value, int parent,
                        const Goal *goal) {
  if (pattern->part_count == 0) return reach(matcher, goal);
  if (pattern->kind == PATTERN_CHOICE) {
    for (size_t i = 0; i < pattern->part_count; i++)
      if (match_value(matcher, &pattern->parts[i], value, parent, goal)) return true;
    return false;
  }
  size_t count = value.node->input_count, listed = listed_input_count(pattern);
  if (pattern->rest ? count < listed : count != listed)
    return miss(matcher, MISS_INPUT_COUNT, pattern, value);
  if (count > matcher->widest) matcher->widest = count;
  return reach(matcher, &(Goal){.next = goal,
                                .op = pattern,
                                .parent = (int)matcher->node_count - 1,
                                .permutes = inputs_permute(value.node)});
}

static bool conditions_hold(Matcher *matcher, const Pattern *pattern, Value value) {
  for (const Condition *condition = pattern->conditions; condition; condition = condition->next) {
    if (condition_holds(matcher, condition, value)) continue;
    if (!matcher->miss) return false;
    Miss *closest = matcher->miss;
    miss(matcher, MISS_CONDITION, pattern, value);
    if (closest->kind == MISS_CONDITION && !closest->condition) {
      closest->condition = condition;
      if (condition->capture != NO_CAPTURE) closest->bound = matcher->bindings[condition->capture];
    }
    return false;
  }
  return true;
}

static bool node_fits(Matcher *matcher, const Pattern *pattern, Value value, int parent) {
  bool is_part = pattern->kind == PATTERN_OP || pattern->kind == PATTERN_CONSTANT;
  if (is_part && (node_is_pseudo(value.node) || !pattern_admits(pattern, value.node->op)))
    return miss(matcher, MISS_OP, pattern, value);
  if (pattern->port == PORT_UNSPECIFIED ? is_part && value.port != 0 : value.port != pattern->port)
    return miss(matcher, MISS_PORT, pattern, value);
  if (is_part && parent != NO_PARENT && value.node->flags & NODE_FED)
    return miss(matcher, MISS_FED, pattern, value);
  if (is_part || (parent == NO_PARENT && pattern->kind == PATTERN_VALUE))
    matcher->nodes[matcher->node_count++] = (MatchedNode){value.node, parent};
  return true;
}

// Matches the value and then the goal. Either way it leaves the captures as it found them.
static bool match_value(Matcher *matcher, const Pattern *pattern, Value value, int parent,
                        const Goal *goal) {
  if (!value.node || !take_step(matcher)) return false;
  size_t node_count = matcher->node_count, trail_count = matcher->trail_count;
  bool matches = node_fits(matcher, pattern, value, parent) &&
                 conditions_hold(matcher, pattern, value) &&
                 match_parts(matcher, pattern, value, parent, goal);
  matcher->node_count = node_count;
  while (matcher->trail_count > trail_count)
    matcher->bindings[matcher->trail[--matcher->trail_count]].is_bound = false;
  return matches;
}

bool matcher_init(Matcher *matcher, Arena *arena, Arena *scratch, const Query *query) {
  *matcher = (Matcher){
      .query = query,
      .scratch = scratch,
      .bindings = ARENA_NEW(arena, Binding, query->capture_count),
      .roots = ARENA_NEW(arena, Value, query->root_count),
      .bookmarks = ARENA_NEW(arena, Bookmark, query->root_count),
      .nodes = ARENA_NEW(arena, MatchedNode, query->size),
      .positions = ARENA_NEW(arena, uint32_t, query->size),
      .trail = ARENA_NEW(arena, int, query->capture_count),
      .step_limit = MOST_STEPS,
  };
  return !failed(arena->context);
}

bool matcher_run(Matcher *matcher, Node *node, MatchHandler handler, void *data) {
  arena_reset(matcher->scratch);
  if (matcher->miss) *matcher->miss = (Miss){0};
  matcher->handler = handler;
  matcher->handler_data = data;
  size_t left = matcher->step_limit > matcher->steps ? matcher->step_limit - matcher->steps : 0;
  matcher->step_limit =
      left < MOST_STEPS - STEPS_PER_ATTEMPT ? left + STEPS_PER_ATTEMPT : MOST_STEPS;
  matcher->steps = matcher->widest = 0;
  matcher->gave_up = false;
  if (match_root(matcher, 0, node)) return true;
  if (!matcher->gave_up) return false;
  if (matcher->miss)
    *matcher->miss = (Miss){MISS_GAVE_UP, matcher->miss->progress, .value = node_output(node, 0)};
  return false;
}

bool matcher_probe(Matcher *matcher, Node *node) {
  return matcher_run(matcher, node, NULL, NULL) || matcher->gave_up;
}

int match_find_node(const Matcher *match, const Node *node) {
  for (size_t i = 0; i < match->node_count; i++)
    if (match->nodes[i].node == node) return (int)i;
  return NO_PARENT;
}
