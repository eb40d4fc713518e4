// The shapes that tensor lists and arrays declare for their items.
#include "model/resize/adapt.h"

#include "graph/call_graph.h"
#include "shapes/shapes.h"

static Shape shape_attr(Arena *arena, const Node *node, const char *name) {
  Attr attr = node_attr(node, str_from(name));
  Shape shape = SHAPE_UNKNOWN;
  if (attr_is(attr, ATTR_SHAPE)) attr_to_shape(arena, &shape, attr);
  return shape;
}

void open_attr(Probe *probe, Node *node, const char *name, int axis) {
  Shape shape = shape_attr(&probe->arena, node, name);
  if (axis <= shape.rank && shape.dims[shape.rank - axis] >= 0)
    probe_add_repair(probe, (Repair){REPAIR_OPEN_ATTR, node, .attr = name,
                                     .axis = shape.rank - axis, .rank = shape.rank});
}

bool find_item_shape(const Node *node, size_t *input) {
  size_t count;
  return node_input_range(node, "element_shape", input, &count);
}

const Node *maker_of_sequence(const Node *node, Datum *const *inputs) {
  size_t input;
  const Datum *first = node->input_count ? inputs[0] : NULL;
  if (node_has_trait(node, TRAITS_FLOW | TRAIT_FORWARDS) || node_first_argument(node) >= 0)
    return NULL;
  if (first && (first->kind == DATUM_LIST || first->kind == DATUM_ARRAY)) return first->maker;
  return find_item_shape(node, &input) || attr_is(node_attr(node, STR("element_shape")), ATTR_SHAPE)
             ? node
             : NULL;
}

// A tensor is either one item, or else the items stacked.
void note_items(Site *site, const Node *maker) {
  size_t first, count;
  int axis = site->trail->place.axis;
  if (axis == 0 && (maker == site->node || node_input_range(site->node, "indices", &first, &count)))
    probe_give_up(site->probe, site->node,
                  "it makes an item of each row, for a loop to go through");
  site->probe->item_axes[maker->id] = site->inputs[site->grown]->tensor.shape.rank - axis;
}

// The TFLite converter needs to know the items' shape ahead of time, which -1 would hide.
static void open_item_shape(Probe *probe, Node *node, size_t input, int axis) {
  Value sizes = node_input(node, input);
  Dims length = dims_from_shape(value_shape(sizes));
  int rank = length.rank == 1 && length.at[0] <= MOST_DIMS ? (int)length.at[0] : 0;
  size_t count;
  const int64_t *known = value_known_ints(sizes, &count);
  if (axis > rank || (known && known[rank - axis] < 0)) return;
  Gauge gauge = probe->gauges[node->body->id];
  bool scales = known && gauge.value.node && probe->will_be_fixed &&
                !graph_has_trait(node->body->graph, TRAITS_FLOW_START);
  probe_add_repair(probe, (Repair){scales ? REPAIR_SCALE_SIZE : REPAIR_OPEN_SIZE, node, input,
                                   .axis = rank - axis, rank, gauge});
}

void adapt_item_shapes(Probe *probe) {
  EACH_BODY (body, probe->runner->graph)
    EACH_NODE (node, body) {
      const Node *maker = probe->makers[node->id];
      int axis = maker ? probe->item_axes[maker->id] : 0;
      size_t input;
      if (axis && find_item_shape(node, &input))
        open_item_shape(probe, node, input, axis);
      else if (axis)
        open_attr(probe, node, "element_shape", axis);
    }
}
