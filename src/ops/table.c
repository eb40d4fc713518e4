// The table is one block of text and an index of offsets into it. As it holds no pointer, the
// loader has nothing to relocate, and only the pages of the ops in use are ever read.
#include "ops/table.h"

#include "ops/spec.h"

#define TEXT(name, inputs, outputs, attrs) name "\0" inputs "\0" outputs "\0" attrs
// Each entry stands on a line of its own, which names its member.
#define MEMBER_AT(line) line_##line
#define MEMBER(line) MEMBER_AT(line)

typedef struct {
#define OP(name, flags, removed_in, ...) char MEMBER(__LINE__)[sizeof TEXT(name, __VA_ARGS__)];
#include "ops/tensorflow_ops.inc"
#undef OP
} Texts;

static const Texts TEXTS = {
#define OP(name, flags, removed_in, ...) TEXT(name, __VA_ARGS__),
#include "ops/tensorflow_ops.inc"
#undef OP
};

static const struct {
  uint32_t offset;
  uint8_t name_size, flags;
  uint16_t removed_in;
} ENTRIES[] = {
#define OP(name, flags, removed_in, ...)                                                           \
  {offsetof(Texts, MEMBER(__LINE__)), sizeof(name) - 1, flags, removed_in},
#include "ops/tensorflow_ops.inc"
#undef OP
};

size_t op_table_size(void) {
  return COUNT_OF(ENTRIES);
}

Str op_table_name(size_t index) {
  return (Str){(const char *)&TEXTS + ENTRIES[index].offset, ENTRIES[index].name_size};
}

bool op_table_find(size_t *index, Str name) {
  for (size_t low = 0, high = COUNT_OF(ENTRIES); low < high;) {
    *index = low + (high - low) / 2;
    int order = str_compare(name, op_table_name(*index));
    if (order == 0) return true;
    if (order < 0)
      high = *index;
    else
      low = *index + 1;
  }
  return false;
}

// Splits the text that follows `column` at its semicolons, and moves `column` on to it.
static const char *const *next_specs(Arena *scratch, Str *column) {
  *column = str_from(column->data + column->size + 1);
  size_t most = 1;
  for (size_t i = 0; i < column->size; i++) most += column->data[i] == ';';
  const char **specs = ARENA_NEW(scratch, const char *, most + 1);
  Str rest = *column;
  for (size_t i = 0; specs && rest.size; i++)
    specs[i] = arena_copy(scratch, str_split(&rest, ';')).data;
  return specs;
}

const OpDef *op_table_parse(Arena *arena, size_t index) {
  Arena scratch = {.context = arena->context};
  Str column = op_table_name(index);
  OpSpec spec = {.name = column.data, .flags = ENTRIES[index].flags};
  spec.inputs = next_specs(&scratch, &column);
  spec.outputs = next_specs(&scratch, &column);
  spec.attrs = next_specs(&scratch, &column);
  OpDef *def = failed(arena->context) ? NULL : op_spec_parse(arena, &spec);
  if (def) def->removed_in = ENTRIES[index].removed_in;
  arena_free(&scratch);
  return def;
}
