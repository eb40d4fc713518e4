// What Lua bindings are made from. src/script/bindings/NAME.c defines `BINDINGS(NAME) {...}`, and
// the build lists it.
//
// A function here that takes a lua_State may raise a Lua error, which skips C cleanup: hold memory
// in a Scratch or a userdata. No error is pending in the Context while Lua code runs.
#pragma once

#include "graph/node.h"
#include "script/script.h"

#include <lauxlib.h>
#include <lua.h>

// Runs once for each engine, in no particular order, with the `graft` module on top of the stack.
// It leaves the stack as it was. Each rule file gets a copy of the module and of the tables
// directly in it, so keep anything deeper, and any metatable, out of a rule file's reach.
#define BINDINGS(name)                                                                             \
  void bind_##name(lua_State *L);                                                                  \
  void bind_##name(lua_State *L)

// Makes graft.NAME, for each of the NULL-ended names, the same member of what the embedded
// `module` ("graft.patterns" for lua/graft/patterns.lua) returns. It is loaded on first use.
void add_lazy_members(lua_State *L, const char *module, const char *const *names);
// Pushes the table that only embedded modules get from `require "graft.internal"`.
void push_internal(lua_State *L);

Context *context_of(lua_State *L);
OpRegistry *registry_of(lua_State *L);
bool is_trusted(lua_State *L);

// Errors

// Raises the Context's pending error, and clears it. The message starts with the file and line of
// the innermost Lua code outside lua/graft/. A decline stays a decline, and a limit a limit.
_Noreturn void raise_pending(lua_State *L);
// The same for a new STATUS_FAILED. Prefer it to luaL_error.
PRINTF_LIKE(2) _Noreturn void raise_error(lua_State *L, const char *format, ...);
// For a value of the wrong type: "bad argument #2 to 'f': expected <wanted>, got nil".
_Noreturn void raise_expected(lua_State *L, int index, const char *wanted);
// Raises if an error is pending.
void check_context(lua_State *L);
// Writes "rules.lua:12" for that innermost code, or "" when there is none.
void locate_caller(lua_State *L, char *place, size_t capacity);

// lua_pcall for C code that must clean up. An error becomes the Context's pending one, and leaves
// nothing on the stack. It does not raise.
bool call_protected(lua_State *L, int argument_count, int result_count);
// Enters Lua from outside, under the limits: calls `function` with `data` as a light userdata at
// index 1. Handles to the host's graphs go stale when the outermost such call returns.
bool script_call(Script *script, lua_CFunction function, void *data);
// Pushes fresh globals, as a rule file gets them.
void push_environment(lua_State *L);
// Pushes the function for Lua source text, with the table at `environment` as its globals.
void push_chunk(lua_State *L, Str text, const char *name, int environment);

// Scratch space

typedef struct {
  Arena arena;
  Buffer text;
  NodeList nodes;
  BodyList bodies;
} Scratch;

// Empty, and released when the running C function returns or raises. It takes a stack slot, which
// must be neither popped nor moved.
Scratch *push_scratch(lua_State *L);

// Tables that are copies

// Each guards the table on top of the stack, and those within it, against a write that would be
// lost, and returns 1. `remedy` must be static, and says how to make the edit. A copy that the
// program keeps in a variable is its own to change; a read-only table never is.
int return_copy(lua_State *L, const char *remedy);
int return_read_only(lua_State *L, const char *remedy);
// lua_istable for a table that is about to be read raw. It takes the guard off that stack slot, as
// check_list, check_keys and sorted_keys do.
bool is_table(lua_State *L, int index);

// Plain values

// Valid while the Lua string is. Unlike luaL_checklstring, it refuses a number.
Str check_str(lua_State *L, int index);
void push_str(lua_State *L, Str text);
// A dtype's name.
DType check_dtype(lua_State *L, int index);
// nil for DT_INVALID.
void push_dtype(lua_State *L, DType dtype);
// A list of sizes with -1 for an unknown one. An unknown rank is { unknown_rank = true }.
Shape check_shape(lua_State *L, int index, Arena *arena);
void push_shape(lua_State *L, Shape shape);
// Raises, with a suggestion, if the table has a key that is not one of the NULL-ended names.
// `what` is as in "a rule". It lets the items of a list pass.
void check_keys(lua_State *L, int index, const char *what, const char *const *names);

// An absent attribute is nil, a type is its name, a list is a fresh table, and a function is
// { name = ..., attr = {...} }.
void push_attr(lua_State *L, Arena *arena, Attr attr);
// Converts to the kind that `def` asks for. Without `def`, to the kind of `like` if that exists,
// and otherwise to what the Lua value suggests. nil is an absent attribute. `name` is for messages.
// The result lives in `arena` or borrows from the Lua value, so see attr_for_graph.
Attr check_attr(lua_State *L, int index, Arena *arena, Str name, const OpAttr *def, Attr like);
// Gives a tensor's elements the life of the graph, as node_set_attr and node_add expect.
Attr attr_for_graph(Graph *graph, Attr attr);
// The op's definition of the attribute. NULL for an unknown op and for a name that starts with an
// underscore; any other name that the op lacks raises, with a suggestion.
const OpAttr *check_attr_name(lua_State *L, const OpDef *def, Str name);

// Classes of userdata. Using a member that a class lacks is an error with a suggestion.

typedef struct {
  const char *name; // As in "node".
} LuaClass;

// Both are called with the object at index 1, and `set` with the new value at index 3.
typedef struct {
  const char *name;
  lua_CFunction get, set;
} Field;

// Each list ends with a NULL name. `fields` must be static. Metamethods go among the methods, and
// an __index or __newindex there takes the place of the usual one.
void add_methods(lua_State *L, const LuaClass *class, const luaL_Reg *methods);
void add_fields(lua_State *L, const LuaClass *class, const Field *fields);
// Pushes a zeroed object.
void *push_object(lua_State *L, const LuaClass *class, size_t size, int user_value_count);
// NULL when the value is of another class.
void *test_object(lua_State *L, int index, const LuaClass *class);
size_t object_size(lua_State *L, int index);
void *check_object(lua_State *L, int index, const LuaClass *class);
// "node", "string" and so on, for messages.
const char *type_name_at(lua_State *L, int index);

// Graphs, bodies, nodes and values. Equal ones are the same Lua object. A stale one raises.

extern const LuaClass graph_class, body_class, node_class, value_class;

// Each pushes nil for NULL or no value.
void push_graph(lua_State *L, Graph *graph);
void push_body(lua_State *L, Body *body);
void push_node(lua_State *L, Node *node);
void push_value(lua_State *L, Value value);

Graph *check_graph(lua_State *L, int index);
// A graph stands for its main body.
Body *check_body(lua_State *L, int index);
// A value stands for its node.
Node *check_node(lua_State *L, int index);
// A node stands for its output 0.
Value check_value(lua_State *L, int index);
// No value when it is neither a node nor a value.
Value test_value(lua_State *L, int index);
// For a method of both graphs and bodies: the graph at index 1, with *body NULL, or the body there.
Graph *check_receiver(lua_State *L, Body **body);
// Raises unless the node is of this graph and, if `body` is not NULL, of that body.
void check_belongs(lua_State *L, const Node *node, const Graph *graph, const Body *body);

// A binding's edits go between these two, with nothing that can raise in between. If an error is
// pending, edit_end undoes them and raises it, so that pcall never sees half an edit. Outside any
// step they are a transaction of their own. The rule bindings add `:add` and `:insert_after` to
// graph_class and body_class in this way.
Transaction edit_begin(lua_State *L, Graph *graph);
void edit_end(lua_State *L, Graph *graph, Transaction edit);

// Both of them around one expression, which must not raise.
#define EDIT(L, graph, expression)                                                                 \
  do {                                                                                             \
    Transaction edit_ = edit_begin(L, graph);                                                      \
    (void)(expression);                                                                            \
    edit_end(L, graph, edit_);                                                                     \
  } while (0)

// Rules. Consecutive ones in a list of steps run together, as one set.

typedef struct {
  Graph *graph; // Inside the set's transaction.
  size_t count;
  // Stack indices. `rules` lists the values given to push_rule_step, and `params` a table of
  // checked parameters for each. `cache` is a table that lasts as long as the set, for its compiled
  // form.
  int rules, params, cache;
  bool explains;
  Arena *arena;        // For explanations.
  RuleResult *results; // One for each rule, with its name filled in.
} RuleSetCall;

// It fails by raising or by leaving an error pending, and may leave anything on the stack. It sets
// Graph.edits_keep_shapes as it sees fit.
typedef void (*RuleSetRunner)(lua_State *L, const RuleSetCall *call);

// Pushes the step that `rule "name" {...}` returns. At `options` is the table that may hold its
// `doc` and `params`; at `rule` is any value that stands for the rule.
void push_rule_step(lua_State *L, Str name, int options, int rule, RuleSetRunner run);
