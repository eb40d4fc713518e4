// What every command starts from: its arguments, and an engine that is set up as they ask.
#pragma once

#include "cli/arguments.h"
#include "graft.h"

#include <stdio.h>

struct Session {
  const Arguments *arguments;
  graft_engine *engine;
  graft_document **documents;
  size_t document_count;
  double time_limit; // In seconds; 0 for none.
};

// Unless a function here returns EXIT_DONE, it has said why. Close a session either way.
ExitStatus session_open(Session *session, const Arguments *arguments);
void session_close(Session *session);

// Prints the engine's error, if `status` is one.
ExitStatus session_check(const Session *session, graft_status status);
// Loads the operands from `first` on into session->documents.
ExitStatus session_load(Session *session, size_t first);
// Tells the document where -o will have it saved, and fails at once if that cannot be.
graft_status session_aim_at_output(const Session *session, graft_document *document);
// Loads the last operand as a graph to edit, with what -o and --keep say about it.
ExitStatus session_prepare_input(Session *session);
// Saves the document, by force if --force says so.
graft_status session_save(const Session *session, graft_document *document, const char *path);
// GRAFT_JSON and GRAFT_COLOR, as they suit a report on this stream.
unsigned session_report_flags(const Session *session, FILE *stream);
// Writes the text out and frees it.
void session_print(const Session *session, graft_buffer *text, FILE *stream);
