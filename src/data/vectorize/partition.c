#include "data/vectorize/partition.h"

#include "graph/verify.h"
#include "shapes/shapes.h"

// A shared value that stays is batched from then on, which may make further nodes stay. After this
// many rounds of that, everything does.
enum { MOST_ROUNDS = 8 };

static bool is_small(const Partition *partition, Value value) {
  return shape_element_count(value_shape(value)) <= partition->most_per_value;
}

static bool fits_batch(const Partition *partition, Value value) {
  return value_can_be_batched(value) && is_small(partition, value);
}

// As function_split copies these, both halves can have them.
static bool is_plain_constant(const Node *node) {
  return node_is(node, "Const") && node->control_count == 0;
}

static bool can_move(const Partition *partition, Node *node, bool *is_batched) {
  Placement *own = placement_of(partition, node);
  own->is_batched = false;
  for (uint32_t i = 0; i < node->input_count; i++) {
    Value input = node_input(node, i);
    const Placement *producer = placement_of(partition, input.node);
    own->is_batched |= is_batched[i] = producer->is_batched;
    if (producer->is_batched && !producer->form && !fits_batch(partition, input)) return false;
  }
  if (node_effect(partition->effects, node, partition->obstacles)) return false;
  own->form = own->is_batched ? batched_form(node, is_batched) : FORM_NONE;
  if (own->is_batched) return own->form && is_small(partition, node_output(node, 0));
  // A shared result is repeated for each element.
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && node_is_pseudo(use->consumer) &&
        !value_can_be_batched(edge_value(use)))
      return false;
  return true;
}

static void make_stay(Partition *partition, const Node *node) {
  Placement *own = placement_of(partition, node);
  if (own->stays || node_is_pseudo(node) || is_plain_constant(node)) return;
  *own = (Placement){.stays = true, .is_batched = true};
  partition->staying_count++;
}

// Returns whether it made more nodes stay.
static bool place_nodes(Partition *partition, bool *is_batched) {
  const NodeList *order = &partition->order;
  size_t before = partition->staying_count;
  for (size_t i = 0; i < order->count && keep_going(partition->effects->graph->context); i++)
    if (!placement_of(partition, order->items[i])->stays &&
        !can_move(partition, order->items[i], is_batched))
      make_stay(partition, order->items[i]);
  for (size_t i = order->count; i-- > 0;) {
    const Node *node = order->items[i];
    for (uint32_t j = 0; placement_of(partition, node)->stays && j < node_edge_count(node); j++)
      make_stay(partition, node->inputs[j].producer);
  }
  return partition->staying_count > before;
}

static void sum_up(Partition *partition) {
  for (size_t i = 0; i < partition->order.count; i++) {
    const Node *node = partition->order.items[i];
    BatchedForm form = placement_of(partition, node)->form;
    if (!form) continue;
    partition->saves_work |= !node_is(node, "Identity");
    partition->may_fail |= form_may_fail(node, form);
  }
}

bool partition_find(Partition *partition, Arena *arena) {
  const Body *function = partition->function;
  Context *context = arena->context;
  NodeList order = {0};
  body_topological_order(function, &order);
  size_t most_inputs = 0;
  partition->order = (NodeList){.items = ARENA_NEW(arena, Node *, order.count + 1)};
  for (size_t i = 0; partition->order.items && i < order.count; i++) {
    partition->order.items[partition->order.count++] = order.items[i];
    if (order.items[i]->input_count > most_inputs) most_inputs = order.items[i]->input_count;
  }
  vec_free(context, &order);
  bool *is_batched = ARENA_NEW(arena, bool, most_inputs + 1);
  partition->placements =
      ARENA_NEW(arena, Placement, function->graph->node_count - partition->first_id);
  if (failed(context)) return false;
  for (size_t i = 0; i < partition->element_size; i++)
    placement_of(partition, function->arguments.items[i])->is_batched = true;
  int rounds = 0;
  while (rounds < MOST_ROUNDS && place_nodes(partition, is_batched)) rounds++;
  if (rounds < MOST_ROUNDS) sum_up(partition);
  return !failed(context);
}

bool partition_is_whole(const Partition *partition) {
  for (size_t i = 0; i < partition->element_size; i++)
    if (!fits_batch(partition, node_output(partition->function->arguments.items[i], 0)))
      return false;
  return partition->staying_count == 0;
}
