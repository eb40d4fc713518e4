// What a rule looks for. A pattern names the ops of one graph, and so serves only that graph.
#pragma once

#include "graph/graph.h"
#include "rewrite/literal.h"

// The matcher recurses over a pattern, so these bound its stack.
enum { MAX_PATTERN_SIZE = 500, MAX_PATTERN_DEPTH = 64 };

enum { NO_CAPTURE = -1, PORT_UNSPECIFIED = -2 };

typedef enum { CAPTURE_VALUE, CAPTURE_NODE, CAPTURE_REST, CAPTURE_ATTR } CaptureKind;

typedef struct {
  Str name;
  CaptureKind kind;
} Capture;

typedef enum {
  CONDITION_CAPTURE_VALUE,
  CONDITION_CAPTURE_NODE,
  CONDITION_CAPTURE_ATTR,
  CONDITION_ATTR,      // It is one of `attrs`.
  CONDITION_ATTR_TEST, // The host's `test` accepts it.
  CONDITION_NAME,      // `name` is a glob.
  CONDITION_DEVICE,    // Likewise.
  CONDITION_DTYPE,     // It is one of `attrs`.
  CONDITION_SHAPE,     // In `shape`, DIM_UNKNOWN stands for any size.
  CONDITION_CONSTANT,  // It matches `literal`, if there is one.
  CONDITION_TEST,      // The host's `test` accepts the value.
  CONDITION_PLAIN_IDENTITY,
} ConditionKind;

typedef struct Condition {
  struct Condition *next;
  ConditionKind kind;
  Str name; // An attribute's.
  int capture, test;
  const Attr *attrs;
  size_t attr_count;
  Shape shape;
  const Literal *literal;
} Condition;

typedef enum {
  PATTERN_VALUE,    // Any value. Its node is no part of the match.
  PATTERN_CONSTANT, // Its conditions say which.
  PATTERN_OP,       // `parts` are the inputs.
  PATTERN_CHOICE,   // `parts` are the alternatives.
  PATTERN_REST,     // The inputs that the other parts of its op leave.
} PatternKind;

typedef struct Pattern {
  PatternKind kind;
  int32_t port; // An op without one stands for its output 0.
  Op **ops;     // None stands for any.
  size_t op_count;
  struct Pattern *parts;
  size_t part_count; // An op without parts may have any inputs.
  Condition *conditions;
  int capture; // Of a rest.

  // Filled in by query_prepare.
  size_t index;
  const struct Pattern *rest;
  const struct Pattern **order; // The parts other than the rest, the most selective first.
} Pattern;

// A later root is found among the consumers of what an earlier one captured, `depth` edges away
// at most.
typedef struct {
  int capture;
  size_t depth;
} RootLink;

// Runs the predicates that a rule gives as functions. Each may record an error.
typedef struct {
  void *data;
  bool (*test_value)(void *data, int test, Value value);
  bool (*test_attr)(void *data, int test, Attr attr);
} PatternTests;

// A whole pattern.
typedef struct {
  Pattern *roots;
  size_t root_count;
  Capture *captures;
  size_t capture_count;
  PatternTests tests;

  // Filled in by query_prepare.
  RootLink *links;
  size_t size;  // Its patterns.
  size_t depth; // The most edges from a root to a node that it looks at.
} Query;

// Fails when the roots do not hang together, or an op cannot have the inputs that it is given.
bool query_prepare(Arena *arena, Query *query);
int query_find_capture(const Query *query, Str name);
// An op that the node of this capture may have; NULL when the pattern does not say.
const Op *query_captured_op(const Query *query, int capture);

// The op of this name, if the registry or the graph knows it. Otherwise NULL, with no error unless
// memory runs out.
Op *graph_known_op(Graph *graph, Str name);
// The closest name among those.
Suggestion graph_suggest_op(const Graph *graph, Str name);

// False when its definition rules out `count` inputs or, with a rest, that many or more.
bool op_may_take_inputs(const Op *op, size_t count, bool has_rest);
bool op_may_have_output(const Op *op, int32_t port);
// An op that the pattern's top may have; NULL when the pattern does not say.
const Op *pattern_first_op(const Pattern *pattern);
// Whether a node with this op can be the pattern's top.
bool pattern_admits(const Pattern *pattern, const Op *op);
// False when the graph has no node with an op that every match needs.
bool graph_has_ops_for(const Graph *graph, const Query *query);
// "Relu", "Add or AddV2", "a constant".
void pattern_print_ops(Buffer *out, const Pattern *pattern);
