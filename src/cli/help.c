#include "cli/help.h"

#include "graft.h"

#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 80, OPTION_COLUMN = 28 };

static const char purpose[] = "rewrite TensorFlow graphs without TensorFlow";
static const char about_graft[] =
    "graft reads TensorFlow graphs, changes them with built-in passes and with rules written in "
    "Lua, "
    "and writes them back. This rule file is a whole step for 'graft run':";
static const char example_rule[] = "local graft = require \"graft\"\n"
                                   "local op = graft.op\n"
                                   "return graft.rule \"square\" {\n"
                                   "  match = op.Mul { \"x\", \"x\" },\n"
                                   "  replace = op.Square { \"x\" },\n"
                                   "}";
static const char about_inputs[] =
    "IN is a GraphDef, a MetaGraph or a SavedModel (folder or file), binary or text, or - for "
    "standard input.";
static const char about_exit_status[] =
    "The exit status is 0 when all is done; 1 when a step failed or declined, or check, diff or "
    "match gave a negative answer; and 2 for bad usage or a file that cannot be read or written.";

// Goes on from `column`, and starts further lines there.
static void print_wrapped(const char *text, int column) {
  for (int used = column; *text; text += strspn(text, " ")) {
    int length = (int)strcspn(text, " ");
    if (used > column && used + 1 + length > LINE_WIDTH)
      used = printf("\n%*s", column, "") - 1;
    else if (used > column)
      used += printf(" ");
    used += printf("%.*s", length, text);
    text += length;
  }
  putchar('\n');
}

static void spell_option(char *out, size_t capacity, const Option *option) {
  const char letter[] = {'-', option->letter, ',', ' ', '\0'};
  snprintf(out, capacity, "%s--%s%s%s", option->letter ? letter : "", option->name,
           option->value ? " " : "", option->value ? option->value : "");
}

static void print_option(const Option *option) {
  char spelling[64];
  spell_option(spelling, sizeof spelling, option);
  printf("  %-*s  ", OPTION_COLUMN - 4, spelling);
  print_wrapped(option->help, OPTION_COLUMN);
}

static void print_example(const Example *example) {
  printf("  # %s\n  graft %s\n", example->purpose, example->line);
}

void help_print_overview(void) {
  printf("graft: %s\n\nUsage: graft COMMAND [ARGUMENT]...\n\nCommands:\n", purpose);
  for (const Command *const *command = commands; *command; command++)
    printf("  %-9s%s\n", (*command)->name, (*command)->summary);
  puts("\nExamples:");
  print_example(&command_run.examples[0]);
  print_example(&command_run.examples[1]);
  print_example(&command_info.examples[0]);
  putchar('\n');
  print_wrapped(about_inputs, 0);
  print_wrapped(about_exit_status, 0);
  puts("\n'graft COMMAND --help' says more, and 'graft --version' gives the version.");
}

void help_print_command(const Command *command) {
  printf("Usage: graft %s %s\n\n", command->name, command->usage);
  print_wrapped(command->description, 0);
  puts("\nOptions:");
  for (const Option *const *option = command->options; *option; option++) print_option(*option);
  print_option(&option_help);
  puts("\nExamples:");
  for (const Example *example = command->examples; example->line; example++) print_example(example);
}

static void print_roff_line(const char *prefix, const char *text) {
  printf("%s\\&", prefix);
  for (; *text; text++) {
    if (*text == '-')
      fputs("\\-", stdout);
    else if (*text == '\'')
      fputs("\\(aq", stdout);
    else
      putchar(*text);
  }
  puts("\\fR");
}

static void print_manual_section(const Command *command) {
  printf(".SS graft %s", command->name);
  print_roff_line(" ", command->usage);
  print_roff_line("", command->description);
  for (const Option *const *option = command->options; *option; option++) {
    char spelling[64];
    spell_option(spelling, sizeof spelling, *option);
    print_roff_line(".TP\n\\fB", spelling);
    print_roff_line("", (*option)->help);
  }
  for (const Example *example = command->examples; example->line; example++) {
    print_roff_line(".PP\n.EX\n# ", example->purpose);
    print_roff_line("graft ", example->line);
    puts(".EE");
  }
}

void help_print_manual(void) {
  printf(".TH GRAFT 1 \"\" \"graft %s\"\n.SH NAME\ngraft \\- %s\n", graft_version(), purpose);
  puts(".SH SYNOPSIS\n.nf");
  for (const Command *const *command = commands; *command; command++) {
    printf("\\fBgraft %s\\fR", (*command)->name);
    print_roff_line(" ", (*command)->usage);
  }
  print_roff_line(".fi\n.SH DESCRIPTION\n", about_graft);
  print_roff_line(".IP\n.EX\n", example_rule);
  print_roff_line(".EE\n.PP\n", about_inputs);
  puts(".SH COMMANDS");
  for (const Command *const *command = commands; *command; command++)
    print_manual_section(*command);
  print_roff_line(".SH EXIT STATUS\n", about_exit_status);
  puts(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nWhen set, even a terminal gets no colour.\n"
       ".SH SEE ALSO\n.BR dot (1),\nand the full manual in\n.I share/doc/graft\nunder the prefix "
       "where graft is installed.");
}
