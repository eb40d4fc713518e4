#include "data/stage.h"

#include "format/fields.h"
#include "graph/replace.h"
#include "rewrite/functions/compose.h"
#include "rewrite/functions/parts.h"

static Body *named_function(const Node *stage) {
  return node_function(stage, dataset_op_of(stage).kind == STAGE_FILTER ? "predicate" : "f");
}

Body *stage_function(const Node *stage) {
  Body *function = named_function(stage);
  if (!function || node_expected_input_count(stage) != stage->input_count) return NULL;
  return stage_captured_count(stage) < function->arguments.count ? function : NULL;
}

size_t stage_captured_count(const Node *stage) {
  return attr_count(node_attr(stage, STR("Targuments")));
}

bool stage_takes_results_of(const Node *stage, const Body *source) {
  const Body *function = named_function(stage);
  return source->results.count + stage_captured_count(stage) == function->arguments.count &&
         function_feeds(source, function);
}

static bool find_input(const Node *stage, const char *name, size_t *first, size_t *count) {
  return (node_input_range(stage, name, first, count) && *first + *count <= stage->input_count) ||
         node_fail(stage, STATUS_FAILED, "lacks its input '%s'", name);
}

bool stage_set_input(Graph *graph, Node *stage, const char *input, Value value) {
  size_t index, count;
  if (failed(graph->context) || !find_input(stage, input, &index, &count)) return false;
  Node *old = node_input(stage, index).node;
  return node_set_input(graph, stage, index, value) && node_remove_unused(graph, old);
}

static bool list_inputs(const Node *stage, NodeList *inputs) {
  for (uint32_t i = 0; i < stage->input_count; i++)
    vec_push(node_context(stage), inputs, node_input(stage, i).node);
  return !failed(node_context(stage));
}

static bool remove_unused(Graph *graph, NodeList *nodes) {
  while (nodes->count && !failed(graph->context)) node_remove_unused(graph, vec_pop(nodes));
  vec_free(graph->context, nodes);
  return !failed(graph->context);
}

bool stage_change_op(Graph *graph, Node *stage, const char *op) {
  Context *context = graph->context;
  const Op *target = failed(context) ? NULL : graph_op(graph, str_from(op));
  if (!target) return false;
  VEC(Value) inputs = {0};
  size_t first, count;
  for (uint32_t i = 0; i < target->def->input_count; i++) {
    if (!find_input(stage, target->def->inputs[i].name.data, &first, &count)) break;
    for (size_t j = 0; j < count; j++) vec_push(context, &inputs, node_input(stage, first + j));
  }
  NodeList old_inputs = {0};
  list_inputs(stage, &old_inputs);
  node_set_op(graph, stage, target->name);
  node_set_inputs(graph, stage, inputs.items, inputs.count);
  vec_free(context, &inputs);
  return remove_unused(graph, &old_inputs);
}

bool stage_set_map_function(Graph *graph, Node *stage, const Body *function) {
  if (failed(graph->context)) return false;
  Arena arena = {.context = graph->context};
  size_t count = function->results.count;
  Attr *items = ARENA_NEW(&arena, Attr, 2 * count), unknown = attr_shape(&arena, SHAPE_UNKNOWN);
  for (size_t i = 0; items && i < count; i++) {
    items[i] = attr_type(node_type(function->results.items[i], "T"));
    items[count + i] = unknown;
  }
  if (!failed(graph->context)) {
    node_set_function(graph, stage, "f", function);
    node_set_attr(graph, stage, STR("output_types"), attr_list(&arena, items, count));
    node_set_attr(graph, stage, STR("output_shapes"), attr_list(&arena, items + count, count));
  }
  arena_free(&arena);
  return !failed(graph->context);
}

Node *stage_prepend_map(Graph *graph, Node *stage) {
  size_t count = 1 + stage_captured_count(stage);
  Value *inputs = mem_zeroed(graph->context, count, sizeof *inputs);
  for (size_t i = 0; inputs && i < count; i++) inputs[i] = node_input(stage, i);
  Node *map = node_add(graph, (NodeSpec){.op = STR("MapDataset"),
                                         .beside = stage,
                                         .like = stage,
                                         .inputs = inputs,
                                         .input_count = count});
  mem_free(graph->context, inputs);
  node_set_input(graph, stage, 0, node_output(map, 0));
  return failed(graph->context) ? NULL : map;
}

// A call leaves it to its function to say what the elements are. A custom reader that does not say
// gives strings, as TensorFlow's do.
static bool find_structure(Arena *arena, Value dataset, Attr *types, Attr *shapes) {
  BodyList callees = {0};
  const Node *first = dataset.node;
  bool is_found = false;
  for (uint32_t steps = 0; dataset.node && steps < first->body->graph->node_count; steps++) {
    if ((is_found = dataset_structure(arena, dataset, types, shapes))) break;
    if ((is_found = dataset_op_has(dataset_op_of(dataset.node), DATASET_READER))) {
      *types = attr_list(arena, (Attr[]){attr_type(DT_STRING)}, 1);
      *shapes = attr_list(arena, (Attr[]){attr_shape(arena, SHAPE_SCALAR)}, 1);
      break;
    }
    callees.count = 0;
    node_callees(dataset.node, &callees);
    size_t port = (size_t)dataset.port;
    if (callees.count && port < callees.items[0]->results.count)
      dataset = node_input(callees.items[0]->results.items[port], 0);
    else
      dataset =
          node_input(dataset.node, node_has_trait(dataset.node, TRAIT_FORWARDS) ? port : SIZE_MAX);
  }
  vec_free(arena->context, &callees);
  return (is_found ||
          node_fail(first, STATUS_DECLINED, "it does not say what types its elements have")) &&
         !failed(arena->context);
}

Value stage_add(Graph *graph, NodeSpec spec) {
  Arena arena = {.context = graph->context};
  NamedAttr attrs[] = {
      {.name = STR("output_types")}, {.name = STR("output_shapes")}, {.name = {0}}};
  Node *stage = NULL;
  if (!failed(graph->context) &&
      find_structure(&arena, spec.inputs[0], &attrs[0].value, &attrs[1].value)) {
    if (spec.attr_count) attrs[2] = spec.attrs[0];
    spec.attrs = attrs;
    spec.attr_count = 2 + (spec.attr_count > 0);
    spec.beside = spec.inputs[0].node;
    stage = node_add(graph, spec);
  }
  arena_free(&arena);
  return node_output(stage, 0);
}

bool stage_add_options(Graph *graph, Value dataset, Str options) {
  uint32_t first_new = graph->node_count;
  Value added =
      stage_add(graph, (NodeSpec){.op = STR("OptionsDataset"),
                                  INPUTS(dataset),
                                  ATTRS({STR("serialized_options"), attr_string(options)})});
  return value_insert_after(graph, dataset, added, first_new);
}

static Shape with_first_dim(Shape shape, FirstDim change, int64_t size, int64_t *dims) {
  bool takes_one = change != FIRST_DIM_ADDED;
  if (shape.rank < takes_one || shape.rank >= MAX_RANK) return SHAPE_UNKNOWN;
  int rank = 0;
  if (change != FIRST_DIM_DROPPED) dims[rank++] = size;
  for (int i = takes_one; i < shape.rank; i++) dims[rank++] = shape.dims[i];
  return (Shape){rank, dims};
}

bool stage_set_shapes(Graph *graph, Node *stage, Value model, FirstDim change, int64_t size) {
  Arena arena = {.context = graph->context};
  Attr types, shapes = {0}, item;
  if (!failed(graph->context) && find_structure(&arena, model, &types, &shapes)) {
    Attr *items = ARENA_NEW(&arena, Attr, attr_count(shapes) + 1);
    size_t count = 0;
    Shape shape;
    int64_t dims[MAX_RANK];
    for (AttrItems list = attr_items(shapes);
         items && attr_next(&list, &item) && attr_to_shape(&arena, &shape, item);)
      items[count++] = attr_shape(&arena, with_first_dim(shape, change, size, dims));
    if (!failed(graph->context))
      node_set_attr(graph, stage, STR("output_shapes"), attr_list(&arena, items, count));
  }
  arena_free(&arena);
  return !failed(graph->context);
}

bool stage_bypass(Graph *graph, Node *stage) {
  NodeList inputs = {0};
  if (list_inputs(stage, &inputs)) node_bypass(graph, stage, node_input(stage, 0));
  return remove_unused(graph, &inputs);
}

static bool forbid_sloppy_options(Graph *graph, Node *stage) {
  Buffer options = {.context = graph->context};
  bool is_sloppy = false;
  WireField field;
  for (Str rest = node_string(stage, "serialized_options"); wire_next(&rest, &field);) {
    if (field.tag == DATASET_OPTIONS_DETERMINISTIC) {
      is_sloppy = field.value == 0;
      wire_put_value(&options, field.tag, 1);
    } else {
      buffer_append(&options, field.whole);
    }
  }
  if (is_sloppy)
    node_set_attr(graph, stage, STR("serialized_options"), attr_string(buffer_str(&options)));
  buffer_free(&options);
  return is_sloppy;
}

static bool may_be_true(Value value) {
  Arena arena = {.context = node_context(value.node)};
  Tensor tensor;
  bool is_false = value_constant(&arena, &tensor, value) && tensor.dtype == DT_BOOL &&
                  tensor.count == 1 && !tensor_int(&tensor, 0);
  arena_free(&arena);
  return !is_false;
}

// "default" is no promise, since options that are applied later can make it "false".
bool stage_keep_order(Graph *graph, Node *stage) {
  if (node_is(stage, "OptionsDataset")) return forbid_sloppy_options(graph, stage);
  Str deterministic = node_string(stage, "deterministic");
  bool is_sloppy = str_is(deterministic, "false") || node_bool(stage, "sloppy");
  if (deterministic.size)
    node_set_attr(graph, stage, STR("deterministic"), attr_string(STR("true")));
  if (node_bool(stage, "sloppy")) node_set_attr(graph, stage, STR("sloppy"), attr_bool(false));
  Value sloppy = node_named_input(stage, "sloppy");
  if (!sloppy.node || !may_be_true(sloppy)) return is_sloppy;
  return stage_set_input(graph, stage, "sloppy", constant_add_int(graph, stage, DT_BOOL, false));
}
