#include "eval/convert.h"

#include "base/quote.h"
#include "eval/store.h"
#include "format/text/decimal.h"

#include <math.h>
#include <strings.h>

enum { MOST_NESTED_LISTS = 16 };

bool tensor_copy(Arena *arena, Tensor *copy, const Tensor *tensor) {
  *copy = *tensor;
  return shape_copy(arena, &copy->shape, tensor->shape) && tensor_copy_elements(arena, copy);
}

static bool is_number(DType dtype) {
  return dtype_has_fractions(dtype) || dtype_is_integer(dtype) || dtype == DT_BOOL;
}

// Stores element `from` of the source at `to`, and returns whether it kept its value.
static bool convert_element(const Tensor *target, int64_t to, const Tensor *source, int64_t from) {
  void *data = (void *)target->data;
  double value = tensor_double(source, from);
  if (dtype_has_fractions(source->dtype) || dtype_has_fractions(target->dtype))
    element_set_double(data, target->dtype, to, value);
  else
    element_set_int(data, target->dtype, to, tensor_int(source, from));
  if (dtype_class(source->dtype) == DTYPE_COMPLEX) {
    DType part = source->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
    Tensor parts = {part, .stored = 2, .data = tensor_element(source, from)};
    element_set_double(data, target->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE, 2 * to + 1,
                       tensor_double(&parts, 1));
  }
  return dtype_has_fractions(target->dtype) || tensor_double(target, to) == value;
}

bool tensor_convert(Arena *arena, Tensor *tensor, DType dtype) {
  Context *context = arena->context;
  if (tensor->dtype == dtype) return true;
  if (!is_number(tensor->dtype) || !is_number(dtype) ||
      (dtype_class(tensor->dtype) == DTYPE_COMPLEX && dtype_class(dtype) != DTYPE_COMPLEX))
    return fail(context, STATUS_USAGE, "it is of type %s, not %s", dtype_name(tensor->dtype),
                dtype_name(dtype));
  Tensor converted = *tensor;
  converted.dtype = dtype;
  converted.data = arena_zeroed(arena, (size_t)tensor->stored, dtype_size(dtype));
  for (int64_t i = 0; i < tensor->stored && keep_going(context); i++)
    if (!convert_element(&converted, i, tensor, i))
      return fail(context, STATUS_USAGE, "%s cannot hold the value %g", dtype_name(dtype),
                  tensor_double(tensor, i));
  *tensor = converted;
  return !failed(context);
}

static bool is_word(Str text, const char *word) {
  return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static bool parse_real(Str word, double *value) {
  bool is_negative = str_starts_with(word, STR("-"));
  word = str_drop(word, is_negative || str_starts_with(word, STR("+")));
  if (is_word(word, "true") || is_word(word, "yes"))
    *value = 1;
  else if (is_word(word, "false") || is_word(word, "no"))
    *value = 0;
  else if (is_word(word, "nan"))
    *value = NAN;
  else if (is_word(word, "inf"))
    *value = INFINITY;
  else if (word.size == 0 || decimal_parse(word, value) != word.size)
    return false;
  if (is_negative) *value = -*value;
  return true;
}

static bool append_element(Buffer *elements, DType dtype, Str word) {
  int64_t integer;
  double real, converted[2] = {0};
  Tensor source = {DT_INT64, .stored = 1, .data = &integer};
  if (dtype_has_fractions(dtype) || !str_to_int(word, &integer))
    source = (Tensor){DT_DOUBLE, .stored = 1, .data = &real};
  if ((source.dtype == DT_DOUBLE && !parse_real(word, &real)) ||
      !convert_element(&(Tensor){dtype, .stored = 1, .data = converted}, 0, &source, 0))
    return fail(elements->context, STATUS_USAGE, "%s is no value of type %s", QUOTED(word),
                dtype_name(dtype));
  buffer_append(elements, (Str){(const char *)converted, dtype_size(dtype)});
  return true;
}

typedef struct {
  Str rest;
  DType dtype;
  Buffer elements;
  int rank; // Negative until the first element or empty list shows it.
  int64_t dims[MOST_NESTED_LISTS];
} ListParser;

static bool take_mark(ListParser *parser, char mark) {
  parser->rest = str_trim(parser->rest, STR(" \t\r\n"));
  if (!parser->rest.size || parser->rest.data[0] != mark) return false;
  parser->rest = str_drop(parser->rest, 1);
  return true;
}

static bool settle_rank(ListParser *parser, int rank) {
  if (parser->rank < 0) parser->rank = rank;
  return parser->rank == rank;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTED_LISTS deep.
static bool parse_value(ListParser *parser, int depth) {
  if (!take_mark(parser, '[')) {
    size_t size = 0;
    while (size < parser->rest.size && !strchr(",] \t\r\n", parser->rest.data[size])) size++;
    Str word = str_take(parser->rest, size);
    parser->rest = str_drop(parser->rest, size);
    return settle_rank(parser, depth) && append_element(&parser->elements, parser->dtype, word);
  }
  if (depth == MOST_NESTED_LISTS) return false;
  int64_t count = 0;
  for (; !take_mark(parser, ']'); count++) {
    if (!parser->rest.size || !parse_value(parser, depth + 1)) return false;
    take_mark(parser, ',');
  }
  if (parser->dims[depth] < 0) parser->dims[depth] = count;
  return parser->dims[depth] == count && (count || settle_rank(parser, depth + 1));
}

bool tensor_parse(Arena *arena, Tensor *tensor, DType dtype, Str text) {
  Context *context = arena->context;
  if (dtype == DT_STRING) {
    Str *element = tensor_new(arena, tensor, dtype, SHAPE_SCALAR);
    if (element) *element = arena_copy(arena, text);
    return !failed(context);
  }
  if (!is_number(dtype))
    return fail(context, STATUS_USAGE, "a value of type %s cannot be typed", dtype_name(dtype));
  ListParser parser = {text, dtype, {.context = context}, .rank = -1};
  for (int i = 0; i < MOST_NESTED_LISTS; i++) parser.dims[i] = -1;
  if (!parse_value(&parser, 0) || parser.rest.size)
    fail(context, STATUS_USAGE, "%s is neither a scalar nor lists of equal lengths", QUOTED(text));
  void *data =
      failed(context) ? NULL : tensor_new(arena, tensor, dtype, (Shape){parser.rank, parser.dims});
  if (data && parser.elements.size) memcpy(data, parser.elements.data, parser.elements.size);
  buffer_free(&parser.elements);
  return !failed(context);
}
