#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

static graft_engine *_Atomic watched;
static volatile sig_atomic_t received;

static void on_signal(int number) {
  received = number;
  graft_engine *engine = watched;
  if (engine) graft_cancel(engine);
}

void interrupt_watch(graft_engine *engine) {
  watched = engine;
  if (!engine) return;
  static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    // Without SA_RESTART, a read that waits for input ends too.
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND}, before;
    bool is_ignored = sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN;
    if (!is_ignored) sigaction(signals[i], &action, NULL);
  }
}

bool interrupt_came(void) {
  return received != 0;
}

void interrupt_forgive(void) {
  if (received != SIGINT) return;
  received = 0;
  interrupt_watch(watched);
}

void interrupt_finish(void) {
  if (received) raise(received);
}
