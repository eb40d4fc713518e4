#include "graph/meta.h"

#include "format/fields.h"
#include "graph/internal.h"
#include "graph/keep.h"
#include "graph/references.h"

#include <stdlib.h>

static void keep_reference(void *data, Str spelling, unsigned reasons, Str *renamed) {
  (void)renamed;
  Graph *graph = data;
  Value value = kept_value(graph, spelling);
  if (!value.node || failed(graph->context) || !keep_for(graph, value, reasons)) return;
  Node *anchor = anchor_of(graph, value.node->name);
  Str *meta_name = &anchor->edits->meta_name;
  if (!str_equal(*meta_name, anchor->name) && raw_save(graph, anchor, meta_name, sizeof *meta_name))
    *meta_name = anchor->name;
}

static void set_flag(Graph *graph, bool *flag, bool value) {
  if (*flag != value && raw_save(graph, NULL, flag, sizeof *flag)) *flag = value;
}

static void pin_function(void *data, Str name) {
  Body *function = graph_function(data, name);
  if (function) set_flag(data, &function->in_object_graph, true);
}

bool meta_keep_references(Graph *graph) {
  visit_references(graph->meta_graph, &(ReferenceVisitor){keep_reference, pin_function, graph},
                   NULL);
  return !failed(graph->context);
}

typedef struct {
  Map anchors; // The renamed ones, by their names in the message.
  Buffer spelling;
} Renaming;

static void rename_reference(void *data, Str spelling, unsigned reasons, Str *renamed) {
  (void)reasons;
  Renaming *renaming = data;
  Spelling parsed = spelling_parse(spelling, false);
  const Node *anchor = map_get(&renaming->anchors, parsed.node);
  if (!anchor) return;
  size_t before = parsed.port == PORT_CONTROL;
  renaming->spelling.size = 0;
  buffer_append(&renaming->spelling, str_take(spelling, before));
  buffer_append(&renaming->spelling, anchor->name);
  buffer_append(&renaming->spelling, str_drop(spelling, before + parsed.node.size));
  *renamed = buffer_str(&renaming->spelling);
}

Str graph_meta(Arena *arena, Graph *graph) {
  Context *context = graph->context;
  Renaming renaming = {.spelling = {.context = context}};
  for (size_t i = 0; i < graph->anchors.count && !failed(context); i++) {
    Node *anchor = graph->anchors.items[i];
    if (node_is_live(anchor) && anchor->edits->meta_name.data &&
        !str_equal(anchor->edits->meta_name, anchor->name))
      map_put(context, &renaming.anchors, anchor->edits->meta_name, anchor);
  }
  Buffer message = {.context = context};
  visit_references(graph->meta_graph, &(ReferenceVisitor){rename_reference, NULL, &renaming},
                   &message);
  Str copy = failed(context) ? (Str){0} : arena_copy(arena, buffer_str(&message));
  buffer_free(&message);
  buffer_free(&renaming.spelling);
  map_free(context, &renaming.anchors);
  return copy;
}

static bool release_references(Graph *graph) {
  for (size_t i = 0; i < graph->anchors.count; i++) {
    Node *anchor = graph->anchors.items[i];
    if (!node_is_live(anchor)) continue;
    // The new message may name the node again, so the name must lead to the right values first.
    if (!anchor_settle(anchor)) return false;
    unsigned reasons = anchor->edits->keep_reasons & (KEEP_ASKED | KEEP_RETVAL);
    if (node_is_placeholder(anchor->inputs[0].producer)) reasons |= KEEP_FED;
    if (!anchor_set_reasons(anchor, reasons)) return false;
  }
  EACH_BODY (body, graph) set_flag(graph, &body->in_object_graph, false);
  return !failed(graph->context);
}

bool graph_set_meta(Graph *graph, Str message) {
  Str copy = failed(graph->context) ? (Str){0} : arena_copy(&graph->arena, message);
  if (!copy.data || !release_references(graph) ||
      !raw_save(graph, NULL, &graph->meta_graph, sizeof copy))
    return false;
  graph->meta_graph = copy;
  set_flag(graph, &graph->meta_is_changed, true);
  return meta_keep_references(graph);
}

typedef struct {
  MapPair pair;
  size_t position;
} PlacedPair;

static int compare_pairs(const void *left, const void *right) {
  const PlacedPair *a = left, *b = right;
  int order = str_compare(a->pair.key, b->pair.key);
  return order ? order : COMPARE(a->position, b->position);
}

// A map's entries in order of key, with the last of each key.
static PlacedPair *sorted_map(Arena *arena, Str message, uint32_t tag, size_t *count) {
  size_t found = 0;
  Str entry;
  for (Str rest = message; wire_next_bytes(&rest, tag, &entry);) found++;
  PlacedPair *pairs = ARENA_NEW(arena, PlacedPair, found);
  *count = 0;
  if (!pairs) return NULL;
  for (size_t i = 0; wire_next_bytes(&message, tag, &entry); i++)
    pairs[i] = (PlacedPair){map_pair(entry), i};
  qsort(pairs, found, sizeof *pairs, compare_pairs);
  for (size_t i = 0; i < found; i++)
    if (i + 1 == found || !str_equal(pairs[i].pair.key, pairs[i + 1].pair.key))
      pairs[(*count)++] = pairs[i];
  return pairs;
}

// Inside a step, the name may be waiting for its Identity.
static Value signature_value(const Graph *graph, Str tensor) {
  Spelling parsed = spelling_parse(tensor, false);
  const Node *anchor = anchor_of(graph, parsed.node);
  if (!anchor) return body_value(graph->main, tensor);
  return anchor->control_count ? node_output(anchor->inputs[0].producer, 0)
                               : node_input(anchor, parsed.port < 0 ? 0 : (size_t)parsed.port);
}

static SignatureTensor *read_tensors(Arena *arena, const Graph *graph, Str signature, uint32_t tag,
                                     size_t *count) {
  const PlacedPair *pairs = sorted_map(arena, signature, tag, count);
  SignatureTensor *tensors = ARENA_NEW(arena, SignatureTensor, *count);
  for (size_t i = 0; tensors && i < *count; i++) {
    Str info = pairs[i].pair.value, name = wire_get_bytes(info, TENSOR_INFO_NAME);
    tensors[i] =
        (SignatureTensor){.key = pairs[i].pair.key,
                          .tensor = name,
                          .value = name.size ? signature_value(graph, name) : (Value){0},
                          .dtype = (DType)(uint32_t)wire_get_value(info, TENSOR_INFO_DTYPE),
                          .shape = SHAPE_UNKNOWN,
                          .message = info};
    Str shape = wire_get_bytes(info, TENSOR_INFO_SHAPE);
    if (shape.data && !shape_decode(arena, &tensors[i].shape, shape) &&
        forgive_bad_data(arena->context))
      tensors[i].shape = SHAPE_UNKNOWN;
  }
  return tensors;
}

Signature *graph_signatures(Arena *arena, Graph *graph, size_t *count) {
  const PlacedPair *pairs =
      sorted_map(arena, graph_meta(arena, graph), META_GRAPH_SIGNATURE, count);
  Signature *signatures = ARENA_NEW(arena, Signature, *count);
  for (size_t i = 0; signatures && i < *count; i++) {
    Signature *signature = &signatures[i];
    Str message = pairs[i].pair.value;
    signature->name = pairs[i].pair.key;
    signature->method = wire_get_bytes(message, SIGNATURE_METHOD);
    signature->inputs =
        read_tensors(arena, graph, message, SIGNATURE_INPUT, &signature->input_count);
    signature->outputs =
        read_tensors(arena, graph, message, SIGNATURE_OUTPUT, &signature->output_count);
  }
  if (!failed(arena->context)) return signatures;
  *count = 0;
  return NULL;
}
