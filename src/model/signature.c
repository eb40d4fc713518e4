#include "model/signature.h"

#include "graph/document.h"
#include "shapes/shapes.h"

enum { MOST_LISTED_SIGNATURES = 8 };

Tree *meta_open(Arena *arena, Graph *graph) {
  return failed(graph->context) ? NULL : tree_parse(arena, graph_meta(arena, graph));
}

Tree *meta_open_settled(Arena *arena, Graph *graph) {
  graph_set_meta(graph, graph_meta(arena, graph));
  return meta_open(arena, graph);
}

bool meta_store(Graph *graph, const Tree *meta) {
  if (failed(graph->context)) return false;
  Str message = tree_encode(meta);
  if (str_equal(message, graph_meta(meta->arena, graph))) return !failed(graph->context);
  return graph_set_meta(graph, message);
}

Node *meta_node(const Graph *graph, Str spelling) {
  if (str_starts_with(spelling, STR("^"))) spelling = str_drop(spelling, 1);
  return body_node(graph->main, str_split(&spelling, ':'));
}

bool graph_is_written(const Graph *graph) {
  return graph->document->target == CONTAINER_SAVED_MODEL ||
         graph == document_main_graph(graph->document);
}

Tree *signature_find(Graph *graph, Tree *meta, Str name) {
  Tree *signature = tree_lookup(meta, META_GRAPH_SIGNATURE, name);
  if (signature || failed(graph->context)) return signature;
  Buffer others = {.context = graph->context};
  size_t count = 0;
  EACH_FIELD (entry, meta, META_GRAPH_SIGNATURE) {
    Str other = tree_string(entry, MAP_KEY);
    if (!str_equal(other, INIT_SIGNATURE) && ++count <= MOST_LISTED_SIGNATURES)
      buffer_format(&others, "%s%s", count > 1 ? ", " : "", QUOTED(other));
  }
  if (count == 0) buffer_append(&others, STR("none"));
  if (count > MOST_LISTED_SIGNATURES) buffer_append(&others, STR(" and more"));
  fail(graph->context, STATUS_FAILED, "there is no signature %s; the model has %.*s", QUOTED(name),
       (int)others.size, others.data);
  buffer_free(&others);
  return NULL;
}

static bool has_signature(const Graph *graph, Str name) {
  for (Str rest = graph->meta_graph, entry; wire_next_bytes(&rest, META_GRAPH_SIGNATURE, &entry);)
    if (str_equal(map_pair(entry).key, name)) return true;
  return false;
}

bool signature_is_elsewhere(Graph *graph, Str name) {
  const Document *document = graph->document;
  if (document->target != CONTAINER_SAVED_MODEL || has_signature(graph, name)) return false;
  for (size_t i = 0; i < document->graphs.count; i++)
    if (has_signature(document->graphs.items[i], name)) return true;
  return false;
}

const Signature *signature_named(const Signature *signatures, size_t count, Str name) {
  for (size_t i = 0; i < count; i++)
    if (str_equal(signatures[i].name, name)) return &signatures[i];
  return NULL;
}

const SignatureTensor *signature_tensor(const SignatureTensor *tensors, size_t count, Str key) {
  for (size_t i = 0; i < count; i++)
    if (str_equal(tensors[i].key, key)) return &tensors[i];
  return NULL;
}

typedef struct {
  Arena *arena;
  const Graph *graph;
  VEC(SignatureTensor) parts;
} Flattening;

static void add_part(Flattening *flat, Str key, Str suffix, Str spelling, Str info) {
  SignatureTensor part = {.key = arena_format(flat->arena, "%.*s_%.*s", (int)key.size, key.data,
                                              (int)suffix.size, suffix.data),
                          .tensor = spelling,
                          .value = body_value(flat->graph->main, spelling),
                          .dtype = (DType)wire_get_value(info, TENSOR_INFO_DTYPE),
                          .shape = SHAPE_UNKNOWN,
                          .message = info};
  Str shape = wire_get_bytes(info, TENSOR_INFO_SHAPE);
  if (shape.data) shape_decode(flat->arena, &part.shape, shape);
  (void)vec_push(flat->graph->context, &flat->parts, part);
}

static void add_parts(Flattening *flat, const SignatureTensor *tensor) {
  static const struct {
    const char *suffix;
    uint32_t tag;
  } sparse_parts[] = {{"indices", COO_SPARSE_INDICES_TENSOR_NAME},
                      {"values", COO_SPARSE_VALUES_TENSOR_NAME},
                      {"dense_shape", COO_SPARSE_DENSE_SHAPE_TENSOR_NAME}};
  if (tensor->tensor.size) (void)vec_push(flat->graph->context, &flat->parts, *tensor);
  Str sparse = wire_get_bytes(tensor->message, TENSOR_INFO_SPARSE), part;
  for (size_t i = 0; sparse.data && i < COUNT_OF(sparse_parts); i++)
    add_part(flat, tensor->key, str_from(sparse_parts[i].suffix),
             wire_get_bytes(sparse, sparse_parts[i].tag), (Str){0});
  Str composite = wire_get_bytes(tensor->message, TENSOR_INFO_COMPOSITE);
  for (int i = 0; wire_next_bytes(&composite, COMPOSITE_COMPONENT, &part); i++)
    add_part(flat, tensor->key, arena_format(flat->arena, "component_%d", i),
             wire_get_bytes(part, TENSOR_INFO_NAME), part);
}

static SignatureTensor *flatten(Arena *arena, const Graph *graph, const SignatureTensor *tensors,
                                size_t *count) {
  Flattening flat = {arena, .graph = graph};
  for (size_t i = 0; i < *count; i++) add_parts(&flat, &tensors[i]);
  SignatureTensor *parts = ARENA_NEW(arena, SignatureTensor, flat.parts.count + 1);
  *count = failed(graph->context) ? 0 : flat.parts.count;
  for (size_t i = 0; i < *count; i++) parts[i] = flat.parts.items[i];
  vec_free(graph->context, &flat.parts);
  return parts;
}

Signature signature_flatten(Arena *arena, const Graph *graph, const Signature *signature) {
  Signature flat = *signature;
  flat.inputs = flatten(arena, graph, signature->inputs, &flat.input_count);
  flat.outputs = flatten(arena, graph, signature->outputs, &flat.output_count);
  return flat;
}

enum { IS_FED = 1 << 0, IS_LISTED = 1 << 1 };

static void list_producer(const Signature *signature, Value value, uint8_t *marks,
                          NodeList *nodes) {
  if (!value.node || (marks[value.node->id] & IS_LISTED)) return;
  if (marks[value.node->id] & IS_FED) {
    if (value.port == PORT_CONTROL || node_output_count(value.node) == 1) return;
    for (size_t i = 0; i < signature->input_count; i++)
      if (value_equal(signature->inputs[i].value, value)) return;
  }
  if (vec_push(node_context(value.node), nodes, value.node)) marks[value.node->id] |= IS_LISTED;
}

bool signature_nodes(const Graph *graph, const Signature *signature, NodeList *nodes) {
  uint8_t *marks = mem_zeroed(graph->context, graph->node_count + 1, sizeof *marks);
  if (!marks) return false;
  size_t next = nodes->count;
  for (size_t i = 0; i < signature->input_count; i++)
    if (signature->inputs[i].value.node) marks[signature->inputs[i].value.node->id] = IS_FED;
  for (size_t i = 0; i < signature->output_count; i++)
    list_producer(signature, signature->outputs[i].value, marks, nodes);
  for (; next < nodes->count && keep_going(graph->context); next++)
    for (uint32_t i = 0; i < node_edge_count(nodes->items[next]); i++)
      list_producer(signature, edge_value(&nodes->items[next]->inputs[i]), marks, nodes);
  mem_free(graph->context, marks);
  return !failed(graph->context);
}

void tensor_info_set_value(Tree *info, Value value) {
  if (!info) return;
  Str name = value.node->name;
  tree_set(info, TENSOR_INFO_NAME,
           arena_format(info->arena, "%.*s:%d", (int)name.size, name.data, value.port));
}

void tensor_info_describe(Tree *info, Value value) {
  if (!info) return;
  tensor_info_set_value(info, value);
  tree_set_number(info, TENSOR_INFO_DTYPE, dtype_base(value_dtype(value)));
  tree_set(info, TENSOR_INFO_SHAPE, shape_encode(info->arena, value_shape(value)));
}

Str key_as_node_name(Arena *arena, Str key) {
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

bool node_must_be_fed(const Node *node) {
  return node_is_placeholder(node) && node->input_count == 0;
}

void signature_remove_input(Tree *signature, Str key) {
  static const uint32_t maps[] = {SIGNATURE_INPUT, SIGNATURE_DEFAULTS};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    EACH_FIELD (entry, signature, maps[i])
      if (str_equal(tree_string(entry, MAP_KEY), key)) tree_remove(entry);
}
