// The words after a command's name. Options may stand anywhere, as `--name value`, `--name=value`,
// `-x value` or `-xvalue`, until a `--`.
#pragma once

#include "cli/command.h"

#include <stdbool.h>

typedef struct {
  const Option *option;
  const char *value; // Empty for a flag.
} GivenOption;

typedef struct {
  const Command *command;
  const char **operands;
  size_t operand_count;
  GivenOption *options;
  size_t option_count;
} Arguments;

// `words` starts with the command's name and ends in NULL. Complains, and returns false, when they
// do not suit the command. Either way, release the result with arguments_free.
bool arguments_parse(Arguments *arguments, const Command *command, char *const *words);
void arguments_free(Arguments *arguments);

// NULL when the option was not given.
const char *argument_value(const Arguments *arguments, const Option *option);
// Goes through the values of an option that repeats. `cursor` starts at 0.
const char *argument_next(const Arguments *arguments, const Option *option, size_t *cursor);
// All of them, in a list that ends in NULL and is to be freed.
const char **argument_list(const Arguments *arguments, const Option *option);

// Says what is wrong with the words, and how the command is used. Returns false.
bool arguments_refuse(const Arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
