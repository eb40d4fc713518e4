#include "rewrite/literal.h"

#include "base/quote.h"

#include <math.h>

enum { PRINTED_ITEMS = 6 };

static double item_number(LiteralItem item) {
  return item.kind == LITERAL_REAL ? item.real : (double)item.integer;
}

// Stores the item as an element, and says whether that still stands for it.
static bool store_item(void *data, DType dtype, int64_t index, LiteralItem item) {
  DTypeClass class = dtype_class(dtype);
  if (class == DTYPE_OTHER || (item.kind == LITERAL_TEXT) != (class == DTYPE_TEXT) ||
      (item.kind == LITERAL_BOOLEAN) != (class == DTYPE_BOOLEAN))
    return false;
  if (item.kind == LITERAL_TEXT) {
    ((Str *)data)[index] = item.text;
    return true;
  }
  if (item.kind == LITERAL_REAL)
    element_set_double(data, dtype, index, item.real);
  else
    element_set_int(data, dtype, index, item.integer);
  Tensor stored = {.dtype = dtype, .count = index + 1, .stored = index + 1, .data = data};
  if (dtype_has_fractions(dtype))
    return isfinite(tensor_double(&stored, index)) || !isfinite(item_number(item));
  return tensor_double(&stored, index) == item_number(item);
}

static bool has_imaginary_part(const Tensor *tensor, int64_t index) {
  if (dtype_class(tensor->dtype) != DTYPE_COMPLEX || tensor->stored == 0) return false;
  Tensor parts = {.dtype = tensor->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE,
                  .count = 2 * tensor->stored,
                  .stored = 2 * tensor->stored,
                  .data = tensor->data};
  return tensor_double(&parts, 2 * (index < tensor->stored ? index : tensor->stored - 1) + 1) != 0;
}

static bool element_matches(const Tensor *tensor, int64_t index, LiteralItem item,
                            double tolerance) {
  if (has_imaginary_part(tensor, index)) return false;
  if (tolerance > 0 && dtype_class(tensor->dtype) <= DTYPE_COMPLEX &&
      fabs(tensor_double(tensor, index) - item_number(item)) <= tolerance)
    return true;

  union {
    Str text;
    double complex_parts[2];
  } element;
  if (!store_item(&element, tensor->dtype, 0, item)) return false;
  if (item.kind == LITERAL_TEXT) return str_equal(tensor_string(tensor, index), item.text);
  Tensor wanted = {.dtype = tensor->dtype, .count = 1, .stored = 1, .data = &element};
  if (!dtype_has_fractions(tensor->dtype))
    return tensor_int(tensor, index) == tensor_int(&wanted, 0);
  double a = tensor_double(tensor, index), b = tensor_double(&wanted, 0);
  return a == b || (isnan(a) && isnan(b));
}

bool literal_matches(const Literal *literal, const Tensor *tensor) {
  if (literal->dtype && literal->dtype != tensor->dtype) return false;
  int64_t count = tensor->count;
  switch (literal->form) {
  case LITERAL_TENSOR: return tensor_equal(&literal->tensor, tensor);
  case LITERAL_SCALAR:
    if (tensor->shape.rank != 0) return false;
    break;
  case LITERAL_VECTOR:
    if (tensor->shape.rank != 1 || (size_t)count != literal->count) return false;
    break;
  case LITERAL_FILLED:
    if (count == 0) return false;
    count = tensor->stored ? tensor->stored : 1; // The others repeat the last.
    break;
  }
  for (int64_t i = 0; i < count; i++) {
    LiteralItem item = literal->items[literal->form == LITERAL_VECTOR ? i : 0];
    if (!element_matches(tensor, i, item, literal->tolerance)) return false;
  }
  return true;
}

DType literal_natural_dtype(const Literal *literal) {
  if (literal->form == LITERAL_TENSOR) return literal->tensor.dtype;
  DType dtype = DT_INT32;
  for (size_t i = 0; i < literal->count; i++) {
    LiteralItem item = literal->items[i];
    if (item.kind == LITERAL_REAL) return DT_FLOAT;
    if (item.kind == LITERAL_BOOLEAN) return DT_BOOL;
    if (item.kind == LITERAL_TEXT) return DT_STRING;
    if (item.integer < INT32_MIN || item.integer > INT32_MAX) dtype = DT_INT64;
  }
  return dtype;
}

static bool fail_to_hold(Context *context, const Literal *literal, DType dtype) {
  Buffer text = {.context = context};
  literal_describe(&text, literal);
  fail(context, STATUS_FAILED, "a constant of type %s cannot hold %.*s", dtype_name(dtype),
       (int)text.size, text.data ? text.data : "");
  buffer_free(&text);
  return false;
}

bool literal_to_tensor(Arena *arena, Tensor *tensor, const Literal *literal, DType dtype) {
  if (literal->form == LITERAL_TENSOR) {
    *tensor = literal->tensor;
    return true;
  }
  if (dtype == DT_INVALID)
    return fail(
        arena->context, STATUS_FAILED,
        "the dtype of a constant's sibling is unknown; give it one, as in scalar(1, \"float\")");
  if (dtype_class(dtype) == DTYPE_OTHER) return fail_to_hold(arena->context, literal, dtype);
  int64_t *length = ARENA_NEW(arena, int64_t, 1);
  if (!length) return false;
  *length = (int64_t)literal->count;
  void *data = tensor_new(arena, tensor, dtype, (Shape){literal->form == LITERAL_VECTOR, length});
  for (int64_t i = 0; data && i < *length; i++)
    if (!store_item(data, dtype, i, literal->items[i]))
      return fail_to_hold(arena->context, literal, dtype);
  return !failed(arena->context);
}

static void print_item(Buffer *out, LiteralItem item) {
  if (item.kind == LITERAL_TEXT)
    buffer_format(out, "%s", QUOTED(item.text));
  else if (item.kind == LITERAL_BOOLEAN)
    buffer_format(out, "%s", item.integer ? "true" : "false");
  else if (item.kind == LITERAL_INTEGER)
    buffer_format(out, "%lld", (long long)item.integer);
  else
    buffer_format(out, "%.9g", item.real);
}

void literal_describe(Buffer *out, const Literal *literal) {
  if (literal->form == LITERAL_TENSOR) {
    tensor_print(out, &literal->tensor, PRINTED_ITEMS);
    return;
  }
  if (literal->dtype) buffer_format(out, "%s ", dtype_name(literal->dtype));
  if (literal->form == LITERAL_VECTOR) buffer_push(out, '{');
  for (size_t i = 0; i < literal->count && i < PRINTED_ITEMS; i++) {
    if (i) buffer_append(out, STR(", "));
    print_item(out, literal->items[i]);
  }
  if (literal->count > PRINTED_ITEMS) buffer_append(out, STR(", ..."));
  if (literal->form == LITERAL_VECTOR) buffer_push(out, '}');
  if (literal->form == LITERAL_FILLED) buffer_append(out, STR(" throughout"));
  if (literal->tolerance > 0) buffer_format(out, " give or take %g", literal->tolerance);
}
