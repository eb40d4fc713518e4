// The walk through one worker's graph. It visits nodes in an order in which they could run, and
// enters a function that holds collectives once for each call, with what is known of the arguments.
#pragma once

#include "collectives/placement.h"

typedef enum {
  FACT_OPAQUE,
  FACT_INTEGER,
  FACT_COMMUNICATOR,
  FACT_NO_GROUP, // The key that CollectiveAssignGroupV2 fails to give.
} FactKind;

// What is known of a value in one run of its body.
typedef struct {
  uint32_t wait; // When it is ready.
  uint32_t origin_call;
  Value origin;  // Where it was made, before it was passed on unchanged.
  Value operand; // The same value in the caller that knows its shape best, if it is an argument.
  FactKind kind;
  int64_t number; // The integer, or the position of the collective that made the communicator.
} Fact;

// A node's state in the present run of its body.
typedef struct {
  uint32_t wait;
  uint32_t guards; // Counts the Enter and Switch nodes before it that are not yet closed.
  uint32_t output_count;
  Fact *outputs; // Of the ports that have more to them than `wait`.
} Slot;

typedef enum {
  CALL_NONE,
  CALL_PLAIN,
  CALL_BRANCH, // One of its functions runs.
  CALL_LOOP,
  CALL_OPAQUE, // Its functions run any number of times, on anything.
} CallKind;

// A node whose functions are being traced, one after the other.
typedef struct {
  CallKind kind;
  Node *node;
  size_t first_callee, next_callee; // In Tracer.callees, where its own are the last.
  size_t taken;            // The one of them that a constant selects, plus one; otherwise 0.
  uint32_t first_argument; // The input that becomes argument 0.
  uint32_t gate;           // What everything within waits for.
} OpenCall;

typedef struct {
  Body *body;
  size_t next_node;
  uint32_t call, gate, branch;
  bool repeats;
  bool is_skipped; // It is in a branch that is not taken, whose collectives only use up turns.
  Placement placement;
  OpenCall open;
} Frame;

typedef struct {
  NodeList order; // Filled in on the first run.
  bool communicates, has_caller, is_running, has_run;
} BodyState;

typedef struct {
  Job *job;
  Graph *graph;
  Context *context;
  TraceScope scope;
  Arena arena, scratch;
  size_t steps_left;
  Slot *slots;       // By node id. No body runs twice at a time.
  BodyState *bodies; // By body id.
  VEC(Frame) frames;
  BodyList callees;
  VEC(Placement) placements; // Of this worker's collectives.
  size_t repeating_count;    // How many of them recursion has marked as repeating.
  Map token_holders, turn_counts;
} Tracer;

// facts.c
// The moment when both have passed.
uint32_t wait_for_both(Job *job, uint32_t a, uint32_t b);
// For a value of the innermost frame.
Fact fact_of(const Tracer *tracer, Value value);
// KEY_UNKNOWN unless it is one integer or boolean that fits in 32 bits.
int64_t fact_integer(Tracer *tracer, Fact fact);
// Whichever of the value and its fact's operand has more of a shape.
Value best_shaped(Value value, Fact fact);
// Gives the node that many opaque outputs, to be refined. NULL on failure.
Fact *open_outputs(Tracer *tracer, Node *node, size_t count);
// Works out what it can of a node's outputs from its inputs.
void evaluate_node(Tracer *tracer, Node *node);

// calls.c
bool mark_communicating_bodies(Tracer *tracer);
bool enter_body(Tracer *tracer, Frame frame);
// Opens a call in the innermost frame, if the node runs a function that communicates.
void open_call(Tracer *tracer, Node *node);
// Enters the open call's next function, or closes the call.
void continue_call(Tracer *tracer);
void leave_body(Tracer *tracer);

// record.c
void record_collective(Tracer *tracer, Node *node, const CollectiveOp *op);
// Links this worker's collectives to those that their `wait_for` attributes list.
bool link_listed_waits(Tracer *tracer);
