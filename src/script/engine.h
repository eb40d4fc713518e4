// The engine's own state, shared by the files of this folder.
#pragma once

#include "script/bindings.h"
#include "script/meter.h"

// The tables that an engine keeps in Lua's registry.
typedef enum {
  TABLE_MODULE,        // The `graft` module, which a rule file never sees but in copy.
  TABLE_INTERNAL,      // "graft.internal".
  TABLE_LAZY,          // From a member of the module to the embedded module that defines it.
  TABLE_LIBRARY,       // The embedded modules that lazy members have loaded.
  TABLE_GRAPHS,        // From a Graph's address to its handle. Weak.
  TABLE_SCRATCH,       // Scratch spaces that are not in use.
  TABLE_STEPS,         // From a name to a built-in, standard or added step.
  TABLE_FILES,         // The cache of loaded rule files.
  TABLE_ATTRS,         // The name of every attribute of every op, once someone has asked.
  TABLE_FORWARDS,      // The metatable of the parameters that a step is given.
  TABLE_DEFINED_RULES, // A list of those that were made while Script.collects_rules.
  TABLE_COUNT,
} EngineTable;

// A step that is running.
typedef struct Frame {
  struct Frame *outer;
  Graph *graph;
  StepResult *result, *last_child; // NULL when nothing is recorded.
  size_t child_count;
  unsigned depth;
  uint32_t first_new; // The id of the first node that it makes.
  int decline;        // A reference to the decline that it raised, which pcall cannot take back.
} Frame;

struct Script {
  Context *context;
  OpRegistry *registry;
  lua_State *L; // The main thread.
  ScriptOptions options;
  bool is_guest; // The state is the host's.
  bool collects_rules;
  unsigned call_depth;
  Meter meter;
  Frame *frame;
  struct Run *run;
  size_t cached_files;
  unsigned closing_coroutines;

  // Lua errors are plain strings. These recognise, by hash, the last one that crossed from or to C.
  uint64_t raised_hash, caught_hash;
  Status raised_status;

  // What edit_begin took from the graph.
  void (*outer_locate)(void *data, char *place, size_t capacity);
  void *outer_locate_data;
};

Script *script_of(lua_State *L);
void push_table(lua_State *L, EngineTable table);
// Empties one, by putting a new table in its place.
void reset_table(lua_State *L, EngineTable table);

// Whether the chunk with this name is one of lua/graft/.
bool is_library_source(const char *source);
// Whether the nearest caller outside that library is a file of rules/.
bool caller_is_standard(lua_State *L);
// Whether a message holds something like "rules.lua:12: ".
bool has_place(const char *message);
// Marks the pending error as one that says already where it arose.
void mark_error_located(Script *script);
bool error_is_located(const Script *script);
// Records a decline that pcall or a coroutine swallowed, if there was one, and forgets it.
void settle_decline(lua_State *L, Frame *frame);
// Like buffer_append_printable, but for text that a rule wrote: it keeps newlines and tabs.
void buffer_append_message(Buffer *out, Str text);

// An arena that lasts as long as the pushed userdata.
Arena *push_arena(lua_State *L);
// Sets a field of the table on top of the stack, unless the text is empty.
void set_text_field(lua_State *L, const char *field, Str text);
// For BINDINGS: adds the functions to the module, or else makes their names read as nil.
void add_functions_if(lua_State *L, bool condition, const luaL_Reg *functions);
// lua_getfield without metamethods.
int raw_field(lua_State *L, int index, const char *name);
// Sets each key of the table in the one on top of the stack.
void copy_entries(lua_State *L, int index);
// Pushes a table with the same keys, values and metatable.
void push_copy(lua_State *L, int index);
// Pushes nothing. The table's keys, which must be strings, in order and valid while it holds them.
Str *sorted_keys(lua_State *L, int index, Arena *arena, size_t *count);
// For __pairs: pushes an iterator over these names, each with object[name], and returns 1.
int push_pairs_of(lua_State *L, int object, const Str *names, size_t count);
// Offers the table's keys, with a result that does not depend on their order.
void suggest_key(lua_State *L, int index, Suggestion *suggestion);
void push_metatable(lua_State *L, const LuaClass *class);
// push_object without zeroing, and with the class's metatable at this index, or 0 to look it up.
void *push_object_with(lua_State *L, const LuaClass *class, size_t size, int user_value_count,
                       int metatable);
// Makes `name` read as nil, where an unknown member would raise.
void add_absent_member(lua_State *L, const LuaClass *class, const char *name);
// Pushes a table whose keys are the class's members.
void push_members(lua_State *L, const LuaClass *class);
// Pushes a table from each class's name to that table.
void push_all_members(lua_State *L);

// Pushes an empty handle, to be given a document that it then owns, and returns the place for that.
Document **push_document_owner(lua_State *L);
// Makes the owner on top of the stack the handle of its first graph, and pushes one for each of
// the others. Returns how many graphs there are.
int push_owned_graphs(lua_State *L);
// A pinned handle outlasts the call that made it.
void pin_graph(lua_State *L, int index, bool is_pinned);
// Makes the handles to the host's graphs stale. It does not raise.
void expire_graphs(lua_State *L);
// A quicker push_value, for a C closure whose first upvalues are the HANDLE_UPVALUES that
// push_handle_upvalues pushes. A negative port gives the node.
enum { HANDLE_UPVALUES = 4 };
typedef struct GraphHandle GraphHandle;
GraphHandle *push_handle_upvalues(lua_State *L, Graph *graph);
void push_value_from_upvalues(lua_State *L, GraphHandle *graph, Value value);
// node.attr or body.attr.
extern const LuaClass attributes_class;
void push_attributes(lua_State *L, Node *node);
Node *check_attributes(lua_State *L, int index);
// Like test_value, but it accepts a removed node, and gives no value when the graph is stale.
Value peek_value(lua_State *L, int index);
// Orders nodes, values and bodies by age, and anything else after them.
int64_t handle_rank(lua_State *L, int index);
// Whether graft.NAME exists, for the name at `index`; *is_withheld when only the sandbox lacks it.
bool is_module_member(lua_State *L, int index, bool *is_withheld);
// Adds what is likely to be wrong to Lua's own message about a nil, on top of the stack.
void explain_nil(lua_State *L);
// For a rule file's globals, on top of the stack: reading one that was never set raises.
void make_globals_strict(lua_State *L);
// Lua's `next`, which sees through the guard of return_copy.
int next_in_contents(lua_State *L);

// Raises if `name` is no op that the graph or the registry knows, but is very like one.
void check_op_name(lua_State *L, const Graph *graph, Str name);
// The position, from 0, of the input whose number or name is at `index`; false when there is none.
bool find_input(lua_State *L, const Node *node, int index, size_t *position);
// For each bit of KeepReason, and ended by NULL.
extern const char *const keep_reason_names[];
// graft.attr: pushes an attribute value whose kind is settled.
void push_typed_attr(lua_State *L, Attr attr);
bool test_typed_attr(lua_State *L, int index, Attr *attr);
// In a host's state and outside any step, hands over what the Context holds.
void deliver_guest_diagnostics(lua_State *L);
// The node at `index`, which must be of the graph or body at index 1.
Node *check_member(lua_State *L, int index);
// The function at `index`, which must be of this graph.
Body *check_function_of(lua_State *L, int index, const Graph *graph);
// Lists.
void push_strs(lua_State *L, const Str *items, size_t count);
void push_nodes(lua_State *L, Node *const *nodes, size_t count);
void push_bodies(lua_State *L, Body *const *bodies, size_t count);
Value *check_values(lua_State *L, int index, Arena *arena, size_t *count);
// The length of the list at `index`, which may have neither holes nor other keys than `names`.
size_t check_list(lua_State *L, int index, const char *what, const char *const *names);
