// What a node holds and does: its device, attributes, constant and effects.
#include "format/fields.h"
#include "graph/internal.h"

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

bool nodes_are_written_alike(const Node *a, const Node *b) {
  return !((a->flags | b->flags) & (NODE_PSEUDO | NODE_DIRTY | NODE_ADDED)) &&
         str_equal(node_field(a).bytes, node_field(b).bytes);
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

DType node_type(const Node *node, const char *name) {
  return attr_dtype(node_attr(node, str_from(name)));
}

Body *node_function(const Node *node, const char *name) {
  Str function = attr_func_name(node_attr(node, str_from(name)));
  return function.size ? graph_function(node->body->graph, function) : NULL;
}

static bool is_constant(Value value) {
  const Node *node = value.node;
  return node && value.port == 0 && !(node->flags & NODE_FED) && !failed(node_context(node)) &&
         node_has_trait(node, TRAIT_CONSTANT);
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
  if (node_is_pseudo(node)) return node_is_stateful(node);
  return node_is_stateful(node) || node->op->facts.effect ||
         node_has_trait(node, TRAIT_COMMUNICATES);
}

bool node_is_commutative(const Node *node) {
  if (!node_has_trait(node, TRAIT_COMMUTATIVE)) return false;
  if (node->op->def && (node->op->def->flags & OP_COMMUTATIVE)) return true;
  // Add also joins strings, which is why TensorFlow does not mark it.
  return node_type(node, "T") != DT_STRING;
}
