// Puts what a rule built in the place of what it matched.
#include "graph/replace.h"
#include "rewrite/firing.h"
#include "shapes/shapes.h"

static bool is_new(const Firing *firing, const Node *node) {
  return node->id >= firing->first_new;
}

// Notes the node's inputs, so that those can be removed that it leaves unused.
static bool note_inputs(Firing *firing, const Node *node) {
  firing->nodes.count = 0;
  for (size_t i = 0; i < node->input_count; i++)
    if (!vec_push(firing->graph->context, &firing->nodes, node->inputs[i].producer)) return false;
  return true;
}

static bool remove_unused_inputs(Firing *firing) {
  for (size_t i = 0; i < firing->nodes.count; i++) {
    Node *node = firing->nodes.items[i];
    if (node_is_live(node) && !node->uses) node_remove_unused(firing->graph, node);
  }
  return !failed(firing->graph->context);
}

bool firing_remove_with_inputs(Firing *firing, Node *node) {
  return note_inputs(firing, node) && node_remove(firing->graph, node) &&
         remove_unused_inputs(firing);
}

// How many outputs the node has up to its last used one.
static size_t used_output_count(const Node *node) {
  int32_t last = PORT_CONTROL;
  EACH_USE (use, node)
    if (use->port > last) last = use->port;
  return (size_t)last + 1;
}

static bool output_is_used(Value value) {
  EACH_USE (use, value.node)
    if (use->port == value.port) return true;
  return false;
}

// Whether the node goes, and not only the one output that the pattern selects.
static bool replaces_node(Value root) {
  return root.port == PORT_UNSPECIFIED || (root.port == 0 && used_output_count(root.node) <= 1);
}

static Value replaced_value(Value root) {
  return node_output(root.node, root.port == PORT_UNSPECIFIED ? 0 : root.port);
}

// Lists what stands for each output of the root. A lone new node stands for all of them.
static bool list_outputs(Firing *firing, const Node *root, const Value *values, size_t count,
                         bool is_whole_node) {
  size_t needed = used_output_count(root), given = count;
  if (is_whole_node) {
    int64_t output_count = node_output_count(values->node);
    given = output_count < 0 ? 1 : (size_t)output_count;
  }
  if (needed > PORT_SPELLED)
    return firing_refuse(firing, "%s has an unknown op, so its outputs have no numbers",
                         QUOTED(root->name));
  if (needed > given)
    return firing_refuse(firing, "output %zu of %s is used, and the replacement has none for it",
                         needed - 1, QUOTED(root->name));

  Context *context = firing->graph->context;
  ValueList *outputs = &firing->outputs;
  outputs->count = 0;
  if (needed == 0 && (given == 0 || node_output_count(root) == 0))
    return vec_push(context, outputs, node_output(values->node, PORT_CONTROL));
  for (size_t i = 0; i < needed || i == 0; i++)
    if (!vec_push(context, outputs,
                  is_whole_node ? node_output(values->node, (int32_t)i) : values[i]))
      return false;
  return true;
}

static bool bypasses_identity(Value old, Value value) {
  return node_is(old.node, "Identity") && value_equal(value, node_input(old.node, 0));
}

static bool check_value(Firing *firing, Value old, Value value) {
  Context *context = firing->graph->context;
  if (value.node->body != old.node->body)
    return fail(context, STATUS_FAILED, "the replacement, %s, is in another body",
                LABEL(value.node));
  if (value.node == old.node) return firing_refuse(firing, "the replacement is the node itself");
  if (value.port == PORT_CONTROL) return true;
  if (bypasses_identity(old, value))
    return !node_bypass_needs_identity(old.node, value) ||
           firing_refuse(firing, "another Identity would have to take its place");
  DType had = dtype_base(value_dtype(old)), has = dtype_base(value_dtype(value));
  if (had && has && had != has)
    return fail(context, STATUS_FAILED, "the replacement is %s, but what it replaces is %s",
                dtype_name(has), dtype_name(had));
  return true;
}

// Refuses or fails unless the values can replace the root. Leaves them in Firing.outputs.
static bool plan_root(Firing *firing, Value root, const Value *values, size_t count,
                      bool is_whole_node) {
  if (replaces_node(root)) {
    if (!list_outputs(firing, root.node, values, count, is_whole_node)) return false;
  } else {
    if (!output_is_used(root))
      return firing_refuse(firing, "output %d of %s is not used", root.port,
                           QUOTED(root.node->name));
    firing->outputs.count = 0;
    if (!vec_push(firing->graph->context, &firing->outputs, values[0])) return false;
  }
  return check_value(firing, replaced_value(root), firing->outputs.items[0]) &&
         copies_can_stay(firing, replaced_value(root));
}

// For the verifier: each used output of the root, or else its first, with what is planned for it.
// Each look goes through the root's uses, so it stops once the region is too large to verify.
static bool pair_outputs(Firing *firing, Value root) {
  if (!firing->rule->is_verified) return true;
  Region *region = &firing->verifier.region;
  bool is_whole_node = replaces_node(root);
  for (size_t i = 0; i < firing->outputs.count && region->originals.count <= MOST_REGION_VALUES;
       i++) {
    Value old = is_whole_node ? node_output(root.node, (int32_t)i) : root;
    Value value = firing->outputs.items[i];
    if (value.port != PORT_CONTROL && (firing->outputs.count == 1 || output_is_used(old)) &&
        !region_pair(region, firing->graph->context, old, value))
      return false;
  }
  return true;
}

static bool reads_state(const Node *node) {
  for (size_t i = 0; i < node->input_count; i++)
    if (dtype_is_ref(value_dtype(node_input(node, i)))) return true;
  return node_has_effects(node);
}

// A value that the match starts from, and that tells its frame and its branch.
static Value source_of_match(const Matcher *match) {
  for (size_t i = 0; i < match->node_count; i++) {
    const Node *node = match->nodes[i].node;
    for (size_t j = 0; j < node->input_count; j++)
      if (match_find_node(match, node->inputs[j].producer) == NO_PARENT) return node_input(node, j);
  }
  return (Value){0};
}

// The root's control inputs go to its replacement, but must also hold back the new nodes before
// that which read state. And what is built on constants alone must stay in the root's loop or
// branch.
static bool tie_new_nodes(Firing *firing, const Node *root, Node *replacement) {
  Graph *graph = firing->graph;
  bool has_old_input = false;
  for (uint32_t id = firing->first_new, end = graph->node_count; id < end; id++) {
    Node *node = graph_node_by_id(graph, id);
    if (!node_is_live(node) || node_is_pseudo(node) || node->body != root->body) continue;
    for (size_t i = 0; i < node->input_count; i++) {
      const Node *producer = node->inputs[i].producer;
      if (producer == root && (node->uses || node == replacement))
        return fail(graph->context, STATUS_FAILED,
                    "the replacement uses the node that it replaces; insert_after keeps that node");
      has_old_input |= !is_new(firing, producer);
    }
    if (root->control_count && node != replacement && reads_state(node))
      node_copy_control_inputs(graph, node, root);
  }
  if (has_old_input || !is_new(firing, replacement) || !graph_has_trait(graph, TRAIT_SWITCH))
    return !failed(graph->context);
  Value source = source_of_match(firing->match);
  return source.node ? node_wait_for_value(graph, replacement, source) : !failed(graph->context);
}

// The shapes that follow from an integer may depend on its value as well.
static bool provably_keeps_shapes(const Firing *firing, Value old) {
  Value value = firing->outputs.items[0];
  if (firing->outputs.count > 1 || value.port == PORT_CONTROL) return false;
  if (bypasses_identity(old, value)) return true;
  if (dtype_class(value_dtype(old)) != DTYPE_FLOATING) return false;
  Shape shape = value_shape(old);
  return shape.rank != RANK_UNKNOWN && shape_equal(shape, value_shape(value));
}

// `first_new` says which nodes are free to take the root's name.
static bool replace_root(Firing *firing, Value root, uint32_t first_new) {
  Graph *graph = firing->graph;
  const ValueList *outputs = &firing->outputs;
  if (!copies_keep(firing, replaced_value(root))) return false;
  bool kept_shapes = graph->edits_keep_shapes;
  if (!kept_shapes && graph->has_output_shapes)
    graph->edits_keep_shapes = provably_keeps_shapes(firing, replaced_value(root));
  if (!replaces_node(root)) {
    value_replace_uses(graph, root, outputs->items[0]);
    if (!root.node->uses) node_remove_unused(graph, root.node);
  } else if (note_inputs(firing, root.node) &&
             (firing->first_new == graph->node_count ||
              tie_new_nodes(firing, root.node, outputs->items[0].node)) &&
             node_replace_values(graph, root.node, outputs->items, outputs->count, first_new)) {
    remove_unused_inputs(firing);
  }
  graph->edits_keep_shapes = kept_shapes;
  return !failed(graph->context);
}

static bool replace_one_root(Firing *firing, bool is_whole_node, bool has_ties) {
  Value root = firing->match->roots[0];
  const ValueList *results = &firing->results;
  if (root.port != PORT_UNSPECIFIED && results->count > 1)
    return fail(firing->graph->context, STATUS_FAILED,
                "the pattern selects one output, but the replacement has %zu", results->count);
  return plan_root(firing, root, results->items, results->count, is_whole_node) &&
         pair_outputs(firing, root) && firing_verify(firing) &&
         (!has_ties || inner_nodes_hand_over(firing, 1)) &&
         replace_root(firing, root, firing->first_new);
}

static bool replace_several_roots(Firing *firing, bool has_ties) {
  const Value *roots = firing->match->roots, *results = firing->results.items;
  size_t count = firing->results.count;
  if (count > firing->match->query->root_count)
    return fail(firing->graph->context, STATUS_FAILED,
                "the pattern has %zu roots, but the replacement has %zu values",
                firing->match->query->root_count, count);
  for (size_t i = 0; i < count; i++)
    if (!plan_root(firing, roots[i], &results[i], 1, false) || !pair_outputs(firing, roots[i]))
      return false;
  if (!firing_verify(firing) || (has_ties && !inner_nodes_hand_over(firing, count))) return false;

  for (size_t i = 0; i < count; i++) {
    uint32_t first_new = firing->first_new;
    for (size_t earlier = 0; earlier < i; earlier++)
      if (results[earlier].node == results[i].node) first_new = firing->graph->node_count;
    if (!plan_root(firing, roots[i], &results[i], 1, false) ||
        !replace_root(firing, roots[i], first_new))
      return false;
  }
  return true;
}

bool firing_replace(Firing *firing, const Template *template, bool has_ties) {
  region_clear(&firing->verifier.region);
  if (firing->match->query->root_count > 1) return replace_several_roots(firing, has_ties);
  Value first = firing->results.items[0];
  bool is_whole_node = firing->results.count == 1 && first.port == 0 &&
                       template->results[0].port == PORT_UNSPECIFIED && is_new(firing, first.node);
  return replace_one_root(firing, is_whole_node, has_ties);
}

bool firing_insert_after(Firing *firing) {
  const Matcher *match = firing->match;
  bool is_by_root = match->query->root_count > 1 || match->roots[0].port != PORT_UNSPECIFIED;
  if (is_by_root && firing->results.count > match->query->root_count)
    return fail(firing->graph->context, STATUS_FAILED,
                "there are more values to insert than roots");
  bool has_inserted = false;
  for (size_t i = 0; i < firing->results.count; i++) {
    Value old = is_by_root ? replaced_value(match->roots[i])
                           : node_output(match->roots[0].node, (int32_t)i);
    if (value_equal(old, firing->results.items[i])) continue;
    if (!value_insert_after(firing->graph, old, firing->results.items[i], firing->first_new))
      return false;
    has_inserted = true;
  }
  return has_inserted || firing_refuse(firing, "what it would insert is the node itself");
}
