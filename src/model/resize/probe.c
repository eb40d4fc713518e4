#include "model/resize/probe.h"

#include "eval/program.h"
#include "model/resize/adapt.h"

// Each pass finds the loops whose first values lack the batch, one level of nesting at the least.
enum { MOST_PASSES = 8 };

void probe_give_up(Probe *probe, const Node *node, const char *reason) {
  if (probe->obstacle) return;
  probe->obstacle = node;
  probe->reason = arena_copy(&probe->arena, str_from(reason)).data;
}

static bool is_among(const Repairs *repairs, const Node *node, size_t input) {
  for (size_t i = repairs->count; i-- > 0;)
    if (repairs->items[i].node == node && repairs->items[i].input == input) return true;
  return false;
}

static void add_repair(Probe *probe, Repairs *repairs, Repair repair) {
  bool needs_gauge = repair.kind == REPAIR_SCALE_SIZE || repair.kind == REPAIR_REPEAT_ROWS;
  if (repair.rank > MOST_DIMS || (needs_gauge && !repair.gauge.value.node))
    probe_give_up(probe, repair.node, "it holds the old size");
  else if (!is_among(repairs, repair.node, repair.input))
    (void)vec_push(probe->context, repairs, repair);
}

void probe_add_repair(Probe *probe, Repair repair) {
  add_repair(probe, &probe->repairs, repair);
}

Shape probe_old_output(const Probe *probe, const Node *node) {
  const SeenValue *next =
      probe->position < probe->seen.count ? &probe->seen.items[probe->position] : NULL;
  return next && next->value.node == node ? next->shape : SHAPE_UNKNOWN;
}

const Trail *probe_trail(const Probe *probe, Value value) {
  ValueKey key = {value.node->id, value.port};
  return map_get(&probe->trails, RAW_BYTES(key));
}

static void set_trail(Probe *probe, Value value, const Trail *trail) {
  ValueKey key = {value.node->id, value.port};
  Str bytes = RAW_BYTES(key);
  if (!map_find(&probe->trails, bytes)) bytes = arena_copy(&probe->arena, bytes);
  if (bytes.data) map_put(probe->context, &probe->trails, bytes, (void *)trail);
}

static Gauge gauge_of(const Probe *probe, Value value, const Trail *trail) {
  return trail && trail->is_scaled && trail->old_size % probe->old_size == 0
             ? (Gauge){value, trail->place.axis, trail->old_size / probe->old_size}
             : (Gauge){0};
}

// One of its own inputs is sure to be in the node's TensorFlow 1 loop or branch.
Gauge probe_gauge(const Probe *probe, const Node *node) {
  Gauge own = {0}, first = probe->gauges[node->body->id];
  for (size_t i = 0; i < node->input_count && own.multiple != 1; i++) {
    Value input = node_input(node, i);
    Gauge gauge = gauge_of(probe, input, probe_trail(probe, input));
    if (gauge.value.node) own = gauge;
  }
  bool has_frames = graph_has_trait(node->body->graph, TRAITS_FLOW_START);
  return own.value.node && (has_frames || first.multiple != 1) ? own : first;
}

const Trail *probe_new_trail(Probe *probe, BatchPlace place, int64_t old_size) {
  Trail *trail = ARENA_NEW(&probe->arena, Trail, 1);
  if (trail) *trail = (Trail){place, old_size, .is_scaled = true};
  return trail;
}

static bool has_equal_rows(Arena *arena, const Tensor *tensor, int axis, int64_t row_count) {
  Batches whole = {tensor, 1, row_count, {axis, 1}};
  Tensor row, repeated;
  return batches_can_be_joined(whole) && batches_join(arena, &row, whole, 1) &&
         batches_join(arena, &repeated, (Batches){&row, 1, 1, whole.place}, row_count) &&
         tensor_equal(tensor, &repeated);
}

void probe_double(Probe *probe, const Node *node, Datum **datum, int axis) {
  const Tensor *old = &(*datum)->tensor;
  Batches batches = {old, 1, 1, {axis, 1}};
  const Trail *trail = probe_new_trail(probe, batches.place, old->shape.dims[axis]);
  Arena arena = {.context = probe->context};
  if (!has_equal_rows(&arena, old, axis, probe->old_size))
    probe_give_up(probe, node, "one of its inputs has other values for each place on the axis");
  Tensor doubled;
  Datum *copy = batches_join(&arena, &doubled, batches, PROBE_FACTOR)
                    ? datum_with_copied_elements(probe->context, &doubled)
                    : NULL;
  arena_free(&arena);
  if (!copy) return;
  copy->mark = trail;
  datum_put(probe->context, datum, copy);
}

static double real_scalar(const Tensor *tensor) {
  return tensor->shape.rank == 0 && dtype_has_fractions(tensor->dtype) ? tensor_double(tensor, 0)
                                                                       : 0;
}

static void record(void *data, Value value, Datum *datum) {
  Probe *probe = data;
  SeenValue seen = {value, .number = real_scalar(&datum->tensor)};
  if (shape_copy(&probe->arena, &seen.shape, datum->tensor.shape))
    (void)vec_push(probe->context, &probe->seen, seen);
}

static const Trail *find_trail(Probe *probe, const Node *node, Shape old, Shape shape) {
  if (old.rank != shape.rank) {
    probe_give_up(probe, node, "the rank of its result depends on the size");
    return NULL;
  }
  int axis = 0, changed_count = 0;
  for (int i = old.rank; i-- > 0;)
    if (old.dims[i] != shape.dims[i]) {
      axis = i;
      changed_count++;
    }
  if (changed_count == 0) return NULL;
  const Trail *source = probe->inherited;
  BatchPlace place = {axis, source && source->old_size == old.dims[axis] ? source->place.outer : 1};
  Trail *trail = (Trail *)probe_new_trail(probe, place, old.dims[axis]);
  if (trail)
    trail->is_scaled = changed_count == 1 && shape.dims[axis] == PROBE_FACTOR * old.dims[axis];
  return trail;
}

// A loop's value gains the axis in some round, so it must have it from the start.
static void widen_first_value(Probe *probe, Node *entry, size_t input, const Datum *later) {
  const Trail *trail = trail_of(later);
  if (input >= entry->input_count || probe_trail(probe, node_input(entry, input))) return;
  add_repair(probe, &probe->loop_repairs,
             (Repair){REPAIR_REPEAT_ROWS, entry, input, .axis = trail->place.axis,
                      later->tensor.shape.rank, probe_gauge(probe, entry),
                      trail->old_size / probe->old_size});
}

static void follow_into_next_round(Probe *probe, Value value, const Datum *datum) {
  const Body *body = value.node->body;
  Node *loop = probe->loops[body->id];
  for (size_t i = 0; loop && i < body->results.count; i++)
    if (value_equal(node_input(body->results.items[i], 0), value))
      widen_first_value(probe, loop, i, datum);
  for (size_t i = 0; node_has_trait(value.node, TRAIT_MERGE) && i < value.node->input_count; i++)
    if (node_has_trait(node_input(value.node, i).node, TRAIT_ENTER))
      widen_first_value(probe, node_input(value.node, i).node, 0, datum);
}

static bool is_from_shape(Value value) {
  enum { MOST_STEPS = 8 };
  for (int i = 0; i < MOST_STEPS && value.node; i++, value = node_input(value.node, 0))
    if (node_has_trait(value.node, TRAIT_READS_SHAPE)) return true;
  return false;
}

static void follow(void *data, Value value, Datum *datum) {
  Probe *probe = data;
  const SeenValue *seen =
      probe->position < probe->seen.count ? &probe->seen.items[probe->position++] : NULL;
  if (!seen || !value_equal(seen->value, value)) {
    probe->position = probe->seen.count;
    probe_give_up(probe, value.node, "whether it runs depends on the size");
    return;
  }
  if (real_scalar(&datum->tensor) != seen->number && node_is(value.node, "Cast") &&
      is_from_shape(node_input(value.node, 0)))
    probe->size_reader = value.node;
  if (!datum->mark) datum->mark = find_trail(probe, value.node, seen->shape, datum->tensor.shape);
  const Trail *trail = datum->mark;
  if (trail != probe_trail(probe, value)) set_trail(probe, value, trail);
  if (!trail) return;
  Gauge *gauge = &probe->gauges[value.node->body->id];
  // Nothing that an argument or an input depends on is repaired, so no cycle can arise.
  if (!gauge->value.node && !value.node->input_count) *gauge = gauge_of(probe, value, trail);
  if (probe->running_maker)
    probe->item_axes[probe->running_maker->id] = datum->tensor.shape.rank - trail->place.axis;
  if (trail->is_scaled) follow_into_next_round(probe, value, datum);
}

static void before_node(void *data, Node *node, Datum **inputs) {
  Probe *probe = data;
  probe->has_run[node->id] = true;
  if (node_has_trait(node, TRAIT_LOOP)) probe->loops[node_function(node, "body")->id] = node;
  for (size_t i = 0; i < probe->loop_repairs.count; i++) {
    const Repair *repair = &probe->loop_repairs.items[i];
    Datum **input = repair->node == node ? &inputs[repair->input] : NULL;
    if (input && *input && (*input)->kind == DATUM_TENSOR && !trail_of(*input) &&
        repair->axis < (*input)->tensor.shape.rank)
      probe_double(probe, node, input, repair->axis);
  }
  adapt_inputs(probe, node, inputs);
}

static EvalOutcome run_observed(Probe *probe, bool is_doubled) {
  Runner *runner = probe->runner;
  runner_restart(runner);
  runner->observer = probe;
  runner->on_value = is_doubled ? follow : record;
  runner->on_inputs = is_doubled ? before_node : NULL;
  EvalOutcome outcome = runner_run(runner, &(Request){.ignores_declared_shapes = is_doubled});
  runner->on_value = NULL;
  runner->on_inputs = NULL;
  return outcome;
}

static void run_doubled(Probe *probe) {
  const Interpreter *interpreter = &probe->runner->interpreter;
  size_t repair_count = probe->repairs.count, loop_count;
  int pass = 0;
  do {
    // What else a pass has found may be needless once the loops start with the batch.
    probe->repairs.count = repair_count;
    probe->obstacle = NULL;
    probe->position = 0;
    loop_count = probe->loop_repairs.count;
    map_free(probe->context, &probe->trails);
    EvalOutcome outcome = run_observed(probe, true);
    probe->has_raised = outcome == EVAL_RAISES && !probe->obstacle;
    if (outcome != EVAL_DONE && outcome != EVAL_ERROR)
      probe_give_up(probe, interpreter->stopped_at, interpreter->reason);
  } while (probe->loop_repairs.count > loop_count && ++pass < MOST_PASSES &&
           !failed(probe->context));
}

static bool start(Probe *probe) {
  const Graph *graph = probe->runner->graph;
  Arena *arena = &probe->arena;
  probe->has_run = ARENA_NEW(arena, bool, graph->node_count);
  probe->makers = ARENA_NEW(arena, const Node *, graph->node_count);
  probe->item_axes = ARENA_NEW(arena, int, graph->node_count);
  probe->gauges = ARENA_NEW(arena, Gauge, graph->bodies.count);
  probe->loops = ARENA_NEW(arena, Node *, graph->bodies.count);
  probe->output_trails = ARENA_NEW(arena, const Trail *, probe->runner->outputs.count);
  return !failed(probe->context);
}

bool probe_sample(Probe *probe) {
  Runner *runner = probe->runner;
  probe->seen.count = 0;
  if ((!probe->has_run && !start(probe)) ||
      !interpreter_require_done(&runner->interpreter, run_observed(probe, false)))
    return false;
  for (size_t i = 0; i < runner->inputs.count; i++) {
    Tensor sample = runner->inputs.items[i].tensor;
    if (probe->is_resized[i])
      batches_join(&probe->arena, &runner->inputs.items[i].tensor,
                   (Batches){&sample, 1, 1, {probe->axis, 1}}, PROBE_FACTOR);
  }
  if (!failed(probe->context)) run_doubled(probe);
  for (size_t i = 0; i < runner->outputs.count && !failed(probe->context); i++)
    probe->output_trails[i] = probe_trail(probe, runner->outputs.items[i].value);
  return !failed(probe->context);
}

bool probe_finish(Probe *probe) {
  adapt_item_shapes(probe);
  for (size_t i = 0; i < probe->loop_repairs.count; i++)
    probe_add_repair(probe, probe->loop_repairs.items[i]);
  return !failed(probe->context);
}

void probe_free(Probe *probe) {
  vec_free(probe->context, &probe->repairs);
  vec_free(probe->context, &probe->loop_repairs);
  vec_free(probe->context, &probe->seen);
  map_free(probe->context, &probe->trails);
  arena_free(&probe->arena);
}
