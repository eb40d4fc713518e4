// Between the public handles to parts of a graph and the core's types.
#pragma once

#include "api/engine.h"

static inline Graph *graph_of(const graft_graph *graph) {
  return (Graph *)graph;
}

static inline Body *body_of(const graft_body *body) {
  return (Body *)body;
}

static inline Node *node_of(const graft_node *node) {
  return (Node *)node;
}

static inline Value value_of(graft_value value) {
  return (Value){node_of(value.node), value.index};
}

static inline Shape shape_of(graft_shape shape) {
  return (Shape){shape.rank, shape.dims};
}

static inline graft_value public_value(Value value) {
  return (graft_value){(graft_node *)value.node, value.port};
}

static inline graft_shape public_shape(Shape shape) {
  return (graft_shape){shape.rank, shape.dims};
}
