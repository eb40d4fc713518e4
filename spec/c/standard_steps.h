// Each standard step, with a graph from spec/fixtures/graphs that it changes, and its parameters.
#pragma once

#include <string.h>

typedef struct {
  const char *step, *fixture;
  const char *params[4];
} StandardStep;

static const StandardStep standard_steps[] = {
    {"auto_shard", "files.pb", {"num_workers=3", "index=1"}},
    {"auto_shard", "numbers.pb", {"num_workers=3", "index=1"}},
    {"fold_constants", "frozen.pb", {NULL}},
    {"fuse_all_reduce", "collectives.pb", {NULL}},
    {"merge_duplicates", "frozen.pb", {NULL}},
    {"order_collectives", "collectives.pb", {NULL}},
    {"shard_by_data", "numbers.pb", {"num_workers=3", "index=1"}},
    {"shard_by_file", "files.pb", {"num_workers=3", "index=1"}},
    {"shard_by_hint", "numbers.pb", {"num_workers=3", "index=1"}},
    {"tpu_outline", "replicated.pb", {NULL}},
    {"tpu_upgrade_padding", "replicated.pb", {NULL}},
    {"upgrade_collectives", "collectives.pb", {NULL}},
};

static const StandardStep reports[] = {
    {"check", "frozen.pb", {NULL}},
    {"check_workers", "collectives.pb", {NULL}},
};

enum {
  STANDARD_STEP_COUNT = sizeof standard_steps / sizeof standard_steps[0],
  REPORT_COUNT = sizeof reports / sizeof reports[0],
};

static inline size_t report_input_count(const StandardStep *report) {
  return strcmp(report->step, "diff") == 0 || strcmp(report->step, "check_workers") == 0 ? 2 : 1;
}
