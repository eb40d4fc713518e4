// The commands and their options. Parsing, --help and the manual page all read these tables.
#pragma once

#include <stddef.h>

typedef struct Session Session;

typedef enum { EXIT_DONE, EXIT_NEGATIVE, EXIT_MISUSE } ExitStatus;

typedef struct {
  const char *name; // Without its dashes.
  char letter;
  const char *value; // What --help calls its value; NULL for a flag.
  const char *help;
  enum {
    OPTION_PLAIN,
    OPTION_REPEATS,
    OPTION_PARAMETER, // It sets the report's parameter of the same name.
  } kind;
} Option;

typedef struct {
  const char *purpose, *line;
} Example;

enum { MOST_OPTIONS = 20, MOST_EXAMPLES = 6 };

typedef struct {
  const char *name;
  const char *usage; // What follows the name.
  const char *summary, *description;
  size_t fewest_operands, most_operands;
  // Each list ends at its first empty item.
  const Option *options[MOST_OPTIONS];
  Example examples[MOST_EXAMPLES];
  ExitStatus (*run)(Session *session);
} Command;

// In the order that --help lists them, and ended by NULL.
extern const Command *const commands[];

extern const Command command_census, command_check, command_convert, command_diff, command_draw,
    command_eval, command_compare, command_info, command_join, command_match, command_ops,
    command_passes, command_repl, command_run, command_verify;

// The options that several commands share.
extern const Option option_define, option_fail_on_warning, option_force, option_help, option_json,
    option_keep, option_memory_limit, option_no_verify, option_ops, option_output, option_quiet,
    option_time_limit, option_trust;

// Complains, and returns NULL, when there is no such command.
const Command *command_find(const char *name);
