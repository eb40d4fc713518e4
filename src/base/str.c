#include "base/str.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

int str_compare(Str a, Str b) {
  size_t common = a.size < b.size ? a.size : b.size;
  int order = common ? memcmp(a.data, b.data, common) : 0;
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

int str_compare_items(const void *a, const void *b) {
  return str_compare(*(const Str *)a, *(const Str *)b);
}

bool str_contains(Str text, Str part) {
  return part.size == 0 || (text.size && memmem(text.data, text.size, part.data, part.size));
}

bool str_has_word(Str words, Str word) {
  if (word.size == 0 || str_find(word, ' ') < word.size) return false;
  for (Str rest = words; rest.size >= word.size;) {
    const char *found = memmem(rest.data, rest.size, word.data, word.size);
    if (!found) return false;
    rest = str_drop(rest, (size_t)(found - rest.data) + word.size);
    if ((found == words.data || found[-1] == ' ') && (!rest.size || rest.data[0] == ' '))
      return true;
  }
  return false;
}

size_t str_find(Str text, char byte) {
  const char *found = text.size ? memchr(text.data, byte, text.size) : NULL;
  return found ? (size_t)(found - text.data) : text.size;
}

size_t str_find_last(Str text, char byte) {
  const char *found = text.size ? memrchr(text.data, byte, text.size) : NULL;
  return found ? (size_t)(found - text.data) : text.size;
}

Str str_split(Str *rest, char separator) {
  Str first = str_take(*rest, str_find(*rest, separator));
  *rest = str_drop(*rest, first.size + (first.size < rest->size));
  return first;
}

Str str_trim(Str text, Str edges) {
  while (text.size && str_find(edges, text.data[0]) < edges.size) text = str_drop(text, 1);
  while (text.size && str_find(edges, text.data[text.size - 1]) < edges.size) text.size--;
  return text;
}

bool str_to_int(Str text, int64_t *result) {
  bool negative = text.size && text.data[0] == '-';
  Str digits = str_drop(text, negative);
  int64_t value = 0;
  for (size_t i = 0; i < digits.size; i++) {
    int digit = digits.data[i] - '0';
    if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, negative ? -digit : digit, &value))
      return false;
  }
  if (digits.size) *result = value;
  return digits.size > 0;
}

bool str_matches_glob(Str text, Str glob) {
  size_t at = 0, glob_at = 0;
  size_t after_star = 0, star_end = 0; // Only the latest star ever needs to grow.
  while (at < text.size) {
    if (glob_at < glob.size && glob.data[glob_at] == '*') {
      after_star = ++glob_at;
      star_end = at;
    } else if (glob_at < glob.size &&
               (glob.data[glob_at] == '?' || glob.data[glob_at] == text.data[at])) {
      glob_at++;
      at++;
    } else if (after_star) {
      glob_at = after_star;
      at = ++star_end;
    } else {
      return false;
    }
  }
  while (glob_at < glob.size && glob.data[glob_at] == '*') glob_at++;
  return glob_at == glob.size;
}

uint64_t str_hash(Str text) {
  return text.size && text.data ? XXH3_64bits(text.data, text.size) : 0;
}

size_t utf8_character_size(Str text) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (text.size == 0) return 0;
  const uint8_t *bytes = (const uint8_t *)text.data;
  if (bytes[0] < 0x80) return 1;
  size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
  if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > text.size) return 0;
  uint32_t code = bytes[0] & (0x7FU >> size);
  for (size_t i = 1; i < size; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (bytes[i] & 0x3FU);
  }
  bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= smallest[size] && code <= 0x10FFFF && !is_surrogate ? size : 0;
}

static bool is_ascii(Str text) {
  uint64_t seen = 0, word;
  if (text.size < sizeof word) {
    for (size_t i = 0; i < text.size; i++) seen |= (uint8_t)text.data[i];
  } else {
    for (size_t i = 0; i + sizeof word < text.size; i += sizeof word) {
      memcpy(&word, text.data + i, sizeof word);
      seen |= word;
    }
    memcpy(&word, text.data + text.size - sizeof word, sizeof word);
    seen |= word;
  }
  return (seen & 0x8080808080808080U) == 0;
}

bool utf8_is_valid(Str text) {
  if (is_ascii(text)) return true;
  while (text.size) {
    size_t size = utf8_character_size(text);
    if (size == 0) return false;
    text = str_drop(text, size);
  }
  return true;
}
