#include "rewrite/template.h"

typedef struct {
  TemplateSite site;
  Context *context;
  Node **built;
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

static bool is_rest(const Builder *builder, Operand operand) {
  return operand.kind == OPERAND_CAPTURE &&
         builder->site.match->query->captures[operand.index].kind == CAPTURE_REST;
}

// No value for a literal, and after an error.
static Value operand_value(const Builder *builder, Operand operand) {
  Value value = {0};
  if (operand.kind == OPERAND_VALUE) {
    value = operand.value;
  } else if (operand.kind == OPERAND_BUILT) {
    value = node_output(builder->built[operand.index], 0);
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

// A literal leaves a gap.
static bool push_operand(Builder *builder, Operand operand) {
  if (!is_rest(builder, operand)) {
    Value value = operand_value(builder, operand);
    return !failed(builder->context) && vec_push(builder->context, builder->values, value);
  }
  const Binding *rest = bound_capture(builder, operand.index);
  size_t position = 0;
  for (Value value; rest && (value = match_next_of_rest(builder->site.match, rest, &position)).node;)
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

// Fills the gaps among the inputs, in order, with the node's literals.
static bool add_literals(const Builder *builder, const TemplateNode *node, const NodeSpec *spec,
                         Value *inputs, DType wanted) {
  const Literal **literals = ARENA_NEW(builder->site.scratch, const Literal *, spec->input_count);
  DType *dtypes = ARENA_NEW(builder->site.scratch, DType, spec->input_count);
  if (!literals || !dtypes) return false;
  const Operand *operand = node->inputs;
  for (size_t i = 0; i < spec->input_count; i++) {
    if (!inputs[i].node) {
      while (operand->kind != OPERAND_LITERAL) operand++;
      literals[i] = operand++->literal;
    }
    dtypes[i] = literals[i] ? stated_dtype(literals[i]) : dtype_base(value_dtype(inputs[i]));
  }
  const Op *op = node->op ? node->op : spec->like->op;
  infer_literal_dtypes(op->def, spec, literals, wanted, dtypes);
  for (size_t i = 0; i < spec->input_count; i++)
    if (literals[i]) inputs[i] = add_constant(builder, spec->beside, literals[i], dtypes[i]);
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

static Node *build_node(Builder *builder, const TemplateNode *node, Value replaced) {
  NodeSpec spec = {.op = node->op ? node->op->name : (Str){0},
                   .body = builder->site.body,
                   .beside = builder->site.beside,
                   .name = node->name,
                   .like = operand_value(builder, node->like).node};
  size_t base = builder->values->count;
  bool has_literals = false;
  for (size_t i = 0; i < node->input_count && push_operand(builder, node->inputs[i]); i++)
    has_literals |= node->inputs[i].kind == OPERAND_LITERAL;
  for (size_t i = 0; node->has_inputs_of_like && spec.like && i < spec.like->input_count; i++)
    vec_push(builder->context, builder->values, node_input(spec.like, i));
  if (failed(builder->context) || !fill_attrs(builder, node, &spec)) return NULL;

  spec.input_count = builder->values->count - base;
  Value *inputs = spec.input_count ? builder->values->items + base : NULL;
  spec.inputs = inputs;
  builder->values->count = base;
  if (has_literals) {
    DType wanted = replaced.node ? dtype_base(value_dtype(replaced)) : DT_INVALID;
    if (!add_literals(builder, node, &spec, inputs, wanted)) return NULL;
  }
  Node *built = node_add(builder->site.graph, spec);
  if (built && node->device.data) node_set_device(builder->site.graph, built, node->device);
  return built;
}

static bool push_result(Builder *builder, Operand result, Value replaced) {
  if (result.kind != OPERAND_LITERAL) return push_operand(builder, result);
  DType dtype = stated_dtype(result.literal);
  if (!dtype && replaced.node) dtype = dtype_base(value_dtype(replaced));
  if (!dtype) dtype = literal_natural_dtype(result.literal);
  Value constant = add_constant(builder, builder->site.beside, result.literal, dtype);
  return constant.node && vec_push(builder->context, builder->values, constant);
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
      !(builder.built = ARENA_NEW(site.scratch, Node *, template->node_count)))
    return false;

  const Operand *first = template->results;
  size_t index = 0;
  for (const TemplateNode *node = template->nodes; node; node = node->next, index++) {
    bool is_first_result = first->kind == OPERAND_BUILT && first->index == index;
    builder.built[index] = build_node(&builder, node, is_first_result ? site.replaced : (Value){0});
    if (!keep_going(builder.context)) return false;
  }
  for (size_t i = 0; i < template->result_count; i++)
    if (!push_result(&builder, template->results[i], i ? (Value){0} : site.replaced)) return false;
  return true;
}
