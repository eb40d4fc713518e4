// How two SavedModels' checkpoints differ.
#include "graph/variables.h"
#include "reports/diff/comparison.h"

typedef struct {
  Comparison comparison;
  Checkpoint *checkpoints[2];
} Checkpoints;

typedef struct {
  Tensor tensor; // Without elements unless they are numbers.
  Str content;
  Str text; // "float[3,4]"; no data when the checkpoint lacks it.
} Variable;

static Variable read_variable(Comparison *comparison, Checkpoint *checkpoint, const Str *key) {
  Variable variable = {0};
  CheckpointTensor stored = {0};
  if (!key || !checkpoint_describe(checkpoint, *key, &stored)) return variable;
  Tensor *tensor = &variable.tensor;
  *tensor = (Tensor){.dtype = (DType)stored.dtype, .count = stored.element_count};
  if (!shape_decode(&comparison->scratch, &tensor->shape, stored.shape)) return variable;
  if (dtype_class(tensor->dtype) != DTYPE_OTHER && checkpoint_read(checkpoint, *key, &stored))
    variable.content = stored.content;
  size_t width = dtype_size(tensor->dtype);
  if (width && variable.content.size / width == (uint64_t)tensor->count) {
    tensor->data = variable.content.data;
    tensor->stored = tensor->count;
  }
  buffer_append(&comparison->text, str_from(dtype_name(tensor->dtype)));
  shape_print(&comparison->text, tensor->shape);
  variable.text = comparison_take_text(comparison);
  return variable;
}

static void on_key_pair(void *data, void *old_key, void *new_key) {
  Checkpoints *both = data;
  Comparison *comparison = &both->comparison;
  Variable before = read_variable(comparison, both->checkpoints[0], old_key);
  Variable after = read_variable(comparison, both->checkpoints[1], new_key);
  Difference difference = {.aspect = ASPECT_VARIABLE, .before = before.text, .after = after.text};
  if (str_equal(before.text, after.text)) {
    if (str_equal(before.content, after.content)) return;
    if (before.tensor.stored && after.tensor.stored)
      locate_tensor_change(comparison, &before.tensor, &after.tensor);
    else
      buffer_append(&comparison->text, STR("the contents differ"));
    difference.detail = comparison_take_text(comparison);
  }
  difference.name = arena_copy(&comparison->diff->arena, *(Str *)(new_key ? new_key : old_key));
  comparison_add(comparison, difference);
}

static void list_keys(Comparison *comparison, const Checkpoint *checkpoint, NamedList *list) {
  Str *keys = ARENA_NEW(&comparison->scratch, Str, checkpoint_count(checkpoint));
  for (size_t i = 0; keys && i < checkpoint_count(checkpoint); i++) {
    keys[i] = checkpoint_key(checkpoint, i);
    if (checkpoint_key_is_variable(keys[i]))
      (void)vec_push(comparison->context, list, (Named){.name = keys[i], .item = &keys[i]});
  }
}

bool diff_variables(GraphDiff *diff, Document *before, Document *after) {
  if (before->container.folder.size == 0 || after->container.folder.size == 0) return true;
  Checkpoints both = {comparison_start(diff),
                      {document_checkpoint(before), document_checkpoint(after)}};
  if (both.checkpoints[0] && both.checkpoints[1]) {
    NamedList lists[2] = {0};
    for (size_t side = 0; side < 2; side++)
      list_keys(&both.comparison, both.checkpoints[side], &lists[side]);
    pair_by_name(before->context, lists, on_key_pair, &both);
  }
  return comparison_finish(&both.comparison);
}
