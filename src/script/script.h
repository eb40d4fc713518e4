// The Lua engine as its host sees it: load steps, give them parameters, run them on a document.
// Failures are recorded in the Context. So are diagnostics, which the host delivers.
#pragma once

#include "graph/document.h"
#include "script/params.h"
#include "script/result.h"

typedef struct lua_State lua_State;
typedef struct Script Script;

enum { DEFAULT_TIME_LIMIT_SECONDS = 300, DEFAULT_MEMORY_LIMIT_MIB = 4096 };

// They hold for each call that runs Lua or a step. 0 means no limit.
typedef struct {
  double seconds;
  size_t bytes; // Lua's heap, and whatever else the call allocates. Loaded graphs do not count.
} ScriptLimits;

typedef struct {
  bool is_trusted;         // Lifts the sandbox, but not the limits.
  bool skips_verification; // Of the firings of the user's rules.
  ScriptLimits limits;
  // Gets each line from Lua's `print`, without its newline. NULL sends it to standard error.
  void (*print)(void *data, Str line);
  void *print_data;
} ScriptOptions;

// Has a Lua state of its own, which allocates through the context.
Script *script_new(Context *context, OpRegistry *registry, ScriptOptions options);
// Free its plans and prompts first.
void script_free(Script *script);
void script_set_limits(Script *script, ScriptLimits limits);

// The whole of luaopen_graft: pushes the `graft` module in a host's own state, and may raise a Lua
// error. The first call makes a trusted engine without limits, which lasts as long as the state.
int script_open_module(lua_State *L);

typedef bool (*HostPassFunction)(void *data, Graph *graph, const Param *params);

// Adds a step that is found by name, as built-in ones are. It copies all that `pass` points to, and
// calls `run` in place of pass->run.
bool script_add_pass(Script *script, const Pass *pass, HostPassFunction run, void *data);
// Adds graft.host.NAME: a lua_CFunction whose first upvalue is `data`, as a light userdata.
bool script_add_function(Script *script, const char *name, int (*function)(lua_State *L),
                         void *data);

typedef struct {
  // Without `text`: a built-in or added step, or else a file's path. With it: what messages call
  // it.
  const char *name;
  Str text; // Lua source.
} StepSource;

// Runs a Lua file or text for its effects, as --ops does.
bool script_execute(Script *script, StepSource source);

// Steps in order, with their parameters. It can run any number of times.
typedef struct Plan Plan;

// Loads the steps, or takes them from the cache when their source is unchanged, checks the settings
// against them and reads the files that those name. It borrows nothing. An unknown step and a
// wrong or missing parameter are STATUS_USAGE; a fault in a rule file is STATUS_FAILED.
Plan *plan_new(Script *script, const StepSource *steps, size_t step_count, const Setting *settings,
               size_t setting_count);
void plan_free(Plan *plan);

typedef struct {
  bool explains; // Fills in RuleResult's explanations.
  // Called after each of the plan's steps, or for a list or sequence after each step in it, with
  // the edits checked, so that the document can be saved. False stops the run.
  bool (*after_step)(void *data, Document *document, const StepResult *result);
  void *data;
} RunOptions;

// Runs the steps on each graph of the document, and on failure leaves them all as they were.
// Either way *results, which lives in `arena`, lists the plan's steps as far as they ran, graph by
// graph.
bool plan_run(Plan *plan, Document *document, RunOptions options, Arena *arena,
              StepResult **results);

typedef struct {
  Str name, doc;
  const char *origin; // "built-in", "standard", "host" or "file".
  ParamSpec *params;  // Those of the steps inside it included, each name once.
  size_t param_count;
  Str *parts; // The names of the steps and rules inside it.
  size_t part_count;
} StepInfo;

// Every built-in, standard and added step's name, in order. NULL on failure.
Str *script_step_names(Script *script, Arena *arena, size_t *count);
bool script_describe(Script *script, Arena *arena, StepInfo *info, StepSource source);
