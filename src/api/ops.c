// The host's own ops, and shapes.
#include "api/attr.h"
#include "graph/node.h"
#include "shapes/shapes.h"

_Static_assert((int)GRAFT_OP_STATEFUL == (int)OP_STATEFUL &&
                   (int)GRAFT_OP_COMMUTATIVE == (int)OP_COMMUTATIVE &&
                   (int)GRAFT_OP_COMMUNICATES == (int)OP_COMMUNICATES &&
                   (int)GRAFT_OP_DO_NOT_OPTIMIZE == (int)OP_DO_NOT_OPTIMIZE,
               "the public op flags are the core's");

// An attribute can claim any number of outputs.
enum { MOST_INFERRED_OUTPUTS = 1 << 12 };

typedef struct {
  graft_status (*infer)(void *data, const graft_inference *inference);
  void *data;
} HostShapes;

static bool prepare_inference(Arena *arena, graft_inference *inference, ShapeContext *shapes) {
  size_t input_count = inference->input_count, output_count = inference->output_count;
  graft_shape *inputs = ARENA_NEW(arena, graft_shape, input_count + 1);
  inference->inputs = inputs;
  inference->outputs = ARENA_NEW(arena, graft_shape, output_count + 1);
  inference->spare_dims = arena_alloc(arena, (output_count * MAX_RANK + 1) * sizeof(int64_t));
  if (!inputs || !inference->outputs || !inference->spare_dims) return false;
  for (size_t i = 0; i < input_count; i++) inputs[i] = public_shape(shapes_input(shapes, i));
  for (size_t i = 0; i < output_count; i++) inference->outputs[i] = public_shape(SHAPE_UNKNOWN);
  return true;
}

static bool infer_in_host(ShapeContext *shapes, const HostShapes *host,
                          const graft_inference *inference) {
  graft_engine *engine = engine_of(node_context(node_of(inference->node)));
  callback_begin(engine);
  graft_status status = host->infer(host->data, inference);
  if (!callback_end(engine, status == GRAFT_FAILED ? GRAFT_OK : status)) return false;
  if (status == GRAFT_FAILED) return shapes_conflict(shapes, "%s", engine->error);
  for (size_t i = 0; i < inference->output_count; i++) {
    if (!shape_is_sound(&engine->context, inference->outputs[i])) return false;
    shapes_set_output(shapes, i, shape_of(inference->outputs[i]));
  }
  return true;
}

static bool infer(ShapeContext *shapes, void *data) {
  Node *node = shapes_node(shapes);
  int64_t output_count = node_output_count(node);
  if (output_count < 0 || output_count > MOST_INFERRED_OUTPUTS || !shapes_node_fits_op(shapes))
    return true;
  Arena arena = {.context = node_context(node)};
  graft_inference inference = {.node = (graft_node *)node,
                               .input_count = node->input_count,
                               .output_count = (size_t)output_count};
  bool agrees =
      prepare_inference(&arena, &inference, shapes) && infer_in_host(shapes, data, &inference);
  arena_free(&arena);
  return agrees;
}

graft_status graft_register_op(graft_engine *engine, const graft_op_spec *spec) {
  HostShapes *host = spec->infer_shapes ? ARENA_NEW(&engine->arena, HostShapes, 1) : NULL;
  if (host) *host = (HostShapes){spec->infer_shapes, spec->data};
  OpSpec checked = {.name = spec->name,
                    .inputs = spec->inputs,
                    .outputs = spec->outputs,
                    .attrs = spec->attrs,
                    .flags = spec->flags,
                    .shape_function = {host ? infer : NULL, host}};
  if (require(&engine->context, spec->name, "the op's name") && !failed(&engine->context))
    registry_declare(engine->registry, &checked);
  return engine_return(engine);
}

graft_status graft_register_facts(graft_engine *engine, const char *op, const char *const *facts) {
  Context *context = &engine->context;
  if (require(context, op, "the op's name") && require(context, facts, "the list of facts") &&
      !failed(context))
    registry_declare_facts(engine->registry, str_from(op), facts);
  return engine_return(engine);
}

graft_status graft_value_shape(graft_shape *shape, graft_value value) {
  *shape = public_shape(SHAPE_UNKNOWN);
  if (!graft_node_is_live(value.node) || value.index < 0) return GRAFT_OK;
  Graph *graph = node_of(value.node)->body->graph;
  if (graph_refresh_ops(graph)) *shape = public_shape(value_shape(value_of(value)));
  return engine_return(engine_of(graph->context));
}
