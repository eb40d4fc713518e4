// The names that text may use for fields, enum values and the contents of an Any.
#pragma once

#include "base/suggest.h"
#include "format/fields.h"
#include "format/schema.h"

// `likely` is where the search starts: the field before this one, or NULL.
const FieldSchema *field_named(const MessageSchema *schema, Str name, const FieldSchema *likely);
void offer_field_names(Suggestion *suggestion, const MessageSchema *schema);
bool enum_value_named(const EnumSchema *schema, Str name, int32_t *value);

typedef struct {
  const MessageSchema *schema;
  // Whether graft writes it as text. Not so when TensorFlow does not know the type, or might encode
  // it again with the entries of a map in another order.
  bool is_expanded;
} AnyType;

bool schema_is_any(const MessageSchema *schema);
// For a URL such as "type.googleapis.com/tensorflow.AssetFileDef". NULL when it is unknown.
const AnyType *any_type_for_url(Str url);
