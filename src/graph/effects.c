#include "graph/effects.h"

#include "graph/dataset_ops.h"
#include "graph/function.h"

typedef struct FunctionEffects {
  bool is_seen;
  const Node *causes[EFFECT_COUNT];
  uint32_t last_call; // In Search.calls, from 1: the newest call of it that was found.
} FunctionEffects;

typedef struct {
  uint32_t caller, previous;
} Call;

// The functions that one question reaches for the first time, and the calls that they make.
typedef struct {
  BodyList found;
  VEC(Call) calls;
  VEC(uint32_t) changed;
} Search;

static Effect dataset_effect(const Node *node, DatasetOp op) {
  if (dataset_op_has(op, DATASET_RANDOM) && !dataset_is_seeded(node)) return EFFECT_RANDOM;
  if (dataset_op_has(op, DATASET_STORES) && dataset_uses_files(node)) return EFFECT_WRITES_STATE;
  return node->op->facts.effect;
}

static bool names_missing_function(const Node *node) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; def && i < def->attr_count; i++) {
    if (def->attrs[i].kind != ATTR_FUNC || def->attrs[i].is_list) continue;
    Str name = attr_func_name(node_attr(node, def->attrs[i].name));
    if (name.size && !graph_function(node->body->graph, name)) return true;
  }
  return false;
}

bool node_reads_reference(const Node *node) {
  for (uint32_t i = 0; node->body->graph->has_references && i < node->input_count; i++)
    if (dtype_is_ref(value_dtype(node_input(node, i)))) return true;
  return false;
}

Effect node_own_effect(const Node *node) {
  if (node_is_pseudo(node)) return EFFECT_PURE;
  if (names_missing_function(node)) return EFFECT_UNKNOWN;
  DatasetOp op = dataset_op_of(node);
  if (op.kind != STAGE_NONE) return dataset_effect(node, op);
  if (!node->op->def && node_call_target(node)) return EFFECT_PURE;
  Effect effect = node->op->facts.effect;
  return effect < EFFECT_READS_STATE && node_reads_reference(node) ? EFFECT_READS_STATE : effect;
}

bool node_is_pure(const Node *node) {
  if (node_has_effects(node) || node_reads_reference(node)) return false;
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; def && i < def->attr_count; i++)
    if (def->attrs[i].kind == ATTR_FUNC) return false;
  return true;
}

bool random_op_is_seeded(const Node *node) {
  return node_int(node, "seed", 0) || node_int(node, "seed2", 0);
}

static bool cover_new_functions(Effects *effects) {
  while (effects->functions.count < effects->graph->bodies.count)
    if (!vec_push(effects->graph->context, &effects->functions, (FunctionEffects){0})) return false;
  return true;
}

static void discover(Effects *effects, Search *search, const Body *function) {
  FunctionEffects *known = &effects->functions.items[function->id];
  if (known->is_seen) return;
  known->is_seen = true;
  vec_push(effects->graph->context, &search->found, (Body *)function);
}

// Whether `caller` gained anything.
static bool inherit(FunctionEffects *caller, const FunctionEffects *callee) {
  bool gained = false;
  for (int i = 0; i < EFFECT_COUNT; i++) {
    if (caller->causes[i] || !callee->causes[i]) continue;
    caller->causes[i] = callee->causes[i];
    gained = true;
  }
  return gained;
}

// TensorFlow shows a Grappler plugin only the signatures. A result then stands for the body.
static const Node *hidden_state(const Body *function) {
  const Node *result = function->results.count ? function->results.items[0] : NULL;
  return result && !node_input(result, 0).node && function_is_stateful(function) ? result : NULL;
}

static void scan_function(Effects *effects, Search *search, const Body *function) {
  Context *context = effects->graph->context;
  FunctionEffects *own = &effects->functions.items[function->id];
  BodyList callees = {0};
  own->causes[__builtin_ctz(EFFECT_UNKNOWN)] = own->causes[__builtin_ctz(EFFECT_READS_STATE)] =
      hidden_state(function);
  EACH_NODE (node, function) {
    if (!keep_going(context)) break;
    Effect effect = node_own_effect(node);
    if (effect && !own->causes[__builtin_ctz(effect)]) own->causes[__builtin_ctz(effect)] = node;
    node_callees(node, &callees);
  }
  for (size_t i = 0; i < callees.count; i++) {
    FunctionEffects *callee = &effects->functions.items[callees.items[i]->id];
    discover(effects, search, callees.items[i]);
    inherit(own, callee);
    if (vec_push(context, &search->calls, (Call){function->id, callee->last_call}))
      callee->last_call = (uint32_t)search->calls.count;
  }
  vec_free(context, &callees);
}

// Effects spread from callees to callers. A function gains each at most once, so recursion ends.
static void spread(Effects *effects, Search *search) {
  Context *context = effects->graph->context;
  FunctionEffects *functions = effects->functions.items;
  while (search->changed.count && keep_going(context)) {
    const FunctionEffects *callee = &functions[vec_pop(&search->changed)];
    for (uint32_t at = callee->last_call; at; at = search->calls.items[at - 1].previous) {
      uint32_t caller = search->calls.items[at - 1].caller;
      if (inherit(&functions[caller], callee)) vec_push(context, &search->changed, caller);
    }
  }
}

static void analyze(Effects *effects, const Body *function) {
  Context *context = effects->graph->context;
  Search search = {0};
  discover(effects, &search, function);
  for (size_t i = 0; i < search.found.count && !failed(context); i++) {
    scan_function(effects, &search, search.found.items[i]);
    if (search.calls.count) vec_push(context, &search.changed, search.found.items[i]->id);
  }
  spread(effects, &search);
  vec_free(context, &search.found);
  vec_free(context, &search.calls);
  vec_free(context, &search.changed);
}

const Node *function_effect(Effects *effects, const Body *function, unsigned wanted) {
  if (failed(effects->graph->context) || !cover_new_functions(effects)) return NULL;
  const FunctionEffects *known = &effects->functions.items[function->id];
  if (!known->is_seen) analyze(effects, function);
  // The gravest comes first.
  for (int i = EFFECT_COUNT - 1; i >= 0; i--)
    if ((wanted >> i & 1) && known->causes[i]) return known->causes[i];
  return NULL;
}

bool some_function_has_effect(Effects *effects, unsigned wanted) {
  EACH_BODY (body, effects->graph)
    if (body_is_function(body) && function_effect(effects, body, wanted)) return true;
  return false;
}

const Node *callee_effect(Effects *effects, const Node *node, unsigned wanted) {
  effects->callees.count = 0;
  node_callees(node, &effects->callees);
  for (size_t i = 0; i < effects->callees.count; i++) {
    const Node *cause = function_effect(effects, effects->callees.items[i], wanted);
    if (cause) return cause;
  }
  return NULL;
}

const Node *node_effect(Effects *effects, const Node *node, unsigned wanted) {
  return node_own_effect(node) & wanted ? node : callee_effect(effects, node, wanted);
}

void effects_free(Effects *effects) {
  vec_free(effects->graph->context, &effects->functions);
  vec_free(effects->graph->context, &effects->callees);
}
