// The axes that an op works along, for the ops whose traits say that they name some.
#pragma once

#include "graph/node.h"

__extension__ enum { TRAITS_NAME_AXES = TRAIT_REDUCES | TRAIT_ALONG_AXES | TRAIT_ADDS_AXIS };

enum { MOST_AXES = 16 };

typedef struct {
  int64_t items[MOST_AXES]; // Negative ones count from the end.
  size_t count;
  Str attr;     // The attribute that names them. Without one, `input` does.
  size_t input; // SIZE_MAX when it is an attribute.
  // The inputs that have those axes. The others are parameters.
  size_t first_operand, operand_count;
} Axes;

// False when they are not known.
bool node_axes(const Node *node, Axes *axes);
// Whether the first axis of operands with this rank, which may be unknown, is left alone.
bool axes_spare_first(const Node *node, const Axes *axes, int rank);
