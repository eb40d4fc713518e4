// Borrowed byte strings. They may hold NULs and need not end in one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  const char *data;
  size_t size;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
// An object's own bytes, as for the key of a map. It must have no padding.
#define RAW_BYTES(object) ((Str){(const char *)&(object), sizeof(object)})
// -1, 0 or 1, as qsort wants. Evaluates both twice.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

static inline Str str_from(const char *text) {
  return (Str){text, strlen(text)};
}

// Names mostly differ at their ends, and the commonest attribute has one letter.
static inline bool str_equal(Str a, Str b) {
  if (a.size != b.size) return false;
  if (a.size == 0) return true;
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot split a number.
  return a.data[a.size - 1] == b.data[a.size - 1] &&
         (a.size == 1 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool str_is(Str a, const char *text) {
  size_t size = strlen(text);
  return a.size == size && (size == 0 || memcmp(a.data, text, size) == 0);
}

static inline Str str_take(Str text, size_t count) {
  return (Str){text.data, count};
}

static inline Str str_drop(Str text, size_t count) {
  return count ? (Str){text.data + count, text.size - count} : text;
}

static inline bool str_starts_with(Str text, Str prefix) {
  return text.size >= prefix.size && str_equal(str_take(text, prefix.size), prefix);
}

static inline bool str_ends_with(Str text, Str suffix) {
  return text.size >= suffix.size && str_equal(str_drop(text, text.size - suffix.size), suffix);
}

// The ending of a regular noun, for "%zu node%s".
static inline const char *plural(uint64_t count) {
  return count == 1 ? "" : "s";
}

// Orders by bytes, as memcmp does.
int str_compare(Str a, Str b);
// The same for qsort and bsearch, on an array of Str.
int str_compare_items(const void *a, const void *b);
bool str_contains(Str text, Str part);
// Whether `word` is one of `words`, which have a space between them.
bool str_has_word(Str words, Str word);
// The position of the first or last `byte`, or text.size when there is none.
size_t str_find(Str text, char byte);
size_t str_find_last(Str text, char byte);
// Returns the text before the first `separator`, and leaves what follows it in `rest`.
Str str_split(Str *rest, char separator);
// Without the bytes of `edges` at either end.
Str str_trim(Str text, Str edges);
// Accepts only a whole decimal number that fits.
bool str_to_int(Str text, int64_t *result);
// `*` stands for any run of bytes and `?` for one.
bool str_matches_glob(Str text, Str glob);
uint64_t str_hash(Str text);

// The length of the valid UTF-8 character that starts `text`, or 0.
size_t utf8_character_size(Str text);
bool utf8_is_valid(Str text);
