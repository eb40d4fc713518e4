#include "base/quote.h"

#include <stdio.h>

enum { LONGEST_ESCAPE = 4 };

static bool is_printable(Str character) {
  const uint8_t *bytes = (const uint8_t *)character.data;
  if (character.size == 1) return bytes[0] >= ' ' && bytes[0] != 0x7F;
  if (character.size == 2) return bytes[0] != 0xC2 || bytes[1] >= 0xA0;
  if (character.size != 3 || bytes[0] != 0xE2) return character.size != 0;
  bool separates_or_overrides = bytes[1] == 0x80 && bytes[2] >= 0xA8 && bytes[2] <= 0xAE;
  bool isolates = bytes[1] == 0x81 && bytes[2] >= 0xA6 && bytes[2] <= 0xA9;
  return !separates_or_overrides && !isolates;
}

// Takes one character from `rest` and returns how to show it.
static Str show_next(Str *rest, char escape[LONGEST_ESCAPE + 1]) {
  Str character = str_take(*rest, utf8_character_size(*rest));
  if (is_printable(character)) {
    *rest = str_drop(*rest, character.size);
    return character;
  }
  uint8_t byte = (uint8_t)rest->data[0];
  *rest = str_drop(*rest, 1);
  if (byte == '\n') return STR("\\n");
  if (byte == '\t') return STR("\\t");
  snprintf(escape, LONGEST_ESCAPE + 1, "\\x%02x", byte);
  return (Str){escape, LONGEST_ESCAPE};
}

static size_t show_until(char *out, size_t size, size_t limit, Str *rest) {
  char escape[LONGEST_ESCAPE + 1];
  while (rest->size && size < limit) {
    Str shown = show_next(rest, escape);
    memcpy(out + size, shown.data, shown.size);
    size += shown.size;
  }
  return size;
}

Quoted quote(Str text) {
  enum { HEAD = 160, TAIL = 60 };
  Quoted result = {"'"};
  size_t size = show_until(result.text, 1, HEAD, &text);
  if (text.size > TAIL) {
    size += (size_t)snprintf(result.text + size, 4, "...");
    text = str_drop(text, text.size - TAIL);
  }
  size = show_until(result.text, size, sizeof result.text - LONGEST_ESCAPE - 2, &text);
  result.text[size] = '\'';
  return result;
}

void buffer_append_printable(Buffer *buffer, Str text) {
  char escape[LONGEST_ESCAPE + 1];
  while (text.size) {
    size_t plain = 0;
    while (plain < text.size && text.data[plain] >= ' ' && text.data[plain] <= '~') plain++;
    buffer_append(buffer, str_take(text, plain));
    text = str_drop(text, plain);
    if (text.size) buffer_append(buffer, show_next(&text, escape));
  }
}
