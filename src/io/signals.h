// Holds back the signals that would end the process, while a save has temporary files to remove.
// Signals that the host ignores, or handles each time, are left to it.
#pragma once

#include "base/context.h"

#include <signal.h>

typedef struct {
  sigset_t held;
} HeldSignals;

void signals_hold(HeldSignals *signals);
// Fails when a signal that ends the process is waiting, or check_interrupts does.
bool signals_check(Context *context);
// A waiting signal takes effect here.
void signals_release(const HeldSignals *signals);
