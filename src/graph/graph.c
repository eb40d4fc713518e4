#include "format/fields.h"
#include "graph/internal.h"
#include "graph/journal.h"

Graph *graph_new(Context *context, OpRegistry *registry) {
  Graph *graph = mem_alloc(context, sizeof *graph);
  if (!graph) return NULL;
  *graph = (Graph){.context = context,
                   .registry = registry,
                   .arena = {.context = context},
                   .wanted_name = {.context = context},
                   .registry_version = registry_version(registry)};
  graph->journal = ARENA_NEW(&graph->arena, Journal, 1);
  if (graph->journal) {
    graph->journal->saved.context = context;
    graph->main = body_allocate(graph, STR(""));
  }
  if (graph->main) return graph;
  graph_free(graph);
  return NULL;
}

static void body_free(Context *context, Body *body) {
  NodeList *lists[] = {&body->nodes, &body->arguments, &body->results, &body->control_results};
  for (size_t i = 0; i < COUNT_OF(lists); i++) vec_free(context, lists[i]);
  mem_free(context, body->names.slots);
  mem_free(context, body->result_names.slots);
  map_free(context, &body->name_counters);
  map_free(context, &body->colocations);
}

void graph_free(Graph *graph) {
  if (!graph) return;
  Context *context = graph->context;
  if (graph->shape_cache.release) graph->shape_cache.release(graph->shape_cache.data);
  if (graph->journal) {
    journal_clear(graph);
    vec_free(context, &graph->journal->counted);
    vec_free(context, &graph->journal->formers);
  }
  for (size_t i = 0; i < graph->bodies.count; i++) body_free(context, graph->bodies.items[i]);
  Map *maps[] = {&graph->ops,       &graph->functions, &graph->function_counters,
                 &graph->spellings, &graph->file_ops,  &graph->stored_edits};
  for (size_t i = 0; i < COUNT_OF(maps); i++) map_free(context, maps[i]);
  vec_free(context, &graph->bodies);
  vec_free(context, &graph->node_chunks);
  vec_free(context, &graph->anchors);
  vec_free(context, &graph->search_ranks);
  buffer_free(&graph->wanted_name);
  mem_free(context, graph->anchor_names.slots);
  arena_free(&graph->arena);
  mem_free(context, graph);
}

Body *body_allocate(Graph *graph, Str name) {
  Body *body = ARENA_NEW(&graph->arena, Body, 1);
  if (!body || !vec_push(graph->context, &graph->bodies, body)) return NULL;
  *body = (Body){.graph = graph, .name = name, .id = (uint32_t)graph->bodies.count - 1};
  return body;
}

Body *graph_next_body(const Body *body) {
  const BodyList *bodies = &body->graph->bodies;
  for (size_t i = body->id + 1; i < bodies->count; i++)
    if (!bodies->items[i]->is_removed) return bodies->items[i];
  return NULL;
}

Body *graph_function(const Graph *graph, Str name) {
  Body *function = map_get(&graph->functions, name);
  return function && !function->is_removed ? function : NULL;
}

Node *node_allocate(Body *body, Str name, Op *op, uint32_t flags) {
  Graph *graph = body->graph;
  if (!op) return NULL;
  if (graph->node_count == INT32_MAX) {
    fail(graph->context, STATUS_LIMIT, "the limit of %d nodes was reached", INT32_MAX);
    return NULL;
  }
  if (graph->node_count % NODES_PER_CHUNK == 0) {
    Node *chunk = arena_alloc(&graph->arena, NODES_PER_CHUNK * sizeof *chunk);
    if (!chunk || !vec_push(graph->context, &graph->node_chunks, chunk)) return NULL;
  }
  Node *node = graph_node_by_id(graph, graph->node_count);
  *node = (Node){.name = name, .op = op, .body = body, .id = graph->node_count++, .flags = flags};
  return node;
}

NodeEdits *node_edits(Node *node) {
  if (node->flags & NODE_HAS_EDITS) return node->edits;
  NodeEdits *edits = arena_alloc(&node->body->graph->arena, sizeof *edits);
  if (!edits) return NULL;
  *edits = (NodeEdits){.field = node->field, .edge_capacity = node_edge_count(node)};
  node->flags |= NODE_HAS_EDITS;
  return node->edits = edits;
}

NodeList *node_list(const Node *node) {
  Body *body = node->body;
  if (!node_is_pseudo(node)) return &body->nodes;
  if (node->flags & NODE_ARGUMENT) return &body->arguments;
  if (node->flags & NODE_CONTROL_RESULT) return &body->control_results;
  if (node->flags & NODE_RESULT) return &body->results;
  return node->flags & NODE_ANCHOR ? &body->graph->anchors : NULL;
}

Str function_message(const Body *function) {
  return wire_get_bytes(function->field, LIBRARY_FUNCTION);
}

// All that reads a definition assumes that it agrees with itself.
static const OpDef *read_file_definition(Graph *graph, Str name, Str message) {
  Context *context = graph->context;
  const OpDef *def = op_def_decode(&graph->arena, message);
  if (def && op_def_validate(context, def, STATUS_BAD_INPUT)) return def;
  char fault[MESSAGE_CAPACITY];
  memcpy(fault, context->message, sizeof fault);
  if (forgive_bad_data(context))
    graph_warn(graph, NULL, "op %s counts as unknown, as the file's definition of it is wrong: %s",
               QUOTED(name), fault);
  return NULL;
}

static const OpDef *find_definition(Graph *graph, Str name) {
  const OpDef *def = registry_find(graph->registry, name);
  if (def || graph_function(graph, name)) return def;
  const Str *message = map_get(&graph->file_ops, name);
  return message && !failed(graph->context) ? read_file_definition(graph, name, *message) : NULL;
}

Op *graph_find_op(const Graph *graph, Str name) {
  return map_get(&graph->ops, name);
}

static void look_up_facts(Graph *graph, Op *op) {
  op->facts = registry_facts(graph->registry, op->name);
  graph->traits_seen |= op->facts.traits;
  for (uint32_t i = 0; op->def && i < op->def->output_count; i++)
    graph->has_references |= op->def->outputs[i].is_ref;
}

Op *graph_op(Graph *graph, Str name) {
  Op *op = graph_find_op(graph, name);
  if (op) return op;
  op = ARENA_NEW(&graph->arena, Op, 1);
  if (!op) return NULL;
  *op = (Op){.name = arena_copy(&graph->arena, name),
             .def = find_definition(graph, name),
             .id = (uint32_t)graph->ops.entries.count};
  look_up_facts(graph, op);
  return !failed(graph->context) && map_put(graph->context, &graph->ops, op->name, op) ? op : NULL;
}

bool graph_has_op(const Graph *graph, const char *name) {
  const Op *op = graph_find_op(graph, str_from(name));
  return op && op->node_count;
}

bool graph_has_trait(const Graph *graph, Traits traits) {
  for (size_t i = 0; (graph->traits_seen & traits) && i < graph->ops.entries.count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer;
    if (op->node_count && (op->facts.traits & traits)) return true;
  }
  return false;
}

static void resolve_spelled_ports(Graph *graph) {
  for (uint32_t id = 0; id < graph->node_count; id++) {
    Node *node = graph_node_by_id(graph, id);
    for (uint32_t i = 0; i < node->input_count; i++) {
      Edge *edge = &node->inputs[i];
      if (edge->port >= PORT_SPELLED)
        edge->port = spelling_port(edge->producer, spelled_port_text(graph, edge->port));
    }
  }
}

bool graph_refresh_ops(Graph *graph) {
  if (graph->registry_version == registry_version(graph->registry)) return true;
  for (size_t i = 0; i < graph->ops.entries.count; i++) {
    Op *op = graph->ops.entries.items[i].pointer;
    const OpDef *def = registry_find(graph->registry, op->name);
    if (def) op->def = def;
    look_up_facts(graph, op);
  }
  for (uint32_t id = 0; id < graph->node_count; id++)
    graph_node_by_id(graph, id)->first_dtype = DT_INVALID;
  if (failed(graph->context)) return false;
  if (graph->spellings.entries.count) resolve_spelled_ports(graph);
  graph->registry_version = registry_version(graph->registry);
  graph->version++;
  return true;
}

bool op_is_version_of(Str op, Str base) {
  if (!str_starts_with(op, base)) return false;
  Str suffix = str_drop(op, base.size);
  if (suffix.size == 0) return true;
  for (size_t i = 1; i < suffix.size; i++)
    if (suffix.data[i] < '0' || suffix.data[i] > '9') return false;
  return suffix.size > 1 && suffix.data[0] == 'V';
}

Node *node_sole_consumer(const Node *node) {
  Node *consumer = node->uses ? node->uses->consumer : NULL;
  EACH_USE (use, node)
    if (use->consumer != consumer) return NULL;
  return consumer && !node_is_pseudo(consumer) ? consumer : NULL;
}

bool node_has_control_input(const Node *node, const Node *producer) {
  return find_control_edge(node, producer) != NULL;
}

// Either list may be huge, so both are searched in step.
Edge *find_control_edge(const Node *node, const Node *producer) {
  Edge *use = producer->uses;
  for (uint32_t i = 0; use && i < node->control_count; i++, use = use->next_use) {
    if (node_control_input(node, i) == producer) return &node->inputs[node->input_count + i];
    if (use->consumer == node && use->port == PORT_CONTROL) return use;
  }
  return NULL;
}

bool value_is_used(Value value) {
  EACH_USE (use, value.node)
    if (use->port == value.port) return true;
  return false;
}

bool node_has_control_uses(const Node *node) {
  return value_is_used(node_output((Node *)node, PORT_CONTROL));
}

Str node_scope(const Node *node) {
  size_t slash = str_find_last(node->name, '/');
  return str_take(node->name, slash < node->name.size ? slash + 1 : 0);
}
