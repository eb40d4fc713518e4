// A model as its callers see it: inputs and outputs by name, variables from its checkpoint, and
// its initializers run.
#pragma once

#include "eval/sampler.h"
#include "model/restore.h"

typedef struct {
  Str name;
  Tensor tensor; // Without a dtype, `text` stands for it:
  Str text;      // the path of a .npy file, or what tensor_parse reads.
} GivenInput;

// A name is a key of the signature, or else a value of the main graph.
typedef struct {
  Str signature; // Empty for serving_default, or else the only one.
  const GivenInput *inputs;
  size_t input_count;
  const Str *fetches; // By default the signature's outputs, or what looks like an output.
  size_t fetch_count;
  uint64_t seed;
  void (*on_progress)(void *data, double done);
  void *progress_data;
} EvalOptions;

typedef struct {
  Str name;
  Value value;
  DType dtype;
  Shape shape;
  Tensor tensor; // An input's value. It has no dtype until it is given or sampled.
  bool is_given;
} Endpoint;

typedef VEC(Endpoint) Endpoints;

typedef struct {
  Graph *graph;
  Context *context;
  Arena arena;
  Interpreter interpreter;
  Endpoints signature_inputs, signature_outputs;
  Endpoints inputs, outputs; // What each run feeds and fetches.

  // The caller may set these. Progress goes from `progress_start` to `progress_end` in each run.
  void (*on_value)(void *data, Value value, Datum *datum);
  void (*on_inputs)(void *data, Node *node, Datum **inputs);
  void *observer;
  const EvalOptions *options;
  double progress_start, progress_end;

  bool is_started;
  NodeList initializers;
  Restored *restored;  // By node id, once a variable has been read.
  NodeList unknowable; // Variables that an initializer without a kernel may have assigned.
} Runner;

// Close it either way. It must not move, and the graph must not change, while it is open.
bool runner_open(Runner *runner, Graph *graph, const EvalOptions *options);
void runner_close(Runner *runner);

// These give an endpoint without a value when there is none of that name.
Endpoint runner_find_input(Runner *runner, Str name);
Endpoint runner_find_output(Runner *runner, Str name);
// Adds the signature's, or those that are kept, or else what looks like one. There may be none.
bool runner_add_usual_outputs(Runner *runner);
// Adds those of the options, or else the usual ones.
bool runner_choose_outputs(Runner *runner);
// Adds an input with the given value, which it converts to the input's type.
bool runner_give_input(Runner *runner, const GivenInput *given);
// Adds the other inputs that the outputs need, for the caller to sample.
bool runner_add_open_inputs(Runner *runner);
// Appends the nodes that a run may need.
bool runner_list_nodes(Runner *runner, NodeList *nodes);

// `settings` has the parts of a request other than its feeds and fetches. The results are the
// interpreter's.
EvalOutcome runner_run(Runner *runner, const Request *settings);
// The next run starts from the checkpoint again.
void runner_restart(Runner *runner);

// Samples the inputs that are not given, for one runner. Its `run` restarts that first.
bool runner_make_sampler(Runner *runner, Sampler *sampler);
