// Reads terms as a pattern.
#include "script/rules/pattern_reader.h"

enum { LAST_OP_VERSION = 19 };

// ---- Ops

static void read_pattern(PatternReader *reader, Pattern *pattern);

static void add_parts(PatternReader *reader, Pattern *pattern, size_t count) {
  if (count > MAX_PATTERN_SIZE)
    raise_error(reader->L, "the pattern is past the limit of %d parts", MAX_PATTERN_SIZE);
  pattern->parts = READ_NEW(reader, Pattern, count);
  pattern->part_count = count;
}

// The op's table of inputs and attributes is on top of the stack.
static void read_fields(PatternReader *reader, Pattern *pattern, const Term *term) {
  lua_State *L = reader->L;
  int fields = lua_gettop(L);
  add_parts(reader, pattern, term->input_count);
  for (size_t i = 0; i < pattern->part_count; i++) {
    lua_rawgeti(L, fields, (lua_Integer)i + 1);
    read_pattern(reader, &pattern->parts[i]);
  }
  size_t count = 0;
  const Str *names = term->has_attrs ? read_attr_names(L, fields, reader->arena, &count) : NULL;
  for (size_t i = 0; i < count; i++) {
    raw_field(L, fields, names[i].data);
    read_attr_condition(reader, pattern, names[i]);
    lua_settop(L, fields);
  }
}

static void read_versions(const PatternReader *reader, Pattern *pattern, int name) {
  lua_State *L = reader->L;
  pattern->ops = READ_NEW(reader, Op *, LAST_OP_VERSION + 1);
  for (int version = 0; version <= LAST_OP_VERSION; version++) {
    lua_pushfstring(L, version ? "%sV%d" : "%s", lua_tostring(L, name), version);
    Op *op = graph_known_op(reader->graph, check_str(L, -1));
    if (op) pattern->ops[pattern->op_count++] = op;
    check_context(L);
    lua_pop(L, 1);
  }
  if (pattern->op_count == 0) pattern->ops[pattern->op_count++] = read_op(L, name, reader->graph);
}

// The subject is a name, a list of names, or nil for any op.
static void read_ops(const PatternReader *reader, Pattern *pattern, int subject) {
  lua_State *L = reader->L;
  bool is_list = is_table(L, subject);
  pattern->op_count = is_list ? lua_rawlen(L, subject) : !lua_isnil(L, subject);
  pattern->ops = READ_NEW(reader, Op *, pattern->op_count);
  for (size_t i = 0; i < pattern->op_count; i++) {
    if (is_list) lua_rawgeti(L, subject, (lua_Integer)i + 1);
    if (is_list && lua_type(L, -1) != LUA_TSTRING)
      raise_error(L, "graft.any_of takes inputs only when its alternatives are op names");
    pattern->ops[i] = read_op(L, is_list ? -1 : subject, reader->graph);
    if (is_list) lua_pop(L, 1);
  }
}

// The term's subject and detail are on top of the stack.
static void read_op_pattern(PatternReader *reader, Pattern *pattern, const Term *term) {
  pattern->kind = PATTERN_OP;
  (term->kind == TERM_ANY_VERSION ? read_versions : read_ops)(reader, pattern,
                                                              lua_gettop(reader->L) - 1);
  if (term->is_called) read_fields(reader, pattern, term);
  if (term->kind == TERM_PLAIN_IDENTITY) add_condition(reader, pattern, CONDITION_PLAIN_IDENTITY);
}

// ---- The other terms

// For a part that must stand for one value.
static void read_single(PatternReader *reader, Pattern *pattern) {
  read_pattern(reader, pattern);
  if (pattern->kind == PATTERN_REST)
    raise_error(reader->L, "graft.rest can stand only among an op's inputs");
}

static void read_choice(PatternReader *reader, Pattern *pattern, int list) {
  lua_State *L = reader->L;
  pattern->kind = PATTERN_CHOICE;
  add_parts(reader, pattern, check_list(L, list, "graft.any_of", NULL));
  for (size_t i = 0; i < pattern->part_count; i++) {
    if (lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TSTRING) {
      push_op_term(L, lua_gettop(L));
      lua_remove(L, -2);
    }
    read_single(reader, &pattern->parts[i]);
  }
}

// The op, or else its first input.
static void read_optional(PatternReader *reader, Pattern *pattern, int subject) {
  lua_State *L = reader->L;
  pattern->kind = PATTERN_CHOICE;
  add_parts(reader, pattern, 2);
  lua_pushvalue(L, subject);
  read_single(reader, &pattern->parts[0]);
  while (term_is_method(test_term(L, subject))) {
    lua_getiuservalue(L, subject, TERM_SUBJECT);
    lua_replace(L, subject);
  }
  if (test_term(L, subject)->input_count == 0)
    raise_error(L, "graft.optional needs an op with inputs; the first stands in for it");
  lua_getiuservalue(L, subject, TERM_DETAIL);
  lua_rawgeti(L, -1, 1);
  read_single(reader, &pattern->parts[1]);
}

static void read_constant(const PatternReader *reader, Pattern *pattern, int index) {
  pattern->kind = PATTERN_CONSTANT;
  add_condition(reader, pattern, CONDITION_CONSTANT)->literal =
      read_literal(reader->L, index, reader->arena, reader->graph);
}

static void read_term(PatternReader *reader, Pattern *pattern, const Term *term) {
  lua_State *L = reader->L;
  int index = lua_gettop(L), subject = index + 1;
  lua_getiuservalue(L, index, TERM_SUBJECT);
  lua_getiuservalue(L, index, TERM_DETAIL);
  if (term_is_method(term) || term->kind == TERM_CAPTURE) {
    lua_pushvalue(L, subject);
    read_pattern(reader, pattern);
    if (term_is_method(term)) read_method(reader, pattern, term->kind);
  } else if (term->kind == TERM_LIKE) {
    raise_error(L, "graft.like builds a node, and cannot be matched");
  } else if (term->kind == TERM_REST) {
    pattern->kind = PATTERN_REST;
    if (!lua_isnil(L, subject)) pattern->capture = read_capture(reader, subject, CAPTURE_REST);
  } else if (term->kind == TERM_CONSTANT) {
    read_constant(reader, pattern, index);
  } else if (term->kind == TERM_OPTIONAL) {
    read_optional(reader, pattern, subject);
  } else if (term->kind == TERM_ANY_OF && !term->is_called) {
    read_choice(reader, pattern, subject);
  } else {
    read_op_pattern(reader, pattern, term);
  }
}

// Pops the value that it reads.
static void read_pattern(PatternReader *reader, Pattern *pattern) {
  lua_State *L = reader->L;
  if (++reader->size > MAX_PATTERN_SIZE)
    raise_error(L, "the pattern is past the limit of %d parts", MAX_PATTERN_SIZE);
  if (++reader->depth > MAX_PATTERN_DEPTH)
    raise_error(L, "the pattern is nested past the limit of %d levels", MAX_PATTERN_DEPTH);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int index = lua_gettop(L);
  *pattern = (Pattern){.kind = PATTERN_VALUE, .port = PORT_UNSPECIFIED, .capture = NO_CAPTURE};
  const Term *term = test_term(L, index);
  if (term)
    read_term(reader, pattern, term);
  else if (lua_type(L, index) == LUA_TSTRING)
    add_capturing(reader, pattern, CAPTURE_VALUE, (Str){0});
  else if (is_bare_constant(L, index))
    read_constant(reader, pattern, index);
  else
    raise_error(L, "expected a pattern, a capture's name or a constant, got %s",
                type_name_at(L, index));
  lua_settop(L, index - 1);
  reader->depth--;
}

static void read_root(PatternReader *reader, Pattern *root) {
  lua_State *L = reader->L;
  if (lua_type(L, -1) == LUA_TSTRING)
    raise_error(L, "the string %s alone would match every node; op.NAME matches an op",
                QUOTED(check_str(L, -1)));
  read_single(reader, root);
  for (size_t i = 0; root->kind == PATTERN_CHOICE && i < root->part_count; i++)
    if (root->parts[i].port > 0 && root->parts[i].port != root->port)
      raise_error(L, "at a pattern's root, :output goes on graft.any_of and not inside it");
}

void read_query(lua_State *L, int index, Arena *arena, Graph *graph, int predicates, Query *query) {
  index = lua_absindex(L, index);
  PatternReader reader = {L, arena, graph, query, .predicates = lua_absindex(L, predicates)};
  bool is_list = is_table(L, index);
  *query = (Query){.root_count = is_list ? check_list(L, index, "a list of patterns", NULL) : 1};
  if (query->root_count == 0) raise_error(L, "the pattern is empty");
  query->roots = READ_NEW(&reader, Pattern, query->root_count);
  for (size_t i = 0; i < query->root_count; i++) {
    if (is_list)
      lua_rawgeti(L, index, (lua_Integer)i + 1);
    else
      lua_pushvalue(L, index);
    read_root(&reader, &query->roots[i]);
  }
  if (!query_prepare(arena, query)) raise_pending(L);
}
