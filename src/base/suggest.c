#include "base/suggest.h"

#include "base/quote.h"

#include <stdio.h>

enum { LONGEST_NAME = 127 };

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

static bool same_letter(char a, char b) {
  int lower = a | 0x20;
  return a == b || (lower >= 'a' && lower <= 'z' && lower == (b | 0x20));
}

// Insertions, deletions, substitutions and swaps of neighbours each count one; case is free.
static size_t edit_distance(Str a, Str b) {
  size_t rows[3][LONGEST_NAME + 1] = {{0}};
  for (size_t j = 0; j <= b.size; j++) rows[0][j] = j;
  for (size_t i = 1; i <= a.size; i++) {
    size_t *row = rows[i % 3];
    const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= b.size; j++) {
      row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                       above[j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
      if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
          same_letter(a.data[i - 2], b.data[j - 1]))
        row[j] = smaller(row[j], two_above[j - 2] + 1);
    }
  }
  return rows[a.size % 3][b.size];
}

void suggestion_offer(Suggestion *suggestion, Str candidate) {
  Str wanted = suggestion->wanted;
  size_t allowed = smaller(wanted.size / 3 + 1, 4);
  if (wanted.size > LONGEST_NAME || candidate.size > LONGEST_NAME ||
      candidate.size > wanted.size + allowed || wanted.size > candidate.size + allowed)
    return;
  size_t distance = edit_distance(wanted, candidate);
  if (distance > allowed || distance >= wanted.size) return;
  if (suggestion->best.size && distance >= suggestion->distance) return;
  suggestion->best = candidate;
  suggestion->distance = distance;
}

Hint suggestion_hint(const Suggestion *suggestion) {
  Hint hint = {""};
  if (suggestion->best.size)
    snprintf(hint.text, sizeof hint.text, "; did you mean %s?", QUOTED(suggestion->best));
  return hint;
}
