#include "rewrite/examples/example.h"

#include "graph/node.h"

enum { PRINTED_ELEMENTS = 12 };

// Types show in the inputs, unless the attribute alone decides one.
static bool follows_from_inputs(const OpDef *def, Str attr) {
  for (const OpArg *arg = def->inputs; arg < def->inputs + def->input_count; arg++)
    if (str_equal(arg->type_attr, attr) || str_equal(arg->number_attr, attr) ||
        str_equal(arg->type_list_attr, attr))
      return true;
  return false;
}

static void print_operation(Buffer *out, const Node *node) {
  const OpDef *def = node->op->def;
  buffer_format(out, "%s {", def->name.data);
  for (uint32_t i = 0; i < node->input_count; i++) {
    buffer_append(out, i ? STR(", ") : STR(" "));
    value_spell(out, node_input(node, i));
  }
  for (const OpAttr *attr = def->attrs; attr < def->attrs + def->attr_count; attr++) {
    Attr value = node_attr(node, attr->name);
    if (follows_from_inputs(def, attr->name) ||
        attr_equal(out->context, value, node_default_attr(node, attr->name)))
      continue;
    buffer_format(out, ", %s = ", attr->name.data);
    attr_print(out, value);
  }
  buffer_append(out, STR(" }"));
}

static void print_node(Buffer *out, Arena *arena, Node *node) {
  Tensor tensor;
  Shape shape;
  buffer_append_printable(out, node->name);
  buffer_append(out, STR(" = "));
  if (value_constant(arena, &tensor, node_output(node, 0))) {
    tensor_print(out, &tensor, PRINTED_ELEMENTS);
  } else if (!node_is_placeholder(node)) {
    print_operation(out, node);
  } else if (attr_to_shape(arena, &shape, node_attr(node, STR("shape")))) {
    buffer_format(out, "Placeholder %s", dtype_name(node_type(node, "dtype")));
    shape_print(out, shape);
  }
}

void example_print(Buffer *out, const Example *example, const char *indent) {
  Arena arena = {.context = out->context};
  EACH_NODE (node, example->graph->main) {
    if (!node->uses && example->outputs.count == 1) continue;
    buffer_append(out, str_from(indent));
    print_node(out, &arena, node);
    buffer_push(out, '\n');
  }
  arena_free(&arena);
}
