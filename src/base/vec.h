// Growable arrays of any type. A zeroed one is empty.
#pragma once

#include "base/context.h"

#define VEC(Type)                                                                                  \
  struct {                                                                                         \
    Type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }

// Makes room for `extra` more items. These macros evaluate `vec` several times.
#define vec_reserve(context, vec, extra)                                                           \
  ((vec)->capacity - (vec)->count >= (size_t)(extra) ||                                            \
   vec_grow(context, &(vec)->items, &(vec)->capacity, (vec)->count + (extra),                      \
            sizeof(__typeof__(*(vec)->items))))

#define vec_push(context, vec, ...)                                                                \
  (vec_reserve(context, vec, 1)                                                                    \
       ? ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true)                        \
       : false)

// Lengthens a VEC to `wanted` items, of which the new ones are zero.
#define vec_extend(context, vec, wanted)                                                           \
  ((vec)->count >= (wanted) ||                                                                     \
   (vec_reserve(context, vec, (wanted) - (vec)->count) &&                                          \
    memset((void *)((vec)->items + (vec)->count), 0,                                               \
           ((wanted) - (vec)->count) * sizeof(__typeof__(*(vec)->items))) &&                       \
    ((vec)->count = (wanted), true)))

#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_last(vec) ((vec)->items[(vec)->count - 1])

#define vec_free(context, vec)                                                                     \
  (mem_free(context, (void *)(vec)->items), (vec)->items = NULL,                                   \
   (void)((vec)->count = (vec)->capacity = 0))

bool vec_grow(Context *context, void *items_address, size_t *capacity, size_t needed,
              size_t item_size);
