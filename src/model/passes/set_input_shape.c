// Gives an input another shape, and takes back all that the model declares about the old one.
#include "graph/edit.h"
#include "graph/meta.h"
#include "model/declared_shapes.h"
#include "model/objects.h"
#include "model/resize/resize.h"
#include "model/signature.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

enum { INPUT, SHAPE, CHECK };

static const ParamSpec params[] = {
    [INPUT] = {"input", PARAM_STRING,
               .doc = "A placeholder's name, or the key of a signature's input."},
    [SHAPE] = {"shape", PARAM_STRING,
               .doc = "Sizes between commas, with -1 or ? for an open one. [] is a scalar, and * "
                      "any shape."},
    [CHECK] = {"check", PARAM_BOOLEAN,
               "With false, a size that was fixed changes only where it is declared, and the model "
               "is not run.",
               .default_text = "true"},
};

typedef struct {
  Graph *graph;
  Arena arena;
  Shape shape;
  Tree *meta;
  const Signature *signatures;
  size_t signature_count;
  NodeList placeholders;
  size_t named_count; // The placeholders after these only share their batch size.
  bool checks;
  NodeList arguments; // What stands for them in the functions that tf.saved_model.load calls.
  VEC(Shape) argument_shapes;
} Reshaping;

static bool parse_shape(Arena *arena, Shape *shape, Str text) {
  Str rest = str_trim(text, STR(" []()"));
  int64_t *dims = ARENA_NEW(arena, int64_t, MAX_RANK);
  *shape = str_is(rest, "*") ? SHAPE_UNKNOWN : (Shape){0, dims};
  for (; dims && shape->rank >= 0 && rest.size; shape->rank++) {
    Str size = str_trim(str_split(&rest, ','), STR(" "));
    if (str_is(size, "?") || str_is(size, "None")) size = STR("-1");
    if (shape->rank == MAX_RANK || !str_to_int(size, &dims[shape->rank]) || dims[shape->rank] < -1)
      return fail(arena->context, STATUS_USAGE,
                  "%s is not a shape: give sizes between commas, as in 1,224,224,3 or -1,10",
                  QUOTED(text));
  }
  return dims != NULL;
}

static bool add_placeholder(Reshaping *reshaping, Node *node) {
  if (!node_is_placeholder(node))
    return node_fail(node, STATUS_DECLINED,
                     "it is not a placeholder; prune with -D inputs= makes it one");
  return vec_push(reshaping->graph->context, &reshaping->placeholders, node);
}

static bool find_placeholders(Reshaping *reshaping, Str input) {
  Graph *graph = reshaping->graph;
  Suggestion suggestion = {.wanted = input};
  for (size_t i = 0; i < reshaping->signature_count; i++) {
    const Signature *signature = &reshaping->signatures[i];
    for (size_t j = 0; j < signature->input_count; j++) {
      const SignatureTensor *tensor = &signature->inputs[j];
      suggestion_offer(&suggestion, tensor->key);
      if (str_equal(tensor->key, input) && tensor->value.node)
        add_placeholder(reshaping, tensor->value.node);
    }
  }
  if (reshaping->placeholders.count || failed(graph->context)) return !failed(graph->context);
  Node *node = body_value(graph->main, input).node;
  if (node) return add_placeholder(reshaping, node);
  EACH_NODE (other, graph->main)
    if (node_is_placeholder(other)) suggestion_offer(&suggestion, other->name);
  return fail(graph->context, STATUS_FAILED, "there is no input %s%s", QUOTED(input),
              HINT(&suggestion));
}

static size_t position_of(const Reshaping *reshaping, const Node *node) {
  size_t at = 0;
  while (at < reshaping->placeholders.count && reshaping->placeholders.items[at] != node) at++;
  return at;
}

static bool is_chosen(const Reshaping *reshaping, const Node *node) {
  return position_of(reshaping, node) < reshaping->placeholders.count;
}

static Shape declared_shape(Node *placeholder) {
  return value_shape(node_output(placeholder, 0));
}

static int64_t new_size(const Reshaping *reshaping, int axis) {
  return reshaping->shape.rank < 0 ? DIM_UNKNOWN : reshaping->shape.dims[axis];
}

static Shape new_shape(Reshaping *reshaping, Node *placeholder) {
  Shape shape = reshaping->shape;
  if (position_of(reshaping, placeholder) >= reshaping->named_count &&
      shape_copy(&reshaping->arena, &shape, declared_shape(placeholder)))
    ((int64_t *)shape.dims)[0] = new_size(reshaping, 0);
  return shape;
}

static bool takes_input(const Signature *signature, const Node *placeholder) {
  for (size_t i = 0; i < signature->input_count; i++)
    if (signature->inputs[i].value.node == placeholder) return true;
  return false;
}

static bool resize_axis(Reshaping *reshaping, Node *placeholder, int axis) {
  NodeList inputs = {0};
  Context *context = reshaping->graph->context;
  AxisChange change = {
      .inputs = &inputs, axis, declared_shape(placeholder).dims[axis], new_size(reshaping, axis)};
  // An input of any shape promises nothing about the sizes that the model can take.
  change.may_raise = axis > 0 && reshaping->shape.rank < 0;
  if (change.old_size <= 0 || change.old_size == change.new_size) return true;
  (void)vec_push(context, &inputs, placeholder);
  for (size_t i = 0; i < reshaping->signature_count && !failed(context); i++) {
    if (!takes_input(&reshaping->signatures[i], placeholder)) continue;
    change.signature = reshaping->signatures[i].name;
    model_resize_axis(reshaping->graph, &change);
  }
  if (!change.signature.data && !failed(context)) model_resize_axis(reshaping->graph, &change);
  for (size_t i = 0; i < inputs.count && !failed(context); i++)
    if (!is_chosen(reshaping, inputs.items[i]) && add_placeholder(reshaping, inputs.items[i]))
      graph_note(reshaping->graph, inputs.items[i], "it has the same batch, so it changes too");
  vec_free(context, &inputs);
  if (context->status != STATUS_DECLINED) return !failed(context);
  return fail_within(context, "axis %d of %s must keep the size %lld (-D check=false forces it)",
                     axis, QUOTED(placeholder->name), (long long)change.old_size);
}

// The batch comes last, as the other axes are followed through the model as it was traced.
static bool resize_fixed_axes(Reshaping *reshaping, Node *placeholder) {
  Shape old = declared_shape(placeholder);
  if (reshaping->shape.rank >= 0 && old.rank >= 0 && reshaping->shape.rank != old.rank)
    return model_check_new_rank(reshaping->graph, placeholder, reshaping->shape);
  for (int axis = old.rank; axis-- > 0;)
    if (!resize_axis(reshaping, placeholder, axis)) return false;
  return true;
}

static void reshape_python_input(Reshaping *reshaping, Str signature, Str key, Shape chosen) {
  Context *context = reshaping->graph->context;
  Str shape = shape_encode(&reshaping->arena, chosen);
  SignatureObject object = objects_signature(reshaping->graph, reshaping->meta, signature);
  structure_set_shape(tree_get(object.concrete, CONCRETE_INPUTS), key, shape);
  structure_set_shape(tree_get(tree_get(object.bare, BARE_FUNCTION_SPEC), FUNCTION_SPEC_INPUTS),
                      key, shape);
  size_t position = 0;
  EACH_FIELD (keyword, object.bare, BARE_FUNCTION_KEYWORD) {
    if (str_equal(keyword->bytes, key) && position < object.function->arguments.count) {
      (void)vec_push(context, &reshaping->arguments, object.function->arguments.items[position]);
      (void)vec_push(context, &reshaping->argument_shapes, chosen);
    }
    position++;
  }
}

static Tree *tensor_info(Reshaping *reshaping, Str signature, uint32_t side, Str key) {
  return tree_lookup(tree_lookup(reshaping->meta, META_GRAPH_SIGNATURE, signature), side, key);
}

static void describe_inputs(Reshaping *reshaping, const Signature *signature) {
  for (size_t i = 0; i < signature->input_count; i++) {
    Str key = signature->inputs[i].key;
    if (!is_chosen(reshaping, signature->inputs[i].value.node)) continue;
    Shape shape = new_shape(reshaping, signature->inputs[i].value.node);
    tree_set(tensor_info(reshaping, signature->name, SIGNATURE_INPUT, key), TENSOR_INFO_SHAPE,
             shape_encode(&reshaping->arena, shape));
    reshape_python_input(reshaping, signature->name, key, shape);
  }
}

static void describe_outputs(Reshaping *reshaping, const Signature *signature,
                             const bool *is_reached) {
  SignatureObject object = objects_signature(reshaping->graph, reshaping->meta, signature->name);
  for (size_t i = 0; i < signature->output_count; i++) {
    const SignatureTensor *output = &signature->outputs[i];
    if (!output->value.node || !is_reached[output->value.node->id]) continue;
    Str shape = shape_encode(&reshaping->arena, value_shape(output->value));
    tree_set(tensor_info(reshaping, signature->name, SIGNATURE_OUTPUT, output->key),
             TENSOR_INFO_SHAPE, shape);
    structure_set_shape(tree_get(object.concrete, CONCRETE_OUTPUTS), output->key, shape);
  }
}

// Whether all that held for the old shape holds for the new one.
static bool only_narrows(const Reshaping *reshaping) {
  Shape shape = reshaping->shape;
  for (size_t i = 0; i < reshaping->named_count; i++) {
    Shape old = declared_shape(reshaping->placeholders.items[i]);
    if (old.rank >= 0 && old.rank != shape.rank) return false;
    for (int axis = 0; axis < old.rank; axis++)
      if (old.dims[axis] >= 0 && old.dims[axis] != shape.dims[axis]) return false;
  }
  return true;
}

static void set_shapes(Reshaping *reshaping) {
  Graph *graph = reshaping->graph;
  for (size_t i = 0; i < reshaping->placeholders.count; i++) {
    Node *placeholder = reshaping->placeholders.items[i];
    node_set_attr(graph, placeholder, STR("shape"),
                  attr_shape(&reshaping->arena, new_shape(reshaping, placeholder)));
    node_remove_attr(graph, placeholder, STR("_output_shapes"));
  }
  for (size_t i = 0; i < reshaping->arguments.count; i++) {
    const Node *argument = reshaping->arguments.items[i];
    const NodeList *all = &argument->body->arguments;
    bool *is_this = ARENA_NEW(&reshaping->arena, bool, all->count);
    for (size_t j = 0; is_this && j < all->count; j++) is_this[j] = all->items[j] == argument;
    if (is_this)
      declare_argument_shapes(graph, argument->body, is_this, reshaping->argument_shapes.items[i]);
  }
}

static bool *find_conflicts(Reshaping *reshaping, const bool *is_reached) {
  bool *has_conflict = ARENA_NEW(&reshaping->arena, bool, reshaping->graph->node_count + 1);
  EACH_NODE (node, reshaping->graph->main)
    if (has_conflict && is_reached[node->id])
      has_conflict[node->id] = node_shape_conflict(node).text;
  return has_conflict;
}

static bool check_new_conflicts(Reshaping *reshaping, const bool *is_reached,
                                const bool *had_conflict) {
  EACH_NODE (node, reshaping->graph->main) {
    if (!is_reached[node->id] || had_conflict[node->id]) continue;
    ShapeConflict conflict = node_shape_conflict(node);
    if (conflict.text)
      return node_fail(conflict.origin, STATUS_DECLINED, "it cannot take the new shape: %s",
                       conflict.text);
  }
  return !failed(reshaping->graph->context);
}

// TensorFlow may swap such a function for another, which still has the old sizes.
static void forget_alternatives(Graph *graph, const bool *is_reached) {
  EACH_BODY (body, graph)
    for (size_t i = 0; i < body->arguments.count; i++)
      if (is_reached[body->arguments.items[i]->id]) {
        node_remove_attr(graph, body->header, STR("api_implements"));
        node_remove_attr(graph, body->header, STR("api_preferred_device"));
      }
}

static bool reshape(Reshaping *reshaping) {
  Graph *graph = reshaping->graph;
  reshaping->named_count = reshaping->placeholders.count;
  bool changes_fixed_size = !only_narrows(reshaping);
  for (size_t i = 0; reshaping->checks && i < reshaping->named_count; i++)
    if (!resize_fixed_axes(reshaping, reshaping->placeholders.items[i])) return false;
  for (size_t i = 0; i < reshaping->signature_count; i++)
    describe_inputs(reshaping, &reshaping->signatures[i]);
  bool *is_reached = ARENA_NEW(&reshaping->arena, bool, graph->node_count + 1);
  if (!mark_dependent_shapes(graph, &reshaping->placeholders, is_reached) ||
      !mark_dependent_shapes(graph, &reshaping->arguments, is_reached))
    return false;
  const bool *had_conflict = find_conflicts(reshaping, is_reached);
  if (changes_fixed_size) {
    forget_marked_shapes(graph, is_reached);
    forget_alternatives(graph, is_reached);
  }
  if (changes_fixed_size && !reshaping->checks)
    graph_warn(graph, reshaping->placeholders.items[0],
               "a size that was fixed has changed, and TensorFlow may have written the old one "
               "into constants; check the model's results");
  set_shapes(reshaping);
  if (failed(graph->context) || !check_new_conflicts(reshaping, is_reached, had_conflict))
    return false;
  for (size_t i = 0; i < reshaping->signature_count; i++)
    describe_outputs(reshaping, &reshaping->signatures[i], is_reached);
  return meta_store(graph, reshaping->meta);
}

static bool run(Graph *graph, const Param *values) {
  Reshaping reshaping = {graph, .arena = {.context = graph->context},
                         .checks = values[CHECK].boolean};
  reshaping.meta = meta_open(&reshaping.arena, graph);
  reshaping.signatures = graph_signatures(&reshaping.arena, graph, &reshaping.signature_count);
  if (parse_shape(&reshaping.arena, &reshaping.shape, values[SHAPE].text) &&
      graph_is_written(graph) && find_placeholders(&reshaping, values[INPUT].text))
    reshape(&reshaping);
  vec_free(graph->context, &reshaping.placeholders);
  vec_free(graph->context, &reshaping.arguments);
  vec_free(graph->context, &reshaping.argument_shapes);
  arena_free(&reshaping.arena);
  return !failed(graph->context);
}

const Pass pass_set_input_shape = {
    .name = "set_input_shape",
    .doc =
        "Gives an input another shape, in the graph and in the signatures. A new batch size is "
        "carried through the constants that hold the old one, and the model is run to see that a "
        "batch gives what its rows give alone. It declines when it cannot show that.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true, // It drops the outdated ones itself, within functions too.
    .run = run,
};
