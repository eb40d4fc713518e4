#include "tpu/outline.h"

#include "graph/build.h"
#include "graph/function.h"

static MapEntry *entry_for(Outline *outline, Map *map, Value value) {
  uint32_t key[] = {value.node->id, (uint32_t)value.port};
  Str bytes = {(const char *)key, sizeof key};
  MapEntry *entry = map_find(map, bytes);
  if (entry) return entry;
  bytes = arena_copy(&outline->arena, bytes);
  return bytes.data ? map_entry(outline->graph->context, map, bytes) : NULL;
}

// NULL for a node outside the cluster.
static Node *copy_of(const Outline *outline, const Node *node) {
  return map_get(&outline->copies, RAW_BYTES(node->id));
}

// The names in a signature are plain lower-case words.
static Str plain_name(Arena *arena, const char *prefix, Str name) {
  Str copy = arena_format(arena, "%s%.*s", prefix, (int)name.size, name.data);
  char *text = (char *)copy.data;
  for (size_t i = 0; i < copy.size; i++) {
    if (text[i] >= 'A' && text[i] <= 'Z') text[i] += 'a' - 'A';
    if ((text[i] < 'a' || text[i] > 'z') && (text[i] < '0' || text[i] > '9')) text[i] = '_';
  }
  return copy;
}

static Node *argument_for(Outline *outline, const Edge *use) {
  Value operand = edge_value(use);
  MapEntry *entry = entry_for(outline, &outline->arguments, operand);
  if (!entry || entry->pointer) return entry ? entry->pointer : NULL;
  DType dtype = value_dtype(operand);
  if (dtype == DT_INVALID || dtype_is_ref(node_expected_dtype(use->consumer, edge_index(use)))) {
    node_fail(use->consumer, STATUS_DECLINED, "its input from %s cannot be an argument: %s",
              LABEL(operand.node), dtype ? "it is a reference" : "its type is unknown");
    return NULL;
  }
  (void)vec_push(outline->graph->context, &outline->operands, operand);
  entry->pointer = function_add_argument(outline->graph, outline->function,
                                         plain_name(&outline->arena, "arg_", operand.node->name),
                                         dtype_base(dtype));
  return entry->pointer;
}

static bool copy_node(Outline *outline, Node *node) {
  Graph *graph = outline->graph;
  Value *gaps = ARENA_NEW(&outline->arena, Value, node->input_count);
  Node *copy = node_clone(graph, outline->function, node, node->name, gaps, node->input_count);
  node_remove_attr(graph, copy, STR(CLUSTER_ATTR));
  // Only TensorFlow's TPU rewrite knows this device.
  if (str_contains(node_device(node), STR("TPU_REPLICATED_CORE")))
    node_set_device(graph, copy, STR(""));
  return map_put(graph->context, &outline->copies, RAW_BYTES(node->id), copy);
}

static void note_prerequisite(Outline *outline, Node *producer) {
  MapEntry *entry = entry_for(outline, &outline->arguments, node_output(producer, PORT_CONTROL));
  if (!entry || entry->pointer || producer == outline->cluster->metadata) return;
  entry->pointer = producer;
  (void)vec_push(outline->graph->context, &outline->prerequisites, producer);
}

static void connect_inputs(Outline *outline, const Node *node) {
  Node *copy = copy_of(outline, node);
  for (size_t i = 0; i < node_edge_count(node) && keep_going(outline->graph->context); i++) {
    const Edge *edge = &node->inputs[i];
    Node *inside = copy_of(outline, edge->producer);
    if (i < node->input_count) {
      Value value =
          inside ? node_output(inside, edge->port) : (Value){argument_for(outline, edge), 0};
      node_set_input(outline->graph, copy, i, value);
    } else if (inside) {
      node_add_control_input(outline->graph, copy, inside);
    } else {
      note_prerequisite(outline, edge->producer);
    }
  }
}

static void add_result_use(Outline *outline, const Edge *use) {
  MapEntry *entry = entry_for(outline, &outline->results, edge_value(use));
  if (!entry) return;
  if (!entry->number) {
    Str name = plain_name(&outline->arena, "out_", use->producer->name);
    function_add_result(outline->graph, outline->function, name,
                        node_output(copy_of(outline, use->producer), use->port));
    entry->number = (int64_t)outline->function->results.count;
  }
  (void)vec_push(outline->graph->context, &outline->result_uses,
                 (ResultUse){use->consumer, edge_index(use), (uint32_t)entry->number - 1});
}

// A TPU runs the whole cluster, so a node with effects must run even if no result needs it. In
// TensorFlow 1 control flow, where a node may never run, only the last ones can be waited for.
static void connect_uses(Outline *outline, Node *node, bool has_switch) {
  bool must_run = node_has_effects(node) && (!has_switch || !node->uses);
  EACH_USE (use, node) {
    if (failed(outline->graph->context) || copy_of(outline, use->consumer)) continue;
    if (use->port == PORT_CONTROL)
      must_run = true;
    else
      add_result_use(outline, use);
  }
  if (must_run)
    function_add_control_result(outline->graph, outline->function, copy_of(outline, node));
}

bool outline_function(Outline *outline) {
  Context *context = outline->graph->context;
  const NodeList *nodes = &outline->cluster->nodes;
  outline->function =
      function_add(outline->graph, plain_name(&outline->arena, "tpu_", outline->cluster->name));
  bool has_switch = false;
  for (size_t i = 0; i < nodes->count && keep_going(context); i++) {
    copy_node(outline, nodes->items[i]);
    has_switch |= node_has_trait(nodes->items[i], TRAIT_SWITCH);
  }
  for (size_t i = 0; i < nodes->count && keep_going(context); i++)
    connect_inputs(outline, nodes->items[i]);
  for (size_t i = 0; i < nodes->count && keep_going(context); i++)
    connect_uses(outline, nodes->items[i], has_switch);
  return !failed(context);
}

void outline_free(Outline *outline) {
  Context *context = outline->graph->context;
  vec_free(context, &outline->operands);
  vec_free(context, &outline->prerequisites);
  vec_free(context, &outline->result_uses);
  map_free(context, &outline->copies);
  map_free(context, &outline->arguments);
  map_free(context, &outline->results);
  arena_free(&outline->arena);
}
