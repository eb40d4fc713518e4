// The names of devices, which may be partial and have several spellings.
#pragma once

#include "base/buffer.h"

// Fails unless TensorFlow can parse the name, which may be empty or leave parts open.
bool check_device_name(Context *context, Str name);

// What the name leaves open is empty, or 0. Numbers are stored plus one.
typedef struct {
  Str job, type;
  uint32_t replica, task, index;
} Placement;

// `device`, with what it leaves open taken from `outer`.
Placement placement_within(Placement outer, Str device);
// As TensorFlow spells it, without the parts that are open.
void placement_print(Buffer *out, Placement placement);
