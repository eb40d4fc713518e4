// What `graft passes` says about a step.
#include "script/source.h"
#include "script/step.h"

enum { MOST_LISTED = 1024 };

typedef struct {
  Arena *arena;
  StepInfo *info;
  StepSource source;
} Description;

static const char *copy_optional(Arena *arena, const char *text) {
  return text ? arena_copy(arena, str_from(text)).data : NULL;
}

static void add_param(const Description *description, ParamSpec spec) {
  StepInfo *info = description->info;
  Arena *arena = description->arena;
  for (size_t i = 0; i < info->param_count; i++)
    if (strcmp(info->params[i].name, spec.name) == 0) return;
  spec.name = copy_optional(arena, spec.name);
  spec.doc = copy_optional(arena, spec.doc ? spec.doc : "");
  spec.default_text = copy_optional(arena, spec.default_text);
  spec.choices = copy_optional(arena, spec.choices);
  spec.below = copy_optional(arena, spec.below);
  if (spec.name && info->param_count < MOST_LISTED) info->params[info->param_count++] = spec;
}

// A parameter that the step was given already need not be given again.
static bool is_given(lua_State *L, int arguments, const char *name) {
  if (!lua_istable(L, arguments)) return false;
  bool is_there = lua_getfield(L, arguments, name);
  lua_pop(L, 1);
  return is_there;
}

// For the step on top of the stack. Parts are listed down to the first that have names.
static void gather(lua_State *L, const Description *description, int arguments, bool lists_parts) {
  int index = lua_gettop(L);
  const Step *step = lua_touserdata(L, index);
  StepInfo *info = description->info;
  meter_spend(script_of(L), L);
  push_scoped_arguments(L, index, arguments);
  for (size_t i = 0; i < step->param_count; i++)
    if (!is_given(L, index + 1, step->params[i].name)) add_param(description, step->params[i]);
  for (size_t i = 0; i < step->part_count; i++) {
    const Step *part = push_step_part(L, index, i);
    if (lists_parts && part->is_named && info->part_count < MOST_LISTED)
      info->parts[info->part_count++] = arena_copy(description->arena, part->name);
    check_context(L);
    gather(L, description, index + 1, lists_parts && !part->is_named);
    lua_pop(L, 1);
  }
  check_context(L);
  lua_pop(L, 1);
}

static const char *origin_of(const Step *step, StepSource source) {
  if (!step->file.size) return step->pass ? "built-in" : "host";
  return !source.text.data && find_embedded("rules", str_from(source.name)) ? "standard" : "file";
}

static int describe(lua_State *L) {
  const Description *description = lua_touserdata(L, 1);
  Arena *arena = description->arena;
  lua_pushnil(L);
  push_loaded_step(L, description->source);
  const Step *step = lua_touserdata(L, -1);
  *description->info = (StepInfo){.name = arena_copy(arena, step->name),
                                  .doc = arena_copy(arena, step->doc),
                                  .origin = origin_of(step, description->source),
                                  .params = arena_alloc(arena, MOST_LISTED * sizeof(ParamSpec)),
                                  .parts = arena_alloc(arena, MOST_LISTED * sizeof(Str))};
  check_context(L);
  gather(L, description, 2, true);
  return 0;
}

bool script_describe(Script *script, Arena *arena, StepInfo *info, StepSource source) {
  return script_call(script, describe, &(Description){arena, info, source});
}
