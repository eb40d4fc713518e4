// Finds the name that a misspelt one most likely meant.
#pragma once

#include "base/str.h"

// Start with `Suggestion suggestion = {.wanted = name}`, then offer every valid name.
typedef struct {
  Str wanted;
  Str best; // Empty while nothing is close.
  size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, Str candidate);

typedef struct {
  char text[288];
} Hint;

// "; did you mean 'x'?", or "" when nothing was close.
Hint suggestion_hint(const Suggestion *suggestion);
#define HINT(suggestion) (suggestion_hint(suggestion).text)
