// Turns one signature of a model into a plain graph, with its ends named after the signature's
// keys.
#include "graph/build.h"
#include "graph/document.h"
#include "graph/keep.h"
#include "model/cut.h"
#include "model/narrow.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

enum { SIGNATURE };

static const ParamSpec params[] = {
    [SIGNATURE] = {"signature", PARAM_STRING, "The signature.", .default_text = "serving_default"},
};

// One input or output tensor.
typedef struct {
  Str key;
  Value value;
  Shape shape;
} End;

typedef VEC(End) Ends;

static void add_end(Graph *graph, Ends *ends, Str key, Str spelling, Tree *described_by) {
  End end = {key, find_main_value(graph, spelling, "signature's tensor"), SHAPE_UNKNOWN};
  const Tree *shape = tree_get(described_by, TENSOR_INFO_SHAPE);
  if (shape) shape_decode(shape->arena, &end.shape, shape->bytes);
  if (end.value.node) (void)vec_push(graph->context, ends, end);
}

// The parts of sparse and composite tensors are named as tf.saved_model.load names them.
static void list_ends(Graph *graph, Tree *signature, uint32_t side, Ends *ends) {
  static const char *const sparse_parts[] = {"values", "indices", "dense_shape"};
  EACH_FIELD (entry, signature, side) {
    Str key = tree_string(entry, MAP_KEY);
    Tree *info = tree_get(entry, MAP_VALUE), *sparse = tree_get(info, TENSOR_INFO_SPARSE);
    if (tree_get(info, TENSOR_INFO_NAME))
      add_end(graph, ends, key, tree_string(info, TENSOR_INFO_NAME), info);
    for (uint32_t i = 0; sparse && i < COUNT_OF(sparse_parts); i++)
      add_end(graph, ends,
              arena_format(entry->arena, "%.*s_%s", (int)key.size, key.data, sparse_parts[i]),
              tree_string(sparse, BYTES_TAG(i + 1)), NULL);
    int index = 0;
    EACH_FIELD (part, tree_get(info, TENSOR_INFO_COMPOSITE), COMPOSITE_COMPONENT)
      add_end(graph, ends,
              arena_format(entry->arena, "%.*s_component_%d", (int)key.size, key.data, index++),
              tree_string(part, TENSOR_INFO_NAME), part);
  }
}

static Str name_for(Arena *arena, Str key) {
  Str name = arena_copy(arena, key.size ? key : STR("x"));
  char *text = (char *)name.data;
  for (size_t i = 0; text && i < name.size; i++) {
    char lower = (char)(text[i] | 0x20);
    bool is_plain = (lower >= 'a' && lower <= 'z') || (text[i] >= '0' && text[i] <= '9');
    if (!is_plain && text[i] != '.' && (i == 0 || (text[i] != '/' && text[i] != '-')))
      text[i] = i ? '_' : 'x';
  }
  return name;
}

// Another node gives the name up, unless its own is kept.
static void name_end(Graph *graph, Arena *arena, Node *node, Str key) {
  Str name = name_for(arena, key);
  Node *holder = name.data ? body_node(graph->main, name) : NULL;
  if (holder && holder != node) {
    Str spare = body_unique_name(graph->main, name);
    if (node_keep_reasons(holder))
      name = spare;
    else
      node_rename(graph, holder, spare);
  }
  if (node_rename(graph, node, name) && graph_keep(graph, name) && !str_equal(name, key))
    graph_warn(graph, node, "it stands for the key %s, which cannot be its name", QUOTED(key));
}

static void name_input(Graph *graph, Arena *arena, const End *input) {
  Node *node = input->value.node;
  if (!node_keep_reasons(node))
    name_end(graph, arena, node, input->key);
  else if (!str_equal(node->name, input->key))
    graph_warn(graph, node, "it stands for the key %s, but must keep this name",
               QUOTED(input->key));
}

static void name_output(Graph *graph, Arena *arena, const End *output) {
  Node *node = output->value.node;
  if (output->value.port == 0 && str_equal(node->name, output->key))
    graph_keep(graph, node->name);
  else if ((node = identity_add(graph, output->value, (Str){0})))
    name_end(graph, arena, node, output->key);
}

// A signature may feed any tensor, as when it takes features that another signature parses.
static void cut_inputs(Graph *graph, Ends *inputs, Ends *outputs) {
  for (size_t i = 0; i < inputs->count && !failed(graph->context); i++) {
    Value old = inputs->items[i].value;
    Shape shape = inputs->items[i].shape.rank < 0 ? value_shape(old) : inputs->items[i].shape;
    Value input = inputs->items[i].value = node_output(cut_at(graph, old, shape), 0);
    for (size_t j = 0; input.node != old.node && j < outputs->count; j++)
      if (value_equal(outputs->items[j].value, old)) outputs->items[j].value = input;
  }
}

static bool extract(Graph *graph, Tree *meta, Str name) {
  Context *context = graph->context;
  Ends inputs = {0}, outputs = {0};
  bool needs_checkpoint = false;
  meta_keep_signature(graph, meta, name);
  meta_unwrap(graph, meta, &needs_checkpoint);
  if (needs_checkpoint)
    fail(context, STATUS_DECLINED, "signature %s reads variables: run freeze_variables first",
         QUOTED(name));
  list_ends(graph, signature_find(graph, meta, name), SIGNATURE_INPUT, &inputs);
  list_ends(graph, signature_find(graph, meta, name), SIGNATURE_OUTPUT, &outputs);
  meta_drop_checkpoint(meta);
  tree_clear(meta, META_GRAPH_SIGNATURE);
  if (meta_store(graph, meta)) cut_inputs(graph, &inputs, &outputs);
  for (size_t i = 0; i < inputs.count && !failed(context); i++)
    name_input(graph, meta->arena, &inputs.items[i]);
  for (size_t i = 0; i < outputs.count && !failed(context); i++)
    name_output(graph, meta->arena, &outputs.items[i]);
  vec_free(context, &inputs);
  vec_free(context, &outputs);
  return !failed(context) && sweep_main_graph(graph) && sweep_functions(graph, false);
}

static bool run(Graph *graph, const Param *values) {
  if (graph->document->target != CONTAINER_GRAPH_DEF)
    return fail(graph->context, STATUS_DECLINED, "its result is a plain graph: write a .pb file");
  if (!graph_is_written(graph)) return true;
  Arena arena = {.context = graph->context};
  Tree *meta = meta_open(&arena, graph);
  bool is_done = meta && extract(graph, meta, values[SIGNATURE].text);
  arena_free(&arena);
  return is_done;
}

const Pass pass_extract_signature = {
    .name = "extract_signature",
    .doc = "Turns one signature of a frozen model into a plain graph, whose inputs and outputs are "
           "named after the signature's keys.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
