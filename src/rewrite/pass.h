// Built-in passes. src/DOMAIN/passes/NAME.c defines `const Pass pass_NAME`, and the build lists it.
#pragma once

#include "graph/graph.h"

#include <math.h>

typedef enum {
  PARAM_STRING,
  PARAM_INTEGER,
  PARAM_NUMBER,
  PARAM_BOOLEAN,
  PARAM_LIST, // Of strings.
  PARAM_FILE, // The host reads it, and the step gets its bytes.
} ParamType;

typedef struct {
  bool is_set;
  double minimum, maximum; // Both are allowed values.
} ParamRange;

// In a ParamSpec, as in {"size", PARAM_INTEGER, "How many.", AT_LEAST(1)}.
#define BETWEEN(least, most) .range = {true, least, most}
#define AT_LEAST(least) BETWEEN(least, INFINITY)

typedef struct {
  const char *name;
  ParamType type;
  const char *doc;
  const char *default_text; // As it would follow `-D name=`. Without one, it is required
  bool is_optional;         // unless this is set.
  const char *choices;      // Separated by commas; NULL for any value.
  ParamRange range;         // For an integer or a number.
  const char *below;        // For an integer: another integer parameter, which must be larger.
  bool is_path;             // For a string that names a file, which the sandbox must not choose.
  // For a list: each setting is one item, commas and all. The host reads one that names a .npy
  // file, and the step gets its bytes.
  bool holds_tensors;
} ParamSpec;

// A parameter's checked value, in the member for its type.
typedef struct {
  bool is_set;
  Str text; // A string, or a file's bytes.
  int64_t integer;
  double number;
  bool boolean;
  const Str *items;
  size_t item_count;
} Param;

typedef struct {
  const char *name;
  const char *doc; // Its first sentence stands alone in lists.
  const ParamSpec *params;
  size_t param_count;
  bool keeps_shapes; // See Graph.edits_keep_shapes.
  // Runs inside a transaction, with params[i] the value of the pass's params[i]. To decline, it
  // fails with STATUS_DECLINED; either kind of failure undoes its edits.
  bool (*run)(Graph *graph, const Param *params);
} Pass;

// In order of name, and ended by NULL.
extern const Pass *const builtin_passes[];
