// graft rewrites TensorFlow graphs without TensorFlow. This header is its whole C and C++ API.
//
// Errors. A call that can fail returns a graft_status, and graft_error() then says why. No call
// exits or aborts, and a failed one leaves graphs and files as they were. Any handle but an engine
// may be the NULL that a failed call or a search gave: a query then gives an empty answer, and any
// other call GRAFT_USAGE, which may leave graft_error() as it was.
//
// Ownership. A result comes first among the arguments, and is NULL or empty after a failure. What
// is yours to release says so, and every *_free accepts NULL. Strings and arrays that you pass are
// copied, unless the call says otherwise. Free an engine last, after all that came from it.
//
// Threads. An engine and all that came from it serve one thread at a time; only graft_cancel may
// come from another. Separate engines share nothing.
#ifndef GRAFT_H
#define GRAFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GRAFT_VERSION "0.1.0"

#ifndef GRAFT_API
#define GRAFT_API __attribute__((visibility("default")))
#endif

typedef struct graft_engine graft_engine;     // The ops, steps, limits and memory of one host.
typedef struct graft_document graft_document; // A loaded GraphDef, MetaGraph or SavedModel.
typedef struct graft_plan graft_plan;         // Steps and their parameters, ready to run.
typedef struct graft_graph graft_graph;       // A main body and a library of functions.
typedef struct graft_body graft_body;         // The main graph or one function.
typedef struct graft_node graft_node;
struct lua_State;

typedef enum {
  GRAFT_OK,
  GRAFT_DECLINED,  // The step does not apply to this graph.
  GRAFT_FAILED,    // A step or an edit is at fault.
  GRAFT_USAGE,     // An unknown name, a bad parameter, or another misuse.
  GRAFT_BAD_INPUT, // A file is not what it should be.
  GRAFT_IO,
  GRAFT_NO_MEMORY,
  GRAFT_LIMIT, // The time, memory or work limit.
  GRAFT_CANCELLED
} graft_status;

// Borrowed bytes. They may hold NULs and need not end in one: print them with "%.*s".
typedef struct {
  const char *data;
  size_t size;
} graft_str;

// Bytes that are yours to release with graft_buffer_free.
typedef struct {
  char *data;
  size_t size;
} graft_buffer;

// The version of the library that is linked.
GRAFT_API const char *graft_version(void);

// ---- Engines ------------------------------------------------------------------------------------

enum {
  // Rule files get all of Lua, with io, os and C modules, in place of the sandbox.
  GRAFT_TRUST = 1 << 0,
  // Input files are mapped instead of read. The process dies if another one cuts such a file short.
  GRAFT_MAP_FILES = 1 << 1,
  // A call that gives a warning fails with GRAFT_FAILED, and a report that does is negative.
  GRAFT_FAIL_ON_WARNING = 1 << 2,
  // The firings of your own rules are not compared with what they replace.
  GRAFT_NO_VERIFY = 1 << 3
};

// Frees `block` when new_size is 0, and otherwise acts as realloc. old_size is 0 for a NULL block.
typedef void *(*graft_allocator)(void *data, void *block, size_t old_size, size_t new_size);

// These fail only with GRAFT_NO_MEMORY.
GRAFT_API graft_status graft_engine_new(graft_engine **engine, unsigned flags);
GRAFT_API graft_status graft_engine_new_with_allocator(graft_engine **engine, unsigned flags,
                                                       graft_allocator allocate, void *data);
GRAFT_API void graft_engine_free(graft_engine *engine);

// Why the engine's latest failed call failed. It holds until the next failure.
GRAFT_API const char *graft_error(const graft_engine *engine);
// For a callback that fails: `return graft_fail(engine, GRAFT_DECLINED, "no %s here", op);`
GRAFT_API graft_status graft_fail(graft_engine *engine, graft_status status, const char *format,
                                  ...) __attribute__((format(printf, 3, 4)));
GRAFT_API void graft_buffer_free(graft_engine *engine, graft_buffer *buffer);

// How long each call that runs Lua or a step may take, and how much memory it may add. They start
// at 300 seconds and 4 GiB, and 0 lifts a limit.
GRAFT_API void graft_set_time_limit(graft_engine *engine, double seconds);
GRAFT_API void graft_set_memory_limit(graft_engine *engine, size_t bytes);
// Makes the call under way, or else the next one that does work, fail with GRAFT_CANCELLED.
// Any thread and any signal handler may call it.
GRAFT_API void graft_cancel(graft_engine *engine);

typedef enum { GRAFT_WARNING, GRAFT_NOTE } graft_severity;

// The strings last until the callback returns.
typedef struct {
  graft_severity severity;
  const char *message;         // The place and the text, safe to print on a terminal.
  const char *text;            // The text alone.
  const char *function, *node; // Empty when they do not apply.
} graft_diagnostic;

// Diagnostics arrive before the call that caused them returns; without a callback they are dropped.
// Neither callback may use the engine, except to cancel.
GRAFT_API void graft_on_diagnostic(graft_engine *engine,
                                   void (*callback)(void *data, const graft_diagnostic *diagnostic),
                                   void *data);
// A long report tells how much of it is `done`, from 0 to 1.
GRAFT_API void graft_on_progress(graft_engine *engine, void (*callback)(void *data, double done),
                                 void *data);

// ---- Documents ----------------------------------------------------------------------------------

typedef enum {
  GRAFT_GRAPH_DEF,
  GRAFT_GRAPH_DEF_TEXT,
  GRAFT_META_GRAPH,
  GRAFT_META_GRAPH_TEXT,
  GRAFT_SAVED_MODEL,
  GRAFT_SAVED_MODEL_TEXT
} graft_format;

// `path` is a file in any graft_format, a SavedModel's folder, or "-" for standard input.
GRAFT_API graft_status graft_load(graft_document **document, graft_engine *engine,
                                  const char *path);
// `name` is what messages call the bytes; it may be NULL.
GRAFT_API graft_status graft_load_buffer(graft_document **document, graft_engine *engine,
                                         const void *data, size_t size, const char *name);
// The same without the copy: the bytes must stay as they are until the document is freed.
GRAFT_API graft_status graft_load_borrowed(graft_document **document, graft_engine *engine,
                                           const void *data, size_t size, const char *name);
// An empty GraphDef.
GRAFT_API graft_status graft_document_new(graft_document **document, graft_engine *engine);
// Chains the documents as `graft join` does. `connections` ("OUTPUT=INPUT") and `signatures` end in
// NULL, or are NULL. The documents do not change, and must outlive the result.
GRAFT_API graft_status graft_join(graft_document **joined, graft_document *const *documents,
                                  size_t count, const char *const *connections,
                                  const char *const *signatures);
GRAFT_API void graft_document_free(graft_document *document);
// The format it was loaded from.
GRAFT_API graft_format graft_document_format(const graft_document *document);

// The name picks the format: .pb, .pbtxt, .meta, .meta.pbtxt, or no extension for a SavedModel's
// folder; "-" is standard output. The path gets all of the document, or keeps what it held.
// A save that would lose variables, signatures or Python objects that the path holds is
// GRAFT_USAGE.
GRAFT_API graft_status graft_save(graft_document *document, const char *path);
// The same, whatever is lost.
GRAFT_API graft_status graft_force_save(graft_document *document, const char *path);
GRAFT_API graft_status graft_save_buffer(graft_buffer *buffer, graft_document *document,
                                         graft_format format);
// Says where the document will be saved, for the steps that depend on its format, as `inference`
// does. Fails at once for a path that graft_save is sure to refuse.
GRAFT_API graft_status graft_set_destination(graft_document *document, const char *path);
// Whether it is to be saved as a GraphDef, which has no checkpoint and no assets beside it.
GRAFT_API bool graft_destination_is_plain(const graft_document *document);
// Makes "name" or "name:1" of the main graph survive every edit, and marks it as an output.
GRAFT_API graft_status graft_keep(graft_document *document, const char *name);
// Keeps a node that callers may feed, so that no step relies on what it computes.
GRAFT_API graft_status graft_feed(graft_document *document, const char *name);

// ---- Running steps ------------------------------------------------------------------------------
//
// A step is the path of a .lua file, or the name of a pass or a standard rule file. `params` is a
// list of "key=value" or "step.key=value" strings that ends in NULL, or is NULL itself.

GRAFT_API graft_status graft_run(graft_document *document, const char *step,
                                 const char *const *params);

typedef struct {
  const char *name;
  graft_str source; // If it has data, the text of a rule file, which messages call `name`.
} graft_step;

// A plan loads and checks its steps once, and can then run on any of the engine's documents.
GRAFT_API graft_status graft_plan_new(graft_plan **plan, graft_engine *engine,
                                      const graft_step *steps, size_t step_count,
                                      const char *const *params);
GRAFT_API void graft_plan_free(graft_plan *plan);

enum {
  GRAFT_EXPLAIN = 1 << 0, // Records where each rule fired, and why its closest misses missed.
  GRAFT_JSON = 1 << 1,    // A summary or a report is JSON instead of text for people.
  GRAFT_COLOR = 1 << 2    // Text may hold a terminal's colour codes.
};

// Runs the steps in order. If one fails or declines, all are undone. `flags` may be GRAFT_EXPLAIN.
GRAFT_API graft_status graft_plan_run(graft_plan *plan, graft_document *document, unsigned flags);
// What each step of the latest run changed. `flags` may be GRAFT_JSON or GRAFT_COLOR.
GRAFT_API graft_status graft_plan_summary(graft_buffer *summary, graft_plan *plan, unsigned flags);
// The callback hears of each step that has succeeded, and may read or save the document. Any status
// but GRAFT_OK ends the run as the step's failure would.
GRAFT_API void graft_plan_on_step(graft_plan *plan,
                                  graft_status (*callback)(void *data, graft_document *document,
                                                           const char *step),
                                  void *data);

// ---- Reports ------------------------------------------------------------------------------------

// Answers as the command of that name does: "census", "check", "check_workers", "diff", "draw",
// "info", "match", "ops" or "passes". `flags` may be GRAFT_JSON or GRAFT_COLOR. Unless it is NULL,
// `is_negative` tells whether the report found faults, found differences, or found no match.
GRAFT_API graft_status graft_report(graft_buffer *answer, bool *is_negative, graft_engine *engine,
                                    const char *name, graft_document *const *documents,
                                    size_t document_count, const char *const *params,
                                    unsigned flags);

// ---- Reading graphs -----------------------------------------------------------------------------
//
// Graphs, bodies, nodes and the strings they give belong to their document, and last as long as it.
// Indexes count from 0, and one that is out of range gives NULL.

// One output of a node. `node` is NULL for no value.
typedef struct {
  graft_node *node;
  int index;
} graft_value;

// An unknown rank or dimension is -1.
typedef struct {
  int rank;
  const int64_t *dims;
} graft_shape;

// A SavedModel has a graph for each of its MetaGraphs; other documents have one.
GRAFT_API graft_graph *graft_document_graph(graft_document *document, size_t index);
GRAFT_API graft_engine *graft_graph_engine(graft_graph *graph);
GRAFT_API graft_body *graft_graph_main(graft_graph *graph);
GRAFT_API graft_body *graft_graph_function(graft_graph *graph, const char *name);
// Goes from the main graph through the functions, and gives NULL after the last.
GRAFT_API graft_body *graft_body_next(graft_body *body);
// Empty for the main graph.
GRAFT_API graft_str graft_body_name(const graft_body *body);
GRAFT_API graft_node *graft_body_node(graft_body *body, const char *name);
// From "name" or "name:1".
GRAFT_API graft_value graft_body_value(graft_body *body, const char *name);
// The next node with this op, or with any op for NULL. The loop may edit:
//   for (size_t at = 0; (node = graft_body_next_node(body, "Relu", &at));)
GRAFT_API graft_node *graft_body_next_node(graft_body *body, const char *op, size_t *cursor);

// False once the node has been removed, or its addition undone. Edits refuse such a node.
GRAFT_API bool graft_node_is_live(const graft_node *node);
GRAFT_API graft_body *graft_node_body(graft_node *node);
GRAFT_API graft_str graft_node_name(const graft_node *node);
GRAFT_API const char *graft_node_op(const graft_node *node);
GRAFT_API graft_str graft_node_device(const graft_node *node);
GRAFT_API size_t graft_node_input_count(const graft_node *node);
GRAFT_API graft_value graft_node_input(graft_node *node, size_t index);
GRAFT_API graft_node *graft_node_control_input(graft_node *node, size_t index);
// Returns the number of data edges from the node to other nodes, and stores the consumers of the
// first `capacity` of them.
GRAFT_API size_t graft_node_consumers(graft_node **consumers, size_t capacity, graft_node *node);
// Dtypes go by TensorFlow's names, such as "float" and "int64". NULL when unknown.
GRAFT_API const char *graft_value_dtype(graft_value value);
// As far as it can be inferred.
GRAFT_API graft_status graft_value_shape(graft_shape *shape, graft_value value);

typedef struct {
  const char *dtype;
  graft_shape shape;
  // `data` holds `count` packed elements, perhaps unaligned; for "string", graft_strs. When that is
  // fewer than the shape asks for the last one repeats, and when it is none they are all zero.
  const void *data;
  size_t count;
} graft_tensor;

typedef enum {
  GRAFT_ATTR_STRING,
  GRAFT_ATTR_INT,
  GRAFT_ATTR_FLOAT,
  GRAFT_ATTR_BOOL,
  GRAFT_ATTR_TYPE,
  GRAFT_ATTR_SHAPE,
  GRAFT_ATTR_TENSOR,
  GRAFT_ATTR_FUNC,
  GRAFT_ATTR_PLACEHOLDER,
  GRAFT_ATTR_LIST,
  GRAFT_ATTR_EMPTY // Present, but without a value.
} graft_attr_kind;

// An attribute and its value, which is in the member for its kind.
typedef struct graft_attr {
  const char *name; // NULL for an item of a list.
  graft_attr_kind kind;
  bool boolean;
  graft_str string; // Also the name of a function or a placeholder.
  int64_t integer;
  double number;
  const char *dtype;
  graft_shape shape;
  graft_tensor tensor;
  const struct graft_attr *items; // Of a list, or the attributes that a function is given.
  size_t item_count;
} graft_attr;

// An attribute that the node omits reads as its op's default, and as NULL when there is none.
// Release it with graft_attr_free, before its document.
GRAFT_API graft_status graft_node_attr(graft_attr **attr, graft_node *node, const char *name);
// All the attributes that the node itself has, as the items of a list. Release it in the same way.
GRAFT_API graft_status graft_node_attrs(graft_attr **attrs, graft_node *node);
GRAFT_API void graft_attr_free(graft_attr *attr);

// ---- Running graphs -----------------------------------------------------------------------------
//
// A name is a key of the signature, or else "name" or "name:1" of the main graph. The engine's time
// and memory limits apply.

// Numbers are converted to the input's type, unless that would change them by more than rounding.
typedef struct {
  const char *name;
  graft_tensor tensor;
  const char *text; // Unless NULL, it stands for the tensor: a .npy file's path, "0.5" or "[1, 2]".
} graft_input;

// Zeroed options, or NULL, ask for the usual outputs on sampled inputs.
typedef struct {
  const char *signature; // NULL for serving_default.
  const graft_input *inputs;
  size_t input_count;
  const char *const *fetches; // A list that ends in NULL. NULL for the graph's outputs.
  uint64_t seed;              // For the inputs that are not given.

  // Only for graft_compare.
  bool has_tolerance; // Without one, it allows what rounding explains.
  double tolerance;   // On the error, relative to an element's size plus the output's scale.
  const char *folder; // Unless NULL, it gets .npy files of the inputs that show a difference.
} graft_eval_options;

typedef struct graft_outputs graft_outputs;

typedef struct {
  const char *name;
  graft_tensor tensor;
} graft_output;

// Fails with GRAFT_FAILED where TensorFlow would raise an error, and with GRAFT_DECLINED at an op
// that graft has no kernel for. Release the outputs with graft_outputs_free.
GRAFT_API graft_status graft_eval(graft_outputs **outputs, graft_document *document,
                                  const graft_eval_options *options);
// In the order asked for, and NULL after the last.
GRAFT_API const graft_output *graft_outputs_item(const graft_outputs *outputs, size_t index);
// What `graft eval` prints. Unless `folder` is NULL, it also writes a .npy file there for each
// output. `flags` may be GRAFT_JSON or GRAFT_COLOR.
GRAFT_API graft_status graft_outputs_report(graft_buffer *report, const graft_outputs *outputs,
                                            const char *folder, unsigned flags);
GRAFT_API void graft_outputs_free(graft_outputs *outputs);

// Runs both on the same inputs, and answers as `graft compare` does. It fails when the two cannot
// be compared. `flags` may be GRAFT_JSON or GRAFT_COLOR.
GRAFT_API graft_status graft_compare(graft_buffer *report, bool *is_same, graft_document *first,
                                     graft_document *second, const graft_eval_options *options,
                                     unsigned flags);

// Tests the steps' rules on graphs made to fit them, and answers as `graft verify` does. Unless
// `folder` is NULL, each counterexample is saved there. `flags` may be GRAFT_JSON.
GRAFT_API graft_status graft_verify(graft_buffer *report, bool *has_failed, graft_engine *engine,
                                    const graft_step *steps, size_t step_count, const char *folder,
                                    unsigned flags);

// ---- Editing graphs -----------------------------------------------------------------------------
//
// Edits keep ports, control edges, colocation, function results and kept names true. On its own an
// edit is checked at once. In a transaction or a pass, what a later edit could put right is checked
// at the end.

// Keeps all the edits that `edit` makes, or none.
GRAFT_API graft_status graft_transact(graft_graph *graph,
                                      graft_status (*edit)(void *data, graft_graph *graph),
                                      void *data);

// `name` is made unique, and may be NULL. Type and count attributes follow from the inputs.
GRAFT_API graft_status graft_add_node(graft_node **node, graft_body *body, const char *op,
                                      const char *name, const graft_value *inputs,
                                      size_t input_count, const graft_attr *attrs,
                                      size_t attr_count);
GRAFT_API graft_status graft_add_constant(graft_value *value, graft_body *body, const char *name,
                                          const graft_tensor *tensor);
// Fails while a value of the node is used, or its name is kept.
GRAFT_API graft_status graft_node_remove(graft_node *node);
GRAFT_API graft_status graft_node_rename(graft_node *node, const char *name);
GRAFT_API graft_status graft_node_set_op(graft_node *node, const char *op);
GRAFT_API graft_status graft_node_set_device(graft_node *node, const char *device);
GRAFT_API graft_status graft_node_set_attr(graft_node *node, const graft_attr *attr);
// The same without copying a tensor's elements: they must stay until the document is freed.
GRAFT_API graft_status graft_node_set_attr_borrowed(graft_node *node, const graft_attr *attr);
GRAFT_API graft_status graft_node_remove_attr(graft_node *node, const char *name);
GRAFT_API graft_status graft_node_set_input(graft_node *node, size_t index, graft_value value);
GRAFT_API graft_status graft_node_add_control_input(graft_node *node, graft_node *producer);
GRAFT_API graft_status graft_node_remove_control_input(graft_node *node, graft_node *producer);
// Moves every use of `old`, but those by the replacement's own node.
GRAFT_API graft_status graft_replace_uses(graft_value old, graft_value replacement);
// The copy's name is made unique.
GRAFT_API graft_status graft_clone_function(graft_body **copy, graft_body *function,
                                            const char *name);
// `node` may be NULL. A diagnostic is withdrawn with the edits of a step that declines.
GRAFT_API graft_status graft_diagnose(graft_graph *graph, graft_node *node, graft_severity severity,
                                      const char *text);

// ---- Extending an engine ------------------------------------------------------------------------

typedef enum {
  GRAFT_PARAM_STRING,
  GRAFT_PARAM_INTEGER,
  GRAFT_PARAM_NUMBER,
  GRAFT_PARAM_BOOLEAN,
  GRAFT_PARAM_LIST,
  GRAFT_PARAM_FILE
} graft_param_type;

typedef struct {
  const char *name;
  graft_param_type type;
  const char *doc;
  const char *default_text; // As it would follow "name=". Without one, the parameter is required
  bool is_optional;         // unless this is set.
  const char *choices;      // Separated by commas; NULL for any value.
} graft_param_spec;

// A parameter's checked value, in the member for its type.
typedef struct {
  bool is_set;
  graft_str string; // Also a file's bytes.
  int64_t integer;
  double number;
  bool boolean;
  const graft_str *items;
  size_t item_count;
} graft_param;

// Runs in a transaction, with params[i] the value for spec i.
typedef graft_status (*graft_pass_function)(void *data, graft_graph *graph,
                                            const graft_param *params);

// Adds a step that plans know by its name, and rule files as graft.passes.NAME.
GRAFT_API graft_status graft_register_pass(graft_engine *engine, const char *name, const char *doc,
                                           const graft_param_spec *params, size_t param_count,
                                           graft_pass_function run, void *data);

enum {
  GRAFT_OP_STATEFUL = 1 << 0,
  GRAFT_OP_COMMUTATIVE = 1 << 1,
  GRAFT_OP_COMMUNICATES = 1 << 3,
  GRAFT_OP_DO_NOT_OPTIMIZE = 1 << 4
};

// What a shape function is given. Its arrays last until the function returns.
typedef struct {
  graft_node *node;
  const graft_shape *inputs;
  size_t input_count;
  graft_shape *outputs; // Unknown until the function sets them.
  size_t output_count;
  int64_t *spare_dims; // Room for 254 dimensions of each output.
} graft_inference;

typedef struct {
  const char *name;
  // TensorFlow's spec strings, such as "x: T" and "T: {float, half}". Each list ends in NULL, or is
  // NULL itself.
  const char *const *inputs, *const *outputs, *const *attrs;
  unsigned flags;
  // May be NULL. It may read attributes, but neither edit nor call graft_value_shape. To refuse the
  // inputs' shapes, it returns graft_fail(engine, GRAFT_FAILED, ...).
  graft_status (*infer_shapes)(void *data, const graft_inference *inference);
  void *data;
} graft_op_spec;

// Declares an op, or takes the place of the one with that name.
GRAFT_API graft_status graft_register_op(graft_engine *engine, const graft_op_spec *spec);
// Says what a custom op does and is like: {"pure", "elementwise", NULL}. Until then its effect is
// unknown, so that its nodes are never merged, moved or dropped.
GRAFT_API graft_status graft_register_facts(graft_engine *engine, const char *op,
                                            const char *const *facts);
// Declares the ops of a Lua file or of an OpList.
GRAFT_API graft_status graft_load_ops(graft_engine *engine, const char *path);

// Gives rule files a lua_CFunction as graft.host.NAME. Its first upvalue is `data`.
GRAFT_API graft_status graft_register_function(graft_engine *engine, const char *name,
                                               int (*function)(struct lua_State *state),
                                               void *data);

// Opens the Lua module in a state of your own: `luaL_requiref(L, "graft", graft_open_lua, 0)`.
// The module has an engine of its own, which uses the state's allocator and ends with the state.
GRAFT_API int graft_open_lua(struct lua_State *state);

// ---- For front ends -----------------------------------------------------------------------------

// Writes a file as graft_save does: whole or not at all.
GRAFT_API graft_status graft_write_file(graft_engine *engine, const char *path, const void *data,
                                        size_t size);
// Which of `names`, a list that ends in NULL, a misspelt one most likely meant. NULL for none.
GRAFT_API const char *graft_closest_name(const char *misspelt, const char *const *names);

// A Lua prompt on a document, as `graft repl` has. Free it before its document, which until then
// may be read and saved, but edited only through the prompt. Freeing it keeps the edits.
typedef struct graft_prompt graft_prompt;

// `print` gets the lines to show, without the last newline. It may not use the engine.
GRAFT_API graft_status graft_prompt_new(graft_prompt **prompt, graft_document *document,
                                        void (*print)(void *data, graft_str text), void *data);
GRAFT_API void graft_prompt_free(graft_prompt *prompt);
// Runs an expression or statements as one step. Text that stops short only sets `is_incomplete`.
GRAFT_API graft_status graft_prompt_evaluate(bool *is_incomplete, graft_prompt *prompt,
                                             const char *text);
// Undoes the last entry that changed the graph.
GRAFT_API graft_status graft_prompt_undo(graft_prompt *prompt);
// The ways to finish a name such as "graph:no", one a line.
GRAFT_API graft_status graft_prompt_complete(graft_buffer *names, graft_prompt *prompt,
                                             const char *start);

#ifdef __cplusplus
}
#endif

#endif
