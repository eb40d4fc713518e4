#include "cli/arguments.h"

#include "cli/heap.h"
#include "cli/terminal.h"
#include "graft.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// A command's options as getopt_long wants them.
typedef struct {
  const Option *options[MOST_OPTIONS + 1];
  struct option names[MOST_OPTIONS + 2];
  char letters[2 * MOST_OPTIONS + 8];
} Grammar;

enum { OPERAND = 1, FIRST_WITHOUT_LETTER = UCHAR_MAX + 1 }; // What getopt_long returns for these.

static void describe_options(Grammar *grammar, const Command *command) {
  *grammar = (Grammar){.options = {&option_help}, .letters = "-:"};
  for (size_t i = 0; command->options[i]; i++) grammar->options[i + 1] = command->options[i];
  char *letter = strchr(grammar->letters, '\0');
  for (int i = 0; grammar->options[i]; i++) {
    const Option *option = grammar->options[i];
    grammar->names[i] =
        (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                        option->letter ? option->letter : FIRST_WITHOUT_LETTER + i};
    if (option->letter) *letter++ = option->letter;
    if (option->letter && option->value) *letter++ = ':';
  }
}

static const Option *option_with_code(const Grammar *grammar, int code) {
  size_t i = 0;
  while (grammar->options[i] && grammar->names[i].val != code) i++;
  return grammar->options[i];
}

static bool takes(const Command *command, const char *name) {
  for (const Option *const *option = command->options; *option; option++)
    if (strcmp(name, (*option)->name) == 0) return true;
  return false;
}

static bool refuse_unknown_option(const Command *command, const char *word) {
  const char *start = word + strspn(word, "-");
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
  const char *names[MOST_OPTIONS + 1] = {option_help.name};
  for (size_t i = 0; command->options[i]; i++) names[i + 1] = command->options[i]->name;
  const char *closest = graft_closest_name(name, names);
  if (closest)
    print_error("'graft %s' has no option '%s'; did you mean '--%s'?", command->name, word,
                closest);
  else if (word[1] == '-' && takes(command, option_define.name))
    print_error("'graft %s' has no option '%s'; a step's parameter is written -D %s=VALUE, and "
                "'graft %s --help' lists the options",
                command->name, word, name, command->name);
  else
    print_error("'graft %s' has no option '%s'; 'graft %s --help' lists its options", command->name,
                word, command->name);
  return false;
}

static bool refuse_option(const Option *option, const char *problem) {
  print_error("--%s %s", option->name, problem);
  return false;
}

// Takes in what getopt_long made of `word`.
static bool take_option(Arguments *arguments, const Grammar *grammar, int code, const char *word) {
  const Option *option = option_with_code(grammar, code == '?' || code == ':' ? optopt : code);
  // In `-output`, the letter must not swallow the rest as its value.
  if (!option || takes(arguments->command, word + 1))
    return refuse_unknown_option(arguments->command, word);
  if (code == '?') return refuse_option(option, "takes no value");

  const char *value = option->value && code != ':' ? optarg : "";
  if (value == word + 2 && *value == '=') value++; // As in `-o=out.pb`.
  if (option->value && !*value) return refuse_option(option, "needs a value");
  if (option->value && option->kind != OPTION_REPEATS && argument_value(arguments, option))
    return refuse_option(option, "is given twice");
  if (option->value || !argument_value(arguments, option))
    arguments->options[arguments->option_count++] = (GivenOption){option, value};
  return true;
}

static bool check_operand_count(const Arguments *arguments) {
  const Command *command = arguments->command;
  if (arguments->operand_count < command->fewest_operands)
    return arguments_refuse(arguments, "too few arguments");
  if (arguments->operand_count <= command->most_operands) return true;
  return arguments_refuse(arguments, "'%s' is one argument too many%s",
                          arguments->operands[command->most_operands],
                          takes(command, option_output.name) ? "; the output goes after -o" : "");
}

bool arguments_parse(Arguments *arguments, const Command *command, char *const *words) {
  int count = 0;
  while (words[count]) count++;
  size_t room = (size_t)count + MOST_OPTIONS; // One word can hold several flags.
  *arguments = (Arguments){.command = command,
                           .operands = heap_array(room, sizeof(const char *)),
                           .options = heap_array(room, sizeof(GivenOption))};
  Grammar grammar;
  describe_options(&grammar, command);
  for (int at = optind, code;
       (code = getopt_long(count, words, grammar.letters, grammar.names, NULL)) != -1; at = optind)
    if (code == OPERAND)
      arguments->operands[arguments->operand_count++] = optarg;
    else if (!take_option(arguments, &grammar, code, words[at]))
      return false;
  while (optind < count) arguments->operands[arguments->operand_count++] = words[optind++];
  return argument_value(arguments, &option_help) || check_operand_count(arguments);
}

void arguments_free(Arguments *arguments) {
  free((void *)arguments->operands);
  free(arguments->options);
}

const char *argument_next(const Arguments *arguments, const Option *option, size_t *cursor) {
  while (*cursor < arguments->option_count) {
    const GivenOption *given = &arguments->options[(*cursor)++];
    if (given->option == option) return given->value;
  }
  return NULL;
}

const char **argument_list(const Arguments *arguments, const Option *option) {
  const char **values = heap_array(arguments->option_count + 1, sizeof(const char *));
  for (size_t at = 0, i = 0; (values[i] = argument_next(arguments, option, &at));) i++;
  return values;
}

const char *argument_value(const Arguments *arguments, const Option *option) {
  size_t cursor = 0;
  return argument_next(arguments, option, &cursor);
}

bool arguments_refuse(const Arguments *arguments, const char *format, ...) {
  char problem[1024];
  va_list values;
  va_start(values, format);
  vsnprintf(problem, sizeof problem, format, values);
  va_end(values);
  print_error("%s\nusage: graft %s %s", problem, arguments->command->name,
              arguments->command->usage);
  return false;
}
