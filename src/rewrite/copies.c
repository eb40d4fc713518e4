// Where something may overwrite a buffer, a node that computes from it also takes a copy, at a
// time that others can wait for. A replacement must do the same.
#include "graph/build.h"
#include "graph/replace.h"
#include "rewrite/firing.h"

static bool has_overwritten_buffers(Firing *firing) {
  if (!firing->knows_overwritten) overwritten_find(&firing->overwritten, firing->graph);
  firing->knows_overwritten = true;
  return firing->overwritten.marks.count;
}

// Whether the match gives the very buffer of `value` already.
static bool only_forwards(Value old, Value value, size_t most_steps) {
  for (; most_steps-- && node_has_trait(old.node, TRAIT_FORWARDS | TRAIT_RESHAPES);) {
    old = node_input(old.node, (size_t)old.port);
    if (!old.node || value_equal(old, value)) return old.node;
  }
  return false;
}

static bool needs_copy(Firing *firing, Value old, Value value) {
  if (value.port == PORT_CONTROL || value.node->id >= firing->first_new ||
      !has_overwritten_buffers(firing) || dtype_is_ref(value_dtype(old)))
    return false;
  return (is_overwritten(&firing->overwritten, old.node) ||
          is_overwritten(&firing->overwritten, value.node)) &&
         !only_forwards(old, value, firing->match->node_count);
}

static bool replacement_reads(const Firing *firing, Value value) {
  for (size_t i = 0; i < firing->outputs.count; i++)
    if (value_equal(firing->outputs.items[i], value)) return true;
  for (uint32_t id = firing->first_new; id < firing->graph->node_count; id++) {
    const Node *node = graph_node_by_id(firing->graph, id);
    if (node_is_live(node) && node_takes_value(node, value)) return true;
  }
  return false;
}

static bool is_used_outside(const Matcher *match, const Node *node) {
  EACH_USE (use, node)
    if (match_find_node(match, use->consumer) == NO_PARENT) return true;
  return false;
}

// A write may come after an inner node that others use, and so before its replacement.
static bool reads_in_time(Firing *firing, const Node *root) {
  const Matcher *match = firing->match;
  for (size_t i = 0; i < match->node_count; i++) {
    const Node *node = match->nodes[i].node;
    if (node == root || node_has_trait(node, TRAIT_FORWARDS | TRAIT_RESHAPES)) continue;
    for (uint32_t j = 0; j < node->input_count; j++) {
      Value input = node_input(node, j);
      if (is_overwritten(&firing->overwritten, input.node) && is_used_outside(match, node) &&
          replacement_reads(firing, input))
        return firing_refuse(firing, "%s may be overwritten once %s has read it",
                             QUOTED(input.node->name), QUOTED(node->name));
    }
  }
  return true;
}

bool copies_can_stay(Firing *firing, Value old) {
  if (!has_overwritten_buffers(firing)) return !failed(firing->graph->context);
  Value value = firing->outputs.items[0];
  DType dtype = dtype_base(value_dtype(old));
  bool is_plain_data = dtype && dtype != DT_STRING && dtype != DT_RESOURCE && dtype != DT_VARIANT;
  if (needs_copy(firing, old, value) && (node_has_trait(old.node, TRAIT_COPIES) || !is_plain_data))
    return firing_refuse(firing, "it is a copy, and %s may be overwritten",
                         QUOTED(value.node->name));
  return reads_in_time(firing, old.node);
}

bool copies_keep(Firing *firing, Value old) {
  Value *value = &firing->outputs.items[0];
  if (needs_copy(firing, old, *value)) {
    NodeSpec copy = {.op = STR("Snapshot"), .beside = old.node, INPUTS(*value)};
    *value = node_output(node_add(firing->graph, copy), 0);
  }
  if (value->node && is_overwritten(&firing->overwritten, old.node))
    overwritten_add(&firing->overwritten, value->node);
  return !failed(firing->graph->context);
}
