// The commands that run graphs.
#include "cli/evaluate.h"

#include "cli/heap.h"
#include "cli/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const Option option_compare = {
    .name = "compare",
    .help = "Write nothing unless the result computes what IN does, as 'graft compare' judges."};
const Option option_input = {
    .name = "input",
    .letter = 'i',
    .value = "NAME=VALUE",
    .help = "Feed a key of the signature or a value of the graph. VALUE is a .npy file, a scalar "
            "or a list such as [[1,2],[3,4]].",
    .kind = OPTION_REPEATS};
static const Option option_fetch = {
    .name = "fetch",
    .value = "NAME",
    .help = "Compute this key of the signature or value of the graph, in place of the outputs.",
    .kind = OPTION_REPEATS};
static const Option option_signature = {
    .name = "signature", .value = "NAME", .help = "Use this signature, and not serving_default."};
static const Option option_seed = {
    .name = "seed", .value = "N", .help = "Draw other samples for the inputs that are not given."};
static const Option option_outputs_folder = {.name = "output",
                                             .letter = 'o',
                                             .value = "DIR",
                                             .help = "Write each output into DIR as a .npy file."};

static const Option option_inputs_folder = {
    .name = "output",
    .letter = 'o',
    .value = "DIR",
    .help = "Write the inputs that show a difference into DIR as .npy files."};
const Option option_tolerance = {
    .name = "tolerance",
    .value = "T",
    .help = "Allow this relative error, and not just what rounding explains."};

static bool read_tolerance(const Arguments *arguments, graft_eval_options *options) {
  const char *text = argument_value(arguments, &option_tolerance);
  if (!text) return true;
  char *end;
  options->has_tolerance = true;
  options->tolerance = strtod(text, &end);
  return (*end == '\0' && options->tolerance >= 0) ||
         arguments_refuse(arguments, "--tolerance takes a number such as 1e-3, not '%s'", text);
}

static bool read_seed(const Arguments *arguments, uint64_t *seed) {
  const char *text = argument_value(arguments, &option_seed);
  if (!text) return true;
  char *end;
  errno = 0;
  *seed = strtoull(text, &end, 10);
  return (*end == '\0' && errno == 0) ||
         arguments_refuse(arguments, "--seed takes a whole number, not '%s'", text);
}

// Release the options with free_options either way.
static bool read_options(const Arguments *arguments, graft_eval_options *options) {
  graft_input *inputs = heap_array(arguments->option_count + 1, sizeof *inputs);
  const char **fetches = heap_array(arguments->option_count + 1, sizeof(const char *));
  *options = (graft_eval_options){argument_value(arguments, &option_signature), inputs,
                                  .fetches = fetches};
  for (size_t at = 0; (*fetches = argument_next(arguments, &option_fetch, &at));) fetches++;
  const char *setting;
  for (size_t at = 0; (setting = argument_next(arguments, &option_input, &at));) {
    const char *equals = strchr(setting, '=');
    if (!equals) return arguments_refuse(arguments, "--input takes NAME=VALUE, not '%s'", setting);
    inputs[options->input_count++] =
        (graft_input){heap_format("%.*s", (int)(equals - setting), setting), .text = equals + 1};
  }
  options->folder = argument_value(arguments, &option_inputs_folder);
  return read_seed(arguments, &options->seed) && read_tolerance(arguments, options);
}

static void free_options(graft_eval_options *options) {
  for (size_t i = 0; i < options->input_count; i++) free((void *)options->inputs[i].name);
  free((void *)options->inputs);
  free((void *)options->fetches);
}

static ExitStatus print_outputs(Session *session, const graft_eval_options *options) {
  graft_outputs *outputs;
  graft_buffer report = {0};
  graft_status status = graft_eval(&outputs, session->documents[0], options);
  if (status == GRAFT_OK)
    status = graft_outputs_report(&report, outputs,
                                  argument_value(session->arguments, &option_outputs_folder),
                                  session_report_flags(session, stdout));
  graft_outputs_free(outputs);
  session_print(session, &report, stdout);
  return session_check(session, status);
}

static ExitStatus run_with_options(Session *session,
                                   ExitStatus (*run)(Session *, const graft_eval_options *)) {
  graft_eval_options options;
  ExitStatus status =
      read_options(session->arguments, &options) ? session_load(session, 0) : EXIT_MISUSE;
  if (status == EXIT_DONE) status = run(session, &options);
  free_options(&options);
  return status;
}

static ExitStatus evaluate(Session *session) {
  return run_with_options(session, print_outputs);
}

static ExitStatus print_comparison(Session *session, const graft_eval_options *options) {
  graft_buffer report;
  bool is_same;
  graft_status status =
      graft_compare(&report, &is_same, session->documents[0], session->documents[1], options,
                    session_report_flags(session, stdout));
  session_print(session, &report, stdout);
  if (session_check(session, status) != EXIT_DONE) return EXIT_MISUSE;
  return is_same ? EXIT_DONE : EXIT_NEGATIVE;
}

static ExitStatus compare(Session *session) {
  return run_with_options(session, print_comparison);
}

// A pipe cannot be read again, and brings no variables.
static graft_status load_again(graft_document **copy, const Session *session, const char *path) {
  struct stat file;
  if (strcmp(path, "-") != 0 &&
      (stat(path, &file) != 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
    return graft_load(copy, session->engine, path);
  graft_buffer bytes;
  graft_document *document = session->documents[0];
  graft_status status = graft_save_buffer(&bytes, document, graft_document_format(document));
  if (status == GRAFT_OK)
    status = graft_load_buffer(copy, session->engine, bytes.data, bytes.size, NULL);
  graft_buffer_free(session->engine, &bytes);
  return status;
}

ExitStatus comparison_prepare(Session *session) {
  const Arguments *arguments = session->arguments;
  if (!argument_value(arguments, &option_compare)) {
    if (!argument_value(arguments, &option_input) && !argument_value(arguments, &option_tolerance))
      return EXIT_DONE;
    arguments_refuse(arguments, "--input and --tolerance go with --compare");
    return EXIT_MISUSE;
  }
  graft_eval_options options;
  bool are_valid = read_options(arguments, &options);
  free_options(&options);
  if (!are_valid) return EXIT_MISUSE;

  graft_document **copy = &session->documents[session->document_count++];
  graft_status status =
      load_again(copy, session, arguments->operands[arguments->operand_count - 1]);
  const char *name;
  for (size_t at = 0; status == GRAFT_OK && (name = argument_next(arguments, &option_keep, &at));)
    status = graft_keep(*copy, name);
  return session_check(session, status);
}

graft_status comparison_check(const Session *session) {
  const Arguments *arguments = session->arguments;
  if (!argument_value(arguments, &option_compare)) return GRAFT_OK;
  graft_eval_options options;
  graft_buffer report;
  bool is_same;
  read_options(arguments, &options);
  graft_status status =
      graft_compare(&report, &is_same, session->documents[1], session->documents[0], &options, 0);
  free_options(&options);
  if (is_same && argument_value(arguments, &option_quiet)) report.size = 0;
  session_print(session, &report, stderr);
  if (is_same) return GRAFT_OK;
  char *cause = heap_format("%s", status == GRAFT_OK ? "" : graft_error(session->engine));
  status = graft_fail(session->engine, GRAFT_FAILED, "the result %s%s",
                      *cause ? "cannot be compared with the input: "
                             : "does not compute what the input does",
                      cause);
  free(cause);
  return status;
}

const Command command_eval = {
    .name = "eval",
    .usage = "IN [--input NAME=VALUE]... [--fetch NAME]... [-o DIR]",
    .summary = "Run a graph, without TensorFlow",
    .description = "Computes the outputs, and prints the type, range and first values of each. An "
                   "input that is not given is sampled. Exits with 1 when the graph raises an "
                   "error, or needs an op that graft has no kernel for.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {&option_input, &option_fetch, &option_outputs_folder, &option_signature,
                &option_seed, &option_json, &option_time_limit, &option_memory_limit, &option_ops,
                &option_trust},
    .examples = {{"Classify an image", "eval saved_model_dir --input image=cat.npy -o results"},
                 {"Look at a value inside a graph", "eval model.pb --fetch hidden/Relu"}},
    .run = evaluate,
};

const Command command_compare = {
    .name = "compare",
    .usage = "A B [--input NAME=VALUE]... [--fetch NAME]... [--tolerance T]",
    .summary = "Tell whether two graphs compute the same",
    .description = "Runs both on the same sampled inputs, and prints each output's largest error. "
                   "Exits with 1 when they differ, and then names the first node that does. Exits "
                   "with 2 when they cannot be compared.",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = {&option_input, &option_fetch, &option_tolerance, &option_inputs_folder,
                &option_signature, &option_seed, &option_json, &option_time_limit,
                &option_memory_limit, &option_ops, &option_trust},
    .examples = {{"Check a frozen model against its source", "compare saved_model_dir frozen.pb"},
                 {"Allow for quantized weights", "compare frozen.pb small.pb --tolerance 0.02"}},
    .run = compare,
};
