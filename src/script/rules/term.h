// What `op.Name {...}` and its like return. A term means nothing until it meets a graph: under
// `match` it becomes a Query, and anywhere else a Template.
#pragma once

#include "rewrite/template.h"
#include "script/engine.h"

// Beside each kind is its subject.
typedef enum {
  // These can be called with a table of inputs and attributes, which is then their detail.
  TERM_OP,             // The op's name.
  TERM_ANY_VERSION,    // Likewise.
  TERM_ANY_OP,         // None.
  TERM_PLAIN_IDENTITY, // "Identity".
  TERM_ANY_OF,         // The list of alternatives.
  TERM_LIKE,           // A node, or a capture's name.

  TERM_OPTIONAL, // A term.
  TERM_CAPTURE,  // Its name.
  TERM_REST,     // Its name, or nil.
  TERM_CONSTANT, // A plain value, a list of them or a tensor; nil for any constant.

  // The methods. Each has the term that it was called on as subject, and its argument as detail.
  TERM_AS,
  TERM_OUTPUT,
  TERM_NAMED,
  TERM_ON,
  TERM_DTYPE,
  TERM_SHAPE,
  TERM_WHERE,
} TermKind;

typedef struct {
  TermKind kind;
  bool is_called, has_attrs;
  size_t input_count;
  size_t slot; // For read_template.

  // Of a constant.
  bool is_filled;
  DType dtype;
  double tolerance;
} Term;

// A term's user values.
enum { TERM_SUBJECT = 1, TERM_DETAIL };

extern const LuaClass term_class;

static inline Term *test_term(lua_State *L, int index) {
  return test_object(L, index, &term_class);
}

static inline bool term_is_method(const Term *term) {
  return term->kind >= TERM_AS;
}

// ARENA_NEW that raises, for any reader with an `L` and an `arena`.
#define READ_NEW(reader, Type, count)                                                              \
  ((Type *)check_allocated((reader)->L, ARENA_NEW((reader)->arena, Type, count)))

static inline void *check_allocated(lua_State *L, void *block) {
  if (!block) raise_pending(L);
  return block;
}

// As a rule spells it: "graft.any_of", ":as".
const char *term_name(const Term *term);
// Pushes `op.NAME` for the name at `index`.
void push_op_term(lua_State *L, int index);

// Whether the value is a constant without saying so: a number, a boolean, a tensor, or a list that
// starts with a number or a boolean.
bool is_bare_constant(lua_State *L, int index);
// For such a value, or a TERM_CONSTANT. NULL for one that stands for any constant.
Literal *read_literal(lua_State *L, int index, Arena *arena, Graph *graph);
// Like check_attr, but the result borrows nothing from Lua.
Attr read_attr(lua_State *L, int index, Arena *arena, Graph *graph, Str name, const OpAttr *def,
               Attr like);
// The names of the attributes in a term's table, in order.
Str *read_attr_names(lua_State *L, int index, Arena *arena, size_t *count);
// Copies the string at `index`.
Str read_str(lua_State *L, int index, Arena *arena);
// Raises for a misspelt name. Another that neither the registry nor the graph knows is a warning.
Op *read_op(lua_State *L, int index, Graph *graph);

// Reads a pattern, or a list of them for several roots. It appends the pattern's predicates to the
// table at `predicates`; the caller sets Query.tests.
void read_query(lua_State *L, int index, Arena *arena, Graph *graph, int predicates, Query *query);
// For Query.tests: calls the predicates in the table at this index of the running C function.
typedef struct {
  lua_State *L;
  int predicates;
} Predicates;
PatternTests predicate_tests(Predicates *predicates);

// Reads what is to be built, or a list of such. `query` gives the captures, and may be NULL.
void read_template(lua_State *L, int index, Arena *arena, Graph *graph, const Query *query,
                   Template *template);

// The match that a rule's function is being asked about; NULL outside one.
const Matcher **current_match(lua_State *L);
