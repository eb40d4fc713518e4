// The input picks a sequence of Lua API calls and their arguments: see lua_api.lua. Whatever they
// are, the step either fails and leaves the graph as it was, or leaves a graph that loads again.
#include "fuzz.h"
#include "io/file.h"
#include "script/script.h"

enum { MEMORY_LIMIT = 64 << 20 };

static const ContainerFormat binary = {CONTAINER_GRAPH_DEF, false};

static Str read_file(Arena *arena, const char *path) {
  FileBytes file = {0};
  REQUIRE(arena->context, file_read(arena->context, &file, path, false));
  Str bytes = arena_copy(arena, file.bytes);
  file_free(arena->context, &file);
  return bytes;
}

static void ignore_line(void *data, Str line) {
  (void)data;
  (void)line;
}

static bool run_calls(Arena *arena, OpRegistry *registry, Document *document, Str calls) {
  Context *context = arena->context;
  ScriptOptions options = {.limits = {2, MEMORY_LIMIT}, .print = ignore_line};
  Script *script = script_new(context, registry, options);
  StepSource source = {"lua_api.lua", read_file(arena, "spec/fuzz/lua_api.lua")};
  Setting setting = {STR("calls"), calls, true};
  Plan *plan = plan_new(script, &source, 1, &setting, 1);
  REQUIRE(context, plan);
  StepResult *results;
  bool succeeded = plan_run(plan, document, (RunOptions){.explains = true}, arena, &results);
  clear_error(context);
  plan_free(plan);
  script_free(script);
  return succeeded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  Arena arena = {.context = &context};
  OpRegistry *registry = registry_new(&context);
  Str before = read_file(&arena, "docs/examples/pipeline.pb"), after;
  Document *document = document_from_bytes(&context, registry, before, "before", false);
  bool succeeded = run_calls(&arena, registry, document, (Str){(const char *)data, size});

  REQUIRE(&context, document_to_bytes(document, &after, binary));
  REQUIRE(&context, succeeded || str_equal(before, after));
  Document *reloaded = document_from_bytes(&context, registry, after, "after", false);
  REQUIRE(&context, reloaded);
  document_free(reloaded);
  document_free(document);
  mem_free(&context, (void *)after.data);
  registry_free(registry);
  arena_free(&arena);
  return finish_run(&context);
}
