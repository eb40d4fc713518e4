#include "cli/arguments.h"

#include "cli/heap.h"
#include "cli/terminal.h"
#include "graft.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const Option *find_option(const Command *command, const char *name, char letter) {
  if (letter ? letter == option_help.letter : strcmp(name, option_help.name) == 0)
    return &option_help;
  for (const Option *const *option = command->options; *option; option++)
    if (letter ? letter == (*option)->letter : strcmp(name, (*option)->name) == 0) return *option;
  return NULL;
}

static bool takes(const Command *command, const Option *option) {
  return find_option(command, option->name, '\0') != NULL;
}

static bool refuse_unknown_option(const Command *command, const char *word, const char *name) {
  const char *names[MOST_OPTIONS + 1] = {option_help.name};
  for (size_t i = 0; command->options[i]; i++) names[i + 1] = command->options[i]->name;
  const char *closest = graft_closest_name(name, names);
  if (closest)
    print_error("'graft %s' has no option '%s'; did you mean '--%s'?", command->name, word,
                closest);
  else if (word[1] == '-' && takes(command, &option_define))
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

// Reads the option at words[*at], and moves on to its value if that is the next word.
static bool parse_option(Arguments *arguments, char *const *words, size_t *at) {
  const char *word = words[*at];
  bool is_long = word[1] == '-';
  const char *start = word + (is_long ? 2 : 1);
  size_t length = strcspn(start, "=");
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)length, start);

  // In `-output`, the letter must not swallow the rest as its value.
  bool lacks_a_dash =
      !is_long && length > 1 && !start[length] && find_option(arguments->command, name, '\0');
  const Option *option = find_option(arguments->command, name, (char)(is_long ? '\0' : *start));
  if (!option || lacks_a_dash) return refuse_unknown_option(arguments->command, word, name);

  const char *rest = start + (is_long ? length : 1);
  const char *value = *rest ? rest + (*rest == '=') : NULL;
  if (value && !option->value) return refuse_option(option, "takes no value");
  if (!value) value = option->value ? words[++*at] : "";
  if (!value || (option->value && !*value)) return refuse_option(option, "needs a value");
  if (option->value && option->kind != OPTION_REPEATS && argument_value(arguments, option))
    return refuse_option(option, "is given twice");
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
                          takes(command, &option_output) ? "; the output goes after -o" : "");
}

bool arguments_parse(Arguments *arguments, const Command *command, char *const *words) {
  size_t count = 0;
  while (words[count]) count++;
  *arguments = (Arguments){.command = command,
                           .operands = heap_array(count + 1, sizeof(const char *)),
                           .options = heap_array(count + 1, sizeof(GivenOption))};
  bool options_ended = false;
  for (size_t at = 0; at < count; at++) {
    const char *word = words[at];
    if (options_ended || word[0] != '-' || !word[1])
      arguments->operands[arguments->operand_count++] = word;
    else if (strcmp(word, "--") == 0)
      options_ended = true;
    else if (!parse_option(arguments, words, &at))
      return false;
  }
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
