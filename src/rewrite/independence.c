// Roots that are replaced together may come to share nodes, which closes a cycle if one of them
// waits for another.
#include "rewrite/firing.h"

enum { MOST_ANCESTORS = 10000 };

// In a graph without cycles, nothing that a root uses can wait for that root.
static bool lies_below(const Matcher *match, const Node *root, const Node *node) {
  for (size_t i = 0; i < match->node_count; i++) {
    const MatchedNode *top = &match->nodes[i];
    while (top->parent != NO_PARENT) top = &match->nodes[top->parent];
    const Node *consumer = match->nodes[i].node;
    for (size_t j = 0; top->node == root && j < consumer->input_count; j++)
      if (consumer->inputs[j].producer == node) return true;
  }
  return false;
}

static bool add_ancestor(Context *context, Map *ancestors, Node *node) {
  return map_put(context, ancestors, (Str){(const char *)&node->id, sizeof node->id}, node);
}

static bool is_independent_of(Firing *firing, Node *root, const Node *other) {
  Context *context = firing->graph->context;
  Map ancestors = {0};
  bool holds = add_ancestor(context, &ancestors, root);
  for (size_t i = 0; holds && i < ancestors.entries.count; i++) {
    const Node *node = ancestors.entries.items[i].pointer;
    if (node == other)
      holds = firing_refuse(firing, "the root %s depends on the root %s", QUOTED(root->name),
                            QUOTED(other->name));
    else if (ancestors.entries.count > MOST_ANCESTORS)
      holds = firing_refuse(firing, "too much lies before %s to show that %s does not",
                            QUOTED(root->name), QUOTED(other->name));
    else if (!lies_below(firing->match, other, node))
      for (size_t j = 0; holds && j < node_edge_count(node); j++)
        holds = add_ancestor(context, &ancestors, node->inputs[j].producer);
  }
  map_free(context, &ancestors);
  return holds;
}

bool roots_are_independent(Firing *firing) {
  const Value *roots = firing->match->roots;
  size_t count = firing->match->query->root_count;
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < count; j++)
      if (i != j && !is_independent_of(firing, roots[i].node, roots[j].node)) return false;
  return true;
}
