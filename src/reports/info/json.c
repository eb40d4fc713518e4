// The info report as JSON.
#include "format/fields.h"
#include "graph/node.h"
#include "graph/version.h"
#include "reports/info/info.h"
#include "shapes/shapes.h"

enum { LARGEST_WEIGHTS = 10 };

// An unknown dtype or rank is left out, and an unknown size is -1.
static void write_type(Json *json, DType dtype, Shape shape) {
  if (dtype != DT_INVALID) json_string(json, "dtype", str_from(dtype_name(dtype)));
  if (shape.rank == RANK_UNKNOWN) return;
  json_begin_array(json, "shape");
  for (int i = 0; i < shape.rank; i++) json_int(json, NULL, shape.dims[i]);
  json_end_array(json);
}

static void write_node(Json *json, const Node *node) {
  json_string(json, "name", node->name);
  json_string(json, "op", node->op->name);
  if (body_is_function(node->body)) json_string(json, "function", node->body->name);
}

static void write_value(Json *json, Value value) {
  json_begin_object(json, NULL);
  write_node(json, value.node);
  json_int(json, "index", value.port);
  write_type(json, value_dtype(value), value_shape(value));
  json_end_object(json);
}

static void write_tensors(Json *json, const char *key, const SignatureTensor *tensors,
                          size_t count) {
  json_begin_array(json, key);
  for (size_t i = 0; i < count; i++) {
    json_begin_object(json, NULL);
    json_string(json, "key", tensors[i].key);
    if (tensors[i].tensor.size) json_string(json, "tensor", tensors[i].tensor);
    write_type(json, tensors[i].dtype, tensors[i].shape);
    json_end_object(json);
  }
  json_end_array(json);
}

static void write_interface(Json *json, const Inventory *inventory) {
  json_begin_array(json, "inputs");
  for (size_t i = 0; i < inventory->inputs.count; i++)
    write_value(json, node_output(inventory->inputs.items[i], 0));
  json_end_array(json);
  json_begin_array(json, "outputs");
  for (size_t i = 0; i < inventory->outputs.count; i++)
    write_value(json, inventory->outputs.items[i]);
  json_end_array(json);
  json_bool(json, "outputs_are_guessed", inventory->outputs_are_guessed);
  json_begin_array(json, "signatures");
  for (size_t i = 0; i < inventory->signature_count; i++) {
    const Signature *signature = &inventory->signatures[i];
    json_begin_object(json, NULL);
    json_string(json, "name", signature->name);
    json_string(json, "method", signature->method);
    write_tensors(json, "inputs", signature->inputs, signature->input_count);
    write_tensors(json, "outputs", signature->outputs, signature->output_count);
    json_end_object(json);
  }
  json_end_array(json);
}

static void write_total(Json *json, const char *key, WeightTotal total) {
  json_begin_object(json, key);
  json_int(json, "count", (int64_t)total.count);
  json_int(json, "elements", (int64_t)total.elements);
  json_int(json, "bytes", (int64_t)total.bytes);
  json_end_object(json);
}

static void write_weights(Json *json, const Inventory *inventory) {
  json_begin_object(json, "weights");
  write_total(json, "constants", inventory->constants);
  write_total(json, "variables", inventory->variables);
  write_total(json, "checkpoint", inventory->checkpoint);
  json_begin_array(json, "largest");
  for (size_t i = 0; i < inventory->weights.count && i < LARGEST_WEIGHTS; i++) {
    const Weight *weight = &inventory->weights.items[i];
    json_begin_object(json, NULL);
    write_node(json, weight->node);
    write_type(json, weight->dtype, weight->shape);
    json_int(json, "bytes", (int64_t)weight->bytes);
    json_end_object(json);
  }
  json_end_array(json);
  json_end_object(json);
}

static void write_ops(Json *json, const Inventory *inventory) {
  json_begin_object(json, "ops");
  for (size_t i = 0; i < inventory->ops.count; i++) {
    json_key(json, inventory->ops.items[i]->name);
    json_int(json, NULL, (int64_t)inventory->ops.items[i]->node_count);
  }
  json_end_object(json);
  json_begin_array(json, "unknown_ops");
  for (size_t i = 0; i < inventory->ops.count; i++)
    if (op_is_unknown(inventory->graph, inventory->ops.items[i]))
      json_string(json, NULL, inventory->ops.items[i]->name);
  json_end_array(json);
}

static void write_ports(Json *json, const char *key, const NodeList *ports) {
  json_begin_array(json, key);
  for (size_t i = 0; i < ports->count; i++) {
    json_begin_object(json, NULL);
    json_string(json, "name", ports->items[i]->name);
    write_type(json, node_type(ports->items[i], "T"), SHAPE_UNKNOWN);
    json_end_object(json);
  }
  json_end_array(json);
}

static void write_function(Json *json, const BodyInventory *function) {
  json_begin_object(json, NULL);
  json_string(json, "name", function->body->name);
  json_int(json, "nodes", (int64_t)function->node_count);
  write_ports(json, "arguments", &function->body->arguments);
  write_ports(json, "results", &function->body->results);
  json_begin_array(json, "callers");
  for (size_t i = 0; i < function->callers.count; i++) {
    json_begin_object(json, NULL);
    write_node(json, function->callers.items[i]);
    json_end_object(json);
  }
  json_end_array(json);
  json_end_object(json);
}

static void write_setting(void *data, Str name, Str value) {
  json_key(data, name);
  json_string(data, NULL, value);
}

static void write_stage(Json *json, Node *stage) {
  json_begin_object(json, NULL);
  write_node(json, stage);
  json_begin_array(json, "inputs");
  for (uint32_t i = 0; i < stage->input_count; i++)
    if (node_is_stage(stage->inputs[i].producer))
      json_string(json, NULL, stage->inputs[i].producer->name);
  json_end_array(json);
  json_begin_object(json, "settings");
  stage_settings(stage, write_setting, json);
  json_end_object(json);
  json_end_object(json);
}

void info_write(Json *json, const Inventory *inventory) {
  const Graph *graph = inventory->graph;
  const BodyInventory *bodies = inventory->bodies.items;
  json_begin_object(json, NULL);
  json_begin_array(json, "tags");
  for (Str rest = meta_info(graph), tag; wire_next_bytes(&rest, META_INFO_TAG, &tag);)
    json_string(json, NULL, tag);
  json_end_array(json);
  if (tensorflow_version(graph).size)
    json_string(json, "tensorflow_version", tensorflow_version(graph));
  json_int(json, "graph_def_version", graph_def_version(graph));
  json_int(json, "nodes", (int64_t)bodies[0].node_count);
  write_interface(json, inventory);
  write_weights(json, inventory);
  write_ops(json, inventory);
  json_begin_array(json, "functions");
  for (size_t i = 0; i < inventory->functions.count; i++)
    write_function(json, inventory->functions.items[i]);
  json_end_array(json);
  json_begin_array(json, "stages");
  for (size_t i = 0; i < inventory->bodies.count; i++)
    for (size_t j = 0; j < bodies[i].stages.count; j++)
      write_stage(json, bodies[i].stages.items[j]);
  json_end_array(json);
  json_end_object(json);
}
