// Where Lua source comes from, and the globals that it runs with.
#pragma once

#include "script/engine.h"

typedef struct {
  const char *path; // As in "rules/auto_shard.lua".
  Str text;
} EmbeddedFile;

// All of lua/ and rules/, in order of path, and ended by a NULL path.
extern const EmbeddedFile embedded_files[];

// The file for a module's name, such as "graft.testing", under "lua" or "rules"; NULL for none.
const EmbeddedFile *find_embedded(const char *folder, Str module);

// Pushes a file's bytes.
Str push_file(lua_State *L, const char *path);
// Whether the file still holds the string at `index`. It does not raise.
bool file_is_unchanged(lua_State *L, const char *path, int index);
// lua_load for text only, under the time limit.
int load_text(lua_State *L, Str text, const char *chunk_name);

typedef enum {
  ORIGIN_TEXT,     // It can require only the library.
  ORIGIN_FILE,     // Also the files in its folder.
  ORIGIN_STANDARD, // Also the files of rules/.
  ORIGIN_LIBRARY,  // Also "graft.internal".
} Origin;

// Pushes fresh globals. For ORIGIN_FILE, `folder` is resolved, and the table at `dependencies` gets
// the text of each file that is required, under its path.
void push_environment_for(lua_State *L, Origin origin, const char *folder, int dependencies);
// Makes the `graft` module, and in a trusted state lets Lua's own `require` find the library.
void open_module(lua_State *L);
// Pushes what an embedded module of lua/ returns. It runs only once.
void push_library(lua_State *L, Str module);
