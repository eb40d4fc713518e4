#include "rewrite/identity.h"

#include "graph/replace.h"

// Whether the colocation only says that the Identity is wherever its producer is.
static bool follows_producer(Attr colocation, const Node *producer) {
  if (attr_equal(node_context(producer), colocation, node_own_attr(producer, STR("_class"))))
    return true;
  Attr item;
  for (AttrItems items = attr_items(colocation); attr_next(&items, &item);)
    if (colocated_name(item).data && !str_equal(colocated_name(item), producer->name)) return false;
  return true;
}

static const char *attribute_purpose(Arena *scratch, const Node *node, const Node *producer) {
  if (!node->body->graph->has_internal_attrs) return NULL;
  size_t count = 0;
  const NamedAttr *attrs = node_attrs(scratch, node, &count);
  for (size_t i = 0; attrs && i < count; i++) {
    Str name = attrs[i].name;
    if (str_is(name, "T") || str_is(name, "_output_shapes")) continue;
    if (!str_is(name, "_class")) return "has an attribute that means something to TensorFlow";
    if (!follows_producer(attrs[i].value, producer)) return "is colocated with another node";
  }
  return NULL;
}

const char *identity_purpose(Arena *scratch, const Node *node) {
  if (!node_is(node, "Identity") || node->input_count != 1) return "is not an Identity";
  Value input = node_input(node, 0);
  if (node->flags & NODE_FED) return "may be fed";
  if (node->flags & NODE_KEPT) return "has a name that is kept";
  if (input.node == node || input.node->flags & NODE_MISSING) return "has no sound input";
  if (node->control_count || node_has_control_uses(node)) return "has control edges";
  if (node_bypass_needs_identity(node, input))
    return dtype_is_ref(value_dtype(input)) ? "reads a reference variable"
           : node->uses && !(node->uses->consumer->flags & NODE_ANCHOR)
               ? "keeps two inputs of a branch apart, as its gradient needs"
               : "may be an output of the graph";
  Str device = node_device(node);
  if (device.size && !str_equal(device, node_device(input.node)))
    return "moves its input to another device";
  return attribute_purpose(scratch, node, input.node);
}
