#include "format/schema.h"

static WireType wire_type_of(ProtobufCType type) {
  switch (type) {
  case PROTOBUF_C_TYPE_FIXED32:
  case PROTOBUF_C_TYPE_SFIXED32:
  case PROTOBUF_C_TYPE_FLOAT: return WIRE_FIXED32;
  case PROTOBUF_C_TYPE_FIXED64:
  case PROTOBUF_C_TYPE_SFIXED64:
  case PROTOBUF_C_TYPE_DOUBLE: return WIRE_FIXED64;
  case PROTOBUF_C_TYPE_STRING:
  case PROTOBUF_C_TYPE_BYTES:
  case PROTOBUF_C_TYPE_MESSAGE: return WIRE_BYTES;
  default: return WIRE_VARINT;
  }
}

uint32_t field_tag(const FieldSchema *field) {
  return field->id << 3 | wire_type_of(field->type);
}

const FieldSchema *schema_field_for_tag(const MessageSchema *schema, uint32_t tag) {
  // Most messages number their fields from 1 without a gap.
  uint32_t number = wire_number(tag);
  const FieldSchema *field =
      number - 1 < schema->n_fields && schema->fields[number - 1].id == number
          ? &schema->fields[number - 1]
          : protobuf_c_message_descriptor_get_field(schema, number);
  if (!field) return NULL;
  bool may_be_packed = field_is_repeated(field) && wire_type(tag) == WIRE_BYTES;
  return tag == field_tag(field) || may_be_packed ? field : NULL;
}

bool schema_is_map_entry(const MessageSchema *schema) {
  return schema->n_fields == 2 && strcmp(schema->fields[0].name, "key") == 0 &&
         str_ends_with(str_from(schema->short_name), STR("Entry"));
}

unsigned schema_slot(const MessageSchema *schema, const FieldSchema *field) {
  if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) return (unsigned)(field - schema->fields);
  // The members of a oneof share the struct member that says which of them is set.
  unsigned first = 0;
  while (schema->fields[first].quantifier_offset != field->quantifier_offset) first++;
  return first;
}
