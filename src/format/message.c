#include "format/message.h"

#include "format/normalize.h"
#include "format/text/encoding.h"
#include "format/text/text.h"

bool message_accept(Buffer *storage, const Validation *validation, Str *normal) {
  if (validation->damage) return validation_fail(storage->context, validation);
  *normal = validation->message;
  if (!validation->repeats_singular_field) return true;
  if (!normalize_message(storage, validation->schema, validation->message)) return false;
  *normal = buffer_str(storage);
  return true;
}

bool message_check(Buffer *storage, const MessageSchema *schema, Str message, Str *normal) {
  if (message.size > WIRE_MAX_SIZE) return fail_too_large(storage->context, schema->short_name);
  Validation validation;
  return validate_message(storage->context, &validation, schema, message) &&
         message_accept(storage, &validation, normal);
}

// Checks what `out` holds from `start` on, and leaves its normal form there.
static bool check_appended(Buffer *out, const MessageSchema *schema, size_t start) {
  Buffer merged = {.context = out->context};
  Str normal;
  if (message_check(&merged, schema, str_drop(buffer_str(out), start), &normal) && merged.data) {
    out->size = start;
    buffer_append(out, normal);
  }
  buffer_free(&merged);
  return !failed(out->context);
}

bool message_parse(Buffer *out, const MessageSchema *schema, Str text) {
  Buffer decoded = {.context = out->context};
  size_t start = out->size;
  bool is_parsed = text_decode(&decoded, text, &text) && text_parse(out, schema, text);
  buffer_free(&decoded);
  return is_parsed && check_appended(out, schema, start);
}

bool message_decode(Buffer *out, const MessageSchema *schema, Str bytes) {
  if (is_text(bytes)) return message_parse(out, schema, bytes);
  size_t start = out->size;
  buffer_append(out, bytes);
  return !failed(out->context) && check_appended(out, schema, start);
}

bool message_read(Buffer *out, const MessageSchema *schema, const char *path) {
  FileBytes file;
  if (!file_read(out->context, &file, path, false)) return false;
  bool is_read = message_decode(out, schema, file.bytes) || fail_within(out->context, "%s", path);
  file_free(out->context, &file);
  return is_read;
}

bool message_print(Buffer *out, const MessageSchema *schema, Str message) {
  Buffer merged = {.context = out->context};
  bool is_printed =
      message_check(&merged, schema, message, &message) && text_print(out, NULL, schema, message);
  buffer_free(&merged);
  return is_printed;
}
