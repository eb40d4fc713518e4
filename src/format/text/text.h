// Protobuf's text format, converted straight to and from the wire format.
#pragma once

#include "format/schema.h"
#include "io/output.h"

// Appends the binary message that UTF-8 `text` spells. An error gives the line and column.
bool text_parse(Buffer *out, const MessageSchema *schema, Str text);

// Appends the text of a message in normal form that was validated without fault. With an `output`,
// the text passes on to it and `out` stays small. What text cannot say draws a warning.
bool text_print(Buffer *out, Output *output, const MessageSchema *schema, Str message);
