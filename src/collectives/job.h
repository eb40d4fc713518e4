// The collectives of a distributed job: which run where, what each waits for, and which of them
// meet. Trace each worker's graph, and then check the job.
//
//   Job job = job_new(context);
//   for (...) job_trace(&job, graph, TRACE_FROM_MAIN);
//   job_check(&job);
#pragma once

#include "base/diagnostics.h"
#include "graph/node.h"

// NULL for any other node.
static inline const CollectiveOp *node_collective(const Node *node) {
  return node->op->facts.collective.generation ? &node->op->facts.collective : NULL;
}

const char *collective_kind_name(CollectiveKind kind);

// Keys and sizes have 32 bits, which leaves room for these.
#define KEY_UNKNOWN INT64_MIN
#define KEY_OF_INITIALIZER (INT64_MIN + 1) // The instance in which a group makes its communicator.
#define KEY_IN_TURN (INT64_MIN + 2)        // A communicator numbers its instances as they start.
#define KEY_BEFORE_TURNS ((int64_t)INT32_MAX) // Plus a turn, it stands for a key that is fed.

static inline bool key_is_number(int64_t key) {
  return key >= INT32_MIN && key <= INT32_MAX;
}

// One run of a function. Job.calls[0] stands for every outermost body.
typedef struct {
  Node *node;
  uint32_t caller; // An earlier position in Job.calls.
  bool is_guarded; // The node lies in a TensorFlow 1 branch or loop of its own body.
} Call;

// One run of a collective op: a node gives one for each way in which its function is called.
typedef struct {
  Node *node;
  const CollectiveOp *op;
  int64_t group_key, group_size, instance_key, rank;
  Shape shape;  // Of the tensor that it gives or receives.
  Str merge_op; // Of a reduction.
  DType dtype;
  uint32_t call, participant;
  uint32_t turn;   // From 1, among its device's fed keys in its group; 0 without an ordering token.
  uint32_t wait;   // Its position in Job.waits.
  uint32_t branch; // Tells branches that may not be taken apart; 0 outside them.
  bool divides;    // A reduction's result is divided by the group's size.
  bool repeats;    // It runs any number of times, as in a loop.
  bool is_guarded; // As for a Call.
  bool has_no_group; // The group assignment that should give its key leaves its device out.
} Collective;

// One device of one worker.
typedef struct {
  uint32_t worker;
  Str device; // Empty when it is the only one that the worker's collectives use.
} Participant;

// A moment that a node can wait for: when a collective finishes, or when two other moments have
// passed. Both come earlier in Job.waits, whose item 0 is the start.
typedef struct {
  uint32_t first, second; // Of a collective: what its edges and its ordering tokens wait for.
  uint32_t collective;    // Its position in Job.collectives, plus one; otherwise 0.
} Wait;

typedef enum { WAIT_EDGE, WAIT_TOKEN, WAIT_LISTED } WaitReason;

// A wait that no edge shows: for an ordering token, or for an instance listed in `wait_for`.
typedef struct {
  uint32_t waiter, awaited; // Positions in Job.collectives; `awaited` may be NO_COLLECTIVE.
  WaitReason reason;
  int64_t listed_key;
} Link;

#define NO_COLLECTIVE UINT32_MAX

typedef struct {
  const Collective *collective;
  Str detail;                // What it has, where members disagree.
  const Collective *awaited; // In a step of a cycle.
  WaitReason reason;
} Mention;

typedef struct {
  Diagnostic diagnostic;
  size_t first_mention, mention_count;
} Finding;

typedef struct {
  Context *context;
  Arena arena;
  uint32_t worker_count, branch_count;
  VEC(Collective) collectives; // Worker by worker, and each after those that its edges wait for.
  VEC(Participant) participants;
  VEC(Call) calls;
  VEC(Wait) waits;
  VEC(Link) links;

  VEC(Finding) findings;
  VEC(Mention) mentions;
  size_t instance_count; // Of those whose members job_check could tell.
} Job;

typedef enum {
  TRACE_FROM_MAIN,
  TRACE_EVERY_FUNCTION, // Also those that the main graph never calls.
} TraceScope;

Job job_new(Context *context);
void job_free(Job *job);
// Adds a worker. The graph must outlive the job. Fails when its calls multiply beyond a limit.
bool job_trace(Job *job, Graph *graph, TraceScope scope);
// Fills in the findings. False only on an error of its own.
bool job_check(Job *job);
size_t job_count_findings(const Job *job, Severity severity);

// "worker 1", or "worker 1 on /device:GPU:0".
void participant_print(Buffer *out, const Job *job, uint32_t participant);
// "instance 7 of group 1", as far as that is known.
void instance_print(Buffer *out, const Collective *collective);
