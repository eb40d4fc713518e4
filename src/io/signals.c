#include "io/signals.h"

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

// A handler that runs only once leaves the next signal to end the process.
static bool ends_the_process(int number) {
  struct sigaction action;
  return sigaction(number, NULL, &action) == 0 &&
         (action.sa_handler == SIG_DFL || ((unsigned)action.sa_flags & SA_RESETHAND));
}

void signals_hold(HeldSignals *signals) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  sigemptyset(&signals->held);
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
    if (!sigismember(&blocked, fatal_signals[i]) && ends_the_process(fatal_signals[i]))
      sigaddset(&signals->held, fatal_signals[i]);
  pthread_sigmask(SIG_BLOCK, &signals->held, NULL);
}

bool signals_check(Context *context) {
  sigset_t waiting;
  sigpending(&waiting);
  for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
    if (sigismember(&waiting, fatal_signals[i]) && ends_the_process(fatal_signals[i]))
      return fail(context, STATUS_CANCELLED, "cancelled");
  return !failed(context) && check_interrupts(context);
}

void signals_release(const HeldSignals *signals) {
  pthread_sigmask(SIG_UNBLOCK, &signals->held, NULL);
}
