// Normal form: no singular field occurs twice, and no oneof has two members. Protobuf lets both
// happen, as when two messages are concatenated, and defines what they then mean.
#pragma once

#include "format/schema.h"

// Appends the normal form of a message that was validated without fault.
bool normalize_message(Buffer *out, const MessageSchema *schema, Str message);
