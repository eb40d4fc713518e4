// Questions about the messages in proto/, answered from protobuf-c's descriptors.
#pragma once

#include "format/wire.h"

#include <protobuf-c/protobuf-c.h>

// Such as `&tensorflow__op_list__descriptor`, from "proto/op.pb-c.h".
typedef ProtobufCMessageDescriptor MessageSchema;
typedef ProtobufCFieldDescriptor FieldSchema;
typedef ProtobufCEnumDescriptor EnumSchema;

// No message has more fields, so a set of them fits in a word.
enum { SCHEMA_MAX_FIELDS = 32 };

// The field that a reader takes this tag for; NULL when it would keep it as an unknown field.
const FieldSchema *schema_field_for_tag(const MessageSchema *schema, uint32_t tag);
bool schema_is_map_entry(const MessageSchema *schema);
// Fields share a slot, a number below SCHEMA_MAX_FIELDS, when they are members of one oneof.
unsigned schema_slot(const MessageSchema *schema, const FieldSchema *field);

// The tag of one value that is not packed.
uint32_t field_tag(const FieldSchema *field);

static inline bool field_is_repeated(const FieldSchema *field) {
  return field->label == PROTOBUF_C_LABEL_REPEATED;
}

static inline bool field_is_message(const FieldSchema *field) {
  return field->type == PROTOBUF_C_TYPE_MESSAGE;
}

static inline bool field_is_number(const FieldSchema *field) {
  return !field_is_message(field) && field->type != PROTOBUF_C_TYPE_STRING &&
         field->type != PROTOBUF_C_TYPE_BYTES;
}
