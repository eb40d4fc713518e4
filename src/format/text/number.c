#include "format/text/number.h"

#include "base/quote.h"
#include "format/text/decimal.h"
#include "format/text/names.h"

#include <math.h>

typedef struct {
  bool is_signed, is_wide, is_zigzag;
} IntegerKind;

static IntegerKind integer_kind(ProtobufCType type) {
  switch (type) {
  case PROTOBUF_C_TYPE_UINT32:
  case PROTOBUF_C_TYPE_FIXED32: return (IntegerKind){0};
  case PROTOBUF_C_TYPE_UINT64:
  case PROTOBUF_C_TYPE_FIXED64: return (IntegerKind){.is_wide = true};
  case PROTOBUF_C_TYPE_INT64:
  case PROTOBUF_C_TYPE_SFIXED64: return (IntegerKind){.is_signed = true, .is_wide = true};
  case PROTOBUF_C_TYPE_SINT32: return (IntegerKind){.is_signed = true, .is_zigzag = true};
  case PROTOBUF_C_TYPE_SINT64:
    return (IntegerKind){.is_signed = true, .is_wide = true, .is_zigzag = true};
  default: return (IntegerKind){.is_signed = true};
  }
}

static bool is_inside_token(const Lexer *lexer) {
  return is_word_character(lexer_peek(lexer)) || lexer_peek(lexer) == '.';
}

// Takes decimal, octal or hexadecimal digits. False, having taken nothing, when they are not next.
static bool take_magnitude(Lexer *lexer, uint64_t *magnitude, bool *overflows) {
  Str rest = lexer_rest(lexer);
  unsigned base = lexer_peek(lexer) == '0' ? 8 : 10;
  if (base == 8 && rest.size > 2 && (rest.data[1] | 0x20) == 'x') {
    base = 16;
    lexer->at += 2;
  }
  const char *first = lexer->at;
  for (unsigned digit; (digit = digit_value(lexer_peek(lexer))) < base; lexer->at++) {
    *overflows |= __builtin_mul_overflow(*magnitude, base, magnitude);
    *overflows |= __builtin_add_overflow(*magnitude, digit, magnitude);
  }
  if (lexer->at > first && !is_inside_token(lexer)) return true;
  lexer->at = rest.data;
  return false;
}

static bool parse_integer(Lexer *lexer, const FieldSchema *field, uint64_t *bits) {
  const char *start = lexer->at;
  bool is_negative = lexer_take(lexer, '-'), overflows = false;
  uint64_t magnitude = 0;
  if (!take_magnitude(lexer, &magnitude, &overflows))
    return lexer_fail_expected(lexer, "a whole number for '%s'", field->name);

  IntegerKind kind = integer_kind(field->type);
  uint64_t largest = (kind.is_wide ? UINT64_MAX : UINT32_MAX) >> kind.is_signed;
  if (is_negative) largest = kind.is_signed ? largest + 1 : 0;
  if (overflows || magnitude > largest)
    return lexer_fail(lexer, start, "%s is out of range for '%s', which holds %sint%d",
                      QUOTED(((Str){start, (size_t)(lexer->at - start)})), field->name,
                      kind.is_signed ? "an " : "a u", kind.is_wide ? 64 : 32);
  *bits = is_negative ? 0 - magnitude : magnitude;
  if (kind.is_zigzag) *bits = *bits << 1 ^ (0 - (*bits >> 63));
  return true;
}

// `names` are in lower case, with a space between them.
static bool is_among(Str word, Str names, bool ignores_case) {
  while (names.size) {
    Str name = str_split(&names, ' ');
    size_t same = 0;
    while (same < name.size && same < word.size &&
           (word.data[same] | (ignores_case ? 0x20 : 0)) == name.data[same])
      same++;
    if (same == name.size && same == word.size) return true;
  }
  return false;
}

static bool take_real(Lexer *lexer, double *value) {
  Str rest = lexer_rest(lexer);
  // A leading zero means octal for a whole number, so protobuf refuses it here.
  if (rest.size > 1 && rest.data[0] == '0' && is_decimal_digit(rest.data[1])) return false;
  size_t size = decimal_parse(rest, value);
  if (size) {
    lexer->at += size;
    if ((lexer_peek(lexer) | 0x20) == 'f') lexer->at++;
    return !is_inside_token(lexer);
  }
  Str word = lexer_take_word(lexer);
  *value = is_among(word, STR("nan nanf"), true) ? NAN : INFINITY;
  return isnan(*value) || is_among(word, STR("inf inff infinity infinityf"), true);
}

static bool parse_real(Lexer *lexer, const FieldSchema *field, uint64_t *bits) {
  bool is_negative = lexer_take(lexer, '-');
  const char *start = lexer->at;
  double value;
  if (!take_real(lexer, &value)) {
    lexer->at = start;
    return lexer_fail_expected(lexer, "a number for '%s'", field->name);
  }
  if (is_negative) value = -value;
  *bits = 0;
  if (field->type == PROTOBUF_C_TYPE_DOUBLE)
    memcpy(bits, &value, sizeof value);
  else // Through a double, as protobuf rounds.
    memcpy(bits, &(float){(float)value}, sizeof(float));
  return true;
}

static bool parse_bool(Lexer *lexer, const FieldSchema *field, uint64_t *bits) {
  Str word = lexer_take_word(lexer);
  *bits = is_among(word, STR("true True t 1 0x1 01"), false);
  if (*bits || is_among(word, STR("false False f 0 0x0 00"), false)) return true;
  lexer->at = word.data;
  return lexer_fail_expected(lexer, "true or false for '%s'", field->name);
}

static bool parse_enum(Lexer *lexer, const FieldSchema *field, uint64_t *bits) {
  if (lexer_peek(lexer) == '-' || is_decimal_digit(lexer_peek(lexer)))
    return parse_integer(lexer, field, bits);
  const EnumSchema *schema = field->descriptor;
  Str word = lexer_take_word(lexer);
  if (word.size == 0)
    return lexer_fail_expected(lexer, "a %s for '%s'", schema->short_name, field->name);
  int32_t value;
  if (enum_value_named(schema, word, &value)) {
    *bits = (uint64_t)(int64_t)value;
    return true;
  }
  Suggestion suggestion = {.wanted = word};
  for (unsigned i = 0; i < schema->n_values; i++)
    suggestion_offer(&suggestion, str_from(schema->values[i].name));
  return lexer_fail(lexer, word.data, "%s has no value %s%s", schema->short_name, QUOTED(word),
                    HINT(&suggestion));
}

bool number_parse(Lexer *lexer, const FieldSchema *field, uint64_t *bits) {
  bool is_parsed;
  switch (field->type) {
  case PROTOBUF_C_TYPE_FLOAT:
  case PROTOBUF_C_TYPE_DOUBLE: is_parsed = parse_real(lexer, field, bits); break;
  case PROTOBUF_C_TYPE_BOOL: is_parsed = parse_bool(lexer, field, bits); break;
  case PROTOBUF_C_TYPE_ENUM: is_parsed = parse_enum(lexer, field, bits); break;
  default: is_parsed = parse_integer(lexer, field, bits);
  }
  lexer_skip_space(lexer);
  return is_parsed;
}

static size_t print_integer(char *room, IntegerKind kind, uint64_t bits) {
  if (!kind.is_wide) bits = (uint32_t)bits;
  if (kind.is_zigzag) bits = bits >> 1 ^ (0 - (bits & 1));
  if (!kind.is_signed) return decimal_print_unsigned(room, bits);
  return decimal_print_signed(room, kind.is_wide ? (int64_t)bits : (int32_t)bits);
}

Str number_print(char *room, const FieldSchema *field, uint64_t bits) {
  union {
    uint64_t bits;
    float narrow;
    double wide;
  } real = {bits};
  if (field->type == PROTOBUF_C_TYPE_FLOAT)
    return (Str){room, decimal_print_float(room, real.narrow)};
  if (field->type == PROTOBUF_C_TYPE_DOUBLE)
    return (Str){room, decimal_print_double(room, real.wide)};
  if (field->type == PROTOBUF_C_TYPE_BOOL) return bits ? STR("true") : STR("false");
  if (field->type == PROTOBUF_C_TYPE_ENUM) {
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(field->descriptor, (int32_t)bits);
    if (value) return str_from(value->name);
  }
  return (Str){room, print_integer(room, integer_kind(field->type), bits)};
}
