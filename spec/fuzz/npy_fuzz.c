// Whatever the reader of .npy files accepts must be written as a file that reads the same.
#include "eval/npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  context.byte_limit = (size_t)16 << 20;
  Arena arena = {.context = &context};
  Buffer written = {.context = &context};
  Tensor first, second;
  if (!npy_decode(&arena, &first, (Str){(const char *)data, size})) {
    REQUIRE(&context, context.status == STATUS_BAD_INPUT);
  } else if (npy_encode(&written, &first) && npy_decode(&arena, &second, buffer_str(&written))) {
    REQUIRE(&context, tensor_equal(&first, &second));
  } else {
    // Strings of no bytes take no room in the file, however many they are.
    REQUIRE(&context, context.status == STATUS_LIMIT || context.status == STATUS_NO_MEMORY);
  }
  buffer_free(&written);
  arena_free(&arena);
  return finish_run(&context);
}
