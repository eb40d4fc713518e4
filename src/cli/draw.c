// The draw command. The library gives DOT, and Graphviz turns that into a picture.
#include "cli/interrupt.h"
#include "cli/report.h"
#include "cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GRAPHVIZ_SECONDS = 60, NAPS_PER_SECOND = 100 };

static const Option option_picture = {
    .name = "output",
    .letter = 'o',
    .value = "OUT",
    .help = "Write to OUT: .dot or .gv, or, with Graphviz installed, .svg, .png or .pdf. Without "
            "it, DOT goes to standard output."};
static const Option option_node = {.name = "node",
                                   .value = "NAME",
                                   .help = "Draw only this node's neighbourhood.",
                                   .kind = OPTION_PARAMETER};
static const Option option_radius = {
    .name = "radius",
    .value = "N",
    .help = "How many edges away from the node, or from the changes, to reach.",
    .kind = OPTION_PARAMETER};
static const Option option_function = {.name = "function",
                                       .value = "NAME",
                                       .help = "Draw this function, or with 'main' the main graph.",
                                       .kind = OPTION_PARAMETER};
static const Option option_collapse = {
    .name = "collapse",
    .value = "DEPTH",
    .help = "Draw each name scope of this depth as one box; 0 draws every node.",
    .kind = OPTION_PARAMETER};

typedef struct {
  const char *extension;
  const char *graphviz_option; // NULL when DOT itself is wanted.
} PictureFormat;

static const PictureFormat *format_for(const char *path) {
  static const PictureFormat formats[] = {
      {".dot", NULL}, {".gv", NULL}, {".svg", "-Tsvg"}, {".png", "-Tpng"}, {".pdf", "-Tpdf"}};
  const char *extension = strcmp(path, "-") == 0 ? ".dot" : strrchr(path, '.');
  for (size_t i = 0; extension && i < sizeof formats / sizeof *formats; i++)
    if (strcasecmp(extension, formats[i].extension) == 0) return &formats[i];
  return NULL;
}

static graft_status fail_with_errno(graft_engine *engine, int error) {
  return graft_fail(engine, GRAFT_IO, "cannot run Graphviz: %s", strerror(error));
}

// One run of Graphviz.
typedef struct {
  const char *option;
  double time_limit; // In seconds; 0 for none.
} Rendering;

static graft_status await_graphviz(graft_engine *engine, pid_t child, double time_limit) {
  int outcome = 0;
  pid_t ended;
  bool is_late = false;
  for (uint64_t naps = 0; (ended = waitpid(child, &outcome, WNOHANG)) == 0; naps++) {
    is_late = time_limit > 0 && (double)naps >= time_limit * NAPS_PER_SECOND;
    if (is_late || interrupt_came()) kill(child, SIGKILL);
    nanosleep(&(struct timespec){.tv_nsec = 1000000000 / NAPS_PER_SECOND}, NULL);
  }
  if (ended < 0) return fail_with_errno(engine, errno);
  if (WIFEXITED(outcome) && WEXITSTATUS(outcome) == 0) return GRAFT_OK;
  if (is_late)
    return graft_fail(engine, GRAFT_LIMIT,
                      "Graphviz did not finish within the time limit of %g seconds; --node and "
                      "--collapse make the picture smaller",
                      time_limit);
  return graft_fail(engine, GRAFT_FAILED,
                    "Graphviz could not draw the graph; --node and --collapse make it smaller");
}

static graft_status run_graphviz(graft_engine *engine, Rendering rendering, int input, int output) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return fail_with_errno(engine, error);
  char *const words[] = {"dot", (char *)rendering.option, NULL};
  pid_t child = 0;
  error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!error) error = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT)
    return graft_fail(engine, GRAFT_USAGE,
                      "this format needs Graphviz's 'dot', which is not installed; install the "
                      "package graphviz, or write a .dot file");
  return error ? fail_with_errno(engine, error)
               : await_graphviz(engine, child, rendering.time_limit);
}

static graft_status copy_to_path(graft_engine *engine, int source, const char *path) {
  struct stat facts;
  if (fstat(source, &facts) != 0) return fail_with_errno(engine, errno);
  size_t size = (size_t)facts.st_size;
  if (size == 0) return graft_fail(engine, GRAFT_FAILED, "Graphviz gave no picture");
  void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, source, 0);
  if (bytes == MAP_FAILED) return fail_with_errno(engine, errno);
  graft_status status = graft_write_file(engine, path, bytes, size);
  munmap(bytes, size);
  return status;
}

// Files in memory stand in for pipes, which two busy processes could fill and then wait on.
static graft_status render(graft_engine *engine, graft_buffer dot, Rendering rendering,
                           const char *path) {
  int input = memfd_create("dot", MFD_CLOEXEC), output = memfd_create("picture", MFD_CLOEXEC);
  bool is_ready =
      input >= 0 && output >= 0 && pwrite(input, dot.data, dot.size, 0) == (ssize_t)dot.size;
  graft_status status =
      is_ready ? run_graphviz(engine, rendering, input, output) : fail_with_errno(engine, errno);
  if (status == GRAFT_OK) status = copy_to_path(engine, output, path);
  if (input >= 0) close(input);
  if (output >= 0) close(output);
  return status;
}

static ExitStatus draw(Session *session) {
  const char *path = argument_value(session->arguments, &option_picture);
  if (!path) path = "-";
  bool as_json = argument_value(session->arguments, &option_json);
  const PictureFormat *format = format_for(path);
  if (as_json ? format && format->graphviz_option : !format) {
    print_error(as_json ? "%s: --json does not write a picture"
                        : "%s: a picture's name must end in .dot, .gv, .svg, .png or .pdf",
                path);
    return EXIT_MISUSE;
  }
  const char *seconds = argument_value(session->arguments, &option_time_limit);
  Rendering rendering = {format ? format->graphviz_option : NULL,
                         seconds ? strtod(seconds, NULL) : GRAPHVIZ_SECONDS};
  graft_engine *engine = session->engine;
  graft_buffer text;
  ExitStatus status = report_ask(&text, session, "draw", NULL, as_json ? GRAFT_JSON : 0);
  if (status == EXIT_DONE)
    status = session_check(session, rendering.option
                                        ? render(engine, text, rendering, path)
                                        : graft_write_file(engine, path, text.data, text.size));
  graft_buffer_free(engine, &text);
  return status;
}

const Command command_draw = {
    .name = "draw",
    .usage = "IN [AFTER] [-o OUT] [OPTION]...",
    .summary = "Draw a graph, or the change between two",
    .description = "Draws IN, and simplifies a large graph until it is readable. With a second "
                   "graph, draws the two side by side, with the changes coloured.",
    .fewest_operands = 1,
    .most_operands = 2,
    .options = {&option_picture, &option_node, &option_radius, &option_function, &option_collapse,
                &option_json, &option_time_limit, &option_ops, &option_trust},
    .examples = {{"Get an overview", "draw model.pb --collapse 1 -o model.svg"},
                 {"Look closely at one node", "draw model.pb --node y --radius 2 -o y.png"},
                 {"See what a rewrite did", "draw model.pb rewritten.pb -o change.svg"}},
    .run = draw,
};
