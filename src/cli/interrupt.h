// Ctrl-C and its like cancel the engine, so that a half-written output is cleared away.
// A second signal ends the process at once.
#pragma once

#include "graft.h"

// NULL stops watching.
void interrupt_watch(graft_engine *engine);
bool interrupt_came(void);
// Goes on after Ctrl-C as if it had not come. The other signals stand.
void interrupt_forgive(void);
// After a signal, ends the process by that signal, as the shell expects.
void interrupt_finish(void);
