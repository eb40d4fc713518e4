// Tests the rules of a step without a model: `graft verify`, and graft.verify in Lua.
#pragma once

#include "rewrite/verify/soundness.h"
#include "script/script.h"

typedef struct {
  Soundness *first, *last;
} SoundnessList;

// Appends a result for each rule that the file returns or defines. Each lives in the arena.
bool script_test_rules(Script *script, Arena *arena, StepSource source, SoundnessList *results);
// The same for the rules inside the step at `index`. It may raise.
void test_rules_of(lua_State *L, int index, Arena *arena, SoundnessList *results);
