// The commands that write graphs: run and convert.
#include "cli/evaluate.h"
#include "cli/heap.h"
#include "cli/misplaced.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "cli/watchdog.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const Option option_explain = {
    .name = "explain",
    .help = "Show where each rule fired, why its closest misses missed, each step's time, and why "
            "a fallback was taken."};
static const Option option_dump_dir = {
    .name = "dump-dir",
    .value = "DIR",
    .help = "Write the graph into DIR, in IN's format, at the start and after each step."};

typedef struct {
  graft_engine *engine;
  const char *folder;
  int count;
} Dumps;

static graft_status dump(void *data, graft_document *document, const char *step) {
  static const char *const endings[] = {
      [GRAFT_GRAPH_DEF] = "pb",
      [GRAFT_GRAPH_DEF_TEXT] = "pbtxt",
      [GRAFT_META_GRAPH] = "meta",
      [GRAFT_META_GRAPH_TEXT] = "meta.pbtxt",
      [GRAFT_SAVED_MODEL] = "saved_model.pb",
      [GRAFT_SAVED_MODEL_TEXT] = "saved_model.pbtxt",
  };
  Dumps *dumps = data;
  graft_format format = graft_document_format(document);
  char *path =
      heap_format("%s/%02d-%.100s.%s", dumps->folder, dumps->count++, step, endings[format]);
  for (char *at = path + strlen(dumps->folder) + 1; *at; at++)
    if (*at == '/' || (unsigned char)*at <= ' ') *at = '_';

  graft_buffer bytes;
  graft_status status = graft_save_buffer(&bytes, document, format);
  if (status == GRAFT_OK) status = graft_write_file(dumps->engine, path, bytes.data, bytes.size);
  graft_buffer_free(dumps->engine, &bytes);
  free(path);
  return status;
}

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// Any file whose name starts with a number may be overwritten.
static bool is_among_dumps(const char *folder, const char *input) {
  DIR *listing = opendir(folder);
  bool is_found = false;
  for (const struct dirent *entry; listing && !is_found && (entry = readdir(listing));) {
    char *path = heap_format("%s/%s", folder, entry->d_name);
    is_found = fnmatch("[0-9][0-9]*-*", entry->d_name, 0) == 0 &&
               is_same_file(path, strcmp(input, "-") == 0 ? "/dev/stdin" : input);
    free(path);
  }
  if (listing) closedir(listing);
  return is_found;
}

static graft_status start_dumps(Dumps *dumps, graft_plan *plan, graft_document *document,
                                const char *input) {
  if (is_among_dumps(dumps->folder, input))
    return graft_fail(dumps->engine, GRAFT_USAGE,
                      "%s: the dumps could overwrite this input; give --dump-dir another folder",
                      input);
  if (mkdir(dumps->folder, 0777) != 0 && errno != EEXIST)
    return graft_fail(dumps->engine, GRAFT_IO, "%s: cannot make the folder: %s", dumps->folder,
                      strerror(errno));
  graft_plan_on_step(plan, dump, dumps);
  return dump(dumps, document, "input");
}

static graft_status make_plan(graft_plan **plan, const Session *session) {
  const Arguments *arguments = session->arguments;
  size_t step_count = arguments->operand_count - 1;
  graft_step *steps = heap_array(step_count, sizeof *steps);
  for (size_t i = 0; i < step_count; i++) steps[i].name = arguments->operands[i];
  const char **params = argument_list(arguments, &option_define);

  watchdog_set(session->time_limit);
  graft_status status = graft_plan_new(plan, session->engine, steps, step_count, params);
  watchdog_set(0);
  free(steps);
  free((void *)params);
  return status;
}

static graft_status run_plan(const Session *session, graft_plan *plan) {
  const Arguments *arguments = session->arguments;
  graft_document *document = session->documents[0];
  Dumps dumps = {.engine = session->engine, .folder = argument_value(arguments, &option_dump_dir)};
  graft_status status =
      dumps.folder
          ? start_dumps(&dumps, plan, document, arguments->operands[arguments->operand_count - 1])
          : GRAFT_OK;
  if (status != GRAFT_OK) return status;
  unsigned flags = argument_value(arguments, &option_explain) ? GRAFT_EXPLAIN : 0;
  watchdog_set(session->time_limit);
  status = graft_plan_run(plan, document, flags);
  watchdog_set(0);
  return status;
}

static ExitStatus summarize(const Session *session, graft_plan *plan, bool succeeded) {
  const Arguments *arguments = session->arguments;
  bool was_asked_for =
      argument_value(arguments, &option_json) || argument_value(arguments, &option_explain);
  if (!was_asked_for && (!succeeded || argument_value(arguments, &option_quiet))) return EXIT_DONE;

  const char *output = argument_value(arguments, &option_output);
  FILE *stream = output && names_stdout(output) ? stderr : stdout;
  graft_buffer summary;
  graft_status status = graft_plan_summary(&summary, plan, session_report_flags(session, stream));
  session_print(session, &summary, stream);
  return session_check(session, status);
}

static ExitStatus run_and_save(const Session *session, graft_plan *plan) {
  const char *output = argument_value(session->arguments, &option_output);
  graft_status status = run_plan(session, plan);
  if (status == GRAFT_OK) status = comparison_check(session);
  if (status == GRAFT_OK && output) status = session_save(session, session->documents[0], output);
  ExitStatus outcome = session_check(session, status);
  ExitStatus summary_outcome = summarize(session, plan, status == GRAFT_OK);
  return outcome != EXIT_DONE ? outcome : summary_outcome;
}

static ExitStatus run(Session *session) {
  if (!check_run_operands(session)) return EXIT_MISUSE;
  graft_plan *plan;
  ExitStatus status = session_check(session, make_plan(&plan, session));
  if (status == EXIT_DONE) status = session_prepare_input(session);
  if (status == EXIT_DONE) status = comparison_prepare(session);
  if (status == EXIT_DONE) status = run_and_save(session, plan);
  graft_plan_free(plan);
  return status;
}

static ExitStatus convert(Session *session) {
  const char *output = argument_value(session->arguments, &option_output);
  if (!output) {
    arguments_refuse(session->arguments, "-o OUT is missing");
    return EXIT_MISUSE;
  }
  ExitStatus status = session_prepare_input(session);
  if (status != EXIT_DONE) return status;
  return session_check(session, session_save(session, session->documents[0], output));
}

const Command command_run = {
    .name = "run",
    .usage = "STEP... IN [-o OUT] [-D KEY=VALUE]... [OPTION]...",
    .summary = "Rewrite a graph with rule files and built-in passes",
    .description = "Runs the steps in order, and prints a line on what each changed. A STEP is a "
                   ".lua file, or a name that 'graft passes' lists. Without -o it only reports. If "
                   "a step fails or declines, nothing is written.",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .options = {&option_output, &option_force, &option_define, &option_keep, &option_no_verify,
                &option_compare, &option_tolerance, &option_input, &option_explain,
                &option_dump_dir, &option_json, &option_quiet, &option_fail_on_warning,
                &option_time_limit, &option_memory_limit, &option_ops, &option_trust},
    .examples = {{"Apply your own rules to a SavedModel",
                  "run my_rules.lua saved_model_dir -o rewritten_dir"},
                 {"Give worker 1 of 3 its share of a tf.data pipeline",
                  "run auto_shard pipeline.pb -D num_workers=3 -D index=1 -o worker1.pb"},
                 {"Learn why a rule did not match", "run my_rules.lua model.pb --explain"},
                 {"Use graft in a pipe", "run remove_identity - --keep y -o - < in.pb > out.pb"}},
    .run = run,
};

const Command command_convert = {
    .name = "convert",
    .usage = "IN -o OUT",
    .summary = "Write a graph in another format",
    .description =
        "Reads IN, whose format is told by its content, and writes it in the format that "
        "OUT's name asks for. A binary file that keeps its format keeps its bytes.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {&option_output, &option_force, &option_fail_on_warning},
    .examples = {{"Make a graph readable", "convert model.pb -o model.pbtxt"},
                 {"Take the MetaGraph out of a SavedModel",
                  "convert saved_model_dir -o model.meta"}},
    .run = convert,
};
