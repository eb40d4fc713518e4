#include "format/text/encoding.h"

#include "format/text/lexer.h"

#include <errno.h>
#include <iconv.h>

#define UTF8_MARK STR("\xEF\xBB\xBF")

// A binary graph shows a control character within its first node's name and op.
enum { SAMPLE_SIZE = 256 };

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

static bool has_utf16_mark(Str bytes) {
  return str_starts_with(bytes, STR("\xFF\xFE")) || str_starts_with(bytes, STR("\xFE\xFF"));
}

static bool fail_on_utf16(Buffer *decoded, int error) {
  size_t line = 1;
  for (size_t i = 0; i < decoded->size; i++) line += decoded->data[i] == '\n';
  return fail(decoded->context, STATUS_BAD_INPUT, "line %zu: the UTF-16 text is %s", line,
              error == EINVAL ? "cut short in the middle of a character" : "not valid");
}

static bool decode_utf16(Buffer *decoded, Str bytes) {
  size_t room = bytes.size / 2 * 3; // A unit takes up to 3 bytes in UTF-8.
  if (!buffer_reserve(decoded, room)) return false;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if ((intptr_t)converter == -1)
    return fail(decoded->context, STATUS_IO, "this system cannot convert UTF-16 text");
  char *from = (char *)bytes.data, *to = decoded->data;
  int error = iconv(converter, &from, &bytes.size, &to, &room) == (size_t)-1 ? errno : 0;
  iconv_close(converter);
  decoded->size = (size_t)(to - decoded->data);
  return !error || fail_on_utf16(decoded, error);
}

bool text_decode(Buffer *storage, Str bytes, Str *text) {
  *text = str_starts_with(bytes, UTF8_MARK) ? str_drop(bytes, UTF8_MARK.size) : bytes;
  if (!has_utf16_mark(bytes)) return true;
  if (!decode_utf16(storage, bytes)) return false;
  *text = buffer_str(storage);
  return true;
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
  if (str_starts_with(bytes, UTF8_MARK) || has_utf16_mark(bytes)) return true;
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
