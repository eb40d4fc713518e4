#include "reports/info/inventory.h"

#include "graph/dataset_ops.h"
#include "graph/keep.h"
#include "graph/variables.h"
#include "graph/verify.h"

#include <stdlib.h>

bool node_is_stage(const Node *node) {
  return dataset_op_of(node).kind != STAGE_NONE ||
         (!node->op->def && str_ends_with(node->op->name, STR("Dataset")));
}

static uint64_t bounded_sum(uint64_t a, uint64_t b) {
  return b > INT64_MAX - a ? INT64_MAX : a + b;
}

static uint64_t size_in_bytes(const Tensor *tensor) {
  uint64_t bytes = 0;
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor->stored; i++)
    bytes += tensor_string(tensor, i).size;
  uint64_t width = dtype_size(tensor->dtype), count = (uint64_t)tensor->count;
  return width == 0 ? bytes : count > INT64_MAX / width ? INT64_MAX : count * width;
}

static void add_to_total(WeightTotal *total, const Tensor *tensor) {
  total->count++;
  total->elements = bounded_sum(total->elements, (uint64_t)tensor->count);
  total->bytes = bounded_sum(total->bytes, size_in_bytes(tensor));
}

static void weigh_checkpoint(Inventory *inventory) {
  Graph *graph = inventory->graph;
  Context *context = graph->context;
  Checkpoint *checkpoint = graph->document ? graph_checkpoint(graph) : NULL;
  for (size_t i = 0; checkpoint && i < checkpoint_count(checkpoint); i++) {
    Str key = checkpoint_key(checkpoint, i);
    CheckpointTensor stored;
    if (checkpoint_key_is_variable(key) && checkpoint_describe(checkpoint, key, &stored))
      add_to_total(&inventory->checkpoint,
                   &(Tensor){.dtype = (DType)stored.dtype, .count = stored.element_count});
  }
  if (context->status != STATUS_BAD_INPUT && context->status != STATUS_IO) return;
  Str reason = arena_copy(&inventory->arena, str_from(context->message));
  if (!reason.data) return;
  clear_error(context);
  graph_warn(graph, NULL, "%s", reason.data);
}

static void add_weight(Inventory *inventory, WeightTotal *total, Node *node, const Tensor *tensor) {
  Weight weight = {node, tensor->dtype, .bytes = size_in_bytes(tensor)};
  add_to_total(total, tensor);
  if (shape_copy(&inventory->arena, &weight.shape, tensor->shape))
    (void)vec_push(inventory->arena.context, &inventory->weights, weight);
}

static void weigh(Inventory *inventory, Arena *scratch, Node *node) {
  Tensor tensor = {0};
  if (node_has_trait(node, TRAIT_CONSTANT)) {
    if (attr_to_tensor(scratch, &tensor, node_own_attr(node, STR("value"))))
      add_weight(inventory, &inventory->constants, node, &tensor);
  } else if (node_is_variable(node)) {
    tensor.dtype = node_type(node, "dtype");
    if (!attr_to_shape(scratch, &tensor.shape, node_own_attr(node, STR("shape"))))
      tensor.shape = SHAPE_UNKNOWN;
    int64_t count = shape_element_count(tensor.shape);
    tensor.count = count < 0 ? 0 : count;
    if (forgive_bad_data(scratch->context))
      add_weight(inventory, &inventory->variables, node, &tensor);
  }
  forgive_bad_data(scratch->context);
  arena_reset(scratch);
}

static void note_calls(Inventory *inventory, BodyList *callees, Node *node) {
  callees->count = 0;
  node_callees(node, callees);
  for (size_t i = 0; i < callees->count; i++) {
    NodeList *callers = &inventory->bodies.items[callees->items[i]->id].callers;
    if (callers->count == 0 || vec_last(callers) != node)
      (void)vec_push(inventory->arena.context, callers, node);
  }
}

static void list_stages(BodyInventory *entry) {
  NodeList *stages = &entry->stages;
  size_t count = 0;
  body_topological_order(entry->body, stages);
  for (size_t i = 0; i < stages->count; i++)
    if (node_is_stage(stages->items[i])) stages->items[count++] = stages->items[i];
  stages->count = count;
}

static void count_bodies(Inventory *inventory) {
  Context *context = inventory->arena.context;
  Arena scratch = {.context = context};
  BodyList callees = {0};
  EACH_BODY (body, inventory->graph) {
    BodyInventory *entry = &inventory->bodies.items[body->id];
    bool has_stages = false;
    entry->body = body;
    EACH_NODE (node, body) {
      if (!keep_going(context)) break;
      entry->node_count++;
      has_stages = has_stages || node_is_stage(node);
      weigh(inventory, &scratch, node);
      note_calls(inventory, &callees, node);
    }
    if (has_stages) list_stages(entry);
    if (!body_is_function(body)) continue;
    (void)vec_push(context, &inventory->functions, entry);
    inventory->nodes_in_functions += entry->node_count;
  }
  vec_free(context, &callees);
  arena_free(&scratch);
}

static bool is_used_as_data(const Node *node) {
  EACH_USE (use, node)
    if (!node_is_pseudo(use->consumer) && use->port != PORT_CONTROL) return true;
  return false;
}

// Leaves out what only sets state up or keeps it.
static bool looks_like_output(Node *node) {
  return node->input_count > 0 && node_output_count(node) != 0 && !is_used_as_data(node) &&
         !node_has_control_uses(node) && !node_is_placeholder(node) &&
         !(node_keep_reasons(node) & (KEEP_SAVER | KEEP_ASSET)) &&
         !dtype_is_ref(value_dtype(node_output(node, 0))) &&
         !node_is_variable(node_input(node, 0).node);
}

static void list_signature_outputs(Inventory *inventory) {
  Context *context = inventory->arena.context;
  Map seen = {0};
  for (size_t i = 0; i < inventory->signature_count; i++) {
    const Signature *signature = &inventory->signatures[i];
    for (size_t j = 0; j < signature->output_count; j++) {
      Value value = signature->outputs[j].value;
      if (!value.node || node_output_count(value.node) == 0) continue;
      MapEntry *entry = map_entry(context, &seen, signature->outputs[j].tensor);
      if (entry && entry->number++ == 0) (void)vec_push(context, &inventory->outputs, value);
    }
  }
  map_free(context, &seen);
}

static void find_inputs_and_outputs(Inventory *inventory) {
  Context *context = inventory->arena.context;
  Body *main = inventory->graph->main;
  list_signature_outputs(inventory);
  EACH_NODE (node, main) {
    bool is_input = node_is_placeholder(node) || node_is(node, "_Arg");
    if (is_input && !(node_keep_reasons(node) & (KEEP_SAVER | KEEP_ASSET)))
      (void)vec_push(context, &inventory->inputs, node);
    if (node_is(node, "_Retval") && node->input_count)
      (void)vec_push(context, &inventory->outputs, node_input(node, 0));
    else if (node_keep_reasons(node) == KEEP_ASKED && !is_input)
      (void)vec_push(context, &inventory->outputs, node_output(node, 0));
  }
  if (inventory->outputs.count) return;
  inventory->outputs_are_guessed = true;
  EACH_NODE (node, main)
    if (looks_like_output(node)) (void)vec_push(context, &inventory->outputs, node_output(node, 0));
}

static int compare_weights(const void *left, const void *right) {
  const Weight *a = left, *b = right;
  if (a->bytes != b->bytes) return a->bytes > b->bytes ? -1 : 1;
  return COMPARE(a->node->id, b->node->id);
}

static int compare_ops(const void *left, const void *right) {
  const Op *a = *(const Op *const *)left, *b = *(const Op *const *)right;
  if (a->node_count != b->node_count) return a->node_count > b->node_count ? -1 : 1;
  return str_compare(a->name, b->name);
}

static int compare_functions(const void *left, const void *right) {
  const BodyInventory *a = *(const BodyInventory *const *)left,
                      *b = *(const BodyInventory *const *)right;
  if (a->node_count != b->node_count) return a->node_count > b->node_count ? -1 : 1;
  int order = str_compare(a->body->name, b->body->name);
  return order ? order : COMPARE(a, b);
}

static void count_ops(Inventory *inventory) {
  const Map *ops = &inventory->graph->ops;
  for (size_t i = 0; i < ops->entries.count; i++) {
    const Op *op = ops->entries.items[i].pointer;
    if (op->node_count && !vec_push(inventory->arena.context, &inventory->ops, op)) return;
  }
  if (inventory->ops.count > 1)
    qsort((void *)inventory->ops.items, inventory->ops.count, sizeof(Op *), compare_ops);
}

bool inventory_take(Inventory *inventory, Graph *graph) {
  Context *context = graph->context;
  *inventory = (Inventory){.arena.context = context, .graph = graph};
  for (size_t i = 0; i < graph->bodies.count; i++)
    if (!vec_push(context, &inventory->bodies, (BodyInventory){0})) return false;
  inventory->signatures = graph_signatures(&inventory->arena, graph, &inventory->signature_count);
  count_bodies(inventory);
  find_inputs_and_outputs(inventory);
  count_ops(inventory);
  if (!failed(context)) weigh_checkpoint(inventory);
  if (inventory->functions.count > 1)
    qsort((void *)inventory->functions.items, inventory->functions.count, sizeof(BodyInventory *),
          compare_functions);
  if (inventory->weights.count > 1)
    qsort(inventory->weights.items, inventory->weights.count, sizeof(Weight), compare_weights);
  return !failed(context);
}

void inventory_free(Inventory *inventory) {
  Context *context = inventory->arena.context;
  for (size_t i = 0; i < inventory->bodies.count; i++) {
    vec_free(context, &inventory->bodies.items[i].callers);
    vec_free(context, &inventory->bodies.items[i].stages);
  }
  vec_free(context, &inventory->bodies);
  vec_free(context, &inventory->functions);
  vec_free(context, &inventory->inputs);
  vec_free(context, &inventory->outputs);
  vec_free(context, &inventory->weights);
  vec_free(context, &inventory->ops);
  arena_free(&inventory->arena);
}
