// The names of devices.
#pragma once

#include "base/context.h"

// Fails unless TensorFlow can parse the name, which may be empty or leave parts open.
bool check_device_name(Context *context, Str name);
