#include "api/engine.h"
#include "io/output.h"

graft_status graft_write_file(graft_engine *engine, const char *path, const void *data,
                              size_t size) {
  Context *context = &engine->context;
  if (require(context, path, "the path")) output_save(context, path, (Str){data, size});
  return engine_return(engine);
}

const char *graft_closest_name(const char *misspelt, const char *const *names) {
  Suggestion suggestion = {.wanted = str_from(misspelt)};
  for (; *names; names++) suggestion_offer(&suggestion, str_from(*names));
  return suggestion.best.size ? suggestion.best.data : NULL;
}
