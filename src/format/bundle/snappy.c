#include "format/bundle/snappy.h"

#include "format/wire.h"

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };
enum { LONGEST_SHORT_LITERAL = 60, GREATEST_RATIO = 22 }; // Three bytes can copy 64.

typedef struct {
  size_t size;
  size_t distance; // How far back a copy starts; 0 for a literal.
} Element;

static bool take_number(Str *rest, size_t size, size_t *number) {
  if (rest->size < size) return false;
  *number = 0;
  memcpy(number, rest->data, size);
  *rest = str_drop(*rest, size);
  return true;
}

static bool take_element(Str *rest, Element *element) {
  size_t tag;
  if (!take_number(rest, 1, &tag)) return false;
  *element = (Element){.size = tag / 4 + 1};
  if (tag % 4 == LITERAL) {
    if (element->size <= LONGEST_SHORT_LITERAL) return element->size <= rest->size;
    return take_number(rest, element->size - LONGEST_SHORT_LITERAL, &element->size) &&
           element->size++ < rest->size;
  }
  if (!take_number(rest, tag % 4 == FAR_COPY ? 4 : tag % 4, &element->distance)) return false;
  if (tag % 4 == NEAR_COPY)
    *element = (Element){tag / 4 % 8 + 4, tag / 32 << 8 | element->distance};
  return element->distance > 0;
}

bool snappy_unpack(Arena *arena, Str packed, Str *unpacked) {
  uint64_t size;
  if (!wire_read_varint(&packed, &size) || size > packed.size * GREATEST_RATIO) return false;
  char *out = arena_alloc(arena, size);
  if (!out) return false;
  size_t done = 0;
  for (Element element; packed.size; done += element.size) {
    if (!take_element(&packed, &element) || element.size > size - done || element.distance > done)
      return false;
    if (element.distance) {
      // A copy may overlap its own output, to repeat it.
      for (size_t i = done; i < done + element.size; i++) out[i] = out[i - element.distance];
    } else {
      memcpy(out + done, packed.data, element.size);
      packed = str_drop(packed, element.size);
    }
  }
  *unpacked = (Str){out, done};
  return done == size;
}
