// The input picks an op, its attributes and its tensors. Most choices are ordinary, so that the few
// hostile ones get past the kernel's checks. A kernel must stay within its memory and its limits.
#include "eval/kernel.h"
#include "eval/store.h"
#include "fuzz.h"
#include "ops/registry.h"

#include <math.h>

enum { MOST_INPUTS = 16, MOST_STORED = 2000, MOST_AXES = 6 };

typedef struct {
  Str bytes;
  Arena *arena;
  int rank;
  int64_t size; // Of most axes.
  DType dtype;
} Choices;

static unsigned next_byte(Choices *choices) {
  if (choices->bytes.size == 0) return 0;
  choices->bytes.size--;
  return (uint8_t)*choices->bytes.data++;
}

// Mostly `usual`, and otherwise below `end`.
static int64_t choose(Choices *choices, int64_t usual, unsigned end) {
  unsigned byte = next_byte(choices);
  return byte < 208 ? usual : (byte - 208) % end;
}

static int64_t choose_int(Choices *choices, int64_t usual) {
  static const int64_t extremes[] = {-1,        -2,        17,        600,
                                     1 << 20,   INT32_MAX, INT32_MIN, 1LL << 31,
                                     1LL << 40, 1LL << 62, INT64_MAX, INT64_MIN};
  int64_t pick = choose(choices, -1, 48);
  return pick < 0 ? usual : pick < 24 ? pick % 6 : extremes[pick % COUNT_OF(extremes)];
}

static double choose_real(Choices *choices) {
  static const double reals[] = {0.5, 0, 1, -1, 3, 1e-3, 1e-40, 1e9, -1e30, 1e300, INFINITY, NAN};
  return reals[choose(choices, 0, COUNT_OF(reals))];
}

static Attr choose_value(Choices *choices, const OpAttr *declared) {
  static const char *const words[] = {"BiasAdd",         "Relu",     "LeakyRelu",  "FusedBatchNorm",
                                      "IGNORE",          "lanczos3", "box",        "ab,bc->ac",
                                      "...a,...a->a...", "aa->aa",   "a...b->...", "ab,c->"};
  Attr allowed = attr_decode(declared->allowed_values);
  if (attr_count(allowed) && declared->kind != ATTR_TYPE)
    return attr_item(allowed, next_byte(choices) % attr_count(allowed));
  switch (declared->kind) {
  case ATTR_INT:
    return attr_int(choose_int(choices, declared->has_minimum && !declared->is_list ? 2 : 1));
  case ATTR_FLOAT: return attr_float((float)choose_real(choices));
  case ATTR_BOOL: return attr_bool(next_byte(choices) % 2);
  case ATTR_TYPE: {
    DType usual = op_attr_accepts_type(declared, DT_INT64) ? DT_INT64 : DT_FLOAT;
    if (declared->name.size == 1) usual = choices->dtype;
    return attr_type((DType)choose(choices, usual, DT_COUNT));
  }
  case ATTR_SHAPE: return attr_shape(choices->arena, SHAPE_UNKNOWN);
  default: return attr_string(str_from(words[next_byte(choices) % COUNT_OF(words)]));
  }
}

static Attr choose_attr(Choices *choices, const OpAttr *declared) {
  if (declared->has_default && choose(choices, true, 1))
    return attr_decode(declared->default_value);
  if (!declared->is_list) return choose_value(choices, declared);
  Attr items[2 * MOST_AXES];
  size_t count =
      (size_t)choose(choices, declared->kind == ATTR_INT ? choices->rank : 1, COUNT_OF(items));
  for (size_t i = 0; i < count; i++) items[i] = choose_value(choices, declared);
  return attr_list(choices->arena, items, count);
}

// Inputs after the first are mostly scalars, lists of sizes or paddings, or like the first.
static Shape choose_shape(Choices *choices, bool is_first) {
  int64_t size = choices->size, rank = choices->rank;
  const Dims forms[] = {SCALAR_DIMS,   DIMS(2),       DIMS(size),      DIMS(rank),
                        DIMS(rank, 2), DIMS(size, 4), DIMS(size, size)};
  size_t form = is_first ? (size_t)choose(choices, COUNT_OF(forms), COUNT_OF(forms))
                         : next_byte(choices) % (COUNT_OF(forms) + 2);
  int64_t *dims = ARENA_NEW(choices->arena, int64_t, MOST_AXES);
  Shape shape = {form < COUNT_OF(forms) ? forms[form].rank : choices->rank, dims};
  for (int i = 0; i < shape.rank; i++) {
    dims[i] = choose_int(choices, form < COUNT_OF(forms) ? forms[form].at[i] : size);
    if (shape_element_count(shape) < 0) dims[i] = 1;
  }
  return shape;
}

// It may store fewer elements than it has, and they may lie unaligned.
static Tensor choose_tensor(Choices *choices, DType dtype, bool is_first) {
  Tensor tensor = {element_size(dtype) ? dtype : DT_FLOAT,
                   .shape = choose_shape(choices, is_first)};
  tensor.count = shape_element_count(tensor.shape);
  tensor.stored = smaller(tensor.count, choose(choices, MOST_STORED, 3));
  size_t size = (size_t)tensor.stored * element_size(tensor.dtype);
  size_t offset = dtype == DT_STRING ? 0 : (size_t)choose(choices, 0, 2);
  char *data = ARENA_NEW(choices->arena, char, size + offset) + offset;
  int64_t usual = next_byte(choices) % 2 ? choices->size : next_byte(choices) % 2;
  for (int64_t i = 0; i < smaller(tensor.stored, 12) && dtype != DT_STRING; i++) {
    if (dtype_has_fractions(tensor.dtype))
      element_set_double(data, tensor.dtype, i, choose_real(choices));
    else
      element_set_int(data, tensor.dtype, i, choose_int(choices, usual));
  }
  tensor.data = tensor.stored ? data : NULL;
  return tensor;
}

static void choose_arguments(Choices *choices, Computation *computation) {
  const OpDef *def = computation->def;
  NamedAttr *attrs = ARENA_NEW(choices->arena, NamedAttr, def->attr_count);
  for (size_t i = 0; i < def->attr_count; i++)
    attrs[i] = (NamedAttr){def->attrs[i].name, choose_attr(choices, &def->attrs[i])};
  computation->attrs = attrs;
  computation->attr_count = attrs_normalize(choices->arena, attrs, def->attr_count);

  Tensor *inputs = ARENA_NEW(choices->arena, Tensor, MOST_INPUTS);
  size_t count = 0;
  for (const OpArg *arg = def->inputs; arg < def->inputs + def->input_count; arg++) {
    DType dtype = attr_dtype(attrs_find(attrs, computation->attr_count, arg->type_attr));
    if (arg->type) dtype = arg->type;
    for (int64_t left = op_arg_is_list(arg) ? next_byte(choices) % 5 : 1; left--; count++)
      inputs[count] = choose_tensor(choices, dtype, count == 0);
  }
  computation->inputs = inputs;
  computation->input_count = count;
}

static void check_outputs(Context *context, const Computation *computation) {
  for (size_t i = 0; i < computation->output_count; i++) {
    Tensor output = computation->outputs[i];
    REQUIRE(context, output.count >= 0 && output.count == shape_element_count(output.shape));
    REQUIRE(context, output.stored >= 0 && output.stored <= output.count);
    tensor_copy_elements(computation->arena, &output);
  }
}

static void run_op(Context *context, Choices *choices, const OpDef *def) {
  static const DType dtypes[] = {DT_FLOAT, DT_FLOAT, DT_INT32, DT_INT64, DT_HALF, DT_DOUBLE};
  choices->rank = next_byte(choices) % 2 ? 4 : (int)(next_byte(choices) % MOST_AXES);
  choices->size = 1 + next_byte(choices) % 4;
  choices->dtype = dtypes[next_byte(choices) % COUNT_OF(dtypes)];
  Computation computation = {choices->arena, def, .is_portable = next_byte(choices) % 2};
  choose_arguments(choices, &computation);
  // Folding is bounded by its budget alone, and running by the limits of time and memory.
  computation.byte_limit = computation.is_portable ? 1 << 14 : SIZE_MAX;
  if (!computation.is_portable) {
    computation.spare_inputs = next_byte(choices);
    context->byte_limit = context->bytes_in_use + (1 << 22);
    context->deadline = clock_seconds() + 0.005;
  }
  if (compute(&computation))
    check_outputs(context, &computation);
  else if (context->status == STATUS_DECLINED)
    REQUIRE(context, computation.refusal != REFUSAL_NONE);
  else
    REQUIRE(context, context->status == STATUS_LIMIT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  Arena arena = {.context = &context};
  Choices choices = {{(const char *)data, size}, .arena = &arena};
  uint32_t row = next_byte(&choices) << 8;
  row += next_byte(&choices);
  Str op;
  do op_table_row(1 + row++ % op_table_row_count(), &op);
  while (!kernel_of(op));
  OpRegistry *registry = registry_new(&context);
  run_op(&context, &choices, registry_find(registry, op));
  registry_free(registry);
  arena_free(&arena);
  return finish_run(&context);
}
