// The promises that hold for any container that loads.
#pragma once

#include "format/identify.h"
#include "format/message.h"
#include "fuzz.h"

static inline void require_round_trip(Context *context, const Container *container) {
  const MessageSchema *schema = container_schema(container->format.kind);
  Validation validation;
  REQUIRE(context, validate_message(context, &validation, schema, container->message));
  REQUIRE(context, !validation.damage && !validation.repeats_singular_field);

  // The first trip drops zeros that need not be written. After it, nothing may change.
  Buffer texts[3] = {{.context = context}, {.context = context}, {.context = context}};
  Buffer binary = {.context = context};
  REQUIRE(context, message_print(&texts[0], schema, container->message));
  for (size_t i = 1; i < COUNT_OF(texts); i++) {
    binary.size = 0;
    REQUIRE(context, message_parse(&binary, schema, buffer_str(&texts[i - 1])));
    REQUIRE(context, message_print(&texts[i], schema, buffer_str(&binary)));
  }
  REQUIRE(context, str_equal(buffer_str(&texts[1]), buffer_str(&texts[2])));

  Validation after;
  REQUIRE(context, validate_message(context, &after, schema, buffer_str(&binary)));
  REQUIRE(context, after.unknown_fields == validation.unknown_fields);
  for (size_t i = 0; i < COUNT_OF(texts); i++) buffer_free(&texts[i]);
  buffer_free(&binary);
}
