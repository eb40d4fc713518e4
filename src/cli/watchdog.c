#include "cli/watchdog.h"

#include "cli/command.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum { GRACE_SECONDS = 2, LONGEST_WAIT_SECONDS = 1 << 30 };

static void give_up(int signal_number) {
  (void)signal_number;
  static const char message[] = "graft: error: the time limit was reached\n";
  (void)!write(STDERR_FILENO, message, sizeof message - 1);
  _exit(EXIT_NEGATIVE);
}

void watchdog_set(double time_limit) {
  struct itimerval timer = {0};
  if (time_limit > 0 && time_limit < LONGEST_WAIT_SECONDS) {
    timer.it_value.tv_sec = (time_t)time_limit + GRACE_SECONDS;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
  }
  setitimer(ITIMER_VIRTUAL, &timer, NULL);
}
