// How a value comes from a model's inputs, in a form that two models can be matched by.
#pragma once

#include "model/evaluation/runner.h"

enum { MOST_OPEN_RECURRENCES = 8 };

typedef struct {
  Runner *runner;
  NodeList nodes;       // Those that a run needs.
  NodeList setup;       // Those that the initializers run.
  uint8_t *is_needed;   // By node id.
  const Node **callers; // By body id: the node that runs it, if there is just one.

  int steps_left;
  bool is_in_setup;
  const Node *recurrences[MOST_OPEN_RECURRENCES]; // The values of loops that are being described.
  size_t recurrence_count;
} Lineage;

// Close it either way.
bool lineage_open(Lineage *lineage, Runner *runner);
void lineage_close(Lineage *lineage);
// Goes back through identities, arguments and results. No value where that has no single answer.
Value lineage_origin(Lineage *lineage, Value value);
// Values with the same fingerprint are equal, given equal inputs. 0 when that cannot be told.
uint64_t lineage_fingerprint(Lineage *lineage, Value value);

const Endpoint *endpoint_with_value(const Endpoints *endpoints, Value value);
