// The tokens of protobuf's text format.
#pragma once

#include "base/buffer.h"

// Starts a comment that holds a field which has no name in the schema: other readers skip it.
#define UNKNOWN_FIELD_MARK "# graft.unknown_field "

typedef struct {
  Context *context;
  const char *start, *at, *end;
} Lexer;

// Starts at the first token.
Lexer lexer_new(Context *context, Str text);
// Records an error, with the line and column of `place`. Returns false.
PRINTF_LIKE(3) bool lexer_fail(Lexer *lexer, const char *place, const char *format, ...);
// "expected <what>, but found <the next token>". Returns false.
PRINTF_LIKE(2) bool lexer_fail_expected(Lexer *lexer, const char *format, ...);
size_t lexer_line_of(const Lexer *lexer, const char *place);

static inline bool is_space(char character) {
  return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline bool is_decimal_digit(char character) {
  return character >= '0' && character <= '9';
}

static inline bool is_word_character(char character) {
  return (unsigned)(character | 0x20) - 'a' < 26 || character == '_' || is_decimal_digit(character);
}

static inline Str lexer_rest(const Lexer *lexer) {
  return (Str){lexer->at, (size_t)(lexer->end - lexer->at)};
}

// NUL at the end.
static inline char lexer_peek(const Lexer *lexer) {
  return (char)(lexer->at < lexer->end ? *lexer->at : '\0');
}

void lexer_skip_comments(Lexer *lexer);

// Skips comments too, but for those that start with UNKNOWN_FIELD_MARK.
static inline void lexer_skip_space(Lexer *lexer) {
  const char *at = lexer->at;
  while (at < lexer->end && is_space(*at)) at++;
  lexer->at = at;
  if (at < lexer->end && (*at == '#' || *at == '\xEF')) lexer_skip_comments(lexer);
}

// Takes `symbol`, if it is next, and the space after it.
static inline bool lexer_take(Lexer *lexer, char symbol) {
  if (lexer_peek(lexer) != symbol) return false;
  lexer->at++;
  lexer_skip_space(lexer);
  return true;
}

// Takes letters, digits and underscores, but not the space after them. It may be empty.
static inline Str lexer_take_word(Lexer *lexer) {
  const char *start = lexer->at, *at = start;
  while (at < lexer->end && is_word_character(*at)) at++;
  lexer->at = at;
  return (Str){start, (size_t)(at - start)};
}

static inline bool lexer_is_at_string(const Lexer *lexer) {
  return lexer_peek(lexer) == '"' || lexer_peek(lexer) == '\'';
}

// Appends the bytes of the strings that stand next, joined, and takes the space after them.
bool lexer_take_strings(Lexer *lexer, Buffer *out);
// The value of a digit in any base up to 16, or more than that for another character.
unsigned digit_value(char character);
