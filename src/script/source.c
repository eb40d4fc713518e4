#include "script/source.h"

#include "format/text/encoding.h"
#include "io/file.h"

#include "embedded.inc"

static bool is_path_of(Str path, Str module) {
  if (path.size != module.size + STR(".lua").size) return false;
  for (size_t i = 0; i < module.size; i++)
    if (path.data[i] != (module.data[i] == '.' ? '/' : module.data[i])) return false;
  return true;
}

const EmbeddedFile *find_embedded(const char *folder, Str module) {
  for (const EmbeddedFile *file = embedded_files; file->path; file++) {
    Str path = str_from(file->path);
    if (str_is(str_split(&path, '/'), folder) && is_path_of(path, module)) return file;
  }
  return NULL;
}

bool is_library_source(const char *source) {
  return str_starts_with(str_from(source), STR("=lua/graft/"));
}

// Only a file's chunk name starts with "@", so no path can pass for that of an embedded one.
static const char *chunk_prefix(Str text) {
  for (const EmbeddedFile *file = embedded_files; file->path; file++)
    if (file->text.data == text.data) return "=";
  return "@";
}

static int push_bytes(lua_State *L) {
  push_str(L, *(const Str *)lua_touserdata(L, 1));
  return 1;
}

Str push_file(lua_State *L, const char *path) {
  Context *context = context_of(L);
  FileBytes file = {0};
  if (file_read(context, &file, path, false)) {
    lua_pushcfunction(L, push_bytes);
    lua_pushlightuserdata(L, &file.bytes);
    call_protected(L, 1, 1);
  }
  file_free(context, &file);
  check_context(L);
  return check_str(L, -1);
}

bool file_is_unchanged(lua_State *L, const char *path, int index) {
  Context *context = context_of(L);
  FileBytes file = {0};
  bool is_same =
      file_read(context, &file, path, false) && str_equal(file.bytes, check_str(L, index));
  file_free(context, &file);
  clear_error(context);
  return is_same;
}

// Some texts take the compiler quadratic time, so it gets them in pieces.
static const char *read_piece(lua_State *L, void *data, size_t *size) {
  enum { PIECE_SIZE = 512 };
  Str *rest = data;
  meter_check(script_of(L), L);
  const char *piece = rest->data;
  *size = rest->size < PIECE_SIZE ? rest->size : PIECE_SIZE;
  *rest = str_drop(*rest, *size);
  return piece;
}

int load_text(lua_State *L, Str text, const char *chunk_name) {
  return lua_load(L, read_piece, &text, chunk_name, "t");
}

static int compile(lua_State *L) {
  Str text = *(const Str *)lua_touserdata(L, 1);
  const char *chunk_name = lua_tostring(L, 2);
  Scratch *scratch = push_scratch(L);
  if (!text_decode(&scratch->text, text, &text)) fail_within(context_of(L), "%s", chunk_name + 1);
  check_context(L);
  if (str_starts_with(text, STR("#!"))) text = str_drop(text, str_find(text, '\n'));
  if (str_starts_with(text, STR(LUA_SIGNATURE)))
    raise_error(L, "%s: this is compiled Lua, and only source text is accepted", chunk_name + 1);
  if (load_text(L, text, chunk_name) != LUA_OK) return lua_error(L);
  return 1;
}

void push_chunk(lua_State *L, Str text, const char *name, int environment) {
  environment = lua_absindex(L, environment);
  lua_pushcfunction(L, compile);
  lua_pushlightuserdata(L, &text);
  lua_pushfstring(L, "%s%s", chunk_prefix(text), name);
  lua_call(L, 2, 1);
  lua_pushvalue(L, environment);
  lua_setupvalue(L, -2, 1);
}
