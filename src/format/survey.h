// Walks a binary message beside its schema, to see whether TensorFlow would read it.
#pragma once

#include "format/schema.h"

typedef enum {
  FAULT_NONE,
  FAULT_CUT_SHORT,
  FAULT_OVERRUN,
  FAULT_BAD_TAG,
  FAULT_BAD_NUMBER,
  FAULT_BAD_GROUP,
  FAULT_BAD_PACKING,
  FAULT_BAD_UTF8,
  FAULT_TOO_DEEP,
} Fault;

typedef struct {
  const MessageSchema *schema;
  Str message;
  Fault fault;
  size_t fault_offset;   // Where the faulty field starts.
  uint64_t missing_size; // What a message that is cut short lacks at least; 0 when unknown.
  size_t known_fields;   // Both counts cover every level, as far as the fault.
  size_t unknown_fields;
  bool repeats_singular_field; // If so, the message is not in normal form.
} Survey;

// A fault in the message is not an error here: only running out of memory or time is.
bool survey_message(Context *context, Survey *survey, const MessageSchema *schema, Str message);
// Records the fault as an error that gives its offset, field path and cause. Returns false.
bool survey_fail(Context *context, const Survey *survey);
