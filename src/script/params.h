// Turns `key=value` text into checked parameters, for steps and reports alike.
#pragma once

#include "rewrite/pass.h"

typedef struct Setting {
  Str key; // "key", or "step.key" for one step only.
  Str value;
  bool is_contents; // For a file parameter: `value` is the bytes, and not a path.
  // The previous one with this key. A list takes the items of both, and any other type the later.
  const struct Setting *earlier;
} Setting;

// As in declarations: "string", "integer" and so on.
const char *param_type_name(ParamType type);

// These fail with STATUS_USAGE, or with the reason that a file cannot be read. `owner` is the step
// or report to name in messages. A result lives in `arena` or borrows from the setting.
bool param_parse(Arena *arena, Str owner, const ParamSpec *spec, Setting setting, Param *param);
// For a parameter that was not given: its default, no value if it is optional, or else an error.
bool param_default(Arena *arena, Str owner, const ParamSpec *spec, Param *param);
// Checks a value that was not parsed from text against the spec's choices and range.
bool param_check(Context *context, Str owner, const ParamSpec *spec, const Param *param);
// Checks each value that must be below another.
bool params_check_order(Context *context, Str owner, const ParamSpec *specs, const Param *params,
                        size_t count);
// As in "at least 1" or "from 0 to 2".
void param_print_range(Buffer *out, ParamRange range);

// One Param for each spec; NULL on failure. A key without a spec is an error.
Param *params_parse(Arena *arena, Str owner, const ParamSpec *specs, size_t spec_count,
                    const Setting *settings, size_t setting_count);
