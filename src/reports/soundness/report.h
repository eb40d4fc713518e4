// What `graft verify` prints and saves.
#pragma once

#include "script/rules/soundness.h"

// Unless `folder` is NULL, each counterexample is saved in a folder of its own within that.
bool soundness_report(Buffer *out, const SoundnessList *results, const char *folder, bool as_json);
