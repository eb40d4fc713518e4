// The command that tests rules without a model.
#include "cli/heap.h"
#include "cli/session.h"

#include <stdlib.h>

static const Option option_folder = {
    .name = "output",
    .letter = 'o',
    .value = "DIR",
    .help = "Save each counterexample in DIR, as a graph and a .npy file for each input."};

static ExitStatus verify(Session *session) {
  const Arguments *arguments = session->arguments;
  graft_step *steps = heap_array(arguments->operand_count, sizeof *steps);
  for (size_t i = 0; i < arguments->operand_count; i++) steps[i].name = arguments->operands[i];
  graft_buffer answer;
  bool has_failed;
  ExitStatus status = session_check(session, graft_verify(&answer, &has_failed, session->engine,
                                                          steps, arguments->operand_count,
                                                          argument_value(arguments, &option_folder),
                                                          session_report_flags(session, stdout)));
  free(steps);
  session_print(session, &answer, stdout);
  return status == EXIT_DONE && has_failed ? EXIT_NEGATIVE : status;
}

const Command command_verify = {
    .name = "verify",
    .usage = "RULES.lua... [-o DIR]",
    .summary = "Test rules on graphs made to fit their patterns",
    .description = "Builds small graphs that fit each rule's pattern, with all that it leaves open "
                   "varied, and compares their results before and after the rule. This is "
                   "sampling, not proof. Exits with 1 when a rule fails.",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = {&option_folder, &option_json, &option_time_limit, &option_memory_limit, &option_ops,
                &option_trust},
    .examples = {{"Look for a graph on which a rule is wrong", "verify my_rules.lua -o found"}},
    .run = verify,
};
