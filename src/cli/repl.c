// The command that opens a Lua prompt on a graph.
#include "cli/heap.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/session.h"
#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help_text[] =
    "Type Lua. `graph` is the graph, and ops and the members of `graft` need no prefix.\n"
    "  graph:nodes \"Relu\"          show nodes\n"
    "  n = graph:node \"x\"          keep one; Tab completes names such as n:con\n"
    "  run(\"rules.lua\", {k = v})   run a rule file, a built-in step, or a rule\n"
    "  :undo                       undo the last entry that changed the graph\n"
    "  :save OUT                   write the graph\n"
    "  :quit                       leave, as Ctrl-D does\n";

typedef struct {
  Session *session;
  graft_prompt *prompt;
  char *pending; // The lines so far of an entry that is not complete.
  bool is_interactive, has_failed, is_over;
} Repl;

static void print_line(void *data, graft_str text) {
  (void)data;
  fwrite(text.data, 1, text.size, stdout);
  putchar('\n');
  fflush(stdout);
}

static char *complete(void *data, const char *word) {
  const Repl *repl = data;
  graft_buffer names;
  graft_prompt_complete(&names, repl->prompt, word);
  char *copy = heap_format("%s", names.data ? names.data : "");
  graft_buffer_free(repl->session->engine, &names);
  return copy;
}

static void check(Repl *repl, graft_status status) {
  repl->has_failed |= session_check(repl->session, status) != EXIT_DONE;
  if (repl->is_interactive && status == GRAFT_CANCELLED) interrupt_forgive();
}

static void save(Repl *repl, const char *path) {
  graft_engine *engine = repl->session->engine;
  if (!*path) path = argument_value(repl->session->arguments, &option_output);
  check(repl, path ? session_save(repl->session, repl->session->documents[0], path)
                   : graft_fail(engine, GRAFT_USAGE, ":save needs a path, as in :save out.pb"));
}

// Other prompts have taught people to type these as words or calls too.
static bool is_command(const char *line, const char *name) {
  line += *line == ':';
  size_t size = strlen(name);
  return strncmp(line, name, size) == 0 && (!line[size] || strcmp(line + size, "()") == 0);
}

static bool obey(Repl *repl, const char *line) {
  if (is_command(line, "undo"))
    check(repl, graft_prompt_undo(repl->prompt));
  else if (is_command(line, "help"))
    fputs(help_text, stdout);
  else if (is_command(line, "quit") || is_command(line, "exit"))
    repl->is_over = true;
  else if (strcmp(line, ":save") == 0 || strncmp(line, ":save ", strlen(":save ")) == 0)
    save(repl, line + strlen(":save") + strspn(line + strlen(":save"), " "));
  else if (line[0] == ':' && line[1] != ':')
    check(repl, graft_fail(repl->session->engine, GRAFT_USAGE,
                           "there is no command '%s'; :help lists them", line));
  else
    return false;
  return true;
}

static void set_pending(Repl *repl, char *text) {
  free(repl->pending);
  repl->pending = text;
}

static const char *trim(char *line) {
  for (size_t size = strlen(line); size && strchr(" \t\r", line[size - 1]);) line[--size] = '\0';
  return line + strspn(line, " \t");
}

static void take_line(Repl *repl, char *line) {
  char *entry =
      repl->pending ? heap_format("%s\n%s", repl->pending, line) : heap_format("%s", line);
  bool is_incomplete = false;
  if (repl->pending || !obey(repl, trim(line)))
    check(repl, graft_prompt_evaluate(&is_incomplete, repl->prompt, entry));
  set_pending(repl, entry);
  if (!is_incomplete) set_pending(repl, NULL);
}

static void converse(Repl *repl) {
  while (!repl->is_over && !interrupt_came()) {
    const char *prompt = repl->pending ? "  ...> " : "graft> ";
    char *line;
    LineOutcome outcome = line_editor_read(&line, repl->is_interactive ? prompt : NULL);
    if (outcome == LINE_READ) take_line(repl, line);
    if (outcome != LINE_READ && repl->is_interactive) fputc('\n', stderr);
    if (outcome == LINE_INTERRUPTED) set_pending(repl, NULL);
    repl->is_over |= outcome == LINE_END;
    free(line);
  }
  if (repl->pending)
    check(repl, graft_fail(repl->session->engine, GRAFT_FAILED, "the last entry is not complete"));
  set_pending(repl, NULL);
}

static ExitStatus open_prompt(Repl *repl) {
  Session *session = repl->session;
  if (strcmp(session->arguments->operands[0], "-") == 0) {
    arguments_refuse(session->arguments, "IN cannot be -, as the entries come from there");
    return EXIT_MISUSE;
  }
  ExitStatus status = session_prepare_input(session);
  if (status != EXIT_DONE) return status;
  return session_check(session,
                       graft_prompt_new(&repl->prompt, session->documents[0], print_line, NULL));
}

static ExitStatus run(Session *session) {
  Repl repl = {.session = session, .is_interactive = isatty(STDIN_FILENO)};
  ExitStatus status = open_prompt(&repl);
  if (status != EXIT_DONE) return status;
  if (repl.is_interactive) {
    if (isatty(STDOUT_FILENO)) line_editor_open(complete, &repl);
    fputs("The graph is in `graph`. :help says more, and Ctrl-D leaves.\n", stderr);
  }
  converse(&repl);
  graft_prompt_free(repl.prompt);

  // Someone at a terminal has seen each error, and gone on.
  if (interrupt_came() || (repl.has_failed && !repl.is_interactive)) return EXIT_NEGATIVE;
  const char *output = argument_value(session->arguments, &option_output);
  return output ? session_check(session, session_save(session, session->documents[0], output))
                : EXIT_DONE;
}

const Command command_repl = {
    .name = "repl",
    .usage = "IN [-o OUT] [OPTION]...",
    .summary = "Open a Lua prompt on a graph",
    .description = "Runs each entry as a step that :undo can take back, and prints what it gives. "
                   "With -o, it writes the graph on leaving. When the entries come from a pipe and "
                   "one fails, it writes nothing and exits with 1.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {&option_output, &option_force, &option_keep, &option_no_verify, &option_time_limit,
                &option_memory_limit, &option_ops, &option_trust},
    .examples = {{"Look around a model, and try edits on it", "repl model.pb"}},
    .run = run,
};
