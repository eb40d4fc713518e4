#include "cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOT_SHOWN = -1, BAR_WIDTH = 25 };

static int percent_shown = NOT_SHOWN;

static bool is_capable_terminal(FILE *stream) {
  const char *kind = getenv("TERM");
  return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

bool stream_takes_color(FILE *stream) {
  const char *refusal = getenv("NO_COLOR");
  return is_capable_terminal(stream) && !(refusal && *refusal);
}

bool names_stdout(const char *path) {
  struct stat named, open;
  return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(fileno(stdout), &open) == 0 &&
                                    named.st_dev == open.st_dev && named.st_ino == open.st_ino);
}

static void print_message(const char *label, const char *color, const char *text) {
  progress_wipe();
  if (stream_takes_color(stderr))
    fprintf(stderr, "graft: \033[1;%sm%s:\033[0m ", color, label);
  else
    fprintf(stderr, "graft: %s: ", label);
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
      fprintf(stderr, "\\x%02x", *at);
    else
      fputc(*at, stderr);
  }
  fputc('\n', stderr);
  fflush(stderr);
}

void print_error(const char *format, ...) {
  char text[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  print_message("error", "31", text);
}

void print_warning(const char *text) {
  print_message("warning", "35", text);
}

void print_note(const char *text) {
  print_message("note", "36", text);
}

void progress_show(double done) {
  int percent = done > 0 ? (done < 1 ? (int)(done * 100) : 100) : 0;
  if (percent == percent_shown || !is_capable_terminal(stderr)) return;
  percent_shown = percent;
  fputs("\r[", stderr);
  for (int i = 0; i < BAR_WIDTH; i++) fputc(i < percent * BAR_WIDTH / 100 ? '#' : ' ', stderr);
  fprintf(stderr, "] %3d%%", percent);
  fflush(stderr);
}

void progress_wipe(void) {
  if (percent_shown == NOT_SHOWN) return;
  percent_shown = NOT_SHOWN;
  fputs("\r\033[K", stderr);
  fflush(stderr);
}
