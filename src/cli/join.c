// The command that chains models.
#include "cli/heap.h"
#include "cli/session.h"
#include "cli/terminal.h"

#include <stdlib.h>

static const Option option_connect = {
    .name = "connect",
    .value = "OUTPUT=INPUT",
    .help =
        "Feed INPUT of a later model from OUTPUT of an earlier one. Each is a key or a value of "
        "the graph; MODEL/NAME says whose.",
    .kind = OPTION_REPEATS};
static const Option option_signature = {
    .name = "signature",
    .value = "NAME",
    .help = "Use this signature, and not serving_default, of each model that has it.",
    .kind = OPTION_REPEATS};

static graft_status join_documents(graft_document **joined, const Session *session) {
  const char **connections = argument_list(session->arguments, &option_connect);
  const char **signatures = argument_list(session->arguments, &option_signature);
  graft_status status =
      graft_join(joined, session->documents, session->document_count, connections, signatures);
  free((void *)connections);
  free((void *)signatures);
  return status;
}

// A GraphDef has no checkpoint and no assets beside it, so they go into the graph.
static graft_status fit_destination(const Session *session, graft_document *joined,
                                    const char *output) {
  if (names_stdout(output) && !graft_destination_is_plain(joined))
    return graft_fail(session->engine, GRAFT_USAGE,
                      "only GraphDefs can be joined to standard output, which has no room for "
                      "variables and assets; write a folder or a .pb file");
  if (!graft_destination_is_plain(joined)) return GRAFT_OK;
  graft_status status = graft_run(joined, "freeze_variables", NULL);
  return status == GRAFT_OK ? graft_run(joined, "prune", NULL) : status;
}

static ExitStatus join(Session *session) {
  const char *output = argument_value(session->arguments, &option_output);
  if (!output) {
    arguments_refuse(session->arguments, "-o OUT is missing");
    return EXIT_MISUSE;
  }
  ExitStatus loading = session_load(session, 0);
  if (loading != EXIT_DONE) return loading;

  graft_document *joined;
  graft_status status = join_documents(&joined, session);
  if (status == GRAFT_OK) status = session_aim_at_output(session, joined);
  if (status == GRAFT_OK) status = fit_destination(session, joined, output);
  if (status == GRAFT_OK) status = session_save(session, joined, output);
  graft_document_free(joined);
  return session_check(session, status);
}

const Command command_join = {
    .name = "join",
    .usage = "IN IN... -o OUT [--connect OUTPUT=INPUT]...",
    .summary = "Chain models into one",
    .description =
        "Feeds each model from those before it: as --connect says, or the only output to the only "
        "input, or by key. The inputs and outputs that are left over are those of the result. Each "
        "model's nodes, variables and tables are kept apart under its name. A GraphDef as OUT is "
        "frozen.",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .options = {&option_output, &option_connect, &option_signature, &option_force, &option_quiet,
                &option_fail_on_warning, &option_ops},
    .examples = {{"Attach pre- and post-processing", "join before model after -o served"},
                 {"Put a new head on an inner value of a frozen graph",
                  "join body.pb head --connect pool=features -o out"}},
    .run = join,
};
