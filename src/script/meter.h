// Holds an engine's own Lua state to the time and memory limits.
//
// Once a limit is reached the state is halted: every further Lua instruction raises, until the
// outermost call into Lua has returned.
#pragma once

#include "script/script.h"

typedef struct {
  size_t heap_size, largest_block;
  size_t refused_size; // Of the last allocation that failed and did not succeed on a second try.
  bool refused_by_limit;
  int interval; // Instructions between looks at the clock.
  int work;
  Status halt;
  char halt_message[256];

  // The Context's own, while a call's limits stand in for them.
  size_t outer_byte_limit;
  double outer_deadline;
} Meter;

// A lua_Alloc whose data is the Script.
void *meter_allocate(void *data, void *block, size_t old_size, size_t new_size);
void meter_start(Script *script);
void meter_stop(Script *script);

// Halts the state for the pending error.
void meter_halt(Script *script, lua_State *L);
// Whether the state is halted, as it is too when an allocation has failed for good.
bool meter_is_halted(Script *script);
// Raises if the state is halted, the time is up or the host has cancelled.
void meter_check(Script *script, lua_State *L);
// Counts one instruction's worth of work in a C loop.
void meter_spend(Script *script, lua_State *L);
// For a coroutine that is about to start.
void meter_watch_coroutine(lua_State *L);
