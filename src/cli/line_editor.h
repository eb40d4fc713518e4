// Reads lines from standard input. After line_editor_open, it edits them with libedit.
#pragma once

#include <stdbool.h>

// Gives the ways to finish a word, one a line, to be released with free.
typedef char *(*Completer)(void *data, const char *word);

void line_editor_open(Completer complete, void *data);

typedef enum { LINE_READ, LINE_INTERRUPTED, LINE_END } LineOutcome;

// For LINE_READ, *line is the line without its newline, to be released with free. `prompt` is NULL
// when standard input is no terminal.
LineOutcome line_editor_read(char **line, const char *prompt);
