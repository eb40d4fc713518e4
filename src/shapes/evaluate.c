// Runs rules, each after those of its inputs, from a stack of tasks.
#include "shapes/cache.h"
#include "shapes/rule_table.h"

static RuleFunction rule_of(ShapeCache *cache, const Node *node) {
  const Op *op = node->op;
  if (node->flags & (NODE_PSEUDO & ~NODE_ARGUMENT)) return NULL;
  if (!op->def) return graph_function(cache->graph, op->name) ? infer_call : NULL;
  return rule_for_op(op);
}

bool has_rule(ShapeCache *cache, const Node *node) {
  return rule_of(cache, node) != NULL;
}

// Whether the node needs a task.
static bool open_node(ShapeCache *cache, Node *node, Instance *instance) {
  Entry *entry = node ? entry_of(cache, node, instance) : NULL;
  if (!entry || entry->progress != UNSEEN) return false;
  entry->progress = OPEN;
  vec_push(cache->context, &cache->tasks, (Task){node, instance, 0});
  return true;
}

static ShapeContext *begin_findings(ShapeCache *cache, Node *node, Instance *instance) {
  ShapeContext *c = &cache->rule_call;
  arena_reset(&cache->scratch);
  *c = (ShapeContext){.cache = cache,
                      .store = &cache->store,
                      .scratch = &cache->scratch,
                      .node = node,
                      .instance = instance,
                      .outputs = c->outputs};
  c->outputs.count = 0;
  return c;
}

static const Findings *end_findings(ShapeContext *c) {
  Findings head = {.conflict = c->conflict};
  if (!c->conflict.text) head = (Findings){.others = c->other_outputs, .count = c->outputs.count};
  Buffer *encoded = &c->cache->encoded;
  encoded->size = 0;
  buffer_append(encoded, RAW_BYTES(head));
  buffer_append(encoded, (Str){(const char *)c->outputs.items, head.count * sizeof(Facts *)});
  return failed(encoded->context) ? NULL : store_intern(c->store, buffer_str(encoded));
}

// A caller may feed a value of any shape, except where the op exists to declare one.
static bool may_be_overridden(const Node *node) {
  return node->flags & NODE_FED && !node_is_placeholder(node) && !node_is(node, "_Arg");
}

// Whether an attribute that rules may read is left for the function's caller to give.
static bool has_open_attrs(ShapeCache *cache, const Node *node) {
  const OpDef *def = node->op->def;
  const Callee *callee = def && body_is_function(node->body) ? callee_of(cache, node->body) : NULL;
  for (uint32_t i = 0; callee && callee->is_generic && i < def->attr_count; i++)
    if (def->attrs[i].kind != ATTR_TYPE &&
        node_own_attr(node, def->attrs[i].name).kind == ATTR_PLACEHOLDER)
      return true;
  return false;
}

// A damaged shape or tensor is the node's fault, and no reason to stop.
static void blame_node_for_bad_input(ShapeContext *c) {
  Context *context = c->cache->context;
  if (context->status != STATUS_BAD_INPUT) return;
  Str cause = arena_copy(c->scratch, str_from(context->message));
  if (!cause.data) return;
  clear_error(context);
  shapes_conflict(c, "%s", cause.data);
}

static const Findings *apply_rule(ShapeCache *cache, RuleFunction rule, Task task) {
  if (has_open_attrs(cache, task.node)) return NULL;
  ShapeContext *c = begin_findings(cache, task.node, task.instance);
  rule(c);
  blame_node_for_bad_input(c);
  if (may_be_overridden(task.node)) {
    c->outputs.count = 0;
    c->other_outputs = NULL;
  }
  return end_findings(c);
}

static void advance_node(ShapeCache *cache, Task *top) {
  RuleFunction rule = rule_of(cache, top->node);
  size_t needed = inputs_read_by_rule(rule);
  while (rule && top->next < top->node->input_count && top->next < needed)
    if (open_node(cache, top->node->inputs[top->next++].producer, top->instance)) return;

  Task task = *top;
  size_t depth = cache->tasks.count;
  const Findings *findings = rule ? apply_rule(cache, rule, task) : NULL;
  bool awaits_calls = cache->tasks.count > depth;
  if (awaits_calls) return;
  Entry *entry = entry_of(cache, task.node, task.instance);
  entry->findings = findings;
  entry->progress = DONE;
  if (findings && task.instance && !task.instance->conflict.text)
    task.instance->conflict = findings->conflict;
  cache->tasks.count--;
}

static bool begin_instance(ShapeCache *cache, Instance *instance) {
  if (!vec_extend(cache->context, &cache->called, cache->own.count)) return false;
  instance->progress = OPEN;
  instance->callee->is_running = true;
  const NodeList *arguments = &instance->callee->body->arguments;
  for (size_t i = 0; i < arguments->count; i++) {
    ShapeContext *c = begin_findings(cache, NULL, instance);
    output_facts(c, 0, instance->arguments[i]);
    *entry_of(cache, arguments->items[i], instance) =
        (Entry){.findings = end_findings(c), .instance = instance, .progress = DONE};
  }
  return true;
}

static void end_instance(ShapeCache *cache, Instance *instance) {
  const NodeList *results = &instance->callee->body->results;
  ShapeContext *c = begin_findings(cache, NULL, instance);
  for (size_t i = 0; i < results->count; i++) {
    const Facts *facts = facts_of(cache, node_input(results->items[i], 0), instance);
    output_facts(c, i, facts_detached(c->store, facts));
  }
  c->conflict = instance->conflict;
  instance->results = end_findings(c);
  instance->progress = DONE;
  instance->callee->is_running = false;
}

static void advance_instance(ShapeCache *cache, Task *top) {
  Instance *instance = top->instance;
  if (instance->progress == UNSEEN && !begin_instance(cache, instance)) return;
  const NodeList *results = &instance->callee->body->results;
  while (instance->progress == OPEN && top->next < results->count)
    if (open_node(cache, node_input(results->items[top->next++], 0).node, instance)) return;
  if (instance->progress == OPEN) end_instance(cache, instance);
  cache->tasks.count--;
}

const Findings *evaluate(ShapeCache *cache, Node *node) {
  open_node(cache, node, NULL);
  while (cache->tasks.count && keep_going(cache->context)) {
    Task *top = &vec_last(&cache->tasks);
    if (top->node)
      advance_node(cache, top);
    else
      advance_instance(cache, top);
  }
  return cache->own.items[node->id].findings;
}
