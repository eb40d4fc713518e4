// Steps as Lua objects. A step never changes once Lua code can see it.
#pragma once

#include "script/engine.h"

typedef struct {
  StepKind kind;
  Str name, doc;    // Each ends in a NUL.
  Str file;         // The name of the rule file that returned it, which settings may use too.
  bool is_named;    // Otherwise `name` only says what kind of step it is.
  bool is_standard; // See Graph.edits_are_standard.
  bool keeps_shapes;
  const ParamSpec *params; // Its own, without those of its parts.
  size_t param_count;
  size_t part_count;
  unsigned height; // Of the steps nested in it.

  const Pass *pass;
  HostPassFunction run_host_pass;
  void *host_data;
  RuleSetRunner run_rules;
  bool takes_anything; // A bare function.
  lua_Integer max_rounds;
} Step;

// A step's user values.
enum {
  STEP_BODY = 1,  // A function, a rule, or a list of steps.
  STEP_ARGUMENTS, // Those it was given by calling it, or nil.
  STEP_ANCHORS,   // The memory that the Step points to.
  STEP_CACHE,     // For a set of rules.
  STEP_USER_VALUES = STEP_CACHE,
};

extern const LuaClass step_class;
// Of graft.host, whose members are the host's functions.
extern const LuaClass host_class;

Step *push_step(lua_State *L, StepKind kind, Str name);
Step *push_step_copy(lua_State *L, int index);
// A copy of `text` that lasts as long as the step at `index`.
Str step_keep_text(lua_State *L, int index, Str text);
// The same for the value on top of the stack, which it pops.
void step_anchor(lua_State *L, int index);
// Pushes part `position`, counted from 0.
const Step *push_step_part(lua_State *L, int index, size_t position);

// Pushes the step that a value stands for: a step, a step's name, a function or a list of these.
// A lone rule becomes a set of one.
Step *push_as_runnable(lua_State *L, int index);
// Pushes a sequence, fixpoint or first_of of the steps in the table at `index`.
Step *push_composite(lua_State *L, StepKind kind, int index);
// Reads `doc` and `params` from the table at `options` into the step on top of the stack.
void step_declare(lua_State *L, Step *step, int options);

// Arguments are a table from keys to Lua values or to the addresses of SettingValues, or nil.
typedef struct {
  Setting setting;
  Str contents; // Of the file that it names, once that has been read: it may be a pipe.
  Arena *arena;
} SettingValue;

// Pushes the arguments as the step and its parts see them: with its own beneath them, and its name
// taken off the keys that have it. That may be the very table that it is given.
void push_scoped_arguments(lua_State *L, int step, int arguments);
// The step's own parameters, from scoped arguments.
Param *resolve_params(lua_State *L, Arena *arena, const Step *step, int arguments);
void push_params(lua_State *L, const Step *step, const Param *params);

typedef enum {
  ARGUMENTS_FOR_RUN,   // Each step is about to check its own values.
  ARGUMENTS_FOR_LATER, // More may follow.
  ARGUMENTS_FOR_PLAN,  // There will be no more, so a missing one is an error too.
} ArgumentUse;

// Raises for a key that no step in the tree declares, and for a bad value.
void check_arguments(lua_State *L, int step, int arguments, ArgumentUse use);

// Where results go, for all the steps of one plan_run.
typedef struct Run {
  RunOptions options;
  Arena *arena;
  Document *document;
  int settings; // The host's, as a reference in Lua's registry.
  size_t graph_index;
  Transaction transaction; // The outermost one of the graph that is being worked on.
} Run;

// Runs a step in a transaction of its own, and leaves any failure pending. It does not raise.
bool step_run(lua_State *L, int step, int arguments, Graph *graph);

// Pushes a built-in, standard or added step; false, with nothing pushed, when there is none.
bool push_named_step(lua_State *L, Str name);
// The same, but it raises STATUS_USAGE with a suggestion.
void push_known_step(lua_State *L, Str name);
// Pushes a table whose keys are all those names.
void push_step_names(lua_State *L);
// Runs a file of rules/, and pushes its step.
void push_standard_step(lua_State *L, const char *path, Str text);
// Pushes what a rule file returns as a runnable step, from the cache if the source is the same.
void push_loaded_step(lua_State *L, StepSource source);
