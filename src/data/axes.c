#include "data/axes.h"

#include "shapes/shapes.h"

static bool names_axes(Str name) {
  return str_has_word(STR("axis dim dimension reduction_indices split_dim squeeze_dims"), name);
}

static bool read_attr(Attr attr, Axes *axes) {
  if (attr_is(attr, ATTR_INT)) axes->items[axes->count++] = attr.integer;
  Attr item;
  for (AttrItems list = attr_items(attr); attr_next(&list, &item);) {
    if (axes->count == MOST_AXES || item.kind != ATTR_INT) return false;
    axes->items[axes->count++] = item.integer;
  }
  return axes->count > 0; // Squeeze takes an empty list for every axis of size 1.
}

static bool read_input(Value value, Axes *axes) {
  const int64_t *items = value.node ? value_known_ints(value, &axes->count) : NULL;
  if (!items || axes->count > MOST_AXES) return false;
  memcpy(axes->items, items, axes->count * sizeof *items);
  return true;
}

bool node_axes(const Node *node, Axes *axes) {
  const OpDef *def = node->op->def;
  *axes = (Axes){.input = SIZE_MAX};
  if (!def || node_expected_input_count(node) != node->input_count) return false;
  for (uint32_t i = 0; i < def->input_count; i++) {
    size_t first, count;
    if (!node_input_range(node, def->inputs[i].name.data, &first, &count)) return false;
    if (names_axes(def->inputs[i].name)) {
      axes->input = first;
    } else if (axes->operand_count == 0) {
      axes->first_operand = first;
      axes->operand_count = count;
    }
  }
  if (axes->input != SIZE_MAX) return read_input(node_input(node, axes->input), axes);
  for (uint32_t i = 0; i < def->attr_count; i++)
    if (names_axes(def->attrs[i].name)) axes->attr = def->attrs[i].name;
  return axes->attr.size && read_attr(node_attr(node, axes->attr), axes);
}

bool axes_spare_first(const Node *node, const Axes *axes, int rank) {
  bool adds_one = node_has_trait(node, TRAIT_ADDS_AXIS);
  // Rows have at least one axis, so a new last one is never the first.
  int64_t least_rank = (rank == RANK_UNKNOWN ? 1 : rank) + adds_one;
  for (size_t i = 0; i < axes->count; i++)
    if (axes->items[i] == 0 || axes->items[i] <= -least_rank) return false;
  return true;
}
