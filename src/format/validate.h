// Walks a binary message beside its schema, to see whether TensorFlow would read it.
#pragma once

#include "format/schema.h"

typedef enum {
  DAMAGE_NONE,
  DAMAGE_CUT_SHORT,
  DAMAGE_OVERRUN,
  DAMAGE_BAD_TAG,
  DAMAGE_BAD_NUMBER,
  DAMAGE_BAD_GROUP,
  DAMAGE_BAD_PACKING,
  DAMAGE_BAD_UTF8,
  DAMAGE_TOO_DEEP,
} Damage;

typedef struct {
  const MessageSchema *schema;
  Str message;
  Damage damage;
  size_t damage_offset;  // Where the faulty field starts.
  uint64_t missing_size; // What a message that is cut short lacks at least; 0 when unknown.
  size_t known_fields;   // Both cover every level, as far as the fault.
  size_t unknown_fields;
  bool repeats_singular_field; // If so, the message is not in normal form.
} Validation;

// A fault in the message is not an error here: only running out of memory or time is.
bool validate_message(Context *context, Validation *validation, const MessageSchema *schema,
                      Str message);
// Records the fault as an error that gives its offset, field path and cause. Returns false.
bool validation_fail(Context *context, const Validation *validation);
