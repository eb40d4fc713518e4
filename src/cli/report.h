#pragma once

#include "cli/session.h"

// Loads the inputs and asks for the report of this name, with the options that are its parameters.
// Unless `operand_key` is NULL, the first operand is no input but the value of that parameter.
// After a negative answer the status is EXIT_NEGATIVE, and there is an answer all the same.
ExitStatus report_ask(graft_buffer *answer, Session *session, const char *name,
                      const char *operand_key, unsigned flags);
