// The commands that print a report.
#include "cli/report.h"

#include "cli/heap.h"

#include <stdlib.h>

static const Option option_workers = {
    .name = "workers",
    .help = "Take one graph for each worker, or one that is placed on several devices, and check "
            "that their collectives match and cannot deadlock."};
static const Option option_size = {.name = "size",
                                   .value = "N",
                                   .help = "Count the subgraphs of N nodes.",
                                   .kind = OPTION_PARAMETER};
static const Option option_top = {
    .name = "top",
    .value = "N",
    .help = "Print the N most frequent shapes: 20 by default, and 0 for all.",
    .kind = OPTION_PARAMETER};
static const Option option_rows = {.name = "top",
                                   .value = "N",
                                   .help =
                                       "Print N rows of each list: 30 by default, and 0 for all.",
                                   .kind = OPTION_PARAMETER};
static const Option option_limit = {
    .name = "limit",
    .value = "N",
    .help = "Give up after N steps: 1000000000 by default, and 0 for no limit.",
    .kind = OPTION_PARAMETER};

ExitStatus report_ask(graft_buffer *answer, Session *session, const char *name,
                      const char *operand_key, unsigned flags) {
  *answer = (graft_buffer){0};
  const Arguments *arguments = session->arguments;
  ExitStatus status = session_load(session, operand_key ? 1 : 0);
  if (status != EXIT_DONE) return status;

  char **params = heap_array(arguments->option_count + 2, sizeof(char *));
  size_t count = 0;
  if (operand_key && arguments->operand_count)
    params[count++] = heap_format("%s=%s", operand_key, arguments->operands[0]);
  for (size_t i = 0; i < arguments->option_count; i++) {
    const GivenOption *given = &arguments->options[i];
    if (given->option->kind == OPTION_PARAMETER)
      params[count++] = heap_format("%s=%s", given->option->name, given->value);
  }
  bool is_negative;
  status = session_check(session, graft_report(answer, &is_negative, session->engine, name,
                                               session->documents, session->document_count,
                                               (const char *const *)params, flags));
  while (count) free(params[--count]);
  free((void *)params);
  return status == EXIT_DONE && is_negative ? EXIT_NEGATIVE : status;
}

static ExitStatus print_report(Session *session, const char *name, const char *operand_key) {
  graft_buffer answer;
  ExitStatus status =
      report_ask(&answer, session, name, operand_key, session_report_flags(session, stdout));
  session_print(session, &answer, stdout);
  return status;
}

static ExitStatus report_on_inputs(Session *session) {
  return print_report(session, session->arguments->command->name, NULL);
}

static ExitStatus look_up(Session *session) {
  return print_report(session, session->arguments->command->name, "name");
}

static ExitStatus match(Session *session) {
  return print_report(session, "match", "pattern");
}

static ExitStatus check(Session *session) {
  const Arguments *arguments = session->arguments;
  if (argument_value(arguments, &option_workers))
    return print_report(session, "check_workers", NULL);
  if (arguments->operand_count == 1) return report_on_inputs(session);
  arguments_refuse(arguments, "several inputs need --workers");
  return EXIT_MISUSE;
}

const Command command_check = {
    .name = "check",
    .usage = "IN | --workers IN...",
    .summary = "Find the faults of a graph, or of a cluster's graphs",
    .description = "Reports every fault in one run: names, inputs, types, attributes, shapes, "
                   "functions and cycles. Exits with 1 when it finds any.",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = {&option_workers, &option_json, &option_fail_on_warning, &option_ops, &option_trust},
    .examples = {{"Check a model", "check model.pb"},
                 {"Find a hang before the launch", "check --workers worker0.pb worker1.pb"}},
    .run = check,
};

const Command command_info = {
    .name = "info",
    .usage = "IN",
    .summary = "Show what a graph holds",
    .description =
        "Shows inputs, outputs, signatures, op counts, functions with their callers, the "
        "size of the weights, and a pipeline as a chain of stages.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {&option_rows, &option_json, &option_ops, &option_trust},
    .examples = {{"See what a SavedModel holds", "info saved_model_dir"}},
    .run = report_on_inputs,
};

const Command command_match = {
    .name = "match",
    .usage = "PATTERN IN",
    .summary = "Search a graph for a pattern",
    .description =
        "Lists each match of PATTERN with its captures. PATTERN is written as in a rule, "
        "with the ops and helpers in scope. Exits with 1 when nothing matches.",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = {&option_json, &option_time_limit, &option_memory_limit, &option_ops, &option_trust},
    .examples = {{"Find double negations", "match 'Neg { Neg { \"x\" } }' model.pb"},
                 {"Ignore the remaining inputs",
                  "match 'Relu { FusedBatchNorm { \"x\", rest \"xs\" } }' model.pb"}},
    .run = match,
};

const Command command_census = {
    .name = "census",
    .usage = "IN --size N",
    .summary = "Count a graph's recurring shapes",
    .description = "Counts the connected subgraphs of N nodes by their shape, and prints the most "
                   "frequent first, with patterns that can be pasted into a rule.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {&option_size, &option_top, &option_limit, &option_json, &option_ops, &option_trust},
    .examples = {{"Find what is worth fusing", "census model.pb --size 3 --top 5"}},
    .run = report_on_inputs,
};

const Command command_diff = {
    .name = "diff",
    .usage = "A B",
    .summary = "Compare two graphs",
    .description = "Shows the added, removed and changed nodes, inputs, attributes and functions, "
                   "whatever their order. Exits with 1 when the graphs differ.",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = {&option_json, &option_ops, &option_trust},
    .examples = {{"See what a rewrite did", "diff model.pb rewritten.pb"}},
    .run = report_on_inputs,
};

const Command command_passes = {
    .name = "passes",
    .usage = "[NAME]",
    .summary = "List the built-in steps, or describe one",
    .description = "Lists the built-in passes and standard rule files that 'graft run' takes by "
                   "name. With a NAME, describes that step and its parameters.",
    .most_operands = 1,
    .options = {&option_json},
    .examples = {{"See the parameters of a step", "passes auto_shard"}},
    .run = look_up,
};

const Command command_ops = {
    .name = "ops",
    .usage = "[NAME]",
    .summary = "List the known ops, or describe one",
    .description = "Lists the ops whose definitions graft knows. With a NAME, shows that op's "
                   "inputs, outputs and attributes.",
    .most_operands = 1,
    .options = {&option_json, &option_ops, &option_trust},
    .examples = {{"See what an op takes", "ops MatMul"}},
    .run = look_up,
};
