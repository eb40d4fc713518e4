#include "rewrite/verify/shrink.h"

#include "graph/node.h"
#include "shapes/shapes.h"

enum { LARGEST_WINDOW = 1 << 10 };

typedef struct {
  int64_t reach;  // How far the edges can make themselves felt, from both ends together.
  int64_t period; // Sizes that differ by a multiple of this are padded alike.
} Window;

static int64_t bounded(int64_t size) {
  return size < 0 || size > LARGEST_WINDOW ? LARGEST_WINDOW : size;
}

static int64_t largest_item(const Node *node, const char *name, int64_t least) {
  Attr item;
  for (AttrItems items = attr_items(node_attr(node, str_from(name))); attr_next(&items, &item);)
    if (item.kind == ATTR_INT && bounded(item.integer) > least) least = bounded(item.integer);
  return least;
}

static int64_t window_of(const Node *node) {
  int64_t size = largest_item(node, "ksize", 1),
          padding = largest_item(node, "explicit_paddings", 0);
  Value filter = node_named_input(node, "filter"), paddings = node_named_input(node, "paddings");
  Shape shape = filter.node ? value_shape(filter) : SHAPE_SCALAR;
  if (shape.rank < 0) return LARGEST_WINDOW;
  for (int axis = 0; axis < shape.rank - 2; axis++)
    if (bounded(shape.dims[axis]) > size) size = bounded(shape.dims[axis]);
  size_t count = 0;
  const int64_t *amounts = paddings.node ? value_known_ints(paddings, &count) : NULL;
  if (paddings.node && !amounts) return LARGEST_WINDOW;
  for (size_t i = 0; i < count; i++)
    if (bounded(amounts[i]) > padding) padding = bounded(amounts[i]);
  return (size - 1) * largest_item(node, "dilations", 1) + 2 * padding;
}

static bool treats_places_alike(const Node *node) {
  Str format = node_string(node, "data_format");
  return node_has_trait(node, TRAIT_SLIDES | TRAIT_ELEMENTWISE | TRAIT_FORWARDS | TRAIT_COPIES |
                                  TRAIT_CONSTANT) &&
         (format.size == 0 || str_ends_with(format, STR("C"))) && !node_bool(node, "is_training");
}

static Window window_over(Node *const *nodes, size_t count) {
  Window window = {0, 1};
  for (size_t i = 0; i < count; i++) {
    window.reach = bounded(window.reach + window_of(nodes[i]));
    window.period = bounded(window.period * largest_item(nodes[i], "strides", 1));
  }
  window.reach = bounded(window.reach * window.period);
  return window;
}

bool shrink_inputs(Arena *arena, SampledInput *inputs, size_t input_count, const NodeList *nodes,
                   size_t original_count) {
  for (size_t i = 0; i < nodes->count; i++)
    if (!treats_places_alike(nodes->items[i])) return false;
  Window before = window_over(nodes->items, original_count);
  Window after = window_over(nodes->items + original_count, nodes->count - original_count);
  int64_t period = before.period == after.period ? before.period : before.period * after.period;
  int64_t least = (before.reach > after.reach ? before.reach : after.reach) + period + 1;
  bool has_shrunk = false;
  for (size_t i = 0; i < input_count && least < LARGEST_WINDOW; i++) {
    if (inputs[i].value.dtype || !shape_copy(arena, &inputs[i].shape, inputs[i].shape)) continue;
    int64_t *dims = (int64_t *)inputs[i].shape.dims;
    // The channels stay, as weights and biases must fit them.
    for (int axis = 0; axis < inputs[i].shape.rank - 1; axis++) {
      if (dims[axis] < least + period) continue;
      dims[axis] = least + (dims[axis] - least) % period;
      has_shrunk = true;
    }
  }
  return has_shrunk;
}
