// The value of a numeric, boolean or enum field, between text and the bits that the wire holds.
#pragma once

#include "format/schema.h"
#include "format/text/lexer.h"

// Takes the value and the space after it.
bool number_parse(Lexer *lexer, const FieldSchema *field, uint64_t *bits);
// The result lies in `room`, which has DECIMAL_CAPACITY bytes, or in the schema.
Str number_print(char *room, const FieldSchema *field, uint64_t bits);
