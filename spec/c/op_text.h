// Turns an op's definition back into spec strings, for the tests and the fuzzer.
#pragma once

#include "ops/registry.h"

static inline const char *take_text(Arena *arena, Buffer *text) {
  const char *copy = arena_copy(arena, buffer_str(text)).data;
  buffer_free(text);
  return copy;
}

static inline const char *const *arg_specs(Arena *arena, const OpArg *args, size_t count) {
  const char **specs = ARENA_NEW(arena, const char *, count + 1);
  for (size_t i = 0; i < count; i++) {
    Buffer text = {.context = arena->context};
    op_arg_print(&text, &args[i]);
    specs[i] = take_text(arena, &text);
  }
  return specs;
}

static inline OpSpec op_specs(Arena *arena, const OpDef *def) {
  const char **attrs = ARENA_NEW(arena, const char *, def->attr_count + 1);
  for (size_t i = 0; i < def->attr_count; i++) {
    Buffer text = {.context = arena->context};
    op_attr_print(&text, &def->attrs[i]);
    attrs[i] = take_text(arena, &text);
  }
  return (OpSpec){.name = def->name.data,
                  .inputs = arg_specs(arena, def->inputs, def->input_count),
                  .outputs = arg_specs(arena, def->outputs, def->output_count),
                  .attrs = attrs};
}

static inline bool same_strings(const char *const *a, const char *const *b) {
  while (*a && *b && strcmp(*a, *b) == 0) a++, b++;
  return !*a && !*b;
}

static inline bool same_specs(OpSpec a, OpSpec b) {
  return same_strings(a.inputs, b.inputs) && same_strings(a.outputs, b.outputs) &&
         same_strings(a.attrs, b.attrs);
}

// Whether what is printed parses, and then prints the same.
static inline bool survives_printing(Arena *arena, const OpDef *def) {
  OpSpec printed = op_specs(arena, def);
  const OpDef *again = op_spec_parse(arena, &printed);
  return again && same_specs(printed, op_specs(arena, again));
}
