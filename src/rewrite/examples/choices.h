// The decisions that make one example. The same decisions make the same example again, and 0 is the
// plainest of each, so an example shrinks by lowering them.
#pragma once

#include "base/str.h"

enum { MOST_CHOICES = 1024 };

typedef struct {
  uint8_t made[MOST_CHOICES];
  size_t count, next;
  uint64_t seed; // For the decisions past `count`. With 0, those are all 0.
} Choices;

// One of 0 to `count` - 1, for a count of 1 to 256.
unsigned choose(Choices *choices, size_t count);

static inline bool chance(Choices *choices, unsigned percent) {
  return choose(choices, 100) >= 100 - percent;
}

#define CHOOSE_FROM(choices, array) ((array)[choose(choices, COUNT_OF(array))])
