#include "format/text/encoding.h"

#include "format/text/lexer.h"

typedef enum { ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } Encoding;

// A binary graph shows a control character within its first node's name and op.
enum { SAMPLE_SIZE = 256, UNMARKED_SAMPLE_SIZE = 8 };

size_t utf8_encode(char *out, uint32_t code) {
  static const uint8_t leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
  size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  for (size_t i = size - 1; i > 0; i--, code >>= 6) out[i] = (char)(0x80 | (code & 0x3F));
  out[0] = (char)(leads[size] | code);
  return size;
}

static bool is_control(char byte) {
  return (uint8_t)byte < ' ' && !is_space(byte);
}

// Without a mark, UTF-16 shows as ASCII with a zero beside each character.
static bool is_unmarked_utf16(Str bytes, size_t zero_at) {
  if (bytes.size < UNMARKED_SAMPLE_SIZE) return false;
  bool has_word = false;
  for (size_t i = 0; i < UNMARKED_SAMPLE_SIZE; i += 2) {
    char character = bytes.data[i + 1 - zero_at];
    if (bytes.data[i + zero_at] != 0 || is_control(character)) return false;
    has_word |= character != '\n'; // "\n\0" is also an empty node.
  }
  return has_word;
}

static Encoding take_mark(Str *bytes) {
  static const struct {
    const char *mark;
    Encoding encoding;
  } marks[] = {{"\xEF\xBB\xBF", ENCODING_UTF8},
               {"\xFF\xFE", ENCODING_UTF16_LITTLE},
               {"\xFE\xFF", ENCODING_UTF16_BIG}};
  for (size_t i = 0; i < COUNT_OF(marks); i++) {
    if (!str_starts_with(*bytes, str_from(marks[i].mark))) continue;
    *bytes = str_drop(*bytes, strlen(marks[i].mark));
    return marks[i].encoding;
  }
  if (is_unmarked_utf16(*bytes, 1)) return ENCODING_UTF16_LITTLE;
  return is_unmarked_utf16(*bytes, 0) ? ENCODING_UTF16_BIG : ENCODING_UTF8;
}

static uint32_t unit_at(Str bytes, size_t at, Encoding encoding) {
  if (bytes.size - at < 2) return 0;
  uint32_t first = (uint8_t)bytes.data[at], second = (uint8_t)bytes.data[at + 1];
  return encoding == ENCODING_UTF16_BIG ? first << 8 | second : second << 8 | first;
}

bool text_decode(Buffer *storage, Str bytes, Str *text) {
  Encoding encoding = take_mark(&bytes);
  *text = bytes;
  if (encoding == ENCODING_UTF8) return true;
  if (bytes.size % 2)
    return fail(storage->context, STATUS_BAD_INPUT,
                "the UTF-16 text is cut short in the middle of a character");

  size_t line = 1;
  for (size_t at = 0; at < bytes.size && buffer_reserve(storage, 4); at += 2) {
    uint32_t code = unit_at(bytes, at, encoding);
    line += code == '\n';
    if (is_surrogate(code)) {
      at += 2;
      code = join_surrogates(code, unit_at(bytes, at, encoding));
      if (!code)
        return fail(storage->context, STATUS_BAD_INPUT, "line %zu: the text is not valid UTF-16",
                    line);
    }
    storage->size += utf8_encode(storage->data + storage->size, code);
  }
  *text = buffer_str(storage);
  return !failed(storage->context);
}

// A string may hold any byte, so text can show a control character early on too.
static bool starts_with_field(Str bytes) {
  Lexer lexer = lexer_new(NULL, bytes);
  if (lexer_take_word(&lexer).size < 2) return false;
  lexer_skip_space(&lexer);
  char next = lexer_peek(&lexer);
  return next == '{' || next == '<' || next == ':';
}

bool is_text(Str bytes) {
  Str unmarked = bytes;
  if (take_mark(&unmarked) != ENCODING_UTF8 || unmarked.size < bytes.size) return true;
  Str sample = str_take(bytes, bytes.size < SAMPLE_SIZE ? bytes.size : SAMPLE_SIZE);
  // A field whose length takes two bytes or more.
  if (sample.size > 1 && sample.data[0] == '\n' && (uint8_t)sample.data[1] >= 0x80) return false;
  // A short first field: its length, then its own first tag, both of which may look like text.
  if (sample.size > 2 && sample.data[0] == '\n' && sample.data[2] == '\n' &&
      !is_space(sample.data[1]) && sample.data[1] != '#')
    return false;
  for (size_t i = 0; i < sample.size; i++)
    if (is_control(sample.data[i])) return sample.data[0] != '\n' && starts_with_field(bytes);
  return true;
}
