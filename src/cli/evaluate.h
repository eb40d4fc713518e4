// What `run --compare` shares with the commands that run graphs.
#pragma once

#include "cli/session.h"

extern const Option option_compare, option_input, option_tolerance;

// With --compare, adds a copy of the session's one document, which nothing has edited yet.
ExitStatus comparison_prepare(Session *session);
// With --compare, fails unless the edited document computes what that copy does.
graft_status comparison_check(const Session *session);
