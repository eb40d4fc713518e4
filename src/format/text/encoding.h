// The ways that editors and shells save text.
#pragma once

#include "base/buffer.h"

// Gives `bytes` as UTF-8 without a byte-order mark. Marked UTF-16 is converted, into `storage`,
// an empty buffer.
bool text_decode(Buffer *storage, Str bytes, Str *text);
// Whether the bytes are text in one of those encodings, rather than a binary message.
bool is_text(Str bytes);

// Writes up to 4 bytes and returns how many.
size_t utf8_encode(char *out, uint32_t code);

static inline bool is_surrogate(uint32_t code) {
  return code >= 0xD800 && code <= 0xDFFF;
}

// The character that two UTF-16 units stand for, or 0 when they are not a pair.
static inline uint32_t join_surrogates(uint32_t high, uint32_t low) {
  bool is_pair = high >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10;
  return is_pair ? 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF)) : 0;
}
