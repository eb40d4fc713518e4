// Finds where a difference arises. Values of the two graphs correspond by name, and each value of
// the second remembers the earliest difference that it comes from. A value that agrees forgets
// it, so that what a right rewrite changes on the way, such as a scaled convolution, is not blamed.
#include "model/evaluation/pair.h"

#include "eval/convert.h"

// The first graph's values are held for the second run, up to this share of the memory left.
enum { MEMORY_SHARE = 4 };

typedef struct {
  const Node *node;
  Datum *expected, *found;
} Origin;

typedef struct {
  Context *context;
  Arena arena;
  double tolerance;
  size_t bytes_left;
  Map turns;              // How often each name has had a value in this run.
  Map expected;           // From a name and a turn to the first graph's Datum.
  Map by_value, by_datum; // To an Origin, or NULL.
  VEC(Datum *) held;
} Trace;

static Datum *hold(Trace *trace, Datum *datum) {
  return vec_push(trace->context, &trace->held, datum) ? datum_hold(datum) : NULL;
}

static bool only_passes_on(const Node *node) {
  return (node->flags & NODE_ARGUMENT) || node_call_target(node) ||
         node_has_trait(node, TRAIT_BRANCH | TRAIT_LOOP);
}

// Weights are left out, as folding changes them and keeps their names. Identities have names that
// recur in every function.
static bool has_counterpart(const Node *node) {
  return node->input_count && !only_passes_on(node) &&
         !node_has_trait(node, TRAIT_FORWARDS | TRAITS_FLOW) && !node_is(node, "ReadVariableOp");
}

// Inlining puts the name of each call before a node's own.
static Str name_without_calls(Str name) {
  for (Str rest = name; str_contains(str_split(&rest, '/'), STR("PartitionedCall")) && rest.size;)
    name = rest;
  return name;
}

static Str key_of_turn(Trace *trace, Value value) {
  Str name = name_without_calls(value.node->name);
  name = arena_format(&trace->arena, "%.*s:%d", (int)name.size, name.data, value.port);
  MapEntry *turn = name.data ? map_entry(trace->context, &trace->turns, name) : NULL;
  return turn ? arena_format(&trace->arena, "%s %lld", name.data, (long long)turn->number++)
              : (Str){0};
}

static bool afford(Trace *trace, const Datum *datum) {
  enum { BOOKKEEPING_SIZE = 512 };
  size_t size = tensor_stored_size(&datum->tensor) + BOOKKEEPING_SIZE;
  trace->bytes_left = size < trace->bytes_left ? trace->bytes_left - size : 0;
  return trace->bytes_left > 0;
}

static void remember(void *data, Value value, Datum *datum) {
  Trace *trace = data;
  if (!has_counterpart(value.node) || !afford(trace, datum)) return;
  Str key = key_of_turn(trace, value);
  if (key.data) map_put(trace->context, &trace->expected, key, hold(trace, datum));
}

static Origin *origin_of_value(const Trace *trace, Value value) {
  int64_t key[] = {value.node->id, value.port};
  return map_get(&trace->by_value, RAW_BYTES(key));
}

static void set_origin(Trace *trace, Map *map, Str key, Origin *origin) {
  if (!origin && !map_find(map, key)) return;
  if (!map_find(map, key)) key = arena_copy(&trace->arena, key);
  if (key.data) map_put(trace->context, map, key, origin);
}

static Origin *find_origin(Trace *trace, Value value, Datum *datum) {
  uintptr_t address = (uintptr_t)datum;
  if (only_passes_on(value.node) || node_has_trait(value.node, TRAIT_FORWARDS | TRAITS_FLOW))
    return map_get(&trace->by_datum, RAW_BYTES(address));
  Origin *origin = NULL;
  for (size_t i = 0; i < value.node->input_count && !origin; i++)
    origin = origin_of_value(trace, node_input(value.node, i));
  bool is_compared = has_counterpart(value.node) && afford(trace, datum);
  Datum *expected = is_compared ? map_get(&trace->expected, key_of_turn(trace, value)) : NULL;
  if (!expected) return origin;
  if (tensors_difference(&expected->tensor, &datum->tensor, trace->tolerance).kind <=
      DIFFERENCE_ZERO_SIGN)
    return NULL;
  if (!origin && (origin = ARENA_NEW(&trace->arena, Origin, 1)))
    *origin = (Origin){value.node, expected, hold(trace, datum)};
  return origin;
}

static void follow(void *data, Value value, Datum *datum) {
  Trace *trace = data;
  Origin *origin = find_origin(trace, value, datum);
  int64_t key[] = {value.node->id, value.port};
  uintptr_t address = (uintptr_t)datum;
  set_origin(trace, &trace->by_value, RAW_BYTES(key), origin);
  set_origin(trace, &trace->by_datum, RAW_BYTES(address), origin);
}

static bool run_observed(Trace *trace, Runner *runner, int call_count,
                         void (*observe)(void *data, Value value, Datum *datum)) {
  const Context *context = trace->context;
  bool is_done = true;
  trace->bytes_left = (context->byte_limit - context->bytes_in_use) / MEMORY_SHARE;
  map_free(trace->context, &trace->turns);
  runner_restart(runner);
  runner->observer = trace;
  for (int call = 1; call <= call_count && is_done; call++) {
    runner->on_value = call == call_count ? observe : NULL;
    is_done = runner_run(runner, &(Request){0}) == EVAL_DONE;
  }
  runner->on_value = NULL;
  return is_done;
}

bool pair_trace_difference(ModelPair *pair, Arena *arena, FirstDifference *found, size_t output,
                           int call_count, double tolerance) {
  Context *context = pair->context;
  Trace trace = {context, {.context = context}, .tolerance = tolerance};
  Runner *second = &pair->runners[SECOND];
  const Origin *origin = run_observed(&trace, &pair->runners[FIRST], call_count, remember) &&
                                 run_observed(&trace, second, call_count, follow)
                             ? origin_of_value(&trace, second->outputs.items[output].value)
                             : NULL;
  if (origin) {
    *found = (FirstDifference){.node = origin->node};
    found->difference =
        tensors_difference(&origin->expected->tensor, &origin->found->tensor, tolerance);
    tensor_copy(arena, &found->expected, &origin->expected->tensor);
    tensor_copy(arena, &found->found, &origin->found->tensor);
  }
  while (trace.held.count) datum_release(context, vec_pop(&trace.held));
  vec_free(context, &trace.held);
  Map *maps[] = {&trace.turns, &trace.expected, &trace.by_value, &trace.by_datum};
  for (size_t i = 0; i < COUNT_OF(maps); i++) map_free(context, maps[i]);
  arena_free(&trace.arena);
  return !failed(context);
}
