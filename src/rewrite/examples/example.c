// Builds an example from a pattern's roots down, each node after its inputs.
#include "rewrite/examples/draft.h"

#include "eval/compute.h"
#include "graph/transaction.h"
#include "shapes/shapes.h"

enum { MOST_OUTPUTS = 4, MOST_OPS_TRIED = 200, MOST_EXTRA_DEPTH = 3 };

typedef struct {
  const Pattern *pattern;
  const OpArg *arg;
} Slot;

static const Pattern any_value = {.kind = PATTERN_VALUE, .port = PORT_UNSPECIFIED};

static Value build_value(Builder *builder, const Pattern *pattern, Wish wish);

// ---- Conditions

static bool captures_value(const Condition *condition) {
  return condition->kind == CONDITION_CAPTURE_VALUE || condition->kind == CONDITION_CAPTURE_NODE;
}

// The shortest text that the glob matches.
static Str text_for_glob(Builder *builder, Str glob) {
  Str text = arena_copy(builder->arena, glob);
  char *out = (char *)text.data;
  text.size = 0;
  for (size_t i = 0; out && i < glob.size; i++)
    if (glob.data[i] != '*') out[text.size++] = (char)(glob.data[i] == '?' ? 'a' : glob.data[i]);
  return text;
}

static Str name_for(Builder *builder, const Pattern *pattern, Str otherwise) {
  Str name = otherwise;
  for (const Condition *at = pattern->conditions; at; at = at->next) {
    if (at->kind == CONDITION_NAME) return text_for_glob(builder, at->name);
    if (captures_value(at)) name = builder->query->captures[at->capture].name;
  }
  return name.size && is_valid_node_name(name) ? name : otherwise;
}

static void heed_conditions(Builder *builder, const Pattern *pattern, Wish *wish) {
  for (const Condition *at = pattern->conditions; at; at = at->next) {
    if (at->kind == CONDITION_DTYPE && at->attr_count) {
      bool fits = false;
      for (size_t i = 0; i < at->attr_count; i++) fits |= at->attrs[i].type == wish->dtype;
      if (!fits) wish->dtype = at->attrs[choose(builder->choices, at->attr_count)].type;
    } else if (at->kind == CONDITION_SHAPE) {
      Dims dims = dims_from_shape(at->shape);
      for (int i = 0; i < dims.rank; i++)
        if (dims.at[i] < 0)
          dims.at[i] =
              wish->dims.rank == dims.rank ? wish->dims.at[i] : 2 + choose(builder->choices, 2);
      wish->dims = dims;
    }
  }
}

static void bind_captures(Builder *builder, const Pattern *pattern, Value value) {
  for (const Condition *at = pattern->conditions; at; at = at->next) {
    if (captures_value(at))
      builder->bindings[at->capture] = (Binding){.is_bound = true, .value = value};
    else if (at->kind == CONDITION_CAPTURE_ATTR)
      builder->bindings[at->capture] =
          (Binding){.is_bound = true, .attr = node_attr(value.node, at->name)};
    else if (at->kind == CONDITION_DEVICE)
      node_set_device(builder->graph, value.node,
                      str_contains(at->name, STR("GPU")) ? STR("/device:GPU:0")
                                                         : STR("/device:CPU:0"));
  }
}

// ---- Nodes

// NULL when the op has no definition to go by.
static const Op *choose_op(Builder *builder, const Pattern *pattern) {
  const Op *op = NULL;
  if (pattern->op_count)
    op = graph_op(builder->graph, pattern->ops[choose(builder->choices, pattern->op_count)]->name);
  Choices rows = {.seed = pattern->op_count ? 0 : 1 + choose(builder->choices, 256)};
  for (int i = 0; rows.seed && !op && i < MOST_OPS_TRIED; i++) {
    Str name;
    op_table_row(1 + (choose(&rows, 256) << 8 | choose(&rows, 256)) % op_table_row_count(), &name);
    op = compute_needs(name) == NEEDS_KERNEL ? NULL : graph_op(builder->graph, name);
    if (op && pattern->part_count && !op_may_take_inputs(op, pattern->part_count, false)) op = NULL;
  }
  return op && op->def ? op : NULL;
}

// Pairs each input with its part of the pattern and its argument. 0 when they do not pair up.
static size_t list_slots(Builder *builder, const Draft *draft, Slot *slots) {
  const OpDef *def = draft->op->def;
  const Pattern *pattern = draft->pattern;
  bool takes_list = op_def_takes_list(def);
  size_t given = pattern->part_count - (pattern->rest != NULL), count = given;
  if (pattern->rest || given == 0)
    count = takes_list ? (given > def->input_count ? given : def->input_count) +
                             choose(builder->choices, 3)
                       : def->input_count;
  if (count > MOST_OPERANDS || count < given || count + takes_list < def->input_count) return 0;

  size_t filled = 0;
  for (size_t i = 0; i < pattern->part_count; i++) {
    bool is_rest = &pattern->parts[i] == pattern->rest;
    for (size_t j = is_rest ? count - given : 1; j > 0; j--)
      slots[filled++].pattern = is_rest ? &any_value : &pattern->parts[i];
  }
  while (filled < count) slots[filled++].pattern = &any_value;

  // The first list takes all that the other arguments leave, and any later one is empty.
  size_t left = count, at = 0;
  for (uint32_t i = 0; i < def->input_count; i++) left -= left && !op_arg_is_list(&def->inputs[i]);
  for (const OpArg *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    for (size_t j = op_arg_is_list(arg) ? left : 1; j > 0 && at < count; j--) slots[at++].arg = arg;
    if (op_arg_is_list(arg)) left = 0;
  }
  return at == count ? count : 0;
}

static DType dtype_for(Builder *builder, const Draft *draft, const OpArg *arg, DType wanted) {
  if (arg->type) return arg->type;
  DType chosen = attr_dtype(draft_attr(draft, arg->type_attr.size ? arg->type_attr.data : "T"));
  if (chosen || !arg->type_attr.size) return chosen ? chosen : builder->dtype;
  const OpDef *def = draft->op->def;
  bool is_result = def->output_count && str_equal(def->outputs[0].type_attr, arg->type_attr);
  DType preferred = is_result && wanted ? wanted : builder->dtype;
  bool converts = !is_result && def->output_count && def->outputs[0].type_attr.size;
  if (converts && chance(builder->choices, 40)) preferred = DT_INVALID;
  if (is_parameter(draft, arg)) preferred = chance(builder->choices, 20) ? DT_INT64 : DT_INT32;
  return choose_dtype(builder, op_def_attr(def, arg->type_attr), preferred);
}

static bool build_input(Builder *builder, Draft *draft, Slot slot, const Wish *wanted,
                        Value *input) {
  bool is_main = !dims_have_rank(draft->data) && !is_parameter(draft, slot.arg);
  Wish wish = is_main ? wish_for_data(builder, draft, slot.arg, wanted->dims)
                      : wish_for_other(builder, draft, slot.arg);
  wish.dtype = dtype_for(builder, draft, slot.arg, wanted->dtype);
  // Beyond the pattern, a layer has weights.
  wish.is_constant |= builder->extra_depth && !is_main;
  *input = build_value(builder, slot.pattern, wish);
  if (!input->node) return false;
  if (slot.arg->type_attr.size && !attr_exists(draft_attr(draft, slot.arg->type_attr.data)))
    draft_set(draft, slot.arg->type_attr, attr_type(value_dtype(*input)));
  Dims dims = dims_from_shape(value_shape(*input));
  if (is_main) draft->data = dims_product(dims) < 0 ? wish.dims : dims;
  if (str_is(slot.arg->name, "filter")) draft->filter = dims;
  return true;
}

// Filters follow from the data, and parameters from both.
static int turn_of(const Draft *draft, const OpArg *arg) {
  return is_parameter(draft, arg) ? 2 : str_is(arg->name, "filter");
}

static void choose_result_dtypes(Builder *builder, Draft *draft, DType wanted) {
  const OpDef *def = draft->op->def;
  for (const OpArg *arg = def->outputs; arg < def->outputs + def->output_count; arg++) {
    if (!arg->type_attr.size || attr_exists(draft_attr(draft, arg->type_attr.data))) continue;
    DType dtype = choose_dtype(builder, op_def_attr(def, arg->type_attr), wanted);
    draft_set(draft, arg->type_attr, attr_type(dtype));
  }
}

static Value build_node(Builder *builder, const Pattern *pattern, const Op *op, const Wish *wish) {
  Draft draft = {op, pattern, .data = ANY_DIMS, .filter = ANY_DIMS, .joined_axis = NO_AXIS};
  Slot slots[MOST_OPERANDS];
  Value inputs[MOST_OPERANDS];
  size_t count = list_slots(builder, &draft, slots);
  if (count == 0) return (Value){0};
  draft_first_attrs(builder, &draft);
  for (int turn = 0; turn <= 2; turn++)
    for (size_t i = 0; i < count; i++)
      if (turn_of(&draft, slots[i].arg) == turn &&
          !build_input(builder, &draft, slots[i], wish, &inputs[i]))
        return (Value){0};
  draft_last_attrs(builder, &draft);
  choose_result_dtypes(builder, &draft, wish->dtype);
  Node *node = node_add(builder->graph, (NodeSpec){.op = op->name,
                                                   .name = name_for(builder, pattern, op->name),
                                                   .inputs = inputs,
                                                   .input_count = count,
                                                   .attrs = draft.attrs,
                                                   .attr_count = draft.attr_count});
  if (!node || node_shape_conflict(node).text) return (Value){0};
  return node_output(node, pattern->port == PORT_UNSPECIFIED ? 0 : pattern->port);
}

static Value build_leaf(Builder *builder, const Pattern *pattern, Wish wish, bool is_constant) {
  if (!wish.dtype) wish.dtype = builder->dtype;
  if (!dims_have_rank(wish.dims)) wish.dims = choose_dims(builder);
  const Literal *literal = NULL;
  for (const Condition *at = pattern->conditions; at; at = at->next)
    if (at->kind == CONDITION_CONSTANT) literal = at->literal;
  return is_constant ? add_constant(builder, name_for(builder, pattern, STR("c")), &wish, literal)
                     : add_placeholder(builder, name_for(builder, pattern, STR("x")), &wish);
}

static Value build_producer(Builder *builder, const Wish *wish) {
  static const char *const usual_ops[] = {
      "MatMul",    "Conv2D", "BiasAdd", "Relu",    "Cast",   "Reshape",
      "Transpose", "AddV2",  "Mul",     "Sigmoid", "Square", "DepthwiseConv2dNative"};
  const Op *op = graph_op(builder->graph, str_from(CHOOSE_FROM(builder->choices, usual_ops)));
  builder->extra_depth++;
  Value value = op ? build_node(builder, &any_value, op, wish) : (Value){0};
  builder->extra_depth--;
  return value;
}

static Value build_unbound(Builder *builder, const Pattern *pattern, Wish wish) {
  if (pattern->kind == PATTERN_CHOICE)
    return build_value(builder, &pattern->parts[choose(builder->choices, pattern->part_count)],
                       wish);
  if (pattern->kind != PATTERN_OP) {
    bool is_constant =
        pattern->kind == PATTERN_CONSTANT || wish.is_constant || chance(builder->choices, 25);
    if (!is_constant && builder->is_deep && builder->extra_depth < MOST_EXTRA_DEPTH &&
        chance(builder->choices, builder->extra_depth ? 30 : 80))
      return build_producer(builder, &wish);
    return build_leaf(builder, pattern, wish, is_constant);
  }
  const Op *op = choose_op(builder, pattern);
  if (!op) return (Value){0};
  if (op->facts.traits & (TRAIT_CONSTANT | TRAIT_PLACEHOLDER))
    return build_leaf(builder, pattern, wish, op->facts.traits & TRAIT_CONSTANT);
  return build_node(builder, pattern, op, &wish);
}

static Value build_value(Builder *builder, const Pattern *pattern, Wish wish) {
  for (const Condition *at = pattern->conditions; at; at = at->next)
    if (captures_value(at) && builder->bindings[at->capture].is_bound)
      return builder->bindings[at->capture].value;
  heed_conditions(builder, pattern, &wish);
  Value value = build_unbound(builder, pattern, wish);
  if (value.node) bind_captures(builder, pattern, value);
  return failed(builder->graph->context) ? (Value){0} : value;
}

// ---- The whole

static bool build_root(Builder *builder, const Pattern *root) {
  Value value = build_value(builder, root, (Wish){.dims = ANY_DIMS});
  int64_t count = value.node ? node_output_count(value.node) : 0;
  if (count < 1) return false;
  bool uses_all =
      root->port == PORT_UNSPECIFIED && count <= MOST_OUTPUTS && chance(builder->choices, 50);
  for (int32_t i = 0; i < (uses_all ? count : 1); i++) {
    Node *output =
        identity_add(builder->graph, uses_all ? node_output(value.node, i) : value, STR("result"));
    if (!output || !vec_push(builder->graph->context, &builder->example->outputs, output))
      return false;
  }
  return true;
}

// A rule that reads shapes must cope with those that are not known.
static void open_sizes(Builder *builder, ExampleInput input) {
  Dims dims = chance(builder->choices, 25) ? ANY_DIMS : input.dims;
  for (int i = 0; i < dims.rank; i++)
    if (chance(builder->choices, 50)) dims.at[i] = DIM_UNKNOWN;
  node_set_attr(builder->graph, input.placeholder, STR("shape"),
                attr_shape(builder->arena, dims_as_shape(&dims)));
}

static bool build_graph(Builder *builder) {
  Choices *choices = builder->choices;
  builder->dtype = choose_dtype(builder, NULL, DT_INVALID);
  builder->only_size = chance(choices, 30) ? 2 + choose(choices, 2) : 0;
  builder->has_empty_axes = chance(choices, 8);
  bool has_open_sizes = chance(choices, 30);
  for (size_t i = 0; i < builder->query->root_count; i++)
    if (!build_root(builder, &builder->query->roots[i])) return false;
  for (size_t i = 0; has_open_sizes && i < builder->example->inputs.count; i++)
    open_sizes(builder, builder->example->inputs.items[i]);
  return true;
}

bool example_build(Example *example, Graph *graph, const Query *query, Choices *choices,
                   bool is_deep) {
  *example = (Example){.graph = graph};
  Arena arena = {.context = graph->context};
  Builder builder = {.graph = graph,
                     .arena = &arena,
                     .choices = choices,
                     .query = query,
                     .bindings = ARENA_NEW(&arena, Binding, query->capture_count + 1),
                     .example = example,
                     .is_deep = is_deep};
  choices->next = 0;
  Transaction transaction = graph_begin(graph);
  bool is_built = builder.bindings && build_graph(&builder);
  is_built = graph_end(graph, transaction) && is_built;
  arena_free(&arena);
  return forgive_bad_data(graph->context) && is_built;
}

void example_free(Example *example) {
  if (!example->graph) return;
  vec_free(example->graph->context, &example->inputs);
  vec_free(example->graph->context, &example->outputs);
}
