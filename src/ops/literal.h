// The values in spec strings, which are written in protobuf's text format. Private to this folder.
#pragma once

#include "base/buffer.h"
#include "ops/op_def.h"

// Appends the AttrValue that `text` stands for. Fails with STATUS_USAGE.
bool literal_encode(Buffer *out, AttrKind kind, bool is_list, Str text);
