#include "cli/line_editor.h"

#include "cli/heap.h"

#include <dlfcn.h>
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
  char *(*read_line)(const char *prompt);
  int (*add_history)(const char *line);
  int *append_character;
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
  *editor.append_character = '\0';
  const char *choice = strsep(&editor.next_choice, "\n");
  return choice && *choice ? heap_format("%s", choice) : NULL;
}

void line_editor_open(Completer complete, void *data) {
  void *library = dlopen("libedit.so.2", RTLD_NOW);
  if (!library) library = dlopen("libedit.so.0", RTLD_NOW);
  if (!library) return;
  char *(**generator)(const char *, int) = dlsym(library, "rl_completion_entry_function");
  const char **word_breaks = (const char **)dlsym(library, "rl_basic_word_break_characters");
  editor.append_character = dlsym(library, "rl_completion_append_character");
  *(void **)&editor.add_history = dlsym(library, "add_history");
  if (!generator || !word_breaks || !editor.append_character || !editor.add_history) return;
  *(void **)&editor.read_line = dlsym(library, "readline");
  setlocale(LC_CTYPE, "");
  *generator = next_choice;
  *word_breaks = " \t\"'(){}[],;=<>+-*/#~";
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
  if (!editor.read_line) {
    fputs(prompt, stderr);
    fflush(stderr);
    return read_plainly();
  }
  char *line = editor.read_line(prompt);
  if (line && *line) editor.add_history(line);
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
