#include "base/quote.h"
#include "format/text/names.h"
#include "format/text/number.h"
#include "format/text/text.h"

enum { ANY_SLOTS = 3 };

// A message that is open.
typedef struct {
  const MessageSchema *schema;
  const char *opening;       // Its '{' or '<'.
  size_t start;              // For wire_end.
  const FieldSchema *list;   // Set when it is an item in that field's [...].
  const FieldSchema *latest; // The last field that it was given.
  uint32_t seen_slots;
} Frame;

typedef struct {
  Lexer lexer;
  Buffer *out;
  // Numbers that follow each other in one repeated field are packed together.
  const FieldSchema *packing;
  size_t packing_start;
  Frame *top;
  Frame frames[WIRE_MAX_DEPTH + 1];
} Parser;

static void stop_packing(Parser *parser) {
  if (parser->packing) wire_end(parser->out, parser->packing_start);
  parser->packing = NULL;
}

// Proto3 leaves out a zero or an empty string, where that means the same.
static bool omits_default(const Parser *parser, const FieldSchema *field) {
  return field->label == PROTOBUF_C_LABEL_NONE && !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
         !schema_is_map_entry(parser->top->schema);
}

static void pack_number(Parser *parser, const FieldSchema *field, uint64_t bits) {
  if (!parser->packing) {
    parser->packing = field;
    parser->packing_start = wire_begin(parser->out, BYTES_TAG(field->id));
  }
  WireType type = wire_type(field_tag(field));
  if (type == WIRE_VARINT)
    wire_put_varint(parser->out, bits);
  else if (type == WIRE_FIXED32)
    buffer_append(parser->out, (Str){(const char *)&bits, sizeof(uint32_t)});
  else
    buffer_append(parser->out, (Str){(const char *)&bits, sizeof(uint64_t)});
}

static bool parse_number(Parser *parser, const FieldSchema *field) {
  uint64_t bits;
  if (!number_parse(&parser->lexer, field, &bits)) return false;
  if (field_is_repeated(field))
    pack_number(parser, field, bits);
  else if (bits || !omits_default(parser, field))
    wire_put_value(parser->out, field_tag(field), bits);
  return true;
}

static bool parse_string(Parser *parser, const FieldSchema *field) {
  Lexer *lexer = &parser->lexer;
  Buffer *out = parser->out;
  const char *place = lexer->at;
  if (!lexer_is_at_string(lexer))
    return lexer_fail_expected(lexer, "a quoted string for '%s'", field->name);
  size_t before = out->size, start = wire_begin(out, BYTES_TAG(field->id));
  if (!lexer_take_strings(lexer, out)) return false;
  Str value = str_drop(buffer_str(out), start);
  if (field->type == PROTOBUF_C_TYPE_STRING && !utf8_is_valid(value))
    return lexer_fail(lexer, place, "'%s' must be valid UTF-8, which %s is not", field->name,
                      QUOTED(value));
  if (value.size == 0 && omits_default(parser, field))
    out->size = before;
  else
    wire_end(out, start);
  return true;
}

static bool parse_scalar(Parser *parser, const FieldSchema *field) {
  return field_is_number(field) ? parse_number(parser, field) : parse_string(parser, field);
}

static void take_separator(Lexer *lexer) {
  if (!lexer_take(lexer, ',')) lexer_take(lexer, ';');
}

static bool end_list(Lexer *lexer, const FieldSchema *field) {
  return lexer_take(lexer, ']') ||
         lexer_fail_expected(lexer, "',' or ']' in the list for '%s'", field->name);
}

static bool parse_scalar_list(Parser *parser, const FieldSchema *field) {
  do {
    if (!keep_going(parser->out->context) || !parse_scalar(parser, field)) return false;
  } while (lexer_take(&parser->lexer, ','));
  return end_list(&parser->lexer, field);
}

static bool open_message(Parser *parser, const MessageSchema *schema, uint32_t tag,
                         const FieldSchema *list) {
  Lexer *lexer = &parser->lexer;
  const char *opening = lexer->at;
  if (!lexer_take(lexer, '{') && !lexer_take(lexer, '<'))
    return lexer_fail_expected(lexer, "'{' to open a %s", schema->short_name);
  if (parser->top == parser->frames + WIRE_MAX_DEPTH)
    return lexer_fail(lexer, opening,
                      "messages are nested more than %d deep, which TensorFlow refuses",
                      WIRE_MAX_DEPTH);
  *++parser->top = (Frame){schema, opening, wire_begin(parser->out, tag), .list = list};
  return true;
}

static char closer_of(const Frame *frame) {
  return *frame->opening == '{' ? '}' : '>';
}

static bool close_message(Parser *parser) {
  Lexer *lexer = &parser->lexer;
  const Frame *frame = parser->top--;
  stop_packing(parser);
  wire_end(parser->out, frame->start);
  const FieldSchema *list = frame->list;
  if (list && lexer_take(lexer, ','))
    return open_message(parser, list->descriptor, field_tag(list), list);
  if (list && !end_list(lexer, list)) return false;
  take_separator(lexer);
  return true;
}

// A second value for one field is a slip, as it is for TensorFlow. The exception is a message at
// the top level, such as `versions`, which files that were joined each have.
static bool claim_slot(Parser *parser, const FieldSchema *field, const char *place) {
  Frame *frame = parser->top;
  uint32_t bit = 1U << schema_slot(frame->schema, field);
  bool is_taken = frame->seen_slots & bit, is_choice = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
  frame->seen_slots |= bit;
  if (!is_taken || (frame == parser->frames && field_is_message(field) && !is_choice)) return true;
  return lexer_fail(&parser->lexer, place,
                    is_choice ? "'%s' is a second value for this %s, which holds only one"
                              : "'%s' is given twice in one %s",
                    field->name, frame->schema->short_name);
}

static bool parse_value(Parser *parser, const FieldSchema *field) {
  Lexer *lexer = &parser->lexer;
  if (!lexer_take(lexer, ':') && !field_is_message(field))
    return lexer_fail_expected(lexer, "':' after '%s'", field->name);
  bool is_list = field_is_repeated(field) && lexer_take(lexer, '[');
  if (!is_list || !lexer_take(lexer, ']')) {
    if (field_is_message(field))
      return open_message(parser, field->descriptor, field_tag(field), is_list ? field : NULL);
    if (!(is_list ? parse_scalar_list(parser, field) : parse_scalar(parser, field))) return false;
  }
  take_separator(lexer);
  return true;
}

static bool fail_on_field_name(Parser *parser, Str name) {
  const MessageSchema *schema = parser->top->schema;
  Suggestion suggestion = {.wanted = name};
  offer_field_names(&suggestion, schema);
  // A field of the enclosing message suggests that this one was left open.
  if (parser->top > parser->frames && field_named(parser->top[-1].schema, name, NULL))
    return lexer_fail(&parser->lexer, name.data,
                      "%s has no field %s; is the '%c' on line %zu left open?", schema->short_name,
                      QUOTED(name), *parser->top->opening,
                      lexer_line_of(&parser->lexer, parser->top->opening));
  return lexer_fail(&parser->lexer, name.data, "%s has no field %s%s", schema->short_name,
                    QUOTED(name), HINT(&suggestion));
}

static bool parse_field(Parser *parser, Str name) {
  Frame *frame = parser->top;
  const FieldSchema *field = field_named(frame->schema, name, frame->latest);
  if (!field) return fail_on_field_name(parser, name);
  frame->latest = field;
  if (field != parser->packing) stop_packing(parser);
  if (!field_is_repeated(field) && !claim_slot(parser, field, name.data)) return false;
  lexer_skip_space(&parser->lexer);
  return parse_value(parser, field);
}

// [type.googleapis.com/tensorflow.AssetFileDef] { ... }
static bool parse_any(Parser *parser) {
  Lexer *lexer = &parser->lexer;
  Buffer *out = parser->out;
  const char *place = lexer->at;
  if (parser->top->seen_slots) return lexer_fail(lexer, place, "this Any already has a value");
  parser->top->seen_slots = ANY_SLOTS;

  lexer_take(lexer, '[');
  size_t start = wire_begin(out, ANY_TYPE_URL);
  for (char next; is_word_character(next = lexer_peek(lexer)) || (next && strchr("./-", next));) {
    buffer_push(out, next);
    lexer_take(lexer, next);
  }
  if (!lexer_take(lexer, ']')) return lexer_fail_expected(lexer, "']' after the type's URL");
  if (failed(out->context)) return false;
  Str url = str_drop(buffer_str(out), start);
  const AnyType *type = any_type_for_url(url);
  if (!type)
    return lexer_fail(lexer, place,
                      "graft has no schema for %s; give this Any as 'type_url' and 'value'",
                      QUOTED(url));
  wire_end(out, start);
  lexer_take(lexer, ':');
  return open_message(parser, type->schema, ANY_VALUE, NULL);
}

// # graft.unknown_field 99 "<the field's bytes, with its tag>"
static bool parse_unknown_field(Parser *parser) {
  Lexer *lexer = &parser->lexer;
  const char *place = lexer->at;
  stop_packing(parser);
  lexer->at += strlen(UNKNOWN_FIELD_MARK);
  int64_t number;
  bool has_number = str_to_int(lexer_take_word(lexer), &number);
  lexer_skip_space(lexer);
  size_t start = parser->out->size;
  if (!lexer_take_strings(lexer, parser->out)) return false;
  Str bytes = str_drop(buffer_str(parser->out), start);
  WireField field;
  if (has_number && wire_next(&bytes, &field) && !bytes.size && wire_number(field.tag) == number)
    return true;
  return lexer_fail(lexer, place, "this comment should hold an unknown field, but it is damaged");
}

static bool parse_next(Parser *parser) {
  Lexer *lexer = &parser->lexer;
  const Frame *frame = parser->top;
  Str name = lexer_take_word(lexer);
  if (name.size) return parse_field(parser, name);
  if (frame->opening && lexer_take(lexer, closer_of(frame))) return close_message(parser);
  if (lexer_peek(lexer) == '[' && schema_is_any(frame->schema)) return parse_any(parser);
  if (lexer_peek(lexer) == '#') return parse_unknown_field(parser);
  if (!frame->opening)
    return lexer_fail_expected(lexer, "a field of %s", frame->schema->short_name);
  return lexer_fail_expected(lexer, "a field or '%c' for the %s that opens on line %zu",
                             closer_of(frame), frame->schema->short_name,
                             lexer_line_of(lexer, frame->opening));
}

bool text_parse(Buffer *out, const MessageSchema *schema, Str text) {
  Parser parser = {.lexer = lexer_new(out->context, text), .out = out};
  parser.top = parser.frames;
  parser.top->schema = schema;
  while (parser.lexer.at < parser.lexer.end || parser.top > parser.frames)
    if (!keep_going(out->context) || !parse_next(&parser)) return false;
  stop_packing(&parser);
  return !failed(out->context);
}
