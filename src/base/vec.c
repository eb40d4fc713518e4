#include "base/vec.h"

bool vec_grow(Context *context, void *items_address, size_t *capacity, size_t needed,
              size_t item_size) {
  size_t grown = *capacity * 2 > needed ? *capacity * 2 : needed;
  if (grown < 4) grown = 4;
  size_t size;
  if (__builtin_mul_overflow(grown, item_size, &size)) return fail_allocation(context, SIZE_MAX);

  void *items;
  memcpy(&items, items_address, sizeof items);
  items = mem_resize(context, items, size);
  if (!items) return false;
  memcpy(items_address, &items, sizeof items);
  *capacity = grown;
  return true;
}
