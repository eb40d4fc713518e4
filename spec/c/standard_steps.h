// Each standard step, with a graph from spec/fixtures/graphs that it changes, and its parameters.
#pragma once

#include <string.h>

typedef struct {
  const char *step, *fixture;
  const char *params[4];
} StandardStep;

static const StandardStep standard_steps[] = {
    {"add_default_attributes", "model", {NULL}},
    {"auto_shard", "files.pb", {"num_workers=3", "index=1"}},
    {"auto_shard", "files.pb", {"num_workers=4", "index=1"}},
    {"batch_parallelization", "files.pb", {NULL}},
    {"bind_input", "model", {"input=x", "value=[[1,2]]"}},
    {"clear_devices", "frozen.pb", {NULL}},
    {"embed_tables", "../table/graph.pbtxt", {"folder=spec/fixtures/table"}},
    {"expose", "model", {"value=matmul", "key=inner"}},
    {"extract_signature", "model", {NULL}},
    {"filter_fusion", "files.pb", {NULL}},
    {"fold_batch_norms", "frozen.pb", {NULL}},
    {"fold_branches", "training.pb", {NULL}},
    {"fold_constants", "frozen.pb", {NULL}},
    {"fold_switches", "training.pb", {NULL}},
    {"freeze_variables", "model", {NULL}},
    {"freeze_variables", "streaming", {NULL}},
    {"freeze_weights", "model", {NULL}},
    {"fuse_all_reduce", "collectives.pb", {NULL}},
    {"fuse_ops", "frozen.pb", {NULL}},
    {"inference", "model", {NULL}},
    {"inference", "frozen.pb", {NULL}},
    {"inject_prefetch", "numbers.pb", {NULL}},
    {"inline_functions", "model", {NULL}},
    {"insert_logging", "frozen.pb", {"op=Tanh"}},
    {"lint_pipeline", "files.pb", {NULL}},
    {"make_deterministic", "numbers.pb", {NULL}},
    {"make_sloppy", "numbers.pb", {NULL}},
    {"map_and_batch_fusion", "files.pb", {NULL}},
    {"map_and_filter_fusion", "files.pb", {NULL}},
    {"map_fusion", "files.pb", {NULL}},
    {"map_parallelization", "files.pb", {NULL}},
    {"map_vectorization", "files.pb", {NULL}},
    {"merge_duplicates", "frozen.pb", {NULL}},
    {"noop_elimination", "files.pb", {NULL}},
    {"order_collectives", "collectives.pb", {NULL}},
    {"prune", "frozen.pb", {"inputs=Relu"}},
    {"quantize_weights", "frozen.pb", {NULL}},
    {"remove_assertions", "training.pb", {NULL}},
    {"remove_attribute", "frozen.pb", {"name=use_cudnn_on_gpu"}},
    {"remove_control_dependencies", "model", {NULL}},
    {"remove_dropout", "frozen.pb", {NULL}},
    {"remove_idle_writes", "training.pb", {NULL}},
    {"remove_identity", "old_control_flow.pb", {NULL}},
    {"remove_training_nodes", "frozen.pb", {NULL}},
    {"rename", "frozen.pb", {"from=x", "to=image"}},
    {"rename_keys", "model", {"from=x", "to=pixels"}},
    {"rename_op", "frozen.pb", {"from=Tanh", "to=Sigmoid"}},
    {"repair_frozen_graph", "training.pb", {NULL}},
    {"round_weights", "frozen.pb", {NULL}},
    {"set_attribute", "frozen.pb", {"name=use_cudnn_on_gpu", "value=false"}},
    {"set_device", "frozen.pb", {"device=/cpu:1"}},
    {"set_input_shape", "recurrent.pb", {"input=x", "shape=-1,2"}},
    {"set_signature", "model", {"signature=other", "outputs=same=serving_default_x"}},
    {"shard_by_data", "files.pb", {"num_workers=3", "index=1", "seed=1"}},
    {"shard_by_file", "files.pb", {"num_workers=3", "index=1"}},
    {"shard_by_hint", "numbers.pb", {"num_workers=3", "index=1", "seed=1"}},
    {"shuffle_and_repeat_fusion", "files.pb", {NULL}},
    {"simplify", "frozen.pb", {NULL}},
    {"simplify", "old_control_flow.pb", {NULL}},
    {"slack", "files.pb", {"slack_period=2"}},
    {"sort_nodes", "old_control_flow.pb", {NULL}},
    {"strip_default_attributes", "frozen.pb", {NULL}},
    {"target_runtime", "model", {"ops=spec/fixtures/graphs/older.ops"}},
    {"tf_data", "files.pb", {NULL}},
    {"tpu_dynamic_padding", "outlined.pb", {NULL}},
    {"tpu_outline", "replicated.pb", {NULL}},
    {"tpu_upgrade_padding", "replicated.pb", {NULL}},
    {"upgrade_collectives", "collectives.pb", {NULL}},
    {"use_checkpoint", "unsaved.pbtxt", {"checkpoint=spec/fixtures/checkpoint"}},
};

static const StandardStep reports[] = {
    {"census", "frozen.pb", {"size=3"}},
    {"check", "frozen.pb", {NULL}},
    {"check_workers", "collectives.pb", {NULL}},
    {"diff", "frozen.pb", {NULL}},
    {"draw", "model", {NULL}},
    {"info", "files.pb", {NULL}},
    {"info", "model", {NULL}},
    {"match", "frozen.pb", {"pattern=Mul { Tanh { 'x' }, 'y' }"}},
};

enum {
  STANDARD_STEP_COUNT = sizeof standard_steps / sizeof standard_steps[0],
  REPORT_COUNT = sizeof reports / sizeof reports[0],
};

static inline size_t report_input_count(const StandardStep *report) {
  return strcmp(report->step, "diff") == 0 || strcmp(report->step, "check_workers") == 0 ? 2 : 1;
}
