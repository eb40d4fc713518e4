// The part of a body that some of its values need, in the order in which it runs.
//
// A TensorFlow 1 loop is one instruction that repeats a list of its own. So no node ever waits,
// and the last use of each value is known beforehand.
#pragma once

#include "eval/interpreter.h"

enum { MOST_NESTED_CALLS = 200, MOST_NESTED_LOOPS = 32 };

typedef struct Instruction Instruction;
typedef struct Program Program;
typedef struct Operator Operator;

typedef struct {
  uint32_t node_id;
  int32_t port;
} ValueKey;

// Where a value is kept. A control edge has one too, which tells whether its node ran.
typedef struct Slot {
  ValueKey key;
  size_t index;          // A NextIteration writes to the one after it.
  Instruction *producer; // NULL for an argument and a fed value.
  Datum *fed;
  int64_t times_fed;
  bool is_fetched;
  Instruction *last_user;
  struct Slot *next_output, *next_released;
} Slot;

typedef struct Link {
  Instruction *instruction;
  struct Link *next;
} Link;

typedef enum {
  ROLE_PLAIN,
  ROLE_MERGE,   // It runs when any data input is live.
  ROLE_TRIGGER, // It runs even when all its inputs are dead.
  ROLE_ENTER,
  ROLE_EXIT,
  ROLE_NEXT_ITERATION,
  ROLE_CALL, // A call, If or Case, which runs one of `callees` for the results that are needed.
  ROLE_WHILE,
} Role;

struct Instruction {
  Node *node;                // Of a loop: one of its Enters.
  const Operator *operator_; // NULL when a kernel computes it.
  Role role;
  Slot **inputs; // As the node's edges. NULL for one that is not needed.
  Slot *outputs, *released;
  Program **callees; // A While has its condition and then its body.
  size_t callee_count;

  Instruction *loop, *output_loop; // Where it runs, and where its outputs may be used.
  Instruction *next;
  size_t position;

  bool is_loop;
  int depth;
  Instruction *first, *last;
  Link *carriers; // Its NextIterations, and the Enters that serve only the first round.

  // What its first run works out.
  bool is_prepared;
  NamedAttr *attrs;
  size_t attr_count;
  Tensor constant;

  // For making the program.
  Link *prerequisites;
  int visit, times_planned;
  bool awaits_callees;
};

typedef VEC(Instruction *) Instructions;

struct Program {
  const Body *body;
  bool is_complete; // A recursive call meets one that is not.
  Instruction root;
  Slot **arguments; // As the function's; NULL for one that is not needed.
  Slot **results;   // As the fetches, or the function's results; NULL for one that is not needed.
  size_t result_count;
  Slot *feeds; // Linked by next_output.
  size_t slot_count, widest_input;
  double weight; // About how many nodes it runs, with each loop counted as one.
};

// The state of one call of interpret().
typedef struct {
  Interpreter *interpreter;
  Context *context;
  Arena *arena;
  const Request *request;
  Map feeds;    // From a ValueKey to a Datum.
  Map programs; // From a function and its needed results to a Program.
  NodeList *listed_nodes;
  EvalOutcome outcome;
  int depth, loop_depth;
  int64_t steps;
  double weight, weight_done;
  Datum *token; // The value of a live control edge.
} Machine;

// Ends the run with one of the outcomes that leave no error. Returns false.
PRINTF_LIKE(4)
bool machine_stop(Machine *machine, EvalOutcome outcome, const Node *node, const char *format, ...);

// Counts one node's run against the limits, and tells of the progress.
bool machine_count_step(Machine *machine, const Node *node);

static inline bool machine_is_running(const Machine *machine) {
  return machine->outcome == EVAL_DONE && !failed(machine->context);
}

// For the request's fetches. It lives in the machine's arena. NULL when the machine has stopped.
Program *program_make(Machine *machine);
// Links the instructions, which are listed from the fetches backwards, into program->root.
bool program_order(Machine *machine, Program *program, Instructions *instructions);
// Takes over the holds of `arguments`, and gives one on each needed result.
bool program_run(Machine *machine, const Program *program, Datum **arguments, Datum **results);
