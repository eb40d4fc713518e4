// Patterns as text, for searching a graph without a rule.
#pragma once

#include "rewrite/matcher.h"
#include "script/script.h"

// Evaluates a Lua pattern, in which ops and the module's functions need no prefix. The handler
// hears of one match at each root, in the order of the file, and must not edit. Unless `misses` is
// NULL, a search without a match appends its closest misses. A bad pattern is STATUS_USAGE.
bool script_match(Script *script, Str pattern, Graph *graph, MatchHandler handler, void *data,
                  Buffer *misses);
