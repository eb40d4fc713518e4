#include "base/diagnostics.h"
#include "format/text/decimal.h"
#include "format/text/names.h"
#include "format/text/number.h"
#include "format/text/text.h"
#include "format/validate.h"

#include <stdio.h>

enum {
  INDENT = 2,
  FLUSH_SIZE = 1 << 18,
  STRING_CHUNK_SIZE = 1 << 14,
  // For what a line holds besides its indent, name and string: punctuation, a number, an enum.
  LINE_SLACK = 128,
  LONGEST_ESCAPE = 4,
};

typedef struct {
  const MessageSchema *schema;
  Str rest;
} Frame;

typedef struct {
  Buffer *out;
  Output *output;
  size_t unknown_fields, marked_nans;
  char escapes[UINT8_MAX + 1][LONGEST_ESCAPE];
  uint8_t escape_sizes[UINT8_MAX + 1];
  size_t depth;
  Frame frames[WIRE_MAX_DEPTH + 1];
} Printer;

// Only ASCII is written, so that no editor or terminal can misread the text.
static void prepare_escapes(Printer *printer) {
  static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  for (int byte = 0; byte <= UINT8_MAX; byte++) {
    bool is_plain = byte >= ' ' && byte <= '~';
    char *escape = printer->escapes[byte];
    escape[0] = (char)(is_plain ? byte : '\\');
    for (int i = 1; i < LONGEST_ESCAPE; i++) escape[i] = (char)('0' + (byte >> (9 - 3 * i) & 7));
    printer->escape_sizes[byte] = is_plain ? 1 : LONGEST_ESCAPE;
  }
  for (size_t i = 0; special[i]; i++) {
    memcpy(printer->escapes[(uint8_t)special[i]], (char[]){'\\', letters[i]}, 2);
    printer->escape_sizes[(uint8_t)special[i]] = 2;
  }
}

static bool flush(Printer *printer) {
  Str text = buffer_str(printer->out);
  printer->out->size = 0;
  return output_write(printer->output, text);
}

// Returns where to write up to `size` bytes, or NULL after an error. Follow with written().
static char *room_for(Printer *printer, size_t size) {
  Buffer *out = printer->out;
  if (printer->output && out->size >= FLUSH_SIZE && !flush(printer)) return NULL;
  return buffer_reserve(out, size) ? out->data + out->size : NULL;
}

static void written(Printer *printer, const char *end) {
  printer->out->size = (size_t)(end - printer->out->data);
}

static char *put(char *at, Str text) {
  memcpy(at, text.data, text.size);
  return at + text.size;
}

// Like room_for, after an indent and a name.
static char *start_line(Printer *printer, Str name) {
  size_t indent = printer->depth * INDENT;
  char *at = room_for(printer, indent + name.size + LINE_SLACK);
  return at ? put((char *)memset(at, ' ', indent) + indent, name) : NULL;
}

// Escapes the bytes and ends the line, after an opening quote that ends at `at`.
static void finish_string(Printer *printer, char *at, Str bytes) {
  do {
    written(printer, at);
    size_t size = bytes.size < STRING_CHUNK_SIZE ? bytes.size : STRING_CHUNK_SIZE;
    at = room_for(printer, size * LONGEST_ESCAPE + LINE_SLACK);
    if (!at) return;
    for (size_t i = 0; i < size; i++) {
      uint8_t byte = (uint8_t)bytes.data[i];
      memcpy(at, printer->escapes[byte], LONGEST_ESCAPE);
      at += printer->escape_sizes[byte];
    }
    bytes = str_drop(bytes, size);
  } while (bytes.size);
  written(printer, put(at, STR("\"\n")));
}

static void print_string(Printer *printer, Str name, Str bytes) {
  char *at = start_line(printer, name);
  if (at) finish_string(printer, put(at, STR(": \"")), bytes);
}

static void print_unknown_field(Printer *printer, const WireField *wire) {
  char *at = start_line(printer, STR(UNKNOWN_FIELD_MARK));
  if (!at) return;
  at += decimal_print_unsigned(at, wire_number(wire->tag));
  finish_string(printer, put(at, STR(" \"")), wire->whole);
  printer->unknown_fields++;
}

// Whether this is a NaN other than the two that "nan" and "-nan" stand for.
static bool is_marked_nan(const FieldSchema *field, uint64_t bits) {
  if (field->type == PROTOBUF_C_TYPE_FLOAT)
    return (bits & INT32_MAX) > 0x7F800000 && (bits & INT32_MAX) != 0x7FC00000;
  return field->type == PROTOBUF_C_TYPE_DOUBLE && (bits & INT64_MAX) > 0x7FF0000000000000 &&
         (bits & INT64_MAX) != 0x7FF8000000000000;
}

static void print_numbers(Printer *printer, const FieldSchema *field, const WireField *wire) {
  Str name = str_from(field->name);
  WireNumbers numbers = {.rest = wire->whole, .tag = field_tag(field)};
  char room[DECIMAL_CAPACITY], *at;
  for (uint64_t bits; wire_next_number(&numbers, &bits) && (at = start_line(printer, name));) {
    at = put(put(at, STR(": ")), number_print(room, field, bits));
    written(printer, put(at, STR("\n")));
    printer->marked_nans += is_marked_nan(field, bits);
  }
}

static void open_message(Printer *printer, Str name, const MessageSchema *schema, Str message) {
  char *at = start_line(printer, name);
  if (!at) return;
  if (printer->depth == WIRE_MAX_DEPTH) {
    fail(printer->out->context, STATUS_BAD_INPUT, "messages are nested more than %d deep",
         WIRE_MAX_DEPTH);
    return;
  }
  written(printer, put(at, STR(" {\n")));
  printer->frames[++printer->depth] = (Frame){schema, message};
}

static void close_message(Printer *printer) {
  printer->depth--;
  char *at = start_line(printer, STR("}\n"));
  if (at) written(printer, at);
}

// Whether a payload can be written as text, however deep the Any lies, and lose nothing.
static bool is_expandable(const Printer *printer, const MessageSchema *schema, Str payload) {
  Validation validation;
  return validate_message(printer->out->context, &validation, schema, payload) &&
         !validation.damage && !validation.unknown_fields && !validation.repeats_singular_field &&
         printer->depth + validation.known_fields < WIRE_MAX_DEPTH;
}

// Turns the Any that was just opened into [type.googleapis.com/the.Type] { ... }, if it can.
static void expand_any(Printer *printer) {
  const Str prefix = STR("type.googleapis.com/");
  Frame *any = &printer->frames[printer->depth];
  Str rest = any->rest;
  WireField url, value;
  if (!wire_next(&rest, &url) || !wire_next(&rest, &value) || rest.size) return;
  if (url.tag != ANY_TYPE_URL || value.tag != ANY_VALUE || !str_starts_with(url.bytes, prefix))
    return;
  const AnyType *type = any_type_for_url(url.bytes);
  if (!type || !type->is_expanded || !str_is(str_drop(url.bytes, prefix.size), type->schema->name))
    return;
  if (!is_expandable(printer, type->schema, value.bytes)) return;
  char name[LINE_SLACK];
  snprintf(name, sizeof name, "[%s%s]", prefix.data, type->schema->name);
  any->rest = rest;
  open_message(printer, str_from(name), type->schema, value.bytes);
}

static void print_field(Printer *printer, const MessageSchema *schema, const WireField *wire) {
  const FieldSchema *field = schema_field_for_tag(schema, wire->tag);
  if (!field) {
    print_unknown_field(printer, wire);
  } else if (field_is_message(field)) {
    open_message(printer, str_from(field->name), field->descriptor, wire->bytes);
    if (schema_is_any(field->descriptor) && !failed(printer->out->context)) expand_any(printer);
  } else if (field_is_number(field)) {
    print_numbers(printer, field, wire);
  } else {
    print_string(printer, str_from(field->name), wire->bytes);
  }
}

static void warn_of(Context *context, size_t count, const char *what) {
  char text[256];
  if (count == 0 || failed(context)) return;
  snprintf(text, sizeof text, "%s (%zu in all); a binary file has no such limit", what, count);
  diagnostics_add(context, (Diagnostic){.severity = SEVERITY_WARNING, .text = str_from(text)});
}

bool text_print(Buffer *out, Output *output, const MessageSchema *schema, Str message) {
  Context *context = out->context;
  Printer printer = {.out = out, .output = output, .frames = {{schema, message}}};
  prepare_escapes(&printer);
  while (keep_going(context)) {
    Frame *frame = &printer.frames[printer.depth];
    WireField wire;
    if (wire_next(&frame->rest, &wire))
      print_field(&printer, frame->schema, &wire);
    else if (printer.depth)
      close_message(&printer);
    else
      break;
  }
  if (output && !failed(context)) flush(&printer);
  warn_of(context, printer.unknown_fields,
          "unknown fields have no name in text, so they are written as comments, which graft "
          "reads back and TensorFlow skips");
  warn_of(context, printer.marked_nans, "a NaN's payload bits are lost in text");
  return !failed(context);
}
