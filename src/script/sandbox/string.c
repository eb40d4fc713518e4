// The string functions whose time is not bounded by the memory that they use.
#include "script/sandbox/guards.h"
#include "script/sandbox/pattern.h"

static Str argument(lua_State *L, int index) {
  Str text;
  text.data = luaL_checklstring(L, index, &text.size);
  return text;
}

static void start_match(PatternMatch *match, lua_State *L, int subject, int pattern) {
  match->L = L;
  match->script = script_of(L);
  match->subject = argument(L, subject);
  match->pattern = argument(L, pattern);
}

static bool take_anchor(PatternMatch *match) {
  bool is_anchored = str_starts_with(match->pattern, STR("^"));
  match->pattern = str_drop(match->pattern, is_anchored);
  return is_anchored;
}

// From Lua's `init`, which counts from 1 or back from the end. It may lie past the end.
static size_t first_position(lua_State *L, int index, Str subject) {
  lua_Integer init = luaL_optinteger(L, index, 1);
  if (init > 0) return (size_t)init - 1;
  return init == 0 || init < -(lua_Integer)subject.size ? 0 : subject.size - (size_t)-init;
}

static int push_captures(const PatternMatch *match, int fewest) {
  int count = match->capture_count > fewest ? match->capture_count : fewest;
  luaL_checkstack(match->L, count + LUA_MINSTACK, "too many captures");
  for (int i = 0; i < count; i++) pattern_push_capture(match, i);
  return count;
}

static bool search(PatternMatch *match, size_t position) {
  bool is_anchored = take_anchor(match);
  for (; position <= match->subject.size; position++) {
    if (pattern_matches_at(match, position)) return true;
    if (is_anchored) break;
  }
  return false;
}

static bool search_plainly(PatternMatch *match, size_t position) {
  if (position > match->subject.size) return false;
  Str rest = str_drop(match->subject, position);
  const char *found = memmem(rest.data, rest.size, match->pattern.data, match->pattern.size);
  if (!found) return false;
  match->start = (size_t)(found - match->subject.data);
  match->end = match->start + match->pattern.size;
  match->capture_count = 0;
  return true;
}

static bool has_magic(Str pattern) {
  for (size_t i = 0; i < pattern.size; i++)
    if (pattern.data[i] && strchr("^$*+?.([%-", pattern.data[i])) return true;
  return false;
}

static int push_nil(lua_State *L) {
  lua_pushnil(L);
  return 1;
}

static int find(lua_State *L) {
  PatternMatch match;
  start_match(&match, L, 1, 2);
  size_t position = first_position(L, 3, match.subject);
  bool is_plain = lua_toboolean(L, 4) || !has_magic(match.pattern);
  if (!(is_plain ? search_plainly : search)(&match, position)) return push_nil(L);
  lua_pushinteger(L, (lua_Integer)match.start + 1);
  lua_pushinteger(L, (lua_Integer)match.end);
  return 2 + push_captures(&match, 0);
}

static int match_once(lua_State *L) {
  PatternMatch match;
  start_match(&match, L, 1, 2);
  if (!search(&match, first_position(L, 3, match.subject))) return push_nil(L);
  return push_captures(&match, 1);
}

typedef struct {
  size_t position;
  size_t last_end; // An empty match may not follow straight on another match.
} Progress;

static bool advance(PatternMatch *match, Progress *progress) {
  if (!pattern_matches_at(match, progress->position) || match->end == progress->last_end)
    return false;
  progress->position = progress->last_end = match->end;
  return true;
}

static int next_match(lua_State *L) {
  PatternMatch match;
  start_match(&match, L, lua_upvalueindex(1), lua_upvalueindex(2));
  Progress *progress = lua_touserdata(L, lua_upvalueindex(3));
  for (; progress->position <= match.subject.size; progress->position++)
    if (advance(&match, progress)) return push_captures(&match, 1);
  return 0;
}

static int gmatch(lua_State *L) {
  size_t position = first_position(L, 3, argument(L, 1));
  argument(L, 2);
  lua_settop(L, 2);
  *(Progress *)lua_newuserdatauv(L, sizeof(Progress), 0) = (Progress){position, SIZE_MAX};
  lua_pushcclosure(L, next_match, 3);
  return 1;
}

enum { REPLACEMENT = 3 };

static void add_matched_text(luaL_Buffer *out, const PatternMatch *match) {
  luaL_addlstring(out, match->subject.data + match->start, match->end - match->start);
}

static void add_template(luaL_Buffer *out, const PatternMatch *match) {
  Str rest = argument(match->L, REPLACEMENT);
  for (;;) {
    size_t plain = str_find(rest, '%');
    luaL_addlstring(out, rest.data, plain);
    if (plain == rest.size) return;
    meter_spend(match->script, match->L);
    char code = rest.data[plain + 1]; // At worst the NUL that ends a Lua string.
    if (code == '%') {
      luaL_addchar(out, '%');
    } else if (code == '0') {
      add_matched_text(out, match);
    } else if (code >= '1' && code <= '9') {
      pattern_push_capture(match, code - '1');
      luaL_addvalue(out);
    } else {
      raise_error(match->L, "invalid use of '%%' in replacement string");
    }
    rest = str_drop(rest, plain + 2);
  }
}

static void add_replacement(luaL_Buffer *out, const PatternMatch *match) {
  lua_State *L = match->L;
  if (lua_isstring(L, REPLACEMENT)) {
    add_template(out, match);
    return;
  }
  if (lua_istable(L, REPLACEMENT)) {
    pattern_push_capture(match, 0);
    lua_gettable(L, REPLACEMENT);
  } else {
    lua_pushvalue(L, REPLACEMENT);
    lua_call(L, push_captures(match, 1), 1);
  }
  if (lua_isstring(L, -1)) {
    luaL_addvalue(out);
  } else if (lua_toboolean(L, -1)) {
    raise_error(L, "invalid replacement value (a %s)", luaL_typename(L, -1));
  } else {
    lua_pop(L, 1);
    add_matched_text(out, match);
  }
}

static int gsub(lua_State *L) {
  PatternMatch match;
  start_match(&match, L, 1, 2);
  luaL_argexpected(L, lua_isstring(L, 3) || lua_istable(L, 3) || lua_isfunction(L, 3), 3,
                   "string/function/table");
  lua_Integer most = luaL_optinteger(L, 4, LUA_MAXINTEGER), count = 0;
  bool is_anchored = take_anchor(&match);
  Progress progress = {0, SIZE_MAX};
  luaL_Buffer out;
  luaL_buffinit(L, &out);
  while (count < most) {
    if (advance(&match, &progress)) {
      count++;
      add_replacement(&out, &match);
    } else if (progress.position < match.subject.size) {
      luaL_addchar(&out, match.subject.data[progress.position++]);
    } else {
      break;
    }
    if (is_anchored) break;
  }
  Str rest = str_drop(match.subject, progress.position);
  luaL_addlstring(&out, rest.data, rest.size);
  luaL_pushresult(&out);
  lua_pushinteger(L, count);
  return 2;
}

// Copies by doubling, so that the time depends on the result's size and not on the count.
static int rep(lua_State *L) {
  Str text = argument(L, 1), separator = lua_isnoneornil(L, 3) ? STR("") : argument(L, 3);
  lua_Integer count = luaL_checkinteger(L, 2);
  size_t unit = text.size + separator.size, size;
  if (count <= 0 || unit == 0) {
    lua_pushliteral(L, "");
    return 1;
  }
  if (__builtin_mul_overflow(unit, count, &size) || size > PTRDIFF_MAX) size = PTRDIFF_MAX;
  luaL_Buffer out;
  char *bytes = luaL_buffinitsize(L, &out, size);
  memcpy(bytes, text.data, text.size);
  memcpy(bytes + text.size, separator.data, separator.size);
  for (size_t done = unit; done < size; done *= 2) {
    meter_spend(script_of(L), L);
    memcpy(bytes + done, bytes, done < size - done ? done : size - done);
  }
  luaL_pushresultsize(&out, size - separator.size);
  return 1;
}

const luaL_Reg guarded_string_functions[] = {
    {"find", find},        {"gmatch", gmatch}, {"gsub", gsub},
    {"match", match_once}, {"rep", rep},       {NULL, NULL},
};
