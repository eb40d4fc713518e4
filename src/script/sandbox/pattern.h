// Lua's string patterns, matched under the time limit. Lua's own matcher can backtrack for years
// without running an instruction.
#pragma once

#include "script/engine.h"

enum { MOST_CAPTURES = 32 };

typedef struct {
  size_t start, end;
  enum { CAPTURE_OPEN, CAPTURE_TEXT, CAPTURE_POSITION } kind;
} PatternCapture;

// The caller sets the first four members.
typedef struct {
  lua_State *L;
  Script *script;
  Str subject, pattern;

  size_t start, end; // Of the match.
  PatternCapture captures[MOST_CAPTURES];
  int capture_count, depth;
} PatternMatch;

// Whether the pattern matches at exactly this position. It raises for a malformed pattern.
bool pattern_matches_at(PatternMatch *match, size_t position);
// Capture 0 of a pattern without captures is the whole match.
void pattern_push_capture(const PatternMatch *match, int index);
