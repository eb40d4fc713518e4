#include "graph/variables.h"

#include <unistd.h>

Checkpoint *document_open_variables(const Document *document) {
  Str folder = document->container.folder;
  if (folder.size == 0) return NULL;
  Arena arena = {.context = document->context};
  Str prefix = arena_format(&arena, "%s/variables/variables", folder.data);
  Str index = arena_format(&arena, "%s/variables/variables.index", folder.data);
  Checkpoint *checkpoint = NULL;
  if (!failed(document->context) && access(index.data, F_OK) == 0)
    checkpoint = checkpoint_open(document->context, prefix.data, document->may_map_files);
  arena_free(&arena);
  return checkpoint;
}

bool checkpoint_key_is_variable(Str key) {
  return !str_is(key, "_CHECKPOINTABLE_OBJECT_GRAPH");
}
