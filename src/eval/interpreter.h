// Runs the nodes that some values depend on, as TensorFlow's executor would.
//
//   Interpreter interpreter = {.graph = graph};
//   Request request = {.feeds = &feed, .feed_count = 1, .fetches = &value, .fetch_count = 1};
//   if (interpret(&interpreter, &request) == EVAL_DONE) use(&interpreter.results[0]);
//   interpreter_free(&interpreter);
//
// It changes nothing in the graph, which may be in the middle of a transaction and may be edited
// between runs. A run's cost follows the nodes that it needs. Variables last from run to run.
#pragma once

#include "eval/compute.h"
#include "eval/datum.h"

typedef enum {
  EVAL_DONE,
  // After these three no error is pending, and `stopped_at` and `reason` say where and why.
  EVAL_RAISES,        // TensorFlow would raise an error too.
  EVAL_NO_KERNEL,     // graft cannot say what TensorFlow would do.
  EVAL_TOO_MUCH_WORK, // The request's own limits, or the depth of calls and loops.
  // The context's error is pending, and names the node: the time or memory limit, a damaged
  // checkpoint, or a fault in a `compute` function.
  EVAL_ERROR,
} EvalOutcome;

// Any value of any body can be fed. A tensor that is fed for a variable's handle or reference
// becomes the value of a new variable. The tensor must last as long as the results are in use.
typedef struct {
  Value value;
  Tensor tensor;
} Feed;

typedef struct {
  const Feed *feeds;
  size_t feed_count;
  const Value *fetches; // Of one body. PORT_CONTROL only runs the node, and gives a zeroed result.
  size_t fetch_count;
  bool ignores_control_inputs; // In the fetches' own body, for running a few nodes on their own.
  bool keeps_pivots;           // Those control inputs count all the same.
  // In each further run of a function, a tensor that is fed within it has its elements rotated by
  // one more place, so that a loop's rounds get different values.
  bool rotates_feeds;
  // Those that an EnsureShape, a tensor list or a tensor array has for its tensors.
  bool ignores_declared_shapes;
  // Real numbers are all doubles, results included, which shows how much of a result is rounding.
  bool widens;
  int64_t step_limit; // On the nodes that run, each round of a loop counted; 0 for none.
  size_t byte_limit;  // As in Computation, for each node; 0 for none.
} Request;

typedef struct {
  void *data;
  // Gives a variable's first value, which may borrow from `arena`. False when there is none.
  bool (*load_variable)(void *data, Arena *arena, const Node *variable, Tensor *value);
  // Hears of each needed tensor that a node, an argument or a feed gives. It may hold the datum, or
  // record an error.
  void (*on_value)(void *data, Value value, Datum *datum);
  void (*on_progress)(void *data, double done);
  // Hears of a node before it runs, and may replace its inputs. One that is not needed is NULL.
  void (*on_inputs)(void *data, Node *node, Datum **inputs);
} InterpreterHooks;

// What the ComputeFunction of a declared op gets. It fills in the computation's outputs, or else
// `refusal` with the error that the op raises.
struct DeclaredCall {
  const Node *node;
  Computation *computation;
  Str refusal;
};

enum { REASON_CAPACITY = 1024 };

typedef struct {
  Graph *graph;
  InterpreterHooks hooks; // Each may be NULL.

  // These describe the latest run, and last until the next.
  Tensor *results;
  const Node *stopped_at;
  char reason[REASON_CAPACITY]; // It does not name the node.
  bool has_assigned;            // To a variable.
  double work;                  // About how many elements it handled.

  Arena run_arena, variable_arena;
  VEC(Datum *) held;
  Map variables;
} Interpreter;

EvalOutcome interpret(Interpreter *interpreter, const Request *request);
// Appends the nodes that the request may run, those in functions included, and runs none.
EvalOutcome interpreter_list_nodes(Interpreter *interpreter, const Request *request,
                                   NodeList *nodes);
// Whether this control input ties a constant to its TensorFlow 1 loop or branch.
bool control_input_is_pivot(const Node *node, size_t index);
// Whether its op has an operator, a kernel or a `compute` function.
bool interpreter_can_run(const Node *node);
// Records how a run stopped as an error that names the node, unless it is done. Returns whether so.
bool interpreter_require_done(const Interpreter *interpreter, EvalOutcome outcome);
// Forgets the results and the variables, and leaves it ready for another run.
void interpreter_free(Interpreter *interpreter);
