#include "cli/command.h"

#include "cli/terminal.h"
#include "graft.h"

#include <string.h>

const Command *const commands[] = {
    &command_run,   &command_verify, &command_convert, &command_join,
    &command_check, &command_info,   &command_match,   &command_census,
    &command_diff,  &command_eval,   &command_compare, &command_draw,
    &command_repl,  &command_passes, &command_ops,     NULL,
};

const Option option_define = {
    .name = "define",
    .letter = 'D',
    .value = "KEY=VALUE",
    .help = "Set a parameter of every step that declares KEY. STEP.KEY=VALUE sets only one step's.",
    .kind = OPTION_REPEATS};
const Option option_fail_on_warning = {
    .name = "fail-on-warning", .help = "After any warning, write no output and exit with 1."};
const Option option_force = {
    .name = "force",
    .help = "Write OUT even if that loses variables, signatures or Python objects that it holds."};
const Option option_help = {.name = "help", .letter = 'h', .help = "Show this help."};
const Option option_json = {.name = "json", .help = "Report as JSON."};
const Option option_keep = {.name = "keep",
                            .value = "NAME",
                            .help =
                                "Treat this node, or NAME:1, as an output whose name must survive.",
                            .kind = OPTION_REPEATS};
const Option option_memory_limit = {
    .name = "memory-limit",
    .value = "MIB",
    .help = "Stop rules that take more memory than this; 0 for no limit."};
const Option option_no_verify = {
    .name = "no-verify",
    .help = "Do not compare the firings of your rules with what they replace."};
const Option option_ops = {.name = "ops",
                           .value = "FILE",
                           .help = "Declare the ops of a Lua file or an OpList.",
                           .kind = OPTION_REPEATS};
const Option option_output = {
    .name = "output",
    .letter = 'o',
    .value = "OUT",
    .help = "Write the graph to OUT, whose name picks the format: .pb, .pbtxt, .meta, .meta.pbtxt, "
            "or no extension for a SavedModel folder. OUT may be IN, or - for standard output."};
const Option option_quiet = {
    .name = "quiet", .letter = 'q', .help = "Print neither the summary nor notes."};
const Option option_time_limit = {.name = "time-limit",
                                  .value = "SECONDS",
                                  .help = "Stop work that takes longer than this; 0 for no limit."};
const Option option_trust = {.name = "trust",
                             .help = "Lift the sandbox: Lua files may use io, os and C modules."};

const Command *command_find(const char *name) {
  const char *names[sizeof commands / sizeof(const Command *)] = {0};
  for (size_t i = 0; commands[i]; i++) {
    if (strcmp(commands[i]->name, name) == 0) return commands[i];
    names[i] = commands[i]->name;
  }
  const char *closest = graft_closest_name(name, names);
  if (name[0] == '-')
    print_error("the command comes before '%s'; 'graft --help' lists the commands", name);
  else if (closest)
    print_error("unknown command '%s'; did you mean '%s'?", name, closest);
  else
    print_error(
        "unknown command '%s'; steps go after 'graft run', and 'graft --help' lists the commands",
        name);
  return NULL;
}
