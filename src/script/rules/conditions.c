// Reads what a pattern asks of one value: captures, attributes and methods.
#include "script/rules/pattern_reader.h"

static int add_capture(PatternReader *reader, int index, CaptureKind kind) {
  Query *query = reader->query;
  if (query->capture_count == reader->capture_room) {
    if (query->capture_count > MAX_PATTERN_SIZE)
      raise_error(reader->L, "the pattern is past the limit of %d captures", MAX_PATTERN_SIZE);
    reader->capture_room = 2 * reader->capture_room + 4;
    Capture *captures = READ_NEW(reader, Capture, reader->capture_room);
    for (size_t i = 0; i < query->capture_count; i++) captures[i] = query->captures[i];
    query->captures = captures;
  }
  query->captures[query->capture_count] =
      (Capture){read_str(reader->L, index, reader->arena), kind};
  return (int)query->capture_count++;
}

int read_capture(PatternReader *reader, int index, CaptureKind kind) {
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

Condition *add_condition(const PatternReader *reader, Pattern *pattern, ConditionKind kind) {
  Condition **end = &pattern->conditions;
  while (*end) end = &(*end)->next;
  *end = READ_NEW(reader, Condition, 1);
  **end = (Condition){.kind = kind, .capture = NO_CAPTURE};
  return *end;
}

void add_capturing(PatternReader *reader, Pattern *pattern, CaptureKind kind, Str attr) {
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
static Condition *add_predicate(const PatternReader *reader, Pattern *pattern, ConditionKind kind) {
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
static size_t read_meanings(const PatternReader *reader, Str name, const OpAttr *def,
                            Attr *meanings) {
  Attr attr = read_attr(reader->L, -1, reader->arena, reader->graph, name, def, (Attr){0});
  size_t count = 0;
  meanings[count++] = attr;
  if (!def && attr_is(attr, ATTR_INT)) meanings[count++] = attr_float((float)attr.integer);
  if (!def && attr_is(attr, ATTR_STRING) && dtype_from_name(attr.bytes))
    meanings[count++] = attr_type(dtype_from_name(attr.bytes));
  return count;
}

// For one value on top of the stack, or a list of alternatives.
static void read_alternatives(const PatternReader *reader, Condition *condition, const OpAttr *def,
                              bool is_list) {
  lua_State *L = reader->L;
  size_t count = is_list ? lua_rawlen(L, -1) : 1;
  Attr *attrs = READ_NEW(reader, Attr, 2 * count);
  for (size_t i = 1; i <= count; i++) {
    if (is_list) lua_rawgeti(L, -1, (lua_Integer)i);
    condition->attr_count +=
        read_meanings(reader, condition->name, def, attrs + condition->attr_count);
    if (is_list) lua_pop(L, 1);
  }
  condition->attrs = attrs;
}

// A string that the op does not allow, such as padding = "same", could never match.
static void check_allowed(const PatternReader *reader, const Condition *condition,
                          const OpAttr *def) {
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

void read_attr_condition(PatternReader *reader, Pattern *pattern, Str name) {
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

// ---- Methods

static void select_output(lua_State *L, Pattern *pattern, int32_t port) {
  pattern->port = port;
  for (size_t i = 0; pattern->kind == PATTERN_CHOICE && i < pattern->part_count; i++)
    select_output(L, &pattern->parts[i], port);
  for (size_t i = 0; i < pattern->op_count; i++)
    if (op_may_have_output(pattern->ops[i], port)) return;
  if (pattern->op_count)
    raise_error(L, "%s has no output %d; outputs count from 0", pattern->ops[0]->name.data, port);
}

static void read_dtypes(const PatternReader *reader, Condition *condition) {
  condition->name = STR("dtype");
  read_alternatives(reader, condition, &(OpAttr){.kind = ATTR_TYPE}, is_table(reader->L, -1));
}

void read_method(PatternReader *reader, Pattern *pattern, TermKind kind) {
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
