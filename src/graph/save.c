// Writes a graph as a GraphDef. What was not edited, and any large payload, is borrowed.
#include "format/fields.h"
#include "graph/function.h"
#include "graph/internal.h"

enum { SMALLEST_BORROWED = 1024 };

typedef struct {
  size_t offset; // In Writer.scratch.
  Str bytes;
} Insertion;

typedef struct {
  Node *node;
  uint32_t next_edge;
} Visit;

// One field at a time is put together in `scratch`, with insertions for what is not worth copying.
typedef struct {
  Context *context;
  Rope *out;
  Buffer scratch;
  VEC(Insertion) insertions;
  size_t inserted_size;
  VEC(Visit) path;
} Writer;

static void append(Writer *writer, Str bytes) {
  if (bytes.size < SMALLEST_BORROWED)
    buffer_append(&writer->scratch, bytes);
  else if (vec_push(writer->context, &writer->insertions, (Insertion){writer->scratch.size, bytes}))
    writer->inserted_size += bytes.size;
}

// Sends the scratch bytes on, as the payload of a field with this tag.
static void flush_field(Writer *writer, uint32_t tag) {
  Str scratch = buffer_str(&writer->scratch);
  size_t size = scratch.size + writer->inserted_size;
  size_t done = writer->insertions.count ? 0 : scratch.size;
  char *start = rope_extend(writer->out, wire_field_size(tag, size) - size + done);
  if (start) start += wire_encode_header(start, tag, size);
  if (start && done) memcpy(start, scratch.data, done);
  for (size_t i = 0; i < writer->insertions.count && !failed(writer->context); i++) {
    Insertion insertion = writer->insertions.items[i];
    rope_copy(writer->out, str_drop(str_take(scratch, insertion.offset), done));
    rope_borrow(writer->out, insertion.bytes);
    done = insertion.offset;
  }
  if (done < scratch.size) rope_copy(writer->out, str_drop(scratch, done));
  writer->scratch.size = writer->insertions.count = writer->inserted_size = 0;
}

static void put_value(Writer *writer, uint32_t tag, Value value) {
  if (value.port == 0 && !body_is_function(value.node->body)) {
    wire_put_bytes(&writer->scratch, tag, value.node->name);
    return;
  }
  size_t start = wire_begin(&writer->scratch, tag);
  value_spell(&writer->scratch, value);
  wire_end(&writer->scratch, start);
}

static bool is_rewritten(const Node *node, const WireField *field) {
  switch (field->tag) {
  case NODE_DEF_NAME:
  case NODE_DEF_OP:
  case NODE_DEF_INPUT: return true;
  case NODE_DEF_DEVICE: return edited_device(node).data;
  case NODE_DEF_ATTR:
    return first_attr_edit(node) && node_overrides_attr(node, map_pair(field->bytes).key);
  case NODE_DEF_FULL_TYPE: return node->flags & NODE_RETYPED;
  default: return false;
  }
}

static void write_node(Writer *writer, const Node *node, uint32_t tag) {
  Buffer *scratch = &writer->scratch;
  wire_put_bytes(scratch, NODE_DEF_NAME, node->name);
  wire_put_bytes(scratch, NODE_DEF_OP, node->op->name);
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    put_value(writer, NODE_DEF_INPUT, edge_value(&node->inputs[i]));
  if (edited_device(node).size) wire_put_bytes(scratch, NODE_DEF_DEVICE, edited_device(node));
  Str fields = node_fields(node);
  for (WireField field; wire_next(&fields, &field);)
    if (!is_rewritten(node, &field)) append(writer, field.whole);
  for (const AttrEdit *edit = first_attr_edit(node); edit; edit = edit->next)
    if (attr_exists(edit->attr.value))
      append(writer, attr_encode_entry_head(scratch, NODE_DEF_ATTR, edit->attr));
  flush_field(writer, tag);
}

static bool claim_if_added(Node *node) {
  if ((node->flags & (NODE_ADDED | NODE_MARKED)) != NODE_ADDED) return false;
  node->flags |= NODE_MARKED;
  return true;
}

// New nodes are last in the list, but go before their first consumer: a file that was in order
// stays so, as some importers require.
static void write_after_new_inputs(Writer *writer, Node *node, uint32_t tag) {
  for (Visit visit = {node, 0}; !failed(writer->context);) {
    if (visit.next_edge < node_edge_count(visit.node)) {
      Node *producer = visit.node->inputs[visit.next_edge++].producer;
      if (claim_if_added(producer) && vec_push(writer->context, &writer->path, visit))
        visit = (Visit){producer, 0};
      continue;
    }
    write_node(writer, visit.node, tag);
    if (writer->path.count == 0) return;
    visit = vec_pop(&writer->path);
  }
}

PREFETCHER void prefetch_ahead(const NodeList *nodes, size_t index) {
  nodes_prefetch(nodes, index + 2 * PREFETCH_DISTANCE);
  if (index + PREFETCH_DISTANCE >= nodes->count) return;
  const Node *node = nodes->items[index + PREFETCH_DISTANCE];
  __builtin_prefetch(node->field);
  if (!(node->flags & NODE_DIRTY) || node_edge_count(node) == 0) return;
  __builtin_prefetch(node->inputs);
  __builtin_prefetch(&node->inputs[node_edge_count(node) - 1].port);
}

static void write_nodes(Writer *writer, const Body *body, uint32_t tag) {
  // An edit mostly costs one piece. Room for all at once spares the copies that growing leaves.
  size_t pieces = body->edit_count < body->nodes.count ? body->edit_count : body->nodes.count;
  if (!vec_reserve(writer->context, &writer->out->pieces, pieces)) return;
  bool has_added = false;
  EACH_NODE (node, body) {
    prefetch_ahead(&body->nodes, node_at);
    has_added |= node->flags & NODE_ADDED;
    if (!(node->flags & NODE_DIRTY))
      rope_borrow(writer->out, node_field(node).whole);
    else if (!(node->flags & NODE_ADDED) || claim_if_added(node))
      write_after_new_inputs(writer, node, tag);
  }
  if (!has_added) return;
  EACH_NODE (node, body) node->flags &= ~(uint32_t)NODE_MARKED;
}

static void put_port(Buffer *out, uint32_t tag, const Node *port) {
  size_t start = wire_begin(out, tag);
  wire_put_bytes(out, ARG_DEF_NAME, port->name);
  Attr type = node_own_attr(port, TYPE_ATTR);
  if (attr_is(type, ATTR_TYPE)) wire_put_value(out, ARG_DEF_TYPE, type.type);
  Str declaration = port->edits->declaration;
  for (WireField field; wire_next(&declaration, &field);) {
    bool is_written = field.tag == ARG_DEF_NAME || (field.tag == ARG_DEF_TYPE && attr_exists(type));
    bool is_outdated = (port->flags & NODE_RETYPED) && field.tag != ARG_DEF_DESCRIPTION;
    if (!is_written && !is_outdated) buffer_append(out, field.whole);
  }
  wire_end(out, start);
}

static bool has_new_op(const Node *node) {
  return (node->flags & NODE_ADDED) ||
         !str_equal(node->op->name, wire_get_bytes(node_field(node).bytes, NODE_DEF_OP));
}

static bool has_gained_state(const Body *function) {
  EACH_NODE (node, function)
    if (node->op->def && node_is_stateful(node) && has_new_op(node)) return true;
  return false;
}

static void write_signature(Writer *writer, const Body *function) {
  Buffer *out = &writer->scratch;
  wire_put_bytes(out, OP_DEF_NAME, function->name);
  for (size_t i = 0; i < function->arguments.count; i++)
    put_port(out, OP_DEF_INPUT, function->arguments.items[i]);
  for (size_t i = 0; i < function->results.count; i++)
    put_port(out, OP_DEF_OUTPUT, function->results.items[i]);
  Str signature = function->signature;
  for (WireField field; wire_next(&signature, &field);)
    if (field.tag != OP_DEF_NAME && field.tag != OP_DEF_INPUT && field.tag != OP_DEF_OUTPUT &&
        field.tag != OP_DEF_IS_STATEFUL && field.tag != OP_DEF_CONTROL_OUTPUT)
      buffer_append(out, field.whole);
  if (wire_get_value(function->signature, OP_DEF_IS_STATEFUL) || has_gained_state(function))
    wire_put_value(out, OP_DEF_IS_STATEFUL, true);
  for (size_t i = 0; i < function->control_results.count; i++)
    wire_put_bytes(out, OP_DEF_CONTROL_OUTPUT, function->control_results.items[i]->name);
  flush_field(writer, FUNCTION_SIGNATURE);
}

static void write_results(Writer *writer, const NodeList *results, uint32_t tag) {
  for (size_t i = 0; i < results->count; i++) {
    const Node *result = results->items[i];
    if (node_edge_count(result) == 0) continue;
    wire_put_bytes(&writer->scratch, MAP_KEY, result->name);
    if (tag == FUNCTION_CONTROL_RESULT)
      wire_put_bytes(&writer->scratch, MAP_VALUE, result->inputs[0].producer->name);
    else
      put_value(writer, MAP_VALUE, edge_value(&result->inputs[0]));
    flush_field(writer, tag);
  }
}

static void write_argument_entries(Writer *writer, const Node *argument, size_t index) {
  Buffer *out = &writer->scratch;
  wire_put_value(out, MAP_INT_KEY, index);
  size_t start = wire_begin(out, MAP_VALUE);
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(argument); attr_cursor_next(&cursor, &attr);)
    if (!str_equal(attr.name, TYPE_ATTR)) attr_encode_entry(out, ARGUMENT_ATTRS_ATTR, attr);
  bool has_attrs = out->size > start;
  wire_end(out, start);
  if (has_attrs) flush_field(writer, FUNCTION_ARGUMENT_ATTRS);
  out->size = 0;

  if (!argument->edits->resource_id_plus_1) return;
  wire_put_value(out, MAP_INT_KEY, index);
  wire_put_value(out, MAP_INT_VALUE, argument->edits->resource_id_plus_1 - 1);
  flush_field(writer, FUNCTION_RESOURCE_ID);
}

static void write_function_attrs(Writer *writer, const Body *function) {
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(function->header); attr_cursor_next(&cursor, &attr);)
    attr_encode_entry(&writer->scratch, FUNCTION_ATTR, attr);
  rope_copy(writer->out, buffer_str(&writer->scratch));
  writer->scratch.size = 0;
}

static bool is_modelled(uint32_t tag) {
  return tag == FUNCTION_SIGNATURE ||
         (wire_type(tag) == WIRE_BYTES && tag >= FUNCTION_NODE && tag <= FUNCTION_RESOURCE_ID);
}

static void write_function(Writer *writer, const Body *function) {
  if (!body_is_changed(function)) {
    rope_borrow(writer->out, function->field);
    return;
  }
  RopeField whole = rope_begin_field(writer->out, LIBRARY_FUNCTION);
  write_signature(writer, function);
  write_nodes(writer, function, FUNCTION_NODE);
  write_results(writer, &function->results, FUNCTION_RESULT);
  write_function_attrs(writer, function);
  write_results(writer, &function->control_results, FUNCTION_CONTROL_RESULT);
  for (size_t i = 0; i < function->arguments.count; i++)
    write_argument_entries(writer, function->arguments.items[i], i);
  Str message = function_message(function);
  for (WireField field; wire_next(&message, &field);)
    if (!is_modelled(field.tag)) rope_borrow(writer->out, field.whole);
  rope_end_field(writer->out, whole);
}

static bool is_unpinned(const Graph *graph, Str entry, uint32_t tag) {
  const Body *function = map_get(&graph->functions, wire_get_bytes(entry, tag));
  return function && !function->in_gradients;
}

static bool is_dropped_gradient(const Graph *graph, const WireField *field) {
  if (field->tag != LIBRARY_GRADIENT && field->tag != LIBRARY_REGISTERED_GRADIENT) return false;
  return is_unpinned(graph, field->bytes, GRADIENT_FUNCTION) ||
         (field->tag == LIBRARY_GRADIENT && is_unpinned(graph, field->bytes, GRADIENT_OF_FUNCTION));
}

static void write_library(Writer *writer, const Graph *graph) {
  if (!graph->library.data && !graph_next_body(graph->main)) return;
  RopeField library = rope_begin_field(writer->out, GRAPH_LIBRARY);
  EACH_BODY (body, graph)
    if (body_is_function(body) && !failed(writer->context)) write_function(writer, body);
  Str rest = graph->library;
  for (WireField field; wire_next(&rest, &field);)
    if (field.tag != LIBRARY_FUNCTION && !is_dropped_gradient(graph, &field))
      rope_borrow(writer->out, field.whole);
  rope_end_field(writer->out, library);
}

void graph_encode(Graph *graph, Rope *out) {
  Context *context = graph->context;
  Writer writer = {context, out, .scratch = {.context = context}};
  write_nodes(&writer, graph->main, GRAPH_NODE);
  write_library(&writer, graph);
  Str rest = graph->other_fields;
  for (WireField field; wire_next(&rest, &field);)
    if (field.tag != GRAPH_NODE && field.tag != GRAPH_LIBRARY) rope_borrow(out, field.whole);
  buffer_free(&writer.scratch);
  vec_free(context, &writer.insertions);
  vec_free(context, &writer.path);
}
