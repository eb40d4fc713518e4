#include "api/engine.h"
#include "format/message.h"
#include "io/path.h"
#include "proto/op.pb-c.h"

static void load_op_list(graft_engine *engine, const char *path) {
  Buffer list = {.context = &engine->context};
  if (message_read(&list, &tensorflow__op_list__descriptor, path) &&
      !registry_declare_list(engine->registry, buffer_str(&list)))
    fail_within(&engine->context, "%s", path);
  buffer_free(&list);
}

graft_status graft_load_ops(graft_engine *engine, const char *path) {
  if (!require(&engine->context, path, "the path")) return engine_return(engine);
  if (!path_name_ends_with(path, ".lua"))
    load_op_list(engine, path);
  else if (engine_script(engine))
    script_execute(engine->script, (StepSource){.name = path});
  return engine_return(engine);
}
