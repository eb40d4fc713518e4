// How many inputs and outputs a node has, and of which types.
#include "graph/function.h"
#include "graph/internal.h"

// A long list's types as an array, so that a call with n results does not cost n steps for each.
// No data for a short list, or one that is encoded in another way.
static Str type_array(const Node *node, Attr types) {
  enum { LONG_LIST = 64 };
  WireField packed;
  if (!types.is_list || types.kind != ATTR_TYPE || types.bytes.size < LONG_LIST ||
      !wire_next(&types.bytes, &packed) || types.bytes.size)
    return (Str){0};
  Graph *graph = node->body->graph;
  Str *known = graph->long_type_lists;
  for (size_t i = 0; i < COUNT_OF(graph->long_type_lists); i++)
    if (known[i].data == packed.bytes.data && known[i].size == packed.bytes.size) return known[i];
  for (size_t i = 0; i < packed.bytes.size; i++)
    if ((uint8_t)packed.bytes.data[i] >= 0x80) return (Str){0};
  memmove(known + 1, known, sizeof graph->long_type_lists - sizeof *known);
  return known[0] = packed.bytes;
}

static size_t count_types(const Node *node, Attr types) {
  Str array = type_array(node, types);
  return array.data ? array.size : attr_count(types);
}

static DType listed_type(const Node *node, Attr types, size_t index) {
  Str array = type_array(node, types);
  return index < array.size ? (DType)array.data[index] : attr_dtype(attr_item(types, index));
}

int64_t node_arg_size(const Node *node, const OpArg *arg) {
  if (arg->number_attr.size) {
    Attr number = node_attr(node, arg->number_attr);
    bool is_valid =
        attr_is(number, ATTR_INT) && number.integer >= 0 && number.integer < PORT_SPELLED;
    return is_valid ? number.integer : -1;
  }
  if (!arg->type_list_attr.size) return 1;
  Attr types = node_attr(node, arg->type_list_attr);
  if (types.kind == ATTR_EMPTY) return 0; // Old writers left an empty list without a value.
  return types.is_list ? (int64_t)count_types(node, types) : -1;
}

static int64_t total_size(const Node *node, const OpArg *args, uint32_t count) {
  int64_t total = 0;
  for (uint32_t i = 0; i < count; i++) {
    int64_t size = node_arg_size(node, &args[i]);
    if (size < 0) return -1;
    total += size;
  }
  return total;
}

bool node_input_range(const Node *node, const char *arg_name, size_t *first, size_t *count) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; def && i < def->input_count; i++) {
    if (!str_is(def->inputs[i].name, arg_name)) continue;
    int64_t before = total_size(node, def->inputs, i), size = node_arg_size(node, &def->inputs[i]);
    if (before < 0 || size < 0 || before + size > node->input_count) return false;
    *first = (size_t)before;
    *count = (size_t)size;
    return true;
  }
  return false;
}

Value node_named_input(const Node *node, const char *arg_name) {
  size_t first, count;
  bool found = node_input_range(node, arg_name, &first, &count) && count;
  return found ? node_input(node, first) : (Value){0};
}

int64_t node_output_count(const Node *node) {
  const OpDef *def = node->op->def;
  if (node->flags & NODE_ARGUMENT) return function_is_generic(node->body) ? -1 : 1;
  if (node->flags & (NODE_RESULT | NODE_ANCHOR | NODE_HEADER)) return 0;
  if (def) return total_size(node, def->outputs, def->output_count);
  const Body *callee = node_called_by_name(node);
  return callee ? (int64_t)callee->results.count : -1;
}

int64_t node_expected_input_count(const Node *node) {
  const OpDef *def = node->op->def;
  if (node->flags & NODE_CONTROL_RESULT) return 0;
  if (def) return total_size(node, def->inputs, def->input_count);
  const Body *callee = node_called_by_name(node);
  return callee ? (int64_t)callee->arguments.count : -1;
}

static DType arg_dtype(const Node *node, const OpArg *arg, size_t index) {
  DType type = arg->type;
  if (arg->type_attr.size) type = attr_dtype(node_attr(node, arg->type_attr));
  if (arg->type_list_attr.size)
    type = listed_type(node, node_attr(node, arg->type_list_attr), index);
  return arg->is_ref && type != DT_INVALID ? (DType)(dtype_base(type) + DT_REF_OFFSET) : type;
}

static DType flat_dtype(const Node *node, const OpArg *args, uint32_t count, size_t index) {
  for (uint32_t i = 0; i < count; i++) {
    bool is_last_list = i + 1 == count && args[i].type_list_attr.size;
    int64_t size = is_last_list ? INT64_MAX : node_arg_size(node, &args[i]);
    if (size < 0) break;
    if (index < (size_t)size) return arg_dtype(node, &args[i], index);
    index -= (size_t)size;
  }
  return DT_INVALID;
}

static DType port_dtype(const NodeList *ports, size_t index) {
  return index < ports->count ? attr_dtype(node_own_attr(ports->items[index], TYPE_ATTR))
                              : DT_INVALID;
}

DType value_dtype(Value value) {
  if (!value.node || value.port < 0 || value.port >= PORT_SPELLED) return DT_INVALID;
  const OpDef *def = value.node->op->def;
  if (value.port == 0 && value.node->first_dtype) return value.node->first_dtype;
  if (def) {
    DType type = flat_dtype(value.node, def->outputs, def->output_count, (size_t)value.port);
    if (value.port == 0 && (uint32_t)type <= UINT8_MAX) value.node->first_dtype = type;
    return type;
  }
  const Body *callee = node_called_by_name(value.node);
  return callee ? port_dtype(&callee->results, (size_t)value.port) : DT_INVALID;
}

DType node_expected_dtype(const Node *node, size_t input_index) {
  const OpDef *def = node->op->def;
  if (def) return flat_dtype(node, def->inputs, def->input_count, input_index);
  const Body *callee = node_called_by_name(node);
  return callee ? port_dtype(&callee->arguments, input_index) : DT_INVALID;
}
