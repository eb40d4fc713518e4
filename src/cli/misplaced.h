// Words in the wrong place after `graft run`, which would otherwise be read as Lua or as a graph.
#pragma once

#include "cli/session.h"

// Complains, and returns false, unless the operands can be steps followed by a graph.
bool check_run_operands(const Session *session);
