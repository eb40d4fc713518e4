// Works out a node's type and count attributes from its inputs.
#include "graph/build.h"
#include "graph/internal.h"

enum { MOST_WITNESSES = 256 };

typedef struct {
  Node *node;
  const NamedAttr *given;
  size_t given_count;
  AttrSetter set;
} Inference;

static bool is_given(const Inference *inference, Str name) {
  for (size_t i = 0; i < inference->given_count; i++)
    if (str_equal(inference->given[i].name, name)) return true;
  return false;
}

static Str size_attr(const OpArg *arg) {
  return arg->number_attr.size ? arg->number_attr : arg->type_list_attr;
}

// The count of the inputs can settle the size of one list, or of several with the same attribute.
// That is the last list whose size nothing says or, failing that, the last that was not given.
static Str choose_open_size(const Inference *inference) {
  const OpDef *def = inference->node->op->def;
  Str chosen = {0};
  bool is_unknown = false;
  for (uint32_t i = 0; i < def->input_count; i++) {
    const OpArg *arg = &def->inputs[i];
    if (!op_arg_is_list(arg) || is_given(inference, size_attr(arg))) continue;
    bool lacks_size = node_arg_size(inference->node, arg) < 0;
    if (lacks_size || !is_unknown) chosen = size_attr(arg);
    is_unknown |= lacks_size;
  }
  return chosen;
}

// -1 when the inputs cannot be shared out.
static int64_t measure_open_size(const Node *node, Str open) {
  const OpDef *def = node->op->def;
  int64_t left = node->input_count, lists = 0;
  for (uint32_t i = 0; i < def->input_count; i++) {
    bool is_open = open.size && str_equal(size_attr(&def->inputs[i]), open);
    int64_t size = is_open ? 0 : node_arg_size(node, &def->inputs[i]);
    if (size < 0) return -1;
    left -= size;
    lists += is_open;
  }
  if (lists == 0) return left == 0 ? 0 : -1;
  return left >= 0 && left % lists == 0 ? left / lists : -1;
}

static void set(const Inference *inference, Str name, Attr value) {
  if (!is_given(inference, name))
    inference->set(inference->node->body->graph, inference->node, name, value);
}

static DType presume_dtype(Value value, const Node *ignored) {
  DType dtype = value_dtype(value);
  size_t asked = 0;
  for (const Edge *use = value.node ? value.node->uses : NULL;
       use && dtype == DT_INVALID && asked < MOST_WITNESSES; use = use->next_use, asked++)
    if (use->port == value.port && use->consumer != ignored)
      dtype = node_expected_dtype(use->consumer, edge_index(use));
  return dtype_base(dtype);
}

DType value_presumed_dtype(Value value) {
  return presume_dtype(value, NULL);
}

static DType input_dtype(const Node *node, size_t index) {
  return presume_dtype(node_input(node, index), node);
}

static void infer_type_list(const Inference *inference, Str name, size_t first, size_t count) {
  Arena arena = {.context = node_context(inference->node)};
  Attr *types = ARENA_NEW(&arena, Attr, count);
  size_t known = 0;
  while (types && known < count && input_dtype(inference->node, first + known) != DT_INVALID) {
    types[known] = attr_type(input_dtype(inference->node, first + known));
    known++;
  }
  if (types && known == count) set(inference, name, attr_list(&arena, types, count));
  arena_free(&arena);
}

// The first input of a type settles it, so that a mismatch is blamed on the later one.
static void infer_type(const Inference *inference, Str name, const size_t *starts) {
  const OpDef *def = inference->node->op->def;
  for (uint32_t arg = 0; arg < def->input_count; arg++) {
    if (!str_equal(def->inputs[arg].type_attr, name)) continue;
    for (size_t i = starts[arg]; i < starts[arg + 1]; i++) {
      DType type = input_dtype(inference->node, i);
      if (type == DT_INVALID) continue;
      set(inference, name, attr_type(type));
      return;
    }
  }
}

static void infer_all(const Inference *inference, size_t *starts) {
  const Node *node = inference->node;
  const OpDef *def = node->op->def;
  Str open = choose_open_size(inference);
  int64_t open_size = measure_open_size(node, open);
  if (open_size < 0) return; // The verifier will say what is wrong.

  starts[0] = 0;
  for (uint32_t i = 0; i < def->input_count; i++) {
    const OpArg *arg = &def->inputs[i];
    bool is_open = open.size && str_equal(size_attr(arg), open);
    size_t size = (size_t)(is_open ? open_size : node_arg_size(node, arg));
    starts[i + 1] = starts[i] + size;
    if (is_open && arg->number_attr.size) set(inference, open, attr_int(open_size));
    if (arg->type_list_attr.size) infer_type_list(inference, arg->type_list_attr, starts[i], size);
  }
  for (uint32_t i = 0; i < def->attr_count; i++)
    if (def->attrs[i].kind == ATTR_TYPE && !def->attrs[i].is_list)
      infer_type(inference, def->attrs[i].name, starts);
}

static void infer_constant_dtype(const Inference *inference) {
  if (!is_given(inference, STR("value")) || is_given(inference, STR("dtype"))) return;
  Arena arena = {.context = node_context(inference->node)};
  Attr value = node_own_attr(inference->node, STR("value"));
  Tensor tensor;
  if (attr_is(value, ATTR_TENSOR) && attr_to_tensor(&arena, &tensor, value))
    set(inference, STR("dtype"), attr_type(tensor.dtype));
  arena_free(&arena);
}

bool infer_attrs(Node *node, const NamedAttr *given, size_t given_count, AttrSetter setter) {
  Context *context = node_context(node);
  const OpDef *def = node->op->def;
  if (node_is(node, "Const")) infer_constant_dtype(&(Inference){node, given, given_count, setter});
  if (!def || def->input_count == 0) return !failed(context);
  size_t few[16] = {0};
  size_t *starts = def->input_count < COUNT_OF(few)
                       ? few
                       : mem_zeroed(context, def->input_count + 1, sizeof *starts);
  if (starts) infer_all(&(Inference){node, given, given_count, setter}, starts);
  if (starts != few) mem_free(context, starts);
  return !failed(context);
}
