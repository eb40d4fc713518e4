#include "cli/session.h"

#include "cli/heap.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_TIME_LIMIT_SECONDS = 300 };

static void print_diagnostic(void *data, const graft_diagnostic *diagnostic) {
  const Session *session = data;
  if (diagnostic->severity == GRAFT_WARNING)
    print_warning(diagnostic->message);
  else if (!argument_value(session->arguments, &option_quiet))
    print_note(diagnostic->message);
}

static void print_progress(void *data, double done) {
  (void)data;
  progress_show(done);
}

// Leaves `amount` negative when the option was not given.
static bool read_amount(const Session *session, const Option *option, double *amount) {
  *amount = -1;
  const char *text = argument_value(session->arguments, option);
  if (!text) return true;
  char *end;
  *amount = strtod(text, &end);
  if (end != text && !*end && *amount >= 0 && *amount <= 1e12) return true;
  print_error("--%s takes a number from 0 to 1e12, not '%s'", option->name, text);
  return false;
}

static bool set_limits(Session *session) {
  double seconds, mebibytes;
  if (!read_amount(session, &option_time_limit, &seconds) ||
      !read_amount(session, &option_memory_limit, &mebibytes))
    return false;
  session->time_limit = seconds >= 0 ? seconds : DEFAULT_TIME_LIMIT_SECONDS;
  graft_set_time_limit(session->engine, session->time_limit);
  // Rounding down to 0 would lift the limit.
  if (mebibytes >= 0)
    graft_set_memory_limit(session->engine, (size_t)(mebibytes * (1 << 20)) + (mebibytes > 0));
  return true;
}

ExitStatus session_open(Session *session, const Arguments *arguments) {
  *session = (Session){.arguments = arguments,
                       .documents = heap_array(arguments->operand_count, sizeof(graft_document *))};
  unsigned flags = GRAFT_MAP_FILES;
  if (argument_value(arguments, &option_trust)) flags |= GRAFT_TRUST;
  if (argument_value(arguments, &option_fail_on_warning)) flags |= GRAFT_FAIL_ON_WARNING;
  if (argument_value(arguments, &option_no_verify)) flags |= GRAFT_NO_VERIFY;
  if (graft_engine_new(&session->engine, flags) != GRAFT_OK) {
    print_error("out of memory");
    return EXIT_NEGATIVE;
  }
  interrupt_watch(session->engine);
  graft_on_diagnostic(session->engine, print_diagnostic, session);
  graft_on_progress(session->engine, print_progress, NULL);
  if (!set_limits(session)) return EXIT_MISUSE;

  const char *path;
  for (size_t at = 0; (path = argument_next(arguments, &option_ops, &at));)
    if (session_check(session, graft_load_ops(session->engine, path))) return EXIT_MISUSE;
  return EXIT_DONE;
}

void session_close(Session *session) {
  interrupt_watch(NULL);
  // The system takes memory back faster, so only a leak checker gains from this.
#ifdef GRAFT_SANITIZED
  for (size_t i = 0; i < session->document_count; i++) graft_document_free(session->documents[i]);
  graft_engine_free(session->engine);
#endif
  free((void *)session->documents);
}

ExitStatus session_check(const Session *session, graft_status status) {
  if (status == GRAFT_OK) return EXIT_DONE;
  print_error("%s", interrupt_came() ? "interrupted" : graft_error(session->engine));
  bool is_misuse = status == GRAFT_USAGE || status == GRAFT_BAD_INPUT || status == GRAFT_IO;
  return is_misuse ? EXIT_MISUSE : EXIT_NEGATIVE;
}

ExitStatus session_load(Session *session, size_t first) {
  const Arguments *arguments = session->arguments;
  size_t piped = 0;
  for (size_t i = first; i < arguments->operand_count; i++)
    piped += strcmp(arguments->operands[i], "-") == 0;
  if (piped > 1) {
    print_error("standard input can be read only once");
    return EXIT_MISUSE;
  }
  graft_status status = GRAFT_OK;
  for (size_t i = first; status == GRAFT_OK && i < arguments->operand_count; i++)
    status = graft_load(&session->documents[session->document_count++], session->engine,
                        arguments->operands[i]);
  return session_check(session, status);
}

graft_status session_aim_at_output(const Session *session, graft_document *document) {
  const char *output = argument_value(session->arguments, &option_output);
  if (!output) return GRAFT_OK;
  graft_format format = graft_document_format(document);
  bool is_binary =
      format == GRAFT_GRAPH_DEF || format == GRAFT_META_GRAPH || format == GRAFT_SAVED_MODEL;
  if (is_binary && isatty(STDOUT_FILENO) && names_stdout(output))
    return graft_fail(session->engine, GRAFT_USAGE,
                      "a binary graph cannot go to a terminal; to read it, write a .pbtxt file");
  return graft_set_destination(document, output);
}

ExitStatus session_prepare_input(Session *session) {
  const Arguments *arguments = session->arguments;
  ExitStatus loading = session_load(session, arguments->operand_count - 1);
  if (loading != EXIT_DONE) return loading;

  graft_status status = session_aim_at_output(session, session->documents[0]);
  const char *name;
  for (size_t at = 0; status == GRAFT_OK && (name = argument_next(arguments, &option_keep, &at));)
    status = graft_keep(session->documents[0], name);
  return session_check(session, status);
}

graft_status session_save(const Session *session, graft_document *document, const char *path) {
  return (argument_value(session->arguments, &option_force) ? graft_force_save
                                                            : graft_save)(document, path);
}

unsigned session_report_flags(const Session *session, FILE *stream) {
  if (argument_value(session->arguments, &option_json)) return GRAFT_JSON;
  return stream_takes_color(stream) ? GRAFT_COLOR : 0;
}

void session_print(const Session *session, graft_buffer *text, FILE *stream) {
  progress_wipe();
  if (text->size) {
    fwrite(text->data, 1, text->size, stream);
    if (text->data[text->size - 1] != '\n') fputc('\n', stream);
  }
  graft_buffer_free(session->engine, text);
}
