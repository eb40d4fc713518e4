// Making steps.
#include "script/step.h"

enum { DEEPEST_NESTING = 48, DEFAULT_MAX_ROUNDS = 100 };

const LuaClass step_class = {"step"};

void step_anchor(lua_State *L, int index) {
  index = lua_absindex(L, index);
  lua_getiuservalue(L, index, STEP_ANCHORS);
  lua_insert(L, -2);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  lua_pop(L, 1);
}

Str step_keep_text(lua_State *L, int index, Str text) {
  index = lua_absindex(L, index);
  text.data = lua_pushlstring(L, text.data, text.size);
  step_anchor(L, index);
  return text;
}

// Names go into messages as they are.
static Str keep_name(lua_State *L, int index, Str name) {
  Quoted quoted = quote(name);
  if (name.size == 0 || strlen(quoted.text) != name.size + 2 ||
      !str_starts_with(str_from(quoted.text + 1), name))
    raise_error(L, "%s cannot be a step's name", quoted.text);
  return step_keep_text(L, index, name);
}

Step *push_step(lua_State *L, StepKind kind, Str name) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Step *step = push_object(L, &step_class, sizeof *step, STEP_USER_VALUES);
  lua_newtable(L);
  lua_setiuservalue(L, -2, STEP_ANCHORS);
  *step = (Step){.kind = kind, .doc = STR(""), .file = STR("")};
  step->name = keep_name(L, -1, name);
  return step;
}

Step *push_step_copy(lua_State *L, int index) {
  index = lua_absindex(L, index);
  Step *copy = push_object(L, &step_class, sizeof *copy, STEP_USER_VALUES);
  *copy = *(const Step *)lua_touserdata(L, index);
  for (int slot = 1; slot <= STEP_USER_VALUES; slot++) {
    lua_getiuservalue(L, index, slot);
    if (slot == STEP_ANCHORS) {
      push_copy(L, -1);
      lua_remove(L, -2);
    }
    lua_setiuservalue(L, -2, slot);
  }
  return copy;
}

const Step *push_step_part(lua_State *L, int index, size_t position) {
  lua_getiuservalue(L, index, STEP_BODY);
  lua_rawgeti(L, -1, (lua_Integer)position + 1);
  lua_remove(L, -2);
  return lua_touserdata(L, -1);
}

static Step *push_container(lua_State *L, StepKind kind, Str name) {
  Step *step = push_step(L, kind, name);
  lua_newtable(L);
  lua_setiuservalue(L, -2, STEP_BODY);
  return step;
}

// Pops the part.
static void append_part(lua_State *L, int index) {
  Step *step = lua_touserdata(L, index);
  const Step *part = lua_touserdata(L, -1);
  if (part->height >= step->height) step->height = part->height + 1;
  if (step->height > DEEPEST_NESTING)
    raise_error(L, "steps are nested past the limit of %d levels", DEEPEST_NESTING);
  lua_getiuservalue(L, index, STEP_BODY);
  lua_insert(L, -2);
  lua_rawseti(L, -2, (lua_Integer)++step->part_count);
  lua_pop(L, 1);
}

// Puts a set in the place of the rule on top of the stack.
static Step *wrap_rule(lua_State *L) {
  const Step *rule = lua_touserdata(L, -1);
  Step *set = push_container(L, STEP_RULES, rule->name);
  set->run_rules = rule->run_rules;
  set->doc = rule->doc;
  lua_newtable(L);
  lua_setiuservalue(L, -2, STEP_CACHE);
  lua_insert(L, -2);
  append_part(L, lua_absindex(L, -2));
  return set;
}

// Pops the rule, which joins the set that ends the composite so far, if one is open.
static void append_rule(lua_State *L, int composite, bool set_is_open) {
  Step *step = lua_touserdata(L, composite);
  if (!set_is_open) {
    wrap_rule(L);
    append_part(L, composite);
    return;
  }
  push_step_part(L, composite, step->part_count - 1);
  Step *set = lua_touserdata(L, -1);
  set->name = STR("rules");
  set->doc = STR("");
  lua_insert(L, -2);
  append_part(L, lua_absindex(L, -2));
  lua_pop(L, 1);
}

static Step *convert(lua_State *L, int index, unsigned depth);

static void append_parts(lua_State *L, int list, size_t count, unsigned depth) {
  int composite = lua_gettop(L);
  bool joins_rules = ((const Step *)lua_touserdata(L, composite))->kind != STEP_FIRST_OF;
  bool set_is_open = false;
  for (size_t i = 1; i <= count; i++) {
    meter_spend(script_of(L), L);
    lua_rawgeti(L, list, (lua_Integer)i);
    bool is_rule = convert(L, -1, depth + 1)->kind == STEP_RULE;
    lua_remove(L, -2);
    if (is_rule)
      append_rule(L, composite, set_is_open);
    else
      append_part(L, composite);
    set_is_open = is_rule && joins_rules;
  }
}

static void read_composite_options(lua_State *L, Step *step, int options) {
  if (lua_getfield(L, options, "name")) {
    step->name = keep_name(L, -2, check_str(L, -1));
    step->is_named = true;
  }
  lua_pop(L, 1);
  step->max_rounds = DEFAULT_MAX_ROUNDS;
  if (lua_getfield(L, options, "max_rounds")) {
    step->max_rounds = lua_isinteger(L, -1) ? lua_tointeger(L, -1) : 0;
    if (step->max_rounds < 1) raise_error(L, "max_rounds must be a positive whole number");
  }
  lua_pop(L, 1);
  step_declare(L, step, options);
}

static Step *make_composite(lua_State *L, StepKind kind, int list, unsigned depth) {
  static const char *const options[] = {"max_rounds", "name", "doc", NULL};
  static const char *const names[] = {
      [STEP_SEQUENCE] = "sequence", [STEP_FIXPOINT] = "fixpoint", [STEP_FIRST_OF] = "first_of"};
  if (depth > DEEPEST_NESTING)
    raise_error(L, "steps are nested past the limit of %d levels", DEEPEST_NESTING);
  list = lua_absindex(L, list);
  size_t count = check_list(L, list, "a list of steps", options + (kind != STEP_FIXPOINT));
  Step *step = push_container(L, kind, str_from(names[kind]));
  append_parts(L, list, count, depth);
  read_composite_options(L, step, list);
  return step;
}

Step *push_composite(lua_State *L, StepKind kind, int index) {
  return make_composite(L, kind, index, 0);
}

// A plain list that is all one set of rules is that set.
static Step *convert_list(lua_State *L, int index, unsigned depth) {
  Step *list = make_composite(L, STEP_SEQUENCE, index, depth);
  if (list->part_count != 1 || list->is_named || list->doc.size) return list;
  if (push_step_part(L, -1, 0)->kind == STEP_RULES) lua_insert(L, -2);
  lua_pop(L, 1);
  return lua_touserdata(L, -1);
}

// `rule "name"` and `pass "name"` are C functions that hold the name and wait for their table.
static void check_is_finished(lua_State *L, int index) {
  if (!lua_iscfunction(L, index) || !lua_getupvalue(L, index, 1)) return;
  if (lua_type(L, -1) == LUA_TSTRING)
    raise_error(L, "the step %s lacks the { ... } after its name", QUOTED(check_str(L, -1)));
  lua_pop(L, 1);
}

static Step *convert(lua_State *L, int index, unsigned depth) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (lua_istable(L, index)) return convert_list(L, index, depth);
  if (lua_isfunction(L, index)) {
    check_is_finished(L, index);
    push_step(L, STEP_FUNCTION, STR("function"))->takes_anything = true;
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -2, STEP_BODY);
  } else if (lua_type(L, index) == LUA_TSTRING) {
    push_known_step(L, check_str(L, index));
  } else if (test_object(L, index, &step_class)) {
    lua_pushvalue(L, index);
  } else {
    raise_error(L, "expected a step, a list of steps or a function, got %s",
                type_name_at(L, index));
  }
  return lua_touserdata(L, -1);
}

Step *push_as_runnable(lua_State *L, int index) {
  Step *step = convert(L, index, 0);
  return step->kind == STEP_RULE ? wrap_rule(L) : step;
}

void push_rule_step(lua_State *L, Str name, int options, int rule, RuleSetRunner run) {
  options = lua_absindex(L, options);
  rule = lua_absindex(L, rule);
  Step *step = push_step(L, STEP_RULE, name);
  step->is_named = true;
  step->run_rules = run;
  lua_pushvalue(L, rule);
  lua_setiuservalue(L, -2, STEP_BODY);
  step_declare(L, step, options);
}
