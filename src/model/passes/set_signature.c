// Says which values of the main graph a signature takes and gives.
#include "graph/document.h"
#include "model/cut.h"
#include "model/signature_edit.h"
#include "rewrite/pass.h"

enum { SIGNATURE, INPUTS, OUTPUTS };

static const ParamSpec params[] = {
    [SIGNATURE] = {"signature", PARAM_STRING, "Its name.", .default_text = "serving_default"},
    [INPUTS] = {"inputs", PARAM_LIST,
                "Each is KEY=VALUE, or a VALUE that is its own key. By default, the placeholders "
                "that the outputs need.",
                .is_optional = true},
    [OUTPUTS] = {"outputs", PARAM_LIST, "Likewise. By default they stay as they are.",
                 .is_optional = true},
};

typedef struct {
  Graph *graph;
  Arena arena;
  const Signature *signatures, *own;
  size_t signature_count;
} Request;

static Value value_of_key(const Signature *signature, Str key, bool is_input) {
  if (!signature) return (Value){0};
  const SignatureTensor *tensor =
      is_input ? signature_tensor(signature->inputs, signature->input_count, key)
               : signature_tensor(signature->outputs, signature->output_count, key);
  return tensor ? tensor->value : (Value){0};
}

// A name is a key of this signature or of the serving one, or else a value of the main graph.
static Value find_value(const Request *request, Str name, bool is_input) {
  Value value = value_of_key(request->own, name, is_input);
  if (!value.node && !body_value(request->graph->main, name).node)
    value = value_of_key(
        signature_named(request->signatures, request->signature_count, DEFAULT_SIGNATURE), name,
        is_input);
  return value.node ? value : find_main_value(request->graph, name, is_input ? "input" : "output");
}

static SignatureEnds read_ends(Request *request, const Param *list, bool is_input) {
  SignatureEnd *ends =
      list->is_set ? ARENA_NEW(&request->arena, SignatureEnd, list->item_count + 1) : NULL;
  for (size_t i = 0; ends && i < list->item_count; i++) {
    Str item = list->items[i];
    size_t sign = str_find_last(item, '=');
    Str name = sign < item.size ? str_trim(str_drop(item, sign + 1), STR(" ")) : item;
    Str key = str_trim(str_take(item, sign), STR(" "));
    if (sign == item.size && str_ends_with(key, STR(":0"))) key.size -= 2;
    ends[i] = (SignatureEnd){key, find_value(request, name, is_input)};
  }
  return (SignatureEnds){ends, list->item_count};
}

static bool run(Graph *graph, const Param *values) {
  Str name = values[SIGNATURE].text;
  Request request = {graph, .arena = {.context = graph->context}};
  request.signatures = graph_signatures(&request.arena, graph, &request.signature_count);
  request.own = signature_named(request.signatures, request.signature_count, name);
  // Of several MetaGraphs, those that have the signature change, or else the serving one.
  if (request.own
          ? graph_is_written(graph)
          : graph == document_main_graph(graph->document) && !signature_is_elsewhere(graph, name)) {
    SignatureEnds inputs = read_ends(&request, &values[INPUTS], true);
    SignatureEnds outputs = read_ends(&request, &values[OUTPUTS], false);
    if (!failed(graph->context)) signature_set(graph, name, inputs, outputs);
  }
  arena_free(&request.arena);
  return !failed(graph->context);
}

const Pass pass_set_signature = {
    .name = "set_signature",
    .doc = "Adds a signature to a model or a plain graph, or replaces one. A value is one of the "
           "main graph, or a key that the signature has.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
