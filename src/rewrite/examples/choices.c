#include "rewrite/examples/choices.h"

unsigned choose(Choices *choices, size_t count) {
  if (choices->next == MOST_CHOICES || count <= 1) return 0;
  if (choices->next == choices->count) {
    uint64_t key[] = {choices->seed, choices->count};
    choices->made[choices->count++] =
        choices->seed ? (uint8_t)(str_hash(RAW_BYTES(key)) % count) : 0;
  }
  return choices->made[choices->next++] % (unsigned)count;
}
