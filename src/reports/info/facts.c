#include "format/fields.h"
#include "graph/node.h"
#include "reports/info/info.h"
#include "reports/support/page.h"

Str meta_info(const Graph *graph) {
  return wire_get_bytes(graph->meta_graph, META_GRAPH_INFO);
}

Str tensorflow_version(const Graph *graph) {
  return wire_get_bytes(meta_info(graph), META_INFO_TENSORFLOW_VERSION);
}

bool op_is_unknown(const Graph *graph, const Op *op) {
  return !op->def && !graph_function(graph, op->name);
}

// A single element, or else the type. False when the value is no constant.
static bool print_constant(Buffer *out, Arena *arena, Value value) {
  Tensor tensor;
  if (!value_constant(arena, &tensor, value)) return false;
  if (tensor.count == 1)
    tensor_print_element(out, &tensor, 0);
  else
    print_type(out, tensor.dtype, tensor.shape);
  return true;
}

static void list_constant_inputs(Node *stage, Arena *arena, Buffer *text, SettingHandler handler,
                                 void *data) {
  enum { SHOWN_ITEMS = 4 };
  const OpDef *def = stage->op->def;
  for (uint32_t i = 0; def && i < def->input_count; i++) {
    size_t first, count, constants = 0;
    if (!node_input_range(stage, def->inputs[i].name.data, &first, &count)) continue;
    text->size = 0;
    for (size_t j = 0; j < count && j < SHOWN_ITEMS; j++) {
      if (j) buffer_push(text, ',');
      if (print_constant(text, arena, node_input(stage, first + j)))
        constants++;
      else
        buffer_push(text, '_');
    }
    if (count > SHOWN_ITEMS) buffer_append(text, STR(",..."));
    if (constants) handler(data, def->inputs[i].name, buffer_str(text));
  }
}

void stage_settings(Node *stage, SettingHandler handler, void *data) {
  Arena arena = {.context = node_context(stage)};
  Buffer text = {.context = arena.context};
  list_constant_inputs(stage, &arena, &text, handler, data);
  size_t count;
  const NamedAttr *attrs = node_attrs(&arena, stage, &count);
  for (size_t i = 0; i < count; i++) {
    if (!attr_is(attrs[i].value, ATTR_FUNC)) continue;
    text.size = 0;
    buffer_append_printable(&text, attr_func_name(attrs[i].value));
    handler(data, attrs[i].name, buffer_str(&text));
  }
  buffer_free(&text);
  arena_free(&arena);
}
