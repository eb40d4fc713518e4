// Scratch spaces are to-be-closed userdata. Closing one puts it back in a pool; one that is never
// closed, as in an abandoned coroutine, is collected.
#include "script/engine.h"

enum { LARGEST_KEPT_SIZE = 64 << 10 };

static const LuaClass scratch_class = {"scratch"};

static void free_scratch(Scratch *scratch) {
  Context *context = scratch->arena.context;
  arena_free(&scratch->arena);
  buffer_free(&scratch->text);
  vec_free(context, &scratch->nodes);
  vec_free(context, &scratch->bodies);
  *scratch = (Scratch){.arena.context = context, .text.context = context};
}

static int collect_scratch(lua_State *L) {
  free_scratch(check_object(L, 1, &scratch_class));
  return 0;
}

static int close_scratch(lua_State *L) {
  Scratch *scratch = check_object(L, 1, &scratch_class);
  arena_reset(&scratch->arena);
  scratch->text.size = scratch->nodes.count = scratch->bodies.count = 0;
  size_t list_size = (scratch->nodes.capacity + scratch->bodies.capacity) * sizeof(void *);
  if (scratch->arena.free_size + scratch->text.capacity + list_size > LARGEST_KEPT_SIZE)
    free_scratch(scratch);
  push_table(L, TABLE_SCRATCH);
  lua_pushvalue(L, 1);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  return 0;
}

static Scratch *push_new_scratch(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"__gc", collect_scratch}, {"__close", close_scratch}, {NULL, NULL}};
  Context *context = context_of(L);
  add_methods(L, &scratch_class, methods);
  Scratch *scratch = push_object(L, &scratch_class, sizeof *scratch, 0);
  scratch->arena.context = scratch->text.context = context;
  return scratch;
}

Arena *push_arena(lua_State *L) {
  return &push_new_scratch(L)->arena;
}

Scratch *push_scratch(lua_State *L) {
  push_table(L, TABLE_SCRATCH);
  lua_Integer count = (lua_Integer)lua_rawlen(L, -1);
  if (count == 0) {
    push_new_scratch(L);
  } else {
    lua_rawgeti(L, -1, count);
    lua_pushnil(L);
    lua_rawseti(L, -3, count);
  }
  lua_remove(L, -2);
  lua_toclose(L, -1);
  return lua_touserdata(L, -1);
}
