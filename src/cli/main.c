#include "cli/help.h"
#include "cli/interrupt.h"
#include "cli/session.h"
#include "cli/terminal.h"

#include <errno.h>
#include <string.h>

static bool is(const char *word, const char *text) {
  return strcmp(word, text) == 0;
}

static ExitStatus show_help(const char *topic) {
  if (!topic || is(topic, "help")) {
    help_print_overview();
  } else if (is(topic, "--manual")) {
    help_print_manual();
  } else {
    const Command *command = command_find(topic);
    if (!command) return EXIT_MISUSE;
    help_print_command(command);
  }
  return EXIT_DONE;
}

static ExitStatus run_in_session(const Arguments *arguments) {
  Session session;
  ExitStatus status = session_open(&session, arguments);
  if (status == EXIT_DONE) status = arguments->command->run(&session);
  session_close(&session);
  return status;
}

static ExitStatus run_command(const Command *command, char *const *words) {
  Arguments arguments;
  ExitStatus status = EXIT_DONE;
  if (!arguments_parse(&arguments, command, words))
    status = EXIT_MISUSE;
  else if (argument_value(&arguments, &option_help))
    help_print_command(command);
  else
    status = run_in_session(&arguments);
  arguments_free(&arguments);
  return status;
}

static ExitStatus dispatch(char *const *words) {
  if (!words[0]) {
    print_error("no command given; 'graft --help' lists the commands");
    return EXIT_MISUSE;
  }
  if (is(words[0], "--help") || is(words[0], "-h") || is(words[0], "help"))
    return show_help(words[1]);
  if (is(words[0], "--version") || is(words[0], "-V") || is(words[0], "version")) {
    printf("graft %s\n", graft_version());
    return EXIT_DONE;
  }
  const Command *command = command_find(words[0]);
  return command ? run_command(command, words) : EXIT_MISUSE;
}

int main(int count, char **words) {
  setvbuf(stderr, NULL, _IOLBF, 0);
  ExitStatus status = dispatch(words + (count > 0));
  if (fflush(stdout) != 0 || ferror(stdout)) {
    print_error("cannot write to standard output: %s", strerror(errno));
    status = EXIT_MISUSE;
  }
  interrupt_finish();
  return (int)status;
}
