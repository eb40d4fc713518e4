// What the command says on standard error.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Only on a terminal, and not when NO_COLOR is set.
bool stream_takes_color(FILE *stream);
// Whether the path is "-", or names the file that standard output is.
bool names_stdout(const char *path);

// "graft: error: ...". Control characters from the command line are shown as escapes.
__attribute__((format(printf, 1, 2))) void print_error(const char *format, ...);
void print_warning(const char *text);
void print_note(const char *text);

// Shows how far a long job has come, if standard error is a terminal. Any message wipes it.
void progress_show(double done);
void progress_wipe(void);
