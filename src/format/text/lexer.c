#include "format/text/lexer.h"

#include "base/quote.h"
#include "format/text/encoding.h"

#include <stdarg.h>
#include <stdio.h>

enum { STRING_CHUNK_SIZE = 4096, LONGEST_CHARACTER = 4, NOT_A_DIGIT = 99 };

Lexer lexer_new(Context *context, Str text) {
  const char *start = text.data ? text.data : "";
  Lexer lexer = {context, start, start, start + text.size};
  lexer_skip_space(&lexer);
  return lexer;
}

// A line ends with LF, CR LF or a CR alone.
static bool ends_line(const Lexer *lexer, const char *at) {
  return *at == '\n' || (*at == '\r' && (at + 1 == lexer->end || at[1] != '\n'));
}

size_t lexer_line_of(const Lexer *lexer, const char *place) {
  size_t line = 1;
  for (const char *at = lexer->start; at < place; at++) line += ends_line(lexer, at);
  return line;
}

static size_t column_of(const Lexer *lexer, const char *place) {
  size_t column = 1;
  for (; place > lexer->start && !ends_line(lexer, place - 1); place--)
    column += ((uint8_t)place[-1] & 0xC0) != 0x80;
  return column;
}

bool lexer_fail(Lexer *lexer, const char *place, const char *format, ...) {
  if (failed(lexer->context)) return false;
  char cause[MESSAGE_CAPACITY / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return fail(lexer->context, STATUS_BAD_INPUT, "line %zu, column %zu: %s",
              lexer_line_of(lexer, place), column_of(lexer, place), cause);
}

static Str next_token(Lexer lexer) {
  Str rest = lexer_rest(&lexer);
  while (lexer_take_word(&lexer).size && lexer_peek(&lexer) == '.') lexer.at++;
  size_t size = lexer.at > rest.data ? (size_t)(lexer.at - rest.data) : utf8_character_size(rest);
  return str_take(rest, size ? size : 1);
}

bool lexer_fail_expected(Lexer *lexer, const char *format, ...) {
  char wanted[MESSAGE_CAPACITY / 4];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(wanted, sizeof wanted, format, arguments);
  va_end(arguments);
  if (lexer->at == lexer->end)
    return lexer_fail(lexer, lexer->at, "expected %s, but the text is cut short", wanted);
  return lexer_fail(lexer, lexer->at, "expected %s, but found %s", wanted,
                    lexer_is_at_string(lexer) ? "a string" : QUOTED(next_token(*lexer)));
}

void lexer_skip_comments(Lexer *lexer) {
  const Str mark_of_joined_file = STR("\xEF\xBB\xBF");
  for (;;) {
    Str rest = lexer_rest(lexer);
    if (str_starts_with(rest, mark_of_joined_file))
      lexer->at += mark_of_joined_file.size;
    else if (lexer_peek(lexer) == '#' && !str_starts_with(rest, STR(UNKNOWN_FIELD_MARK)))
      while (lexer->at < lexer->end && !ends_line(lexer, lexer->at)) lexer->at++;
    else if (is_space(lexer_peek(lexer)))
      lexer->at++;
    else
      return;
  }
}

unsigned digit_value(char character) {
  if (is_decimal_digit(character)) return (unsigned)(character - '0');
  unsigned letter = (unsigned)(character | 0x20) - 'a';
  return letter < 6 ? 10 + letter : NOT_A_DIGIT;
}

// Takes up to `most` digits, and says whether there were at least `least`.
static bool take_digits(Lexer *lexer, unsigned base, int least, int most, uint32_t *value) {
  int count = 0;
  for (*value = 0; count < most && digit_value(lexer_peek(lexer)) < base; count++)
    *value = *value * base + digit_value(*lexer->at++);
  return count >= least;
}

static size_t take_unicode_escape(Lexer *lexer, int digits, char *out) {
  uint32_t code, low;
  if (!take_digits(lexer, 16, digits, digits, &code) || code > 0x10FFFF) return 0;
  if (!is_surrogate(code)) return utf8_encode(out, code);
  if (!str_starts_with(lexer_rest(lexer), STR("\\u"))) return 0;
  lexer->at += 2;
  code = take_digits(lexer, 16, 4, 4, &low) ? join_surrogates(code, low) : 0;
  return code ? utf8_encode(out, code) : 0;
}

// Takes what follows a backslash. Returns how many bytes it stands for, or 0 when it is wrong.
static size_t take_escape(Lexer *lexer, char *out) {
  static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
  char kind = lexer_peek(lexer);
  uint32_t code;
  if (kind == '\0') return 0;
  if (!take_digits(lexer, 8, 1, 3, &code)) {
    lexer->at++;
    if (kind == 'u' || kind == 'U') return take_unicode_escape(lexer, kind == 'u' ? 4 : 8, out);
    const char *letter = strchr(letters, kind);
    if (letter)
      code = (uint8_t)meanings[letter - letters];
    else if ((kind != 'x' && kind != 'X') || !take_digits(lexer, 16, 1, 2, &code))
      return 0;
  }
  *out = (char)code;
  return code <= UINT8_MAX;
}

// The fast path: copies plain bytes and full octal escapes, and stops before anything else or soon
// after `stop`. Returns the end of what it wrote. Weights mix the two at random, so the choice
// between them is made with masks rather than a branch.
static char *copy_usual_bytes(Lexer *lexer, const char *stop, char quote_mark, char *out) {
  const char *at = lexer->at;
  for (uint32_t word; at < stop && lexer->end - at >= (ptrdiff_t)sizeof word;) {
    memcpy(&word, at, sizeof word);
    uint32_t octal_mask = 0U - ((word & 0xF8F8FCFF) == 0x3030305C); // "\000" to "\377"
    char plain = (char)(word & ~octal_mask);
    if (plain == quote_mark || plain == '\\' || plain == '\n') break;
    uint32_t octal = (word >> 2 & 0xC0) | (word >> 13 & 0x38) | (word >> 24 & 7);
    *out++ = (char)(plain | (char)(octal & octal_mask));
    at += 1 + (octal_mask & 3);
  }
  lexer->at = at;
  return out;
}

static bool take_string(Lexer *lexer, Buffer *out) {
  const char *opening = lexer->at++;
  while (buffer_reserve(out, STRING_CHUNK_SIZE + LONGEST_CHARACTER)) {
    size_t left = lexer_rest(lexer).size;
    const char *stop = lexer->at + (left < STRING_CHUNK_SIZE ? left : STRING_CHUNK_SIZE);
    char *written = copy_usual_bytes(lexer, stop, *opening, out->data + out->size);
    out->size = (size_t)(written - out->data);
    const char *at = lexer->at;
    if (at == lexer->end || (*at == '\\' && at + 1 == lexer->end))
      return lexer_fail(lexer, opening, "the text is cut short inside this string");
    if (*at == '\n') return lexer_fail(lexer, opening, "the string is not closed on its line");
    if (lexer_take(lexer, *opening)) return true;

    *written = *lexer->at++;
    size_t size = *at == '\\' ? take_escape(lexer, written) : 1;
    if (size == 0)
      return lexer_fail(lexer, at, "%s is not an escape; a backslash itself is written twice",
                        QUOTED(((Str){at, (size_t)(lexer->at - at)})));
    out->size += size;
  }
  return false;
}

bool lexer_take_strings(Lexer *lexer, Buffer *out) {
  while (lexer_is_at_string(lexer))
    if (!take_string(lexer, out)) return false;
  return true;
}
