// Any text is refused as bad input, or spells a message that survives a trip through text. Numbers
// are also held against the C library.
#include "format/text/decimal.h"
#include "round_trip.h"

static void require_same_number(Context *context, Str text) {
  char copy[2048] = {0};
  double value, again;
  size_t size = decimal_parse(text, &value);
  if (size == 0 || size >= sizeof copy) return;
  memcpy(copy, text.data, size);
  REQUIRE(context, value == strtod(copy, NULL));
  if (decimal_parse((Str){copy, decimal_print_double(copy, value)}, &again))
    REQUIRE(context, again == value);
  if (decimal_parse((Str){copy, decimal_print_float(copy, (float)value)}, &again))
    REQUIRE(context, (float)again == (float)value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  Str text = {(const char *)data, size};
  require_same_number(&context, text);
  for (ContainerKind kind = CONTAINER_GRAPH_DEF; kind <= CONTAINER_SAVED_MODEL; kind++) {
    Buffer binary = {.context = &context};
    if (message_parse(&binary, container_schema(kind), text))
      require_round_trip(&context, &(Container){{kind, true}, .message = buffer_str(&binary)});
    else
      REQUIRE(&context, context.status == STATUS_BAD_INPUT);
    clear_error(&context);
    buffer_free(&binary);
  }
  return finish_run(&context);
}
