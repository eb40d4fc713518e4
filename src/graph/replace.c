#include "graph/replace.h"

#include "graph/build.h"
#include "graph/internal.h"
#include "graph/keep.h"

// Where the data edges of one node go.
typedef struct {
  Node *old;
  int32_t first_port; // values[0] stands for this output.
  const Value *values;
  size_t count;
  uint32_t first_spared; // Consumers from this id on stay as they are,
  const Node *spared;    // as does this one.
  bool spares_anchors, moves_fed_anchors;
} Move;

static bool is_spared(const Move *move, const Node *consumer) {
  if (consumer->flags & NODE_ANCHOR)
    return move->spares_anchors || (is_fed_anchor(consumer) && !move->moves_fed_anchors);
  return consumer == move->spared ||
         (consumer->id >= move->first_spared && !node_is_pseudo(consumer));
}

static bool check_new_type(Edge *use, Value value) {
  if (!(use->consumer->flags & NODE_ANCHOR))
    return check_input_type(use->consumer, edge_index(use), value);
  DType expected = dtype_base(value_dtype(edge_value(use))), actual = value_dtype(value);
  return dtype_fits(actual, expected) ||
         node_fail(use->consumer, STATUS_FAILED, "it is %s, but %s gives %s", dtype_name(expected),
                   QUOTED(value.node->name), dtype_name(actual));
}

static bool move_uses(const Move *move) {
  Value compared = {0};
  bool same_type = false;
  for (Edge *use = move->old->uses, *next; use; use = next) {
    next = use->next_use;
    Node *consumer = use->consumer;
    Value old = edge_value(use);
    size_t index = (size_t)((int64_t)old.port - move->first_port);
    if (old.port == PORT_CONTROL || index >= move->count || is_spared(move, consumer)) continue;
    Value value = move->values[index];
    if (value_equal(old, value)) continue;
    if (!value_equal(old, compared)) {
      compared = old;
      same_type = value_dtype(old) == value_dtype(value);
    }
    if ((!same_type && !check_new_type(use, value)) ||
        ((consumer->flags & NODE_ANCHOR) && !suspect(consumer)) ||
        !note_new_input(consumer, old, value) || !raw_set_edge(use, value))
      return false;
  }
  return true;
}

static Move move_of(Value old, const Value *replacement) {
  return (Move){.old = old.node,
                .first_port = old.port,
                .values = replacement,
                .count = 1,
                .first_spared = UINT32_MAX,
                .spared = replacement->node};
}

static bool check_pair(Graph *graph, Value old, Value replacement) {
  if (failed(graph->context)) return false;
  if (old.node->body->graph != graph)
    return node_fail(old.node, STATUS_FAILED, "it is in another graph");
  return check_data_value(old.node->body, old) && check_data_value(old.node->body, replacement);
}

bool value_move_uses(Graph *graph, Value old, Value replacement) {
  Move move = move_of(old, &replacement);
  return check_pair(graph, old, replacement) && move_uses(&move);
}

bool value_insert_after(Graph *graph, Value old, Value inserted, uint32_t first_new) {
  if (!check_pair(graph, old, inserted)) return false;
  Move move = move_of(old, &inserted);
  move.first_spared = first_new;
  move.spares_anchors = old.node->input_count == 0;
  return move_uses(&move);
}

static bool consumes(const Node *consumer, const Node *producer) {
  for (uint32_t i = 0; i < node_edge_count(consumer); i++)
    if (consumer->inputs[i].producer == producer) return true;
  return false;
}

static bool has_data_uses(const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL) return true;
  return false;
}

// A value of unknown type, such as an unknown op's, has the type of the one that it replaces.
static Node *add_carrier(Graph *graph, const Node *old, int32_t port, Value value) {
  if (value.port == PORT_CONTROL) {
    Node *carrier = node_add(graph, (NodeSpec){.op = STR("NoOp"), .beside = old});
    return node_add_control_input(graph, carrier, value.node) ? carrier : NULL;
  }
  DType type = value_dtype(value);
  if (type == DT_INVALID) type = value_dtype(node_output((Node *)old, port));
  return node_add(
      graph,
      (NodeSpec){.op = STR("Identity"),
                 .beside = old,
                 INPUTS(value),
                 ATTRS({TYPE_ATTR, type == DT_INVALID ? (Attr){0} : attr_type(dtype_base(type))})});
}

bool value_replace_uses(Graph *graph, Value old, Value replacement) {
  if (!check_pair(graph, old, replacement)) return false;
  Node *node = old.node;
  bool has_control_edges = node->control_count || node_has_control_uses(node);
  if (!has_control_edges || replacement.node == node || consumes(replacement.node, node))
    return value_move_uses(graph, old, replacement);

  // Only a new node that nothing uses yet can take on control edges without holding up others.
  bool can_carry =
      node_is_new(replacement.node) && !replacement.node->uses && !node_is_pseudo(replacement.node);
  if (!can_carry) replacement = node_output(add_carrier(graph, node, old.port, replacement), 0);
  if (!node_copy_control_inputs(graph, replacement.node, node) ||
      !value_move_uses(graph, old, replacement))
    return false;
  return has_data_uses(node) || node_has_effects(node) ||
         node_move_control_uses(graph, node, replacement.node);
}

// Asks the op first, which spares most nodes a look at their attributes.
static bool is_reference(Value value) {
  const OpDef *def = value.node->op->def;
  for (uint32_t i = 0; def && i < def->output_count; i++)
    if (def->outputs[i].is_ref) return dtype_is_ref(value_dtype(value));
  return false;
}

// Either list may be huge, so both are searched in step.
bool node_takes_value(const Node *node, Value value) {
  const Edge *use = value.node->uses;
  for (uint32_t i = 0; use && i < node->input_count; i++, use = use->next_use)
    if (value_equal(node_input(node, i), value) ||
        (use->consumer == node && use->port == value.port))
      return true;
  return false;
}

bool use_would_repeat_branch_input(const Edge *use, Value value) {
  return node_has_trait(use->consumer, TRAIT_BRANCH) && use->port != PORT_CONTROL &&
         edge_index(use) > 0 && node_takes_value(use->consumer, value);
}

bool node_bypass_needs_identity(const Node *old, Value value) {
  if (old->control_count || (old->flags & NODE_KEPT) || node_may_be_output(old)) return true;
  EACH_USE (use, old)
    if (use->port == PORT_CONTROL || (use->consumer->flags & NODE_ANCHOR) ||
        (use->port == 0 && use_would_repeat_branch_input(use, value)))
      return true;
  // Reading a reference takes a snapshot, which its consumers must still get.
  return is_reference(value) && !is_reference(node_output((Node *)old, 0));
}

// The attributes that say where, and with which others, a node is placed or compiled.
static bool inherit_placement(Graph *graph, Node *node, const Node *old) {
  static const char *const names[] = {
      "_class",    "_tpu_replicate",    "_xla_outside_compilation", "_XlaCompile",
      "_XlaScope", "_replication_info", "_xla_compile_device_type",
  };
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(old);
       graph->has_internal_attrs && attr_cursor_next(&cursor, &attr);)
    for (size_t i = 0; i < COUNT_OF(names); i++)
      if (str_is(attr.name, names[i]) && !attr_exists(node_own_attr(node, attr.name)))
        store_attr(graph, node, attr.name, attr.value);
  return !failed(graph->context);
}

// Keeps a node without inputs in the TensorFlow 1 branch and frame of the one that it replaces.
static void wait_for_inputs_of(Graph *graph, Node *node, const Node *old) {
  node_copy_control_inputs(graph, node, old);
  for (uint32_t i = 0; i < old->input_count; i++) {
    Value input = node_input(old, i);
    if (node_is(input.node, "Const"))
      node_copy_control_inputs(graph, node, input.node);
    else if (input.node->input_count)
      node_wait_for_value(graph, node, input);
  }
}

static bool follows_built_node(const Node *node, uint32_t first_new) {
  for (uint32_t i = 0; i < node->input_count; i++)
    if (node->inputs[i].producer->id >= first_new && node->inputs[i].producer->input_count)
      return true;
  return false;
}

// No built node may start before the old one could have.
static bool settle_in(Graph *graph, Node *node, const Node *old, const Node *replacement,
                      uint32_t first_new) {
  bool is_inner_constant = node != replacement && node->input_count == 0 && !node_is_stateful(node);
  if (node == replacement || (!is_inner_constant && !follows_built_node(node, first_new)))
    node_copy_control_inputs(graph, node, old);
  bool may_be_adrift = node->input_count == 0 && (node == replacement || node->control_count == 0);
  if (may_be_adrift && graph_has_trait(graph, TRAITS_FLOW_START))
    wait_for_inputs_of(graph, node, old);
  return inherit_placement(graph, node, old);
}

static bool inherit_shapes(Graph *graph, Node *replacement, const Node *old) {
  if (!graph->has_output_shapes || !graph->edits_keep_shapes || (old->flags & NODE_RESHAPED))
    return true;
  Attr shapes = node_own_attr(old, OUTPUT_SHAPES_ATTR);
  bool fits = shapes.is_list && (int64_t)attr_count(shapes) == node_output_count(replacement);
  return !fits || store_attr(graph, replacement, OUTPUT_SHAPES_ATTR, shapes);
}

static bool has_all_outputs(const Node *replacement, const Value *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (values[i].port != PORT_CONTROL &&
        !value_equal(values[i], node_output((Node *)replacement, (int32_t)i)))
      return false;
  return true;
}

static bool retire(Node *old, const Value *values, size_t count) {
  Move move = {.old = old,
               .values = values,
               .count = values[0].port == PORT_CONTROL ? 0 : count,
               .first_spared = UINT32_MAX,
               .moves_fed_anchors = true};
  if (!move_uses(&move)) return false;
  if (!old->uses) return raw_remove_node(old);
  return node_fail(old, STATUS_FAILED, "%s uses an output that the replacement does not provide",
                   LABEL(old->uses->consumer));
}

static bool replace_with_built(Graph *graph, Node *old, const Value *values, size_t count,
                               uint32_t first_new) {
  Node *replacement = values[0].node;
  uint32_t last = 0;
  for (size_t i = 0; i < count; i++)
    if (values[i].node->id > last) last = values[i].node->id;
  for (uint32_t id = first_new; id <= last; id++) {
    Node *node = graph_node_by_id(graph, id);
    if (!node_is_live(node) || node_is_pseudo(node) || node->body != old->body) continue;
    if (consumes(node, old))
      return node_fail(old, STATUS_FAILED,
                       "its replacement cannot use it; insert after it instead");
    if (!settle_in(graph, node, old, replacement, first_new)) return false;
  }
  if (!node_device(replacement).size && !node_set_device(graph, replacement, node_device(old)))
    return false;
  if (has_all_outputs(replacement, values, count) && !inherit_shapes(graph, replacement, old))
    return false;
  if (!node_move_control_uses(graph, old, replacement) || !retire(old, values, count)) return false;
  if (old->flags & NODE_DUPLICATE) return true;
  return colocation_retarget(replacement, old->name) && give_name(replacement, old->name);
}

static bool needs_carriers(const Node *old, const Value *values, size_t count, uint32_t first_new) {
  bool is_built = values[0].node->id >= first_new && !node_is_pseudo(values[0].node);
  if (!is_built)
    return node_bypass_needs_identity(old, values[0]) ||
           (count > 1 && values[count - 1].node->id >= first_new);
  // Another output under the old name would change what fetching that name gives.
  if (values[0].port > 0 && ((old->flags & NODE_KEPT) || node_may_be_output(old))) return true;
  for (size_t i = 1; i < count; i++)
    if (values[i].node->id < first_new && old->control_count) return true;
  return false;
}

static bool replace_through_carriers(Graph *graph, Node *old, const Value *values, size_t count,
                                     uint32_t first_new) {
  Value *carried = mem_zeroed(graph->context, count, sizeof *carried);
  if (first_new > graph->node_count) first_new = graph->node_count;
  for (size_t i = 0; carried && i < count; i++)
    carried[i] = node_output(add_carrier(graph, old, (int32_t)i, values[i]),
                             values[i].port == PORT_CONTROL ? PORT_CONTROL : 0);
  bool done = !failed(graph->context) && replace_with_built(graph, old, carried, count, first_new);
  mem_free(graph->context, carried);
  return done;
}

bool node_replace_values(Graph *graph, Node *old, const Value *values, size_t count,
                         uint32_t first_new) {
  if (!check_real(graph, old, "be replaced")) return false;
  if (count == 0) return node_fail(old, STATUS_FAILED, "its replacement is empty");
  for (size_t i = 0; i < count; i++) {
    if (!(count == 1 ? check_source : check_data_value)(old->body, values[i])) return false;
    if (values[i].node == old) return node_fail(old, STATUS_FAILED, "it cannot replace itself");
  }
  if (needs_carriers(old, values, count, first_new))
    return replace_through_carriers(graph, old, values, count, first_new);
  if (values[0].node->id >= first_new && !node_is_pseudo(values[0].node))
    return replace_with_built(graph, old, values, count, first_new);
  return retire(old, values, count) && colocation_retarget(old, (Str){0});
}

bool node_replace(Graph *graph, Node *old, Node *replacement) {
  if (!check_real(graph, old, "be replaced")) return false;
  int64_t available = node_output_count(replacement);
  size_t count = 1;
  EACH_USE (use, old)
    if (use->port >= (int64_t)count && use->port < (available < 0 ? UINT16_MAX : available))
      count = (size_t)use->port + 1;
  Value *values = mem_zeroed(graph->context, count, sizeof *values);
  if (!values) return false;
  for (size_t i = 0; i < count; i++)
    values[i] = node_output(replacement, available ? (int32_t)i : PORT_CONTROL);
  bool done = node_replace_values(graph, old, values, count, replacement->id);
  mem_free(graph->context, values);
  return done;
}

bool node_bypass(Graph *graph, Node *old, Value value) {
  return node_replace_values(graph, old, &value, 1, UINT32_MAX);
}
