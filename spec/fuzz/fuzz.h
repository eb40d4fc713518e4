// What the fuzzers share.
#pragma once

#include "base/diagnostics.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A broken promise is a crash, so that libFuzzer keeps the input.
#define REQUIRE(context, condition)                                                                \
  ((condition) ? (void)0                                                                           \
               : (fprintf(stderr, "%s:%d: not true: %s (%s)\n", __FILE__, __LINE__, #condition,    \
                          (context)->message),                                                     \
                  abort()))

// Call this last: nothing may be left allocated.
static inline int finish_run(Context *context) {
  diagnostics_withdraw(context, NULL);
  REQUIRE(context, context->bytes_in_use == 0);
  return 0;
}
