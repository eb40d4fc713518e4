// Turns one signature of a model into a plain graph, with its ends named after the signature's
// keys.
#include "graph/build.h"
#include "graph/document.h"
#include "graph/keep.h"
#include "model/cut.h"
#include "model/narrow.h"
#include "model/signature.h"
#include "model/signature_truth.h"
#include "model/sweep.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

enum { SIGNATURE };

static const ParamSpec params[] = {
    [SIGNATURE] = {"signature", PARAM_STRING, "The signature.", .default_text = "serving_default"},
};

// Another node gives the name up, unless its own is kept.
static void name_end(Graph *graph, Arena *arena, Node *node, Str key) {
  Str name = key_as_node_name(arena, key);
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

static void name_input(Graph *graph, Arena *arena, const SignatureTensor *input) {
  Node *node = input->value.node;
  if (!node_keep_reasons(node))
    name_end(graph, arena, node, input->key);
  else if (!str_equal(node->name, input->key))
    graph_warn(graph, node, "it stands for the key %s, but must keep this name",
               QUOTED(input->key));
}

static void name_output(Graph *graph, Arena *arena, const SignatureTensor *output) {
  Node *node = output->value.node;
  if (output->value.port == 0 && str_equal(node->name, output->key))
    graph_keep(graph, node->name);
  else if ((node = identity_add(graph, output->value, (Str){0})))
    name_end(graph, arena, node, output->key);
}

// A signature may feed any tensor, as when it takes features that another signature parses.
static void cut_inputs(Graph *graph, Signature *signature) {
  for (size_t i = 0; i < signature->input_count && !failed(graph->context); i++) {
    SignatureTensor *input = &signature->inputs[i];
    Value old = input->value;
    Shape shape = input->shape.rank < 0 ? value_shape(old) : input->shape;
    input->value = node_output(cut_at(graph, old, shape), 0);
    for (size_t j = 0; input->value.node != old.node && j < signature->output_count; j++)
      if (value_equal(signature->outputs[j].value, old)) signature->outputs[j].value = input->value;
  }
}

static Signature find_ends(Graph *graph, Arena *arena, Str name) {
  size_t count;
  const Signature *all = graph_signatures(arena, graph, &count);
  const Signature *found = signature_named(all, count, name);
  Signature ends = found ? signature_flatten(arena, graph, found) : (Signature){0};
  for (size_t i = 0; i < ends.input_count; i++)
    find_main_value(graph, ends.inputs[i].tensor, "signature's input");
  for (size_t i = 0; i < ends.output_count; i++)
    find_main_value(graph, ends.outputs[i].tensor, "signature's output");
  return ends;
}

static bool extract(Graph *graph, Tree *meta, Str name) {
  Context *context = graph->context;
  bool needs_checkpoint = false;
  meta_keep_signature(graph, meta, name);
  meta_unwrap(graph, meta, &needs_checkpoint);
  if (needs_checkpoint)
    fail(context, STATUS_DECLINED, "signature %s reads variables: run freeze_variables first",
         QUOTED(name));
  Signature ends = find_ends(graph, meta->arena, name);
  meta_drop_checkpoint(meta);
  tree_clear(meta, META_GRAPH_SIGNATURE);
  if (meta_store(graph, meta)) cut_inputs(graph, &ends);
  for (size_t i = 0; i < ends.input_count && !failed(context); i++)
    name_input(graph, meta->arena, &ends.inputs[i]);
  for (size_t i = 0; i < ends.output_count && !failed(context); i++)
    name_output(graph, meta->arena, &ends.outputs[i]);
  return !failed(context) && sweep_main_graph(graph) && sweep_functions(graph, false);
}

static bool run(Graph *graph, const Param *values) {
  if (graph->document->target != CONTAINER_GRAPH_DEF)
    return fail(graph->context, STATUS_DECLINED, "its result is a plain graph: write a .pb file");
  if (!graph_is_written(graph)) return true;
  Arena arena = {.context = graph->context};
  AsLoaded loaded = {.edited = graph};
  signatures_follow_edits(graph, &loaded);
  as_loaded_free(&loaded);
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
