#include "model/python_function.h"

#include "graph/build.h"
#include "graph/function.h"
#include "model/narrow.h"
#include "model/objects.h"
#include "model/signature_edit.h"
#include "model/structure.h"
#include "shapes/shapes.h"

#include <stdlib.h>

// A value of the main graph that the function takes as an argument.
typedef struct Argument {
  Value outer;
  Node *node;
  struct Argument *next; // For another output of the same node.
} Argument;

typedef struct {
  Graph *graph;
  Arena *arena;
  Signature flat;
  Body *function;
  Argument **arguments; // By node id,
  Node **copies;        // as is this.
  NodeList captures, nodes;
} Outline;

static void add_argument(Outline *outline, Value outer, Str name, Shape shape) {
  Graph *graph = outline->graph;
  Argument *argument = ARENA_NEW(outline->arena, Argument, 1);
  DType dtype = value_dtype(outer);
  Node *node = function_add_argument(graph, outline->function, name, dtype);
  if (!node) return;
  *argument = (Argument){outer, node, outline->arguments[outer.node->id]};
  outline->arguments[outer.node->id] = argument;
  node_set_attr(graph, node, STR("_user_specified_name"), attr_string(name));
  if (dtype != DT_RESOURCE)
    node_set_attr(graph, node, STR("_output_shapes"),
                  attr_list(outline->arena, (Attr[]){attr_shape(outline->arena, shape)}, 1));
}

static Value inner_value(const Outline *outline, Value outer) {
  bool is_control = outer.port == PORT_CONTROL;
  for (const Argument *argument = outline->arguments[outer.node->id]; argument;
       argument = argument->next)
    if (is_control ? !outline->copies[outer.node->id] : argument->outer.port == outer.port)
      return node_output(argument->node, is_control ? PORT_CONTROL : 0);
  return node_output(outline->copies[outer.node->id], outer.port);
}

// The walk stops at what Python passes, as it does at the inputs.
static void list_nodes(Outline *outline, const uint64_t *objects) {
  Graph *graph = outline->graph;
  NodeList *captures = &outline->captures;
  signature_nodes(graph, &outline->flat, captures);
  Signature cut = outline->flat;
  cut.inputs = ARENA_NEW(outline->arena, SignatureTensor, cut.input_count + captures->count + 1);
  if (!cut.inputs) return;
  memcpy(cut.inputs, outline->flat.inputs, cut.input_count * sizeof *cut.inputs);
  size_t count = 0;
  for (size_t i = 0; i < captures->count; i++)
    if (objects[captures->items[i]->id]) {
      captures->items[count++] = captures->items[i];
      cut.inputs[cut.input_count++].value = node_output(captures->items[i], 0);
    }
  captures->count = count;
  signature_nodes(graph, &cut, &outline->nodes);
}

// Inlining brings the nodes that make tables out of their functions. A copy names the same table.
static bool is_made_in_a_function(const Node *state, Graph *original) {
  for (Body *body = graph_next_body(original->main); body; body = graph_next_body(body))
    EACH_NODE (node, body)
      if (str_equal(node->op->name, state->op->name) && nodes_compute_alike(node, state))
        return true;
  return false;
}

static void check_state(const Outline *outline, AsLoaded *loaded) {
  for (size_t i = 0; i < outline->nodes.count && keep_going(outline->graph->context); i++) {
    const Node *node = outline->nodes.items[i];
    if (node_must_be_fed(node) || (node_holds_state(node) && as_loaded(loaded) &&
                                   !is_made_in_a_function(node, loaded->graph)))
      fail(outline->graph->context, STATUS_DECLINED, "no Python object stands for %s", LABEL(node));
  }
}

// The nodes come first and their edges after, since the main graph may have cycles.
static void copy_nodes(Outline *outline) {
  Graph *graph = outline->graph;
  for (size_t i = outline->nodes.count; i-- > 0 && keep_going(graph->context);) {
    const Node *node = outline->nodes.items[i];
    const Value *gaps = ARENA_NEW(outline->arena, Value, node->input_count + 1);
    outline->copies[node->id] =
        node_clone(graph, outline->function, node, node->name, gaps, node->input_count);
  }
  for (size_t i = 0; i < outline->nodes.count && keep_going(graph->context); i++) {
    const Node *node = outline->nodes.items[i];
    Node *copy = outline->copies[node->id];
    for (uint32_t j = 0; j < node_edge_count(node); j++) {
      Value input = inner_value(outline, edge_value(&node->inputs[j]));
      if (j < node->input_count)
        node_set_input(graph, copy, j, input);
      else
        node_add_control_input(graph, copy, input.node);
    }
    if (node_has_effects(node)) function_add_control_result(graph, outline->function, copy);
  }
}

typedef struct {
  Str parameter;
  SignatureTensor tensor;
} Parameter;

// Python passes keyword arguments in the order of their names.
static Parameter *sorted_parameters(Outline *outline) {
  const Signature *flat = &outline->flat;
  Parameter *parameters = ARENA_NEW(outline->arena, Parameter, flat->input_count + 1);
  for (size_t i = 0; parameters && i < flat->input_count; i++)
    parameters[i] =
        (Parameter){python_parameter(outline->arena, flat->inputs[i].key), flat->inputs[i]};
  if (failed(outline->graph->context)) return NULL;
  qsort(parameters, flat->input_count, sizeof *parameters, str_compare_items);
  return parameters;
}

static void add_inputs(Outline *outline, SignatureObject object) {
  const Parameter *parameters = sorted_parameters(outline);
  Tree *keywords = structure_add_arguments(tree_add(object.concrete, CONCRETE_INPUTS, STR("")));
  for (size_t i = 0; i < outline->flat.input_count && !failed(outline->graph->context); i++) {
    const SignatureTensor *input = &parameters[i].tensor;
    add_argument(outline, input->value, input->key, input->shape);
    tree_add(object.bare, BARE_FUNCTION_KEYWORD, input->key);
    structure_describe(tree_insert(keywords, DICT_VALUE_FIELDS, parameters[i].parameter), input);
  }
  if (outline->flat.input_count == 1)
    tree_set_number(object.bare, SAVED_BARE_CONCRETE_FUNCTION_ALLOWED_POSITIONAL_ARGUMENTS, 1);
}

static void add_captures(Outline *outline, SignatureObject object, const uint64_t *objects) {
  for (size_t i = 0; i < outline->captures.count && !failed(outline->graph->context); i++) {
    Value value = node_output(outline->captures.items[i], 0);
    add_argument(outline, value, value.node->name, value_shape(value));
    objects_add_capture(object.concrete, objects[value.node->id] - 1);
  }
}

static void add_outputs(Outline *outline, SignatureObject object, const Signature *signature) {
  for (size_t i = 0; i < outline->flat.output_count && !failed(outline->graph->context); i++) {
    const SignatureTensor *output = &outline->flat.outputs[i];
    function_add_result(outline->graph, outline->function, output->key,
                        inner_value(outline, output->value));
  }
  Tree *dict =
      tree_add(tree_add(object.concrete, CONCRETE_OUTPUTS, STR("")), STRUCTURE_DICT, STR(""));
  for (size_t i = 0; i < signature->output_count; i++)
    structure_describe(tree_insert(dict, DICT_VALUE_FIELDS, signature->outputs[i].key),
                       &signature->outputs[i]);
}

static bool check_ends(const Outline *outline) {
  const Signature *flat = &outline->flat;
  for (size_t i = 0; i < flat->input_count + flat->output_count; i++) {
    const SignatureTensor *end =
        i < flat->input_count ? &flat->inputs[i] : &flat->outputs[i - flat->input_count];
    if (!end->value.node)
      return fail(outline->graph->context, STATUS_DECLINED, "%s names no value", QUOTED(end->key));
  }
  return !failed(outline->graph->context);
}

bool python_function_make(Graph *graph, Tree *meta, const Signature *signature,
                          const uint64_t *objects, AsLoaded *loaded) {
  Arena *arena = meta->arena;
  Outline outline = {graph, arena, .flat = signature_flatten(arena, graph, signature)};
  outline.arguments = ARENA_NEW(arena, Argument *, graph->node_count + 1);
  outline.copies = ARENA_NEW(arena, Node *, graph->node_count + 1);
  if (check_ends(&outline)) list_nodes(&outline, objects);
  check_state(&outline, loaded);
  Str name = python_parameter(arena, signature->name);
  outline.function = function_add(
      graph, arena_format(arena, "__inference_signature_%.*s", (int)name.size, name.data));
  if (outline.function) {
    SignatureObject object = objects_replace_signature(meta, signature->name, outline.function);
    add_inputs(&outline, object);
    add_captures(&outline, object, objects);
    copy_nodes(&outline);
    add_outputs(&outline, object, signature);
  }
  vec_free(graph->context, &outline.captures);
  vec_free(graph->context, &outline.nodes);
  return !failed(graph->context);
}
