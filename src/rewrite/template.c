#include "rewrite/template.h"

enum { DEEPEST_UNTYPED = 8 };

// A node that is computed from plain numbers alone, such as Sqrt(2), has no dtype until it meets
// its consumer, so it is built only then.
typedef struct {
  const TemplateNode *node;
  Node *built;
  const Literal *untyped; // One of those numbers, to stand for it.
  unsigned depth;         // Of such nodes.
} Part;

typedef struct {
  TemplateSite site;
  Context *context;
  Part *parts;
  ValueList *values; // Its end serves as a stack for the inputs of the node being built.
} Builder;

static const Binding *bound_capture(const Builder *builder, size_t capture) {
  const Matcher *match = builder->site.match;
  if (match->bindings[capture].is_bound) return &match->bindings[capture];
  fail(builder->context, STATUS_FAILED,
       "%s is nil in this match; only a function can build around a capture that may be absent",
       QUOTED(match->query->captures[capture].name));
  return NULL;
}

// No value for a literal, for a part that is not built yet, and after an error.
static Value operand_value(const Builder *builder, Operand operand) {
  Value value = {0};
  if (operand.kind == OPERAND_VALUE) {
    value = operand.value;
  } else if (operand.kind == OPERAND_BUILT) {
    value = node_output(builder->parts[operand.index].built, 0);
  } else if (operand.kind == OPERAND_ROOT) {
    value = builder->site.match->roots[0];
    if (value.port == PORT_UNSPECIFIED) value.port = 0;
  } else if (operand.kind == OPERAND_CAPTURE) {
    const Binding *binding = bound_capture(builder, operand.index);
    if (binding) value = binding->value;
  }
  if (operand.port != PORT_UNSPECIFIED) value.port = operand.port;
  if (!value.node || node_is_live(value.node)) return value;
  node_fail(value.node, STATUS_FAILED, "it has been removed, so nothing can be built on it");
  return (Value){0};
}

// What has no value yet leaves a gap.
static bool push_operand(Builder *builder, Operand operand) {
  const Matcher *match = builder->site.match;
  if (!match || !operand_is_rest(operand, match->query)) {
    Value value = operand_value(builder, operand);
    return !failed(builder->context) && vec_push(builder->context, builder->values, value);
  }
  const Binding *rest = bound_capture(builder, operand.index);
  size_t position = 0;
  for (Value value; rest && (value = match_next_of_rest(match, rest, &position)).node;)
    vec_push(builder->context, builder->values, value);
  return !failed(builder->context);
}

static DType stated_dtype(const Literal *literal) {
  return literal->form == LITERAL_TENSOR ? literal->tensor.dtype : literal->dtype;
}

static Value add_constant(const Builder *builder, const Node *beside, const Literal *literal,
                          DType dtype) {
  Tensor tensor;
  if (!literal_to_tensor(builder->site.scratch, &tensor, literal, dtype)) return (Value){0};
  Graph *graph = builder->site.graph;
  NodeSpec place = {.body = builder->site.body, .beside = beside, .name = literal->name};
  Value constant = literal->form == LITERAL_TENSOR ? constant_add_borrowed(graph, place, &tensor)
                                                   : constant_add(graph, place, &tensor);
  if (literal->device.data) node_set_device(graph, constant.node, literal->device);
  return constant;
}

static bool build_part(Builder *builder, Part *part, DType wanted);

// The inputs of a node that has gaps among them.
typedef struct {
  Value *values;
  const Literal **literals;
  Part **parts;
  DType *dtypes;
} Gaps;

static void find_gaps(const Builder *builder, const TemplateNode *node, const NodeSpec *spec,
                      const Gaps *gaps) {
  const Operand *operand = node->inputs;
  for (size_t i = 0; i < spec->input_count; i++) {
    if ((gaps->values[i] = spec->inputs[i]).node) continue;
    while (operand->kind != OPERAND_LITERAL &&
           (operand->kind != OPERAND_BUILT || builder->parts[operand->index].built))
      operand++;
    if (operand->kind == OPERAND_BUILT) gaps->parts[i] = &builder->parts[operand->index];
    gaps->literals[i] = gaps->parts[i] ? gaps->parts[i]->untyped : operand->literal;
    operand++;
  }
}

static void infer_gaps(const Op *op, const NodeSpec *spec, const Gaps *gaps, DType wanted) {
  for (size_t i = 0; i < spec->input_count; i++)
    gaps->dtypes[i] =
        gaps->literals[i] ? stated_dtype(gaps->literals[i]) : value_presumed_dtype(gaps->values[i]);
  infer_literal_dtypes(op->def, spec, gaps->literals, wanted, gaps->dtypes);
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_UNTYPED deep.
static bool fill_gaps(Builder *builder, const TemplateNode *node, NodeSpec *spec, DType wanted) {
  Arena *scratch = builder->site.scratch;
  size_t count = spec->input_count;
  Gaps gaps = {ARENA_NEW(scratch, Value, count), ARENA_NEW(scratch, const Literal *, count),
               ARENA_NEW(scratch, Part *, count), ARENA_NEW(scratch, DType, count)};
  if (!gaps.values || !gaps.literals || !gaps.parts || !gaps.dtypes) return false;
  find_gaps(builder, node, spec, &gaps);
  spec->inputs = gaps.values;
  const Op *op = node->op ? node->op : spec->like->op;
  infer_gaps(op, spec, &gaps, wanted);

  bool has_parts = false;
  for (size_t i = 0; i < count; i++) {
    if (!gaps.parts[i]) continue;
    if (!build_part(builder, gaps.parts[i], gaps.dtypes[i])) return false;
    gaps.values[i] = node_output(gaps.parts[i]->built, 0);
    gaps.literals[i] = NULL;
    has_parts = true;
  }
  if (has_parts) infer_gaps(op, spec, &gaps, wanted);
  for (size_t i = 0; i < count; i++)
    if (gaps.literals[i])
      gaps.values[i] = add_constant(builder, spec->beside, gaps.literals[i], gaps.dtypes[i]);
  return !failed(builder->context) || fail_within(builder->context, "%s", op->name.data);
}

static bool fill_attrs(const Builder *builder, const TemplateNode *node, NodeSpec *spec) {
  if (node->attr_count == 0) return true;
  NamedAttr *attrs = ARENA_NEW(builder->site.scratch, NamedAttr, node->attr_count);
  for (size_t i = 0; attrs && i < node->attr_count; i++) {
    attrs[i] = node->attrs[i].attr;
    if (node->attrs[i].capture == NO_CAPTURE) continue;
    const Binding *binding = bound_capture(builder, (size_t)node->attrs[i].capture);
    if (!binding) return false;
    attrs[i].value = binding->attr;
  }
  spec->attrs = attrs;
  spec->attr_count = node->attr_count;
  return attrs != NULL;
}

// `wanted` is the dtype that its first output should have, if that is known.
// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_UNTYPED deep.
static bool build_part(Builder *builder, Part *part, DType wanted) {
  if (part->built) return true;
  const TemplateNode *node = part->node;
  NodeSpec spec = {.op = node->op ? node->op->name : (Str){0},
                   .body = builder->site.body,
                   .beside = builder->site.beside,
                   .name = node->name,
                   .like = operand_value(builder, node->like).node};
  ValueList *values = builder->values;
  size_t base = values->count;
  for (size_t i = 0; i < node->input_count; i++) push_operand(builder, node->inputs[i]);
  for (size_t i = 0; node->has_inputs_of_like && spec.like && i < spec.like->input_count; i++)
    vec_push(builder->context, values, node_input(spec.like, i));
  if (failed(builder->context) || !fill_attrs(builder, node, &spec)) return false;

  spec.input_count = values->count - base;
  spec.inputs = spec.input_count ? values->items + base : NULL;
  values->count = base;
  bool has_gaps = false;
  for (size_t i = 0; i < spec.input_count; i++) has_gaps |= !spec.inputs[i].node;
  if (has_gaps && !fill_gaps(builder, node, &spec, wanted)) return false;
  part->built = node_add(builder->site.graph, spec);
  if (node->device.data) node_set_device(builder->site.graph, part->built, node->device);
  return keep_going(builder->context);
}

// Whether its one output has the dtype of its first input.
static bool passes_dtype_on(const TemplateNode *node) {
  const OpDef *def = node->op ? node->op->def : NULL;
  if (!def || def->input_count == 0 || def->output_count != 1 || op_arg_is_list(def->outputs))
    return false;
  Str name = def->outputs->type_attr;
  for (size_t i = 0; i < node->attr_count; i++)
    if (str_equal(node->attrs[i].attr.name, name)) return false;
  return name.size && str_equal(name, def->inputs->type_attr);
}

static bool mark_if_untyped(const Builder *builder, Part *part) {
  const Literal *chosen = NULL;
  for (size_t i = 0; i < part->node->input_count; i++) {
    Operand operand = part->node->inputs[i];
    const Literal *literal = operand.kind == OPERAND_LITERAL ? operand.literal : NULL;
    if (operand.kind == OPERAND_BUILT && !builder->parts[operand.index].built) {
      const Part *input = &builder->parts[operand.index];
      literal = input->untyped;
      if (input->depth >= part->depth) part->depth = input->depth + 1;
    }
    if (!literal || stated_dtype(literal)) return false;
    if (!chosen || literal_natural_dtype(chosen) == DT_INT32) chosen = literal;
  }
  part->untyped = chosen;
  return chosen && part->depth < DEEPEST_UNTYPED && passes_dtype_on(part->node);
}

static DType replaced_dtype(const Builder *builder) {
  return value_presumed_dtype(builder->site.replaced);
}

static bool push_result(Builder *builder, Operand result, bool is_first) {
  if (result.kind == OPERAND_BUILT && !builder->parts[result.index].built &&
      !build_part(builder, &builder->parts[result.index],
                  is_first ? replaced_dtype(builder) : DT_INVALID))
    return false;
  if (result.kind != OPERAND_LITERAL) return push_operand(builder, result);
  DType dtype = stated_dtype(result.literal);
  if (!dtype && is_first) dtype = replaced_dtype(builder);
  if (!dtype) dtype = literal_natural_dtype(result.literal);
  Value constant = add_constant(builder, builder->site.beside, result.literal, dtype);
  return constant.node && vec_push(builder->context, builder->values, constant);
}

static bool needs_no_dtype(const TemplateNode *node) {
  for (size_t i = 0; i < node->input_count; i++)
    if (node->inputs[i].kind == OPERAND_LITERAL || node->inputs[i].kind == OPERAND_BUILT)
      return false;
  return true;
}

Body *template_body(const Template *template) {
  Body *body = NULL;
  for (const TemplateNode *node = template->nodes; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++)
      if (node->inputs[i].kind == OPERAND_VALUE) return node->inputs[i].value.node->body;
    if (!body && node->like.kind == OPERAND_VALUE) body = node->like.value.node->body;
  }
  return body;
}

bool template_build(const Template *template, TemplateSite site, ValueList *results) {
  if (!site.body) site.body = site.beside ? site.beside->body : template_body(template);
  if (!site.body) site.body = site.graph->main;
  Builder builder = {.site = site, .context = site.graph->context, .values = results};
  if (template->node_count &&
      !(builder.parts = ARENA_NEW(site.scratch, Part, template->node_count)))
    return false;

  const Operand *first = template->results;
  const TemplateNode *node = template->nodes;
  for (size_t i = 0; i < template->node_count; i++, node = node->next) {
    Part *part = &builder.parts[i];
    part->node = node;
    if (mark_if_untyped(&builder, part)) continue;
    bool is_first_result =
        template->result_count && first->kind == OPERAND_BUILT && first->index == i;
    DType wanted = is_first_result && !needs_no_dtype(node) ? replaced_dtype(&builder) : DT_INVALID;
    if (!build_part(&builder, part, wanted)) return false;
  }
  for (size_t i = 0; i < template->result_count; i++)
    if (!push_result(&builder, template->results[i], i == 0)) return false;
  return true;
}
