#include "cli/line_editor.h"

#include "cli/heap.h"

#include <editline/readline.h>
#include <locale.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

// The callbacks of libedit's readline interface carry no data.
static struct {
  Completer complete;
  void *data;
  char *choices, *next_choice;
  sigjmp_buf on_interrupt;
} editor;

static char *next_choice(const char *word, int position) {
  if (position == 0) {
    // Leaving by a jump would strand the engine in the middle of a call.
    sigset_t interrupts, before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupts, &before);
    free(editor.choices);
    editor.next_choice = editor.choices = editor.complete(editor.data, word);
    sigprocmask(SIG_SETMASK, &before, NULL);
  }
  rl_completion_append_character = '\0';
  const char *choice = strsep(&editor.next_choice, "\n");
  return choice && *choice ? heap_format("%s", choice) : NULL;
}

void line_editor_open(Completer complete, void *data) {
  setlocale(LC_CTYPE, "");
  rl_completion_entry_function = next_choice;
  rl_basic_word_break_characters = " \t\"'(){}[],;=<>+-*/#~";
  editor.complete = complete;
  editor.data = data;
}

static char *read_plainly(void) {
  char *line = NULL;
  size_t capacity = 0;
  ssize_t size = getline(&line, &capacity, stdin);
  if (size < 0) free(line);
  if (size > 0 && line[size - 1] == '\n') line[size - 1] = '\0';
  return size < 0 ? NULL : line;
}

static char *read_from_terminal(const char *prompt) {
  if (!editor.complete) {
    fputs(prompt, stderr);
    fflush(stderr);
    return read_plainly();
  }
  char *line = readline(prompt);
  if (line && *line) add_history(line);
  return line;
}

static void abandon_line(int signal_number) {
  (void)signal_number;
  siglongjmp(editor.on_interrupt, 1); // NOLINT(bugprone-signal-handler)
}

LineOutcome line_editor_read(char **line, const char *prompt) {
  fflush(stdout);
  *line = prompt ? NULL : read_plainly();
  if (!prompt) return *line ? LINE_READ : LINE_END;

  struct termios settings;
  struct sigaction before;
  tcgetattr(STDIN_FILENO, &settings);
  sigaction(SIGINT, NULL, &before);
  if (sigsetjmp(editor.on_interrupt, true)) {
    sigaction(SIGINT, &before, NULL);
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    return LINE_INTERRUPTED;
  }
  sigaction(SIGINT, &(struct sigaction){.sa_handler = abandon_line}, NULL);
  *line = read_from_terminal(prompt);
  sigaction(SIGINT, &before, NULL);
  return *line ? LINE_READ : LINE_END;
}
