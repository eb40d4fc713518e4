// Words a validation's fault. The place is found by walking the message again, so that the
// validation itself need not count anything for it.
#include "base/quote.h"
#include "format/validate.h"

#include <inttypes.h>

enum { SHOWN_LEVELS = 12 };

static const char *const causes[] = {
    [DAMAGE_CUT_SHORT] = "the file is cut short",
    [DAMAGE_OVERRUN] = "the field runs past the end of the message that holds it",
    [DAMAGE_BAD_TAG] = "no protobuf field starts with these bytes",
    [DAMAGE_BAD_NUMBER] = "a number is longer than 10 bytes",
    [DAMAGE_BAD_GROUP] = "a group is not properly opened and closed",
    [DAMAGE_BAD_PACKING] = "the packed values end in the middle of one",
    [DAMAGE_BAD_UTF8] = "the string is not valid UTF-8",
    [DAMAGE_TOO_DEEP] = "messages are nested more than 100 deep, which TensorFlow refuses",
};

// Reads a field that may be cut short or malformed, as far as that is possible.
static bool read_damaged_field(Str rest, WireField *field) {
  uint64_t tag, size;
  if (!wire_read_varint(&rest, &tag) || tag > UINT32_MAX) return false;
  *field = (WireField){.tag = (uint32_t)tag};
  if (wire_type(field->tag) == WIRE_BYTES && wire_read_varint(&rest, &size))
    field->bytes = str_take(rest, size < rest.size ? size : rest.size);
  return true;
}

// Finds the field that holds `target`, and counts the earlier ones with its tag.
static bool find_field(Str message, const char *target, WireField *found, size_t *index) {
  Str rest = message;
  WireField field;
  for (Str after = rest; wire_next(&after, &field) && after.data <= target;) rest = after;
  if (!read_damaged_field(rest, found)) return false;
  *index = 0;
  for (Str before = str_take(message, message.size - rest.size); wire_next(&before, &field);)
    *index += field.tag == found->tag;
  return true;
}

// The name of a node or the key of a map entry; nothing for other messages.
static Str label_of(const MessageSchema *schema, Str message) {
  if (schema->n_fields == 0 || schema->fields[0].type != PROTOBUF_C_TYPE_STRING) return (Str){0};
  Str name = str_from(schema->fields[0].name);
  bool is_label = str_is(name, "name") || str_is(name, "key");
  return is_label ? wire_get_bytes(message, field_tag(&schema->fields[0])) : (Str){0};
}

static void append_path(Buffer *path, const Validation *validation) {
  const char *target = validation->message.data + validation->damage_offset;
  const MessageSchema *schema = validation->schema;
  WireField wire = {.bytes = validation->message};
  buffer_append(path, str_from(schema->short_name));
  size_t index;
  for (int level = 0; level < SHOWN_LEVELS; level++) {
    if (!find_field(wire.bytes, target, &wire, &index)) return;
    const FieldSchema *field = schema_field_for_tag(schema, wire.tag);
    if (!field) return;
    buffer_format(path, ".%s", field->name);
    Str label = field_is_message(field) ? label_of(field->descriptor, wire.bytes) : (Str){0};
    if (field_is_repeated(field) && label.size)
      buffer_format(path, "[%s]", QUOTED(label));
    else if (field_is_repeated(field) && !field_is_number(field))
      buffer_format(path, "[%zu]", index);
    if (!field_is_message(field) || !wire.bytes.data || wire.bytes.data > target) return;
    schema = field->descriptor;
  }
  buffer_append(path, STR("..."));
}

bool validation_fail(Context *context, const Validation *validation) {
  Buffer text = {.context = context};
  append_path(&text, validation);
  buffer_format(&text, ": %s", causes[validation->damage]);
  if (validation->damage == DAMAGE_CUT_SHORT && validation->missing_size)
    buffer_format(&text, ": it ends after %zu bytes, at least %" PRIu64 " too soon",
                  validation->message.size, validation->missing_size);
  fail(context, STATUS_BAD_INPUT, "at byte %zu, in %.*s", validation->damage_offset, (int)text.size,
       text.data ? text.data : "");
  buffer_free(&text);
  return false;
}
