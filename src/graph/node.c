#include "base/diagnostics.h"
#include "format/fields.h"
#include "graph/function.h"
#include "graph/internal.h"

#include <stdarg.h>
#include <stdio.h>

Str node_device(const Node *node) {
  if (edited_device(node).data) return edited_device(node);
  if (!node->body->graph->has_loaded_devices) return STR("");
  Str device = wire_get_bytes(node_fields(node), NODE_DEF_DEVICE);
  return device.data ? device : STR("");
}

// Tells most entries apart by their first two bytes.
static bool has_key_of_other_size(Str entry, size_t size) {
  return entry.size > 2 && entry.data[0] == MAP_KEY && (uint8_t)entry.data[1] < 0x80 &&
         (size_t)entry.data[1] != size;
}

Attr node_own_attr(const Node *node, Str name) {
  for (const AttrEdit *edit = first_attr_edit(node); edit; edit = edit->next)
    if (str_equal(edit->attr.name, name)) return edit->attr.value;

  bool found = false;
  Str value = {0}, fields = node_fields(node);
  for (WireField field; wire_next(&fields, &field);) {
    if (field.tag != NODE_DEF_ATTR || has_key_of_other_size(field.bytes, name.size)) continue;
    MapPair pair = map_pair(field.bytes);
    if (!str_equal(pair.key, name)) continue;
    found = true;
    value = pair.value;
  }
  return found ? attr_decode(value) : (Attr){0};
}

Attr node_default_attr(const Node *node, Str name) {
  const OpAttr *declared = node->op->def ? op_def_attr(node->op->def, name) : NULL;
  return declared && declared->has_default ? attr_decode(declared->default_value) : (Attr){0};
}

Attr node_attr(const Node *node, Str name) {
  Attr own = node_own_attr(node, name);
  return attr_exists(own) ? own : node_default_attr(node, name);
}

NamedAttr *node_attrs(Arena *arena, const Node *node, size_t *count) {
  size_t found = 0;
  Str entry;
  for (Str rest = node_fields(node); wire_next_bytes(&rest, NODE_DEF_ATTR, &entry);) found++;
  for (const AttrEdit *edit = first_attr_edit(node); edit; edit = edit->next) found++;
  NamedAttr *attrs = ARENA_NEW(arena, NamedAttr, found), *next = attrs;
  *count = 0;
  if (!attrs) return NULL;
  for (Str rest = node_fields(node); wire_next_bytes(&rest, NODE_DEF_ATTR, &entry);)
    *next++ = attr_decode_entry(entry);
  for (const AttrEdit *edit = first_attr_edit(node); edit; edit = edit->next) *next++ = edit->attr;
  found = attrs_normalize(arena, attrs, found);
  if (failed(arena->context)) return NULL;
  *count = found;
  return attrs;
}

bool node_overrides_attr(const Node *node, Str name) {
  for (const AttrEdit *edit = first_attr_edit(node); edit; edit = edit->next)
    if (str_equal(edit->attr.name, name)) return true;
  return false;
}

AttrCursor attr_cursor(const Node *node) {
  return (AttrCursor){node, node_fields(node), first_attr_edit(node)};
}

bool attr_cursor_next(AttrCursor *cursor, NamedAttr *attr) {
  for (Str entry; wire_next_bytes(&cursor->fields, NODE_DEF_ATTR, &entry);) {
    *attr = attr_decode_entry(entry);
    if (!node_overrides_attr(cursor->node, attr->name)) return true;
  }
  while (cursor->edit) {
    *attr = cursor->edit->attr;
    cursor->edit = cursor->edit->next;
    if (attr_exists(attr->value)) return true;
  }
  return false;
}

int64_t node_int(const Node *node, const char *name, int64_t fallback) {
  Attr attr = node_attr(node, str_from(name));
  return attr_is(attr, ATTR_INT) ? attr.integer : fallback;
}

bool node_bool(const Node *node, const char *name) {
  Attr attr = node_attr(node, str_from(name));
  return attr_is(attr, ATTR_BOOL) && attr.boolean;
}

Str node_string(const Node *node, const char *name) {
  Attr attr = node_attr(node, str_from(name));
  return attr_is(attr, ATTR_STRING) ? attr.bytes : STR("");
}

static DType as_dtype(Attr attr) {
  return attr_is(attr, ATTR_TYPE) ? attr.type : DT_INVALID;
}

DType node_type(const Node *node, const char *name) {
  return as_dtype(node_attr(node, str_from(name)));
}

Body *node_function(const Node *node, const char *name) {
  Str function = attr_func_name(node_attr(node, str_from(name)));
  return function.size ? graph_function(node->body->graph, function) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): at most WIRE_MAX_DEPTH deep.
static void visit_attr_functions(Attr attr, FunctionVisitor visit, void *data, int depth) {
  if (attr.kind != ATTR_FUNC || depth > WIRE_MAX_DEPTH) return;
  Attr item;
  for (AttrItems items = attr_items(attr); attr_next(&items, &item);)
    visit_attr_functions(item, visit, data, depth + 1);
  if (attr.is_list) return;
  if (attr_func_name(attr).size) visit(data, attr_func_name(attr));
  for (Str entry; wire_next_bytes(&attr.bytes, FUNC_ATTR_ATTR, &entry);)
    visit_attr_functions(attr_decode_entry(entry).value, visit, data, depth + 1);
}

void attr_visit_functions(Attr attr, FunctionVisitor visit, void *data) {
  visit_attr_functions(attr, visit, data, 0);
}

void node_visit_functions(const Node *node, FunctionVisitor visit, void *data) {
  if (!node->op->def) visit(data, node->op->name);
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(node); attr_cursor_next(&cursor, &attr);)
    attr_visit_functions(attr.value, visit, data);
}

typedef struct {
  const Graph *graph;
  BodyList *callees;
} CalleeSearch;

static void add_callee(void *data, Str name) {
  CalleeSearch *search = data;
  Body *callee = graph_function(search->graph, name);
  if (callee) (void)vec_push(search->graph->context, search->callees, callee);
}

bool node_callees(const Node *node, BodyList *callees) {
  CalleeSearch search = {node->body->graph, callees};
  if (search.graph->functions.entries.count) node_visit_functions(node, add_callee, &search);
  return !failed(search.graph->context);
}

Body *node_called_by_name(const Node *node) {
  Body *callee = node->op->def ? NULL : graph_function(node->body->graph, node->op->name);
  return callee && !function_is_generic(callee) ? callee : NULL;
}

Body *node_call_target(const Node *node) {
  if (!node->op->def) return graph_function(node->body->graph, node->op->name);
  bool is_call = node_is(node, "PartitionedCall") || node_is(node, "StatefulPartitionedCall");
  return is_call ? node_function(node, "f") : NULL;
}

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
  return index < array.size ? (DType)array.data[index] : as_dtype(attr_item(types, index));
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
  if (arg->type_attr.size) type = as_dtype(node_attr(node, arg->type_attr));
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
  return index < ports->count ? as_dtype(node_own_attr(ports->items[index], TYPE_ATTR))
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

static bool is_constant(Value value) {
  const Node *node = value.node;
  return node && value.port == 0 && !(node->flags & NODE_FED) && !failed(node_context(node)) &&
         (node_is(node, "Const") || node_is(node, "HostConst"));
}

bool value_constant(Arena *arena, Tensor *tensor, Value value) {
  if (!is_constant(value)) return false;
  if (attr_to_tensor(arena, tensor, node_own_attr(value.node, STR("value")))) return true;
  forgive_bad_data(arena->context);
  return false;
}

bool value_constant_int(Value value, int64_t *result) {
  if (!is_constant(value)) return false;
  Attr stored = node_own_attr(value.node, STR("value"));
  if (attr_is(stored, ATTR_TENSOR) &&
      tensor_decode_int32((EncodedTensor){stored.bytes, stored.content}, result))
    return true;
  Arena arena = {.context = node_context(value.node)};
  Tensor tensor;
  bool found =
      value_constant(&arena, &tensor, value) && tensor.count == 1 && dtype_is_integer(tensor.dtype);
  if (found) *result = tensor_int(&tensor, 0);
  arena_free(&arena);
  return found;
}

bool node_is_stateful(const Node *node) {
  if (node_is_pseudo(node)) return node->flags & NODE_MISSING;
  return !node->op->def || (node->op->def->flags & OP_STATEFUL);
}

bool node_has_effects(const Node *node) {
  const OpDef *def = node->op->def;
  return node_is_stateful(node) || (def && (def->flags & (OP_COMMUNICATES | OP_DO_NOT_OPTIMIZE)));
}

bool node_is_placeholder(const Node *node) {
  return str_starts_with(node->op->name, STR("Placeholder"));
}

bool node_is_commutative(const Node *node) {
  // Add also joins strings, which is why TensorFlow does not mark it.
  if (node_is(node, "Add")) {
    DType type = node_type(node, "T");
    return type != DT_STRING && type != DT_INVALID;
  }
  return node->op->def && (node->op->def->flags & OP_COMMUTATIVE);
}

__attribute__((format(printf, 4, 0))) static void
diagnose(Graph *graph, Severity severity, const Node *node, const char *format, va_list arguments) {
  char text[MESSAGE_CAPACITY];
  vsnprintf(text, sizeof text, format, arguments);
  Diagnostic diagnostic = {.severity = severity, .text = str_from(text)};
  if (node) {
    diagnostic.function = node->body->name;
    diagnostic.node = node->name;
  }
  diagnostics_add(graph->context, diagnostic);
}

void graph_warn(Graph *graph, const Node *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  diagnose(graph, SEVERITY_WARNING, node, format, arguments);
  va_end(arguments);
}

void graph_note(Graph *graph, const Node *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  diagnose(graph, SEVERITY_NOTE, node, format, arguments);
  va_end(arguments);
}

bool node_fail(const Node *node, Status status, const char *format, ...) {
  char text[MESSAGE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return fail(node_context(node), status, "%s: %s", LABEL(node), text);
}
