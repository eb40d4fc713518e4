// The values in spec strings, which are written in protobuf's text format. Private to this folder.
#pragma once

#include "ops/items.h"

// Appends the AttrValue that `text` stands for. Fails with STATUS_USAGE.
bool literal_encode(Buffer *out, AttrKind kind, bool is_list, Str text);
void literal_print(Buffer *out, AttrKind kind, ValueItem item);
