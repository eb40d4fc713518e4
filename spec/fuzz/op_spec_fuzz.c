// Each line of the input is one spec string: an input after '<', an output after '>', and otherwise
// an attribute. Whatever is accepted must print as spec strings that mean the same.
#include "../c/op_text.h"

#include <stdlib.h>

enum { MOST_SPECS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  Arena arena = {.context = &context};
  const char *inputs[MOST_SPECS + 1] = {0}, *outputs[MOST_SPECS + 1] = {0};
  const char *attrs[MOST_SPECS + 1] = {0};
  const char **input = inputs, **output = outputs, **attr = attrs;
  Str rest = {(const char *)data, size};
  for (int i = 0; i < MOST_SPECS && rest.size; i++) {
    const char *line = arena_copy(&arena, str_split(&rest, '\n')).data;
    if (line[0] == '<')
      *input++ = line + 1;
    else if (line[0] == '>')
      *output++ = line + 1;
    else
      *attr++ = line;
  }

  OpRegistry *registry = registry_new(&context);
  OpSpec spec = {.name = "Op", .inputs = inputs, .outputs = outputs, .attrs = attrs};
  const OpDef *def = registry_declare(registry, &spec);
  if (def ? !survives_printing(&arena, def) : context.status != STATUS_USAGE) abort();
  registry_free(registry);
  arena_free(&arena);
  if (context.bytes_in_use) abort();
  return 0;
}
