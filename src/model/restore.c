#include "model/restore.h"

#include "model/initializers.h"
#include "model/sweep.h"

// The saver's calls may nest without end, so the search stops after this many for each node.
enum { STEPS_PER_NODE = 16 };

// One call that the saver makes.
typedef struct Frame {
  const Node *call;
  const struct Frame *outer;
} Frame;

typedef struct {
  Tensor keys, slices;
} Request;

typedef struct {
  Arena *arena;
  Graph *graph;
  Restored *restored;
  uint32_t *positions; // By the id of an argument: its position.
  Request **requests;  // By the id of a RestoreV2.
  VEC(Frame *) pending;
  int64_t steps_left;
} Search;

// Follows a value back through Identities, and out of the calls that pass it in.
static Value origin_of(Search *search, Value value, const Frame **frame) {
  while (value.node && search->steps_left-- > 0) {
    if (node_is(value.node, "Identity")) {
      value = node_input(value.node, 0);
    } else if ((value.node->flags & NODE_ARGUMENT) && *frame) {
      value = node_input((*frame)->call, search->positions[value.node->id]);
      *frame = (*frame)->outer;
    } else {
      return value;
    }
  }
  return (Value){0};
}

static bool read_strings(Search *search, Tensor *strings, Value value, const Frame *frame) {
  return value_constant(search->arena, strings, origin_of(search, value, &frame)) &&
         strings->dtype == DT_STRING;
}

static const Request *request_of(Search *search, const Node *restore, const Frame *frame) {
  Request **known = &search->requests[restore->id];
  if (*known) return *known;
  Request *request = ARENA_NEW(search->arena, Request, 1);
  if (!request || !read_strings(search, &request->keys, node_input(restore, 1), frame) ||
      !read_strings(search, &request->slices, node_input(restore, 2), frame))
    return NULL;
  return *known = request;
}

static void note_assignment(Search *search, const Node *assignment, const Frame *frame) {
  const Frame *variable_frame = frame;
  const Node *variable = origin_of(search, node_input(assignment, 0), &variable_frame).node;
  Value source = origin_of(search, node_input(assignment, 1), &frame);
  if (!variable || !node_is_variable(variable) || !source.node ||
      !node_is(source.node, "RestoreV2"))
    return;
  const Request *request = request_of(search, source.node, frame);
  if (request && source.port < request->keys.count && source.port < request->slices.count)
    search->restored[variable->id] =
        (Restored){.key = tensor_string(&request->keys, source.port),
                   .slice = tensor_string(&request->slices, source.port)};
}

static void visit(Search *search, const Node *node, const Frame *frame) {
  search->steps_left--;
  if (node_sets_variable(node)) note_assignment(search, node, frame);
  Frame *inner = node_call_target(node) ? ARENA_NEW(search->arena, Frame, 1) : NULL;
  if (inner && vec_push(search->graph->context, &search->pending, inner))
    *inner = (Frame){node, frame};
}

static void visit_calls(Search *search) {
  while (search->pending.count && search->steps_left > 0 && keep_going(search->graph->context)) {
    const Frame *frame = vec_pop(&search->pending);
    const Body *function = node_call_target(frame->call);
    for (uint32_t i = 0; i < function->arguments.count; i++, search->steps_left--)
      search->positions[function->arguments.items[i]->id] = i;
    EACH_NODE (node, function) visit(search, node, frame);
  }
}

// Nodes of one op, container and shared name stand for one variable, in whatever body they lie.
static Str identity_of(Arena *arena, const Node *variable) {
  Str container = node_string(variable, "container"), name = node_string(variable, "shared_name");
  if (name.size == 0) return name;
  return arena_format(arena, "%s %.*s %.*s", variable->op->name.data, (int)container.size,
                      container.data, (int)name.size, name.data);
}

static void restore_aliases(Search *search) {
  Context *context = search->graph->context;
  Map known = {0};
  EACH_NODE (node, search->graph->main) {
    Str identity = search->restored[node->id].key.data ? identity_of(search->arena, node) : STR("");
    if (identity.size) map_put(context, &known, identity, &search->restored[node->id]);
  }
  EACH_BODY (body, search->graph)
    EACH_NODE (node, body) {
      if (!node_is_variable(node) || search->restored[node->id].key.data) continue;
      const Restored *original = map_get(&known, identity_of(search->arena, node));
      if (original) search->restored[node->id] = *original;
    }
  map_free(context, &known);
}

Restored *find_restored(Arena *arena, Graph *graph, const NodeList *restorers) {
  Context *context = graph->context;
  size_t count = (size_t)graph->node_count + 1;
  Search search = {arena, graph, .steps_left = STEPS_PER_NODE * (int64_t)count};
  search.restored = ARENA_NEW(arena, Restored, count);
  search.positions = ARENA_NEW(arena, uint32_t, count);
  search.requests = ARENA_NEW(arena, Request *, count);
  uint8_t *is_run = ARENA_NEW(arena, uint8_t, count);
  NodeList pending = {0};
  for (size_t i = 0; i < restorers->count; i++)
    (void)vec_push(context, &pending, restorers->items[i]);
  if (mark_ancestors(context, &pending, is_run, true))
    EACH_NODE (node, graph->main)
      if (is_run[node->id]) visit(&search, node, NULL);
  visit_calls(&search);
  if (!failed(context)) restore_aliases(&search);
  vec_free(context, &pending);
  vec_free(context, &search.pending);
  return failed(context) ? NULL : search.restored;
}

bool find_overrides(Graph *graph, Restored *restored, const NodeList *initializers) {
  Context *context = graph->context;
  if (initializers->count == 0) return !failed(context);
  uint8_t *is_run = mem_zeroed(context, graph->node_count + 1, sizeof *is_run);
  NodeList pending = {0};
  for (size_t i = 0; i < initializers->count; i++)
    (void)vec_push(context, &pending, initializers->items[i]);
  mark_ancestors(context, &pending, is_run, true);
  EACH_NODE (node, graph->main) {
    if (failed(context) || !is_run[node->id] || !node_sets_variable(node)) continue;
    Restored *target = &restored[node_input(node, 0).node->id];
    Value value = node_input(node, 1);
    if (target->key.data && !target->override.node && node_is(value.node, "Const") &&
        !(value.node->flags & NODE_FED))
      target->override = value;
  }
  vec_free(context, &pending);
  mem_free(context, is_run);
  return !failed(context);
}
