// What becomes of the matched nodes below a root: their control edges, their effects, themselves.
#include "graph/build.h"
#include "rewrite/firing.h"

enum { MOST_EXAMINED_WAITS = 64 };

typedef struct {
  Firing *firing;
  const MatchedNode *nodes;
  size_t count;
  bool *is_retained; // The replacement, or a root that stays, still waits for it.
} Handover;

static bool is_inner(const Matcher *match, size_t index) {
  for (size_t i = 0; i < match->query->root_count; i++)
    if (match->roots[i].node == match->nodes[index].node) return false;
  return true;
}

// The first use of one of the node's values from outside the match. A crowd of control edges counts
// as one, since each firing would otherwise look through them all.
static const Edge *outside_use(const Matcher *match, const Node *node) {
  size_t waits = 0;
  EACH_USE (use, node)
    if (use->port == PORT_CONTROL ? ++waits > MOST_EXAMINED_WAITS
                                  : match_find_node(match, use->consumer) == NO_PARENT)
      return use;
  return NULL;
}

static bool refuse_for_use(Firing *firing, const Edge *use) {
  if (node_is_pseudo(use->consumer))
    return firing_refuse(firing, "%s is also an output", QUOTED(use->producer->name));
  return firing_refuse(firing, "%s has another consumer, %s", QUOTED(use->producer->name),
                       QUOTED(use->consumer->name));
}

bool inner_nodes_are_exclusive(Firing *firing) {
  const Matcher *match = firing->match;
  for (size_t i = 1; i < match->node_count; i++) {
    const Node *node = match->nodes[i].node;
    if (!is_inner(match, i) || node_is(node, "Const")) continue;
    const Edge *use = outside_use(match, node);
    if (use) return refuse_for_use(firing, use);
  }
  return true;
}

// Whether something waits for a node that is otherwise used only within the match.
static bool is_only_waited_for(const Matcher *match, const Node *node) {
  return !outside_use(match, node) && node_has_control_uses(node);
}

bool inner_nodes_have_ties(const Matcher *match) {
  for (size_t i = 1; i < match->node_count; i++) {
    const Node *node = match->nodes[i].node;
    if (node->control_count || node_has_effects(node) || is_only_waited_for(match, node))
      return true;
  }
  return false;
}

// A node may stand at several places of the match.
static void retain(const Handover *handover, const Node *node) {
  for (size_t i = 0; i < handover->count; i++) {
    if (handover->nodes[i].node != node || handover->is_retained[i]) continue;
    handover->is_retained[i] = true;
    for (size_t j = i + 1; j < handover->count; j++)
      if (handover->nodes[j].parent == (int)i) retain(handover, handover->nodes[j].node);
  }
}

// Returns a new node with effects, if there is one.
static const Node *retain_what_is_used(const Handover *handover, size_t root_count) {
  const Firing *firing = handover->firing;
  for (size_t i = root_count; i < firing->match->query->root_count; i++)
    retain(handover, firing->match->roots[i].node);
  for (size_t i = 0; i < firing->results.count; i++)
    retain(handover, firing->results.items[i].node);
  const Node *with_effects = NULL;
  for (uint32_t id = firing->first_new; id < firing->graph->node_count; id++) {
    const Node *node = graph_node_by_id(firing->graph, id);
    if (!node_is_live(node) || node_is_pseudo(node)) continue;
    if (node_has_effects(node)) with_effects = node;
    for (size_t i = 0; i < node_edge_count(node); i++) retain(handover, node->inputs[i].producer);
  }
  return with_effects;
}

static bool is_left_out(const Handover *handover, const Node *node) {
  int index = match_find_node(handover->firing->match, node);
  return index != NO_PARENT && !handover->is_retained[index] &&
         is_inner(handover->firing->match, (size_t)index) && node_is_live(node);
}

static Node *root_above(const Handover *handover, size_t index) {
  while (handover->nodes[index].parent != NO_PARENT) index = (size_t)handover->nodes[index].parent;
  return handover->nodes[index].node;
}

static bool flow_is_plain_above(const Handover *handover, size_t index) {
  for (int at = (int)index; at != NO_PARENT; at = handover->nodes[at].parent)
    if (node_has_trait(handover->nodes[at].node, TRAITS_FLOW)) return false;
  return true;
}

// Whether the root waits for nothing that the node does not, so that waiting for the root instead
// can neither close a cycle nor delay anything.
static bool root_only_follows(const Handover *handover, size_t index) {
  for (const MatchedNode *at = &handover->nodes[index]; at->parent != NO_PARENT;
       at = &handover->nodes[at->parent]) {
    const Node *consumer = handover->nodes[at->parent].node;
    for (size_t i = 0; i < node_edge_count(consumer); i++) {
      const Node *producer = consumer->inputs[i].producer;
      if (producer != at->node && !(node_is(producer, "Const") && producer->control_count == 0))
        return false;
    }
  }
  return flow_is_plain_above(handover, index);
}

// Whether nothing but control edges would keep the node in the graph.
static bool loses_its_consumers(const Handover *handover, size_t index) {
  for (const MatchedNode *at = &handover->nodes[index]; at->parent != NO_PARENT;
       at = &handover->nodes[at->parent])
    if (outside_use(handover->firing->match, at->node)) return false;
  return true;
}

static bool move_control_uses(const Handover *handover, size_t index) {
  Node *node = handover->nodes[index].node, *root = root_above(handover, index);
  if (!loses_its_consumers(handover, index) || !node_has_control_uses(node) ||
      !root_only_follows(handover, index))
    return true;
  Graph *graph = handover->firing->graph;
  return node_remove_control_input(graph, root, node) && node_move_control_uses(graph, node, root);
}

static bool absorb(const Handover *handover, size_t index) {
  const Node *node = handover->nodes[index].node;
  if (!loses_its_consumers(handover, index))
    return firing_refuse(handover->firing, "%s has effects, and is needed outside the match",
                         QUOTED(node->name));
  if (!move_control_uses(handover, index)) return false;
  return !node_has_control_uses(node) ||
         firing_refuse(handover->firing, "%s has effects, and other nodes wait for it",
                       QUOTED(node->name));
}

// The node must still run whenever its root does, and only once.
static bool keep_effects(const Handover *handover, size_t index, const Node *new_with_effects) {
  Firing *firing = handover->firing;
  Node *node = handover->nodes[index].node;
  if (new_with_effects || !flow_is_plain_above(handover, index))
    return firing_refuse_aloud(firing,
                               "%s has effects that the replacement might repeat or lose; if it "
                               "takes them over, say absorbs_effects = true",
                               QUOTED(node->name));
  retain(handover, node);
  return node_add_control_input(firing->graph, root_above(handover, index), node);
}

static bool copy_control_inputs(const Handover *handover, size_t index) {
  Graph *graph = handover->firing->graph;
  Node *node = handover->nodes[index].node, *root = root_above(handover, index);
  if (node->control_count && !flow_is_plain_above(handover, index))
    return firing_refuse(handover->firing,
                         "the control inputs of %s cannot move into another frame or branch",
                         QUOTED(node->name));
  if (node->control_count <= MOST_COPIED_CONTROLS)
    return node_copy_control_inputs(graph, root, node);
  if (node_has_trait(node, TRAIT_CONSTANT) || !loses_its_consumers(handover, index))
    return node_add_control_input(graph, root, node);
  Node *group = node_add(graph, (NodeSpec){.op = STR("NoOp"), .beside = node});
  return node_copy_control_inputs(graph, group, node) && node_add_control_input(graph, root, group);
}

bool inner_nodes_hand_over(Firing *firing, size_t root_count) {
  const Matcher *match = firing->match;
  Handover handover = {firing, match->nodes, match->node_count,
                       ARENA_NEW(&firing->scratch, bool, match->node_count)};
  if (!handover.is_retained) return false;
  const Node *new_with_effects = retain_what_is_used(&handover, root_count);

  bool holds = true;
  for (size_t i = 0; i < handover.count && holds; i++) {
    const Node *node = handover.nodes[i].node;
    if (!is_left_out(&handover, node)) continue;
    if (!node_has_effects(node))
      holds = move_control_uses(&handover, i);
    else if (firing->rule->absorbs_effects)
      holds = absorb(&handover, i);
    else
      holds = keep_effects(&handover, i, new_with_effects);
  }
  for (size_t i = 0; i < handover.count && holds; i++)
    if (is_left_out(&handover, handover.nodes[i].node)) holds = copy_control_inputs(&handover, i);
  return holds;
}

bool inner_nodes_remove(Firing *firing) {
  const Matcher *match = firing->match;
  for (size_t i = 1; i < match->node_count; i++) {
    Node *node = match->nodes[i].node;
    if (!node_is_live(node) || node->uses || !is_inner(match, i)) continue;
    if (firing->rule->absorbs_effects && node_has_effects(node))
      firing_remove_with_inputs(firing, node);
    else
      node_remove_unused(firing->graph, node);
  }
  return !failed(firing->graph->context);
}
