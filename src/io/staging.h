// Builds a folder beside its target, then puts it in the target's place in one step.
#pragma once

#include "base/arena.h"
#include "io/signals.h"

typedef struct {
  Arena *arena;
  const char *name;   // For messages.
  const char *target; // Resolved; it need not exist.
  const char *path;   // The folder to fill; NULL until it exists.
  int descriptor;
  HeldSignals signals;
} Staging;

// Whatever this returns, end with staging_finish.
bool staging_open(Arena *arena, Staging *staging, const char *target);
// Puts the folder in place and removes the old one, or throws the new one away when the context
// holds an error.
bool staging_finish(Staging *staging);
