#include "shapes/equation.h"

#include "shapes/dims.h"

static bool parse_labels(AxisLabels *labels, Str text) {
  size_t position = str_find(text, '.');
  *labels = (AxisLabels){.before = str_take(text, position), .has_ellipsis = position < text.size};
  if (!labels->has_ellipsis) return true;
  if (!str_starts_with(str_drop(text, position), STR("..."))) return false;
  labels->after = str_drop(text, position + 3);
  return !str_contains(labels->after, STR("."));
}

bool equation_parse(Equation *equation, Str text, size_t input_count) {
  enum { LONGEST_EQUATION = 4 * MOST_DIMS };
  Str output = str_drop(text, str_find(text, '-')), inputs = str_take(text, str_find(text, '-'));
  if (text.size > LONGEST_EQUATION || !str_starts_with(output, STR("->")) ||
      input_count != 1 + (size_t)str_contains(inputs, STR(",")))
    return false;
  for (size_t i = 0; i < input_count; i++)
    if (!parse_labels(&equation->inputs[i], str_split(&inputs, ','))) return false;
  return inputs.size == 0 && parse_labels(&equation->output, str_drop(output, 2));
}
