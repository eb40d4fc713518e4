// Small graphs that fit a pattern, with all that it leaves open chosen at random: dtypes, ranks,
// sizes, broadcasting, constants and attributes. Many attempts give a graph that cannot run, or one
// that the pattern's predicates refuse, so try many.
#pragma once

#include "rewrite/examples/choices.h"
#include "rewrite/pattern.h"
#include "shapes/dims.h"

typedef struct {
  Node *placeholder;
  Dims dims; // The sizes to feed, where the placeholder leaves them open too.
} ExampleInput;

typedef struct {
  Graph *graph;
  VEC(ExampleInput) inputs;
  NodeList outputs; // An Identity of each value that the rule may replace.
} Example;

// Builds it in an empty graph, inside a transaction. False, with no error, when these choices give
// no graph. Either way, call example_free. In a deep one, a value that the pattern leaves open
// may come from an op, for the rules whose functions look beyond their pattern.
bool example_build(Example *example, Graph *graph, const Query *query, Choices *choices,
                   bool is_deep);
void example_free(Example *example);
// A line for each node, as a rule would spell it, after `indent`.
void example_print(Buffer *out, const Example *example, const char *indent);
