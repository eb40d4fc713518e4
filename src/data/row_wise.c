#include "data/row_wise.h"

#include "graph/verify.h"
#include "shapes/shapes.h"

// Calls that nest can multiply a small file. Past these, what a call gives is unknown.
enum { DEEPEST_CALL = 16, MOST_CALLED_NODES = 20000 };

typedef struct {
  int64_t batch_size;
  int depth;
  size_t called_nodes;
} Search;

typedef struct {
  uint32_t node_id;
  int32_t port;
} ValueKey;

static const MapEntry *find_role(const RowStudy *study, Value value) {
  if (!value.node) return NULL;
  ValueKey key = {value.node->id, value.port};
  return map_find(&study->roles, RAW_BYTES(key));
}

Role row_study_role(const RowStudy *study, Value value) {
  const MapEntry *entry = find_role(study, value);
  return entry ? (Role)entry->number : ROLE_MIXED;
}

static void set_role(RowStudy *study, Value value, Role role) {
  ValueKey key = {value.node->id, value.port};
  Str bytes = arena_copy(&study->arena, RAW_BYTES(key));
  MapEntry *entry = bytes.data ? map_entry(study->arena.context, &study->roles, bytes) : NULL;
  if (entry) entry->number = role;
}

static void study_body(RowStudy *study, Search *search, const Body *function);

// The branches of a cond must agree on each role.
static void study_callee(RowStudy *study, Search *search, Node *call, const Body *callee,
                         const Role *arguments) {
  RowStudy inner = {.arena = {.context = study->arena.context}};
  for (size_t i = 0; i < callee->arguments.count; i++)
    set_role(&inner, node_output(callee->arguments.items[i], 0), arguments[i]);
  search->depth++;
  study_body(&inner, search, callee);
  search->depth--;
  for (size_t i = 0; i < callee->results.count; i++) {
    Value output = node_output(call, (int32_t)i);
    Role role = row_study_role(&inner, node_input(callee->results.items[i], 0));
    bool disagrees = find_role(study, output) && row_study_role(study, output) != role;
    set_role(study, output, disagrees ? ROLE_MIXED : role);
  }
  row_study_close(&inner);
}

// Returns whether the node is a call or a cond that could be followed.
static bool study_call(RowStudy *study, Search *search, Node *node, const Role *inputs) {
  size_t first = node_has_trait(node, TRAIT_BRANCH);
  if (!first && !node_call_target(node)) return false;
  BodyList callees = {0};
  bool can_follow = node_callees(node, &callees) && search->depth < DEEPEST_CALL &&
                    node->input_count > first && (!first || inputs[0] == ROLE_SHARED);
  for (size_t i = 0; i < callees.count; i++) {
    search->called_nodes += callees.items[i]->nodes.count + 1;
    can_follow &= search->called_nodes <= MOST_CALLED_NODES &&
                  callees.items[i]->arguments.count + first == node->input_count;
  }
  for (size_t i = 0; can_follow && i < callees.count; i++)
    study_callee(study, search, node, callees.items[i], inputs + first);
  vec_free(study->arena.context, &callees);
  return can_follow;
}

static void study_node(RowStudy *study, Search *search, Node *node) {
  Role *inputs = ARENA_NEW(&study->arena, Role, node->input_count + 1);
  if (!inputs) return;
  for (uint32_t i = 0; i < node->input_count; i++)
    inputs[i] = row_study_role(study, node_input(node, i));
  if (study_call(study, search, node, inputs)) return;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && !find_role(study, edge_value(use)))
      set_role(study, edge_value(use),
               role_of_output((RoleQuestion){node, inputs, use->port, search->batch_size}));
}

static void study_body(RowStudy *study, Search *search, const Body *function) {
  Context *context = study->arena.context;
  NodeList order = {0};
  body_topological_order(function, &order);
  for (size_t i = 0; i < order.count && keep_going(context); i++)
    study_node(study, search, order.items[i]);
  vec_free(context, &order);
}

bool row_study_open(RowStudy *study, const Body *function, size_t first, size_t count) {
  *study = (RowStudy){.arena = {.context = function->graph->context}};
  Search search = {.batch_size = DIM_UNKNOWN};
  for (size_t i = 0; i < function->arguments.count; i++) {
    Value argument = node_output(function->arguments.items[i], 0);
    bool is_batch = i - first < count;
    set_role(study, argument, is_batch ? ROLE_ROWS : ROLE_SHARED);
    if (!is_batch || value_dtype(argument) == DT_VARIANT) continue;
    Shape shape = value_shape(argument);
    if (shape.rank > 0) search.batch_size = shape.dims[0];
  }
  study_body(study, &search, function);
  return !failed(study->arena.context);
}

void row_study_close(RowStudy *study) {
  map_free(study->arena.context, &study->roles);
  arena_free(&study->arena);
}

bool function_is_row_wise(const Body *function, size_t count) {
  RowStudy study;
  bool is_row_wise = row_study_open(&study, function, 0, count), has_rows = false;
  for (size_t i = 0; i < function->results.count; i++) {
    Role role = row_study_role(&study, node_input(function->results.items[i], 0));
    is_row_wise &= role == ROLE_ROWS || role == ROLE_SHARED;
    has_rows |= role == ROLE_ROWS;
  }
  row_study_close(&study);
  return is_row_wise && has_rows;
}
