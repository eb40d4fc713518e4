// Reads an OpDef message.
#include "ops/fields.h"
#include "ops/registry.h"

static Str copy_field(Arena *arena, Str message, uint32_t tag) {
  Str bytes = wire_get_bytes(message, tag);
  return bytes.size ? arena_copy(arena, bytes) : STR("");
}

static uint32_t count_fields(Str message, uint32_t tag) {
  uint32_t count = 0;
  for (Str ignored; wire_next_bytes(&message, tag, &ignored);) count++;
  return count;
}

static const OpArg *decode_args(Arena *arena, uint32_t *count, Str message, uint32_t tag) {
  *count = count_fields(message, tag);
  OpArg *args = ARENA_NEW(arena, OpArg, *count);
  Str encoded;
  for (OpArg *arg = args; args && wire_next_bytes(&message, tag, &encoded); arg++)
    *arg = (OpArg){
        .name = copy_field(arena, encoded, ARG_DEF_NAME),
        .type = (DType)wire_get_value(encoded, ARG_DEF_TYPE),
        .type_attr = copy_field(arena, encoded, ARG_DEF_TYPE_ATTR),
        .number_attr = copy_field(arena, encoded, ARG_DEF_NUMBER_ATTR),
        .type_list_attr = copy_field(arena, encoded, ARG_DEF_TYPE_LIST_ATTR),
        .is_ref = wire_get_value(encoded, ARG_DEF_IS_REF) != 0,
    };
  return args;
}

static OpAttr decode_attr(Arena *arena, Str encoded) {
  Str kind = wire_get_bytes(encoded, ATTR_DEF_TYPE);
  bool is_list = str_starts_with(kind, STR("list(")) && str_ends_with(kind, STR(")"));
  if (is_list) kind = str_drop(str_take(kind, kind.size - 1), STR("list(").size);
  return (OpAttr){
      .name = copy_field(arena, encoded, ATTR_DEF_NAME),
      .kind = attr_kind_from_name(kind),
      .is_list = is_list,
      .has_default = wire_get_bytes(encoded, ATTR_DEF_DEFAULT_VALUE).data != NULL,
      .has_minimum = wire_get_value(encoded, ATTR_DEF_HAS_MINIMUM) != 0,
      .minimum = (int64_t)wire_get_value(encoded, ATTR_DEF_MINIMUM),
      .default_value = copy_field(arena, encoded, ATTR_DEF_DEFAULT_VALUE),
      .allowed_values = copy_field(arena, encoded, ATTR_DEF_ALLOWED_VALUES),
  };
}

static const OpAttr *decode_attrs(Arena *arena, uint32_t *count, Str message) {
  *count = count_fields(message, OP_DEF_ATTR);
  OpAttr *attrs = ARENA_NEW(arena, OpAttr, *count);
  Str encoded;
  for (OpAttr *attr = attrs; attrs && wire_next_bytes(&message, OP_DEF_ATTR, &encoded); attr++)
    *attr = decode_attr(arena, encoded);
  return attrs;
}

static unsigned flag_of_tag(uint32_t tag) {
  switch (tag) {
  case OP_DEF_IS_AGGREGATE: return OP_AGGREGATE;
  case OP_DEF_IS_STATEFUL: return OP_STATEFUL;
  case OP_DEF_IS_COMMUTATIVE: return OP_COMMUTATIVE;
  case OP_DEF_ALLOWS_UNINITIALIZED_INPUT: return OP_ALLOWS_UNINITIALIZED_INPUT;
  case OP_DEF_IS_DISTRIBUTED_COMMUNICATION: return OP_COMMUNICATES;
  default: return 0;
  }
}

static unsigned decode_flags(Str message) {
  unsigned flags = 0;
  for (WireField field; wire_next(&message, &field);) {
    unsigned flag = flag_of_tag(field.tag);
    if (flag) flags = field.value ? flags | flag : flags & ~flag;
  }
  return flags;
}

const OpDef *op_def_decode(Arena *arena, Str message) {
  OpDef *def = ARENA_NEW(arena, OpDef, 1);
  if (!def) return NULL;
  def->name = copy_field(arena, message, OP_DEF_NAME);
  def->inputs = decode_args(arena, &def->input_count, message, OP_DEF_INPUT);
  def->outputs = decode_args(arena, &def->output_count, message, OP_DEF_OUTPUT);
  def->attrs = decode_attrs(arena, &def->attr_count, message);
  def->flags = decode_flags(message);
  Str deprecation = wire_get_bytes(message, OP_DEF_DEPRECATION);
  def->removed_in = (int)wire_get_value(deprecation, DEPRECATION_VERSION);
  return failed(arena->context) ? NULL : def;
}
