// What query.c, which reads a pattern's shape, shares with conditions.c.
#pragma once

#include "script/rules/term.h"

typedef struct {
  lua_State *L;
  Arena *arena;
  Graph *graph;
  Query *query;
  int predicates;
  size_t size, depth, capture_room;
} PatternReader;

// For the name at `index`. "_" captures nothing.
int read_capture(PatternReader *reader, int index, CaptureKind kind);
Condition *add_condition(const PatternReader *reader, Pattern *pattern, ConditionKind kind);

// Each of these reads the value on top of the stack.

// A capture's name. `attr` is for CAPTURE_ATTR.
void add_capturing(PatternReader *reader, Pattern *pattern, CaptureKind kind, Str attr);
// What the pattern says of an attribute.
void read_attr_condition(PatternReader *reader, Pattern *pattern, Str name);
// A method's argument.
void read_method(PatternReader *reader, Pattern *pattern, TermKind kind);
