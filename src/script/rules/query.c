// Reads terms as a pattern.
#include "script/rules/term.h"

enum { LAST_OP_VERSION = 19 };

typedef struct {
  lua_State *L;
  Arena *arena;
  Graph *graph;
  Query *query;
  int predicates;
  size_t size, depth, capture_room;
} Reader;

static void *allocate(const Reader *reader, size_t count, size_t item_size) {
  void *items = arena_zeroed(reader->arena, count, item_size);
  if (!items) raise_pending(reader->L);
  return items;
}

#define NEW(reader, Type, count) ((Type *)allocate(reader, count, sizeof(Type)))

static int add_capture(Reader *reader, int index, CaptureKind kind) {
  Query *query = reader->query;
  if (query->capture_count == reader->capture_room) {
    if (query->capture_count > MAX_PATTERN_SIZE)
      raise_error(reader->L, "the pattern is past the limit of %d captures", MAX_PATTERN_SIZE);
    reader->capture_room = 2 * reader->capture_room + 4;
    Capture *captures = NEW(reader, Capture, reader->capture_room);
    for (size_t i = 0; i < query->capture_count; i++) captures[i] = query->captures[i];
    query->captures = captures;
  }
  query->captures[query->capture_count] =
      (Capture){read_str(reader->L, index, reader->arena), kind};
  return (int)query->capture_count++;
}

// For the name at `index`. "_" captures nothing.
static int read_capture(Reader *reader, int index, CaptureKind kind) {
  static const char *const kinds[] = {[CAPTURE_VALUE] = "a value",
                                      [CAPTURE_NODE] = "a node",
                                      [CAPTURE_REST] = "a list of inputs",
                                      [CAPTURE_ATTR] = "an attribute"};
  Str name = check_str(reader->L, index);
  if (str_is(name, "_")) return NO_CAPTURE;
  int found = query_find_capture(reader->query, name);
  if (found == NO_CAPTURE) return add_capture(reader, index, kind);
  Capture *capture = &reader->query->captures[found];
  if (capture->kind != kind && (capture->kind > CAPTURE_NODE || kind > CAPTURE_NODE))
    raise_error(reader->L, "%s cannot stand for both %s and %s", QUOTED(name), kinds[capture->kind],
                kinds[kind]);
  if (kind == CAPTURE_NODE) capture->kind = kind;
  return found;
}

static Condition *add_condition(const Reader *reader, Pattern *pattern, ConditionKind kind) {
  Condition **end = &pattern->conditions;
  while (*end) end = &(*end)->next;
  *end = NEW(reader, Condition, 1);
  **end = (Condition){.kind = kind, .capture = NO_CAPTURE};
  return *end;
}

// For the name on top of the stack. `attr` is for CAPTURE_ATTR.
static void add_capturing(Reader *reader, Pattern *pattern, CaptureKind kind, Str attr) {
  static const ConditionKind conditions[] = {[CAPTURE_VALUE] = CONDITION_CAPTURE_VALUE,
                                             [CAPTURE_NODE] = CONDITION_CAPTURE_NODE,
                                             [CAPTURE_ATTR] = CONDITION_CAPTURE_ATTR};
  int capture = read_capture(reader, -1, kind);
  if (capture == NO_CAPTURE) return;
  Condition *condition = add_condition(reader, pattern, conditions[kind]);
  condition->capture = capture;
  condition->name = attr;
}

// For the function on top of the stack.
static Condition *add_predicate(const Reader *reader, Pattern *pattern, ConditionKind kind) {
  Condition *condition = add_condition(reader, pattern, kind);
  condition->test = (int)lua_rawlen(reader->L, reader->predicates) + 1;
  lua_pushvalue(reader->L, -1);
  lua_rawseti(reader->L, reader->predicates, condition->test);
  return condition;
}

// ---- Attributes

// NULL when one of the ops may have the attribute without defining it.
static const OpAttr *find_attr_def(lua_State *L, const Pattern *pattern, Str name) {
  bool has_unknown_op = pattern->op_count == 0;
  for (size_t i = 0; i < pattern->op_count; i++) {
    const OpDef *def = pattern->ops[i]->def;
    if (def && op_def_attr(def, name)) return op_def_attr(def, name);
    has_unknown_op |= !def;
  }
  return has_unknown_op ? NULL : check_attr_name(L, pattern->ops[0]->def, name);
}

// Lists what the value on top of the stack may mean: without a definition, "float" may be a string
// or a type, and 1 an int or a float. Returns how many meanings there are.
static size_t read_meanings(const Reader *reader, Str name, const OpAttr *def, Attr *meanings) {
  Attr attr = read_attr(reader->L, -1, reader->arena, reader->graph, name, def, (Attr){0});
  size_t count = 0;
  meanings[count++] = attr;
  if (!def && attr_is(attr, ATTR_INT)) meanings[count++] = attr_float((float)attr.integer);
  if (!def && attr_is(attr, ATTR_STRING) && dtype_from_name(attr.bytes))
    meanings[count++] = attr_type(dtype_from_name(attr.bytes));
  return count;
}

// For one value on top of the stack, or a list of alternatives.
static void read_alternatives(const Reader *reader, Condition *condition, const OpAttr *def,
                              bool is_list) {
  lua_State *L = reader->L;
  size_t count = is_list ? lua_rawlen(L, -1) : 1;
  Attr *attrs = NEW(reader, Attr, 2 * count);
  for (size_t i = 1; i <= count; i++) {
    if (is_list) lua_rawgeti(L, -1, (lua_Integer)i);
    condition->attr_count +=
        read_meanings(reader, condition->name, def, attrs + condition->attr_count);
    if (is_list) lua_pop(L, 1);
  }
  condition->attrs = attrs;
}

// A string that the op does not allow, such as padding = "same", could never match.
static void check_allowed(const Reader *reader, const Condition *condition, const OpAttr *def) {
  for (size_t i = 0; def->kind == ATTR_STRING && i < condition->attr_count; i++) {
    Buffer encoded = {.context = reader->arena->context}, reason = encoded;
    attr_encode(&encoded, condition->attrs[i]);
    if (!failed(encoded.context) && !op_attr_accepts(def, buffer_str(&encoded), &reason))
      fail(encoded.context, STATUS_FAILED, "attribute %s %.*s", QUOTED(def->name), (int)reason.size,
           reason.data ? reason.data : "");
    buffer_free(&encoded);
    buffer_free(&reason);
    check_context(reader->L);
  }
}

// For the value on top of the stack.
static void read_attr_condition(Reader *reader, Pattern *pattern, Str name) {
  lua_State *L = reader->L;
  const OpAttr *def = find_attr_def(L, pattern, name);
  const Term *term = test_term(L, -1);
  if (term) lua_getiuservalue(L, -1, TERM_SUBJECT);
  if (term && term->kind == TERM_CAPTURE) {
    add_capturing(reader, pattern, CAPTURE_ATTR, name);
  } else if (term && term->kind != TERM_ANY_OF) {
    raise_error(L, "attribute %s cannot be matched with %s", QUOTED(name), term_name(term));
  } else if (lua_isfunction(L, -1)) {
    add_predicate(reader, pattern, CONDITION_ATTR_TEST)->name = name;
  } else {
    Condition *condition = add_condition(reader, pattern, CONDITION_ATTR);
    condition->name = name;
    read_alternatives(reader, condition, def, term != NULL);
    if (def && pattern->op_count == 1) check_allowed(reader, condition, def);
  }
}

// ---- Ops

static void read_pattern(Reader *reader, Pattern *pattern);

static void add_parts(Reader *reader, Pattern *pattern, size_t count) {
  if (count > MAX_PATTERN_SIZE)
    raise_error(reader->L, "the pattern is past the limit of %d parts", MAX_PATTERN_SIZE);
  pattern->parts = NEW(reader, Pattern, count);
  pattern->part_count = count;
}

// The op's table of inputs and attributes is on top of the stack.
static void read_fields(Reader *reader, Pattern *pattern, const Term *term) {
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

static void read_versions(const Reader *reader, Pattern *pattern, int name) {
  lua_State *L = reader->L;
  pattern->ops = NEW(reader, Op *, LAST_OP_VERSION + 1);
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
static void read_ops(const Reader *reader, Pattern *pattern, int subject) {
  lua_State *L = reader->L;
  bool is_list = lua_istable(L, subject);
  pattern->op_count = is_list ? lua_rawlen(L, subject) : !lua_isnil(L, subject);
  pattern->ops = NEW(reader, Op *, pattern->op_count);
  for (size_t i = 0; i < pattern->op_count; i++) {
    if (is_list) lua_rawgeti(L, subject, (lua_Integer)i + 1);
    if (is_list && lua_type(L, -1) != LUA_TSTRING)
      raise_error(L, "graft.any_of takes inputs only when its alternatives are op names");
    pattern->ops[i] = read_op(L, is_list ? -1 : subject, reader->graph);
    if (is_list) lua_pop(L, 1);
  }
}

// The term's subject and detail are on top of the stack.
static void read_op_pattern(Reader *reader, Pattern *pattern, const Term *term) {
  pattern->kind = PATTERN_OP;
  (term->kind == TERM_ANY_VERSION ? read_versions : read_ops)(reader, pattern,
                                                              lua_gettop(reader->L) - 1);
  if (term->is_called) read_fields(reader, pattern, term);
  if (term->kind == TERM_PLAIN_IDENTITY) add_condition(reader, pattern, CONDITION_PLAIN_IDENTITY);
}

// ---- The other terms

// For a part that must stand for one value.
static void read_single(Reader *reader, Pattern *pattern) {
  read_pattern(reader, pattern);
  if (pattern->kind == PATTERN_REST)
    raise_error(reader->L, "graft.rest can stand only among an op's inputs");
}

static void read_choice(Reader *reader, Pattern *pattern, int list) {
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
static void read_optional(Reader *reader, Pattern *pattern, int subject) {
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

static void select_output(lua_State *L, Pattern *pattern, int32_t port) {
  pattern->port = port;
  for (size_t i = 0; pattern->kind == PATTERN_CHOICE && i < pattern->part_count; i++)
    select_output(L, &pattern->parts[i], port);
  for (size_t i = 0; i < pattern->op_count; i++)
    if (op_may_have_output(pattern->ops[i], port)) return;
  if (pattern->op_count)
    raise_error(L, "%s has no output %d; outputs count from 0", pattern->ops[0]->name.data, port);
}

static void read_dtypes(const Reader *reader, Condition *condition) {
  condition->name = STR("dtype");
  read_alternatives(reader, condition, &(OpAttr){.kind = ATTR_TYPE}, lua_istable(reader->L, -1));
}

// The method's argument is on top of the stack.
static void read_method(Reader *reader, Pattern *pattern, TermKind kind) {
  lua_State *L = reader->L;
  switch (kind) {
  case TERM_AS: add_capturing(reader, pattern, CAPTURE_NODE, (Str){0}); break;
  case TERM_OUTPUT: select_output(L, pattern, (int32_t)lua_tointeger(L, -1)); break;
  case TERM_DTYPE: read_dtypes(reader, add_condition(reader, pattern, CONDITION_DTYPE)); break;
  case TERM_WHERE: add_predicate(reader, pattern, CONDITION_TEST); break;
  case TERM_SHAPE:
    add_condition(reader, pattern, CONDITION_SHAPE)->shape = check_shape(L, -1, reader->arena);
    break;
  default:
    add_condition(reader, pattern, kind == TERM_NAMED ? CONDITION_NAME : CONDITION_DEVICE)->name =
        read_str(L, -1, reader->arena);
  }
}

static void read_constant(const Reader *reader, Pattern *pattern, int index) {
  pattern->kind = PATTERN_CONSTANT;
  add_condition(reader, pattern, CONDITION_CONSTANT)->literal =
      read_literal(reader->L, index, reader->arena, reader->graph);
}

static void read_term(Reader *reader, Pattern *pattern, const Term *term) {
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
static void read_pattern(Reader *reader, Pattern *pattern) {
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

static void read_root(Reader *reader, Pattern *root) {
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
  Reader reader = {L, arena, graph, query, .predicates = lua_absindex(L, predicates)};
  bool is_list = lua_istable(L, index);
  *query = (Query){.root_count = is_list ? check_list(L, index, "a list of patterns", NULL) : 1};
  if (query->root_count == 0) raise_error(L, "the pattern is empty");
  query->roots = NEW(&reader, Pattern, query->root_count);
  for (size_t i = 0; i < query->root_count; i++) {
    if (is_list)
      lua_rawgeti(L, index, (lua_Integer)i + 1);
    else
      lua_pushvalue(L, index);
    read_root(&reader, &query->roots[i]);
  }
  if (!query_prepare(arena, query)) raise_pending(L);
}
