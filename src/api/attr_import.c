#include "api/attr.h"

// Lists and functions hold further attributes, and TensorFlow reads no deeper than this.
enum { DEEPEST_NESTING = 30 };

static DType dtype_import(Context *context, const char *name) {
  DType dtype = dtype_from_name(str_or_empty(name));
  if (dtype == DT_INVALID)
    fail(context, STATUS_USAGE, "%s is not a dtype", QUOTED(str_or_empty(name)));
  return dtype;
}

bool shape_is_sound(Context *context, graft_shape shape) {
  bool is_sound =
      shape.rank >= RANK_UNKNOWN && shape.rank <= MAX_RANK && (shape.rank <= 0 || shape.dims);
  for (int i = 0; is_sound && i < shape.rank; i++) is_sound = shape.dims[i] >= DIM_UNKNOWN;
  return is_sound || fail(context, STATUS_USAGE,
                          "a shape has up to %d dimensions, each of -1 or more", MAX_RANK);
}

bool tensor_import(Arena *arena, Tensor *tensor, const graft_tensor *given) {
  Context *context = arena->context;
  DType dtype = dtype_import(context, given->dtype);
  if (dtype == DT_INVALID || !shape_is_sound(context, given->shape)) return false;
  int64_t count = shape_element_count(shape_of(given->shape));
  if (count < 0) return fail(context, STATUS_USAGE, "a tensor's shape must be fully known");
  if (dtype != DT_STRING && !dtype_size(dtype))
    return fail(context, STATUS_USAGE, "a constant cannot hold %s", dtype_name(dtype));
  if (given->count > (uint64_t)count)
    return fail(context, STATUS_USAGE, "%zu elements do not fit a shape of %lld", given->count,
                (long long)count);
  if (given->count && !require(context, given->data, "the tensor's data")) return false;

  *tensor = (Tensor){dtype, shape_of(given->shape), count, (int64_t)given->count, given->data};
  if (dtype != DT_STRING) return true;
  Str *strings = ARENA_NEW(arena, Str, given->count + 1);
  for (size_t i = 0; strings && i < given->count; i++)
    strings[i] = str_of(((const graft_str *)given->data)[i]);
  tensor->data = strings;
  return strings != NULL;
}

static Attr import(Arena *arena, const graft_attr *given, int depth);

static NamedAttr *import_named(Arena *arena, const graft_attr *given, size_t count, int depth) {
  NamedAttr *attrs = ARENA_NEW(arena, NamedAttr, count + 1);
  for (size_t i = 0; i < count && !failed(arena->context); i++)
    if (require(arena->context, given[i].name, "an attribute's name"))
      attrs[i] = (NamedAttr){str_from(given[i].name), import(arena, &given[i], depth)};
  return failed(arena->context) ? NULL : attrs;
}

static Attr import_list(Arena *arena, const graft_attr *list, int depth) {
  Attr *items = ARENA_NEW(arena, Attr, list->item_count + 1);
  for (size_t i = 0; i < list->item_count && !failed(arena->context); i++) {
    graft_attr_kind kind = list->items[i].kind;
    if (kind != list->items[0].kind || kind == GRAFT_ATTR_LIST || kind == GRAFT_ATTR_PLACEHOLDER)
      fail(arena->context, STATUS_USAGE, "a list holds single values of one kind");
    items[i] = import(arena, &list->items[i], depth);
  }
  return failed(arena->context) ? (Attr){0} : attr_list(arena, items, list->item_count);
}

static Attr import(Arena *arena, const graft_attr *given, int depth) {
  Context *context = arena->context;
  if (depth > DEEPEST_NESTING) fail(context, STATUS_USAGE, "an attribute is nested too deeply");
  if (failed(context)) return (Attr){0};
  Tensor tensor;
  const NamedAttr *bound;
  switch (given->kind) {
  case GRAFT_ATTR_STRING: return attr_string(str_of(given->string));
  case GRAFT_ATTR_INT: return attr_int(given->integer);
  case GRAFT_ATTR_FLOAT: return attr_float((float)given->number);
  case GRAFT_ATTR_BOOL: return attr_bool(given->boolean);
  case GRAFT_ATTR_TYPE: return attr_type(dtype_import(context, given->dtype));
  case GRAFT_ATTR_PLACEHOLDER:
    return (Attr){.kind = ATTR_PLACEHOLDER, .bytes = str_of(given->string)};
  case GRAFT_ATTR_SHAPE:
    return shape_is_sound(context, given->shape) ? attr_shape(arena, shape_of(given->shape))
                                                 : (Attr){0};
  case GRAFT_ATTR_TENSOR:
    return tensor_import(arena, &tensor, &given->tensor) ? attr_tensor(arena, &tensor) : (Attr){0};
  case GRAFT_ATTR_FUNC:
    bound = import_named(arena, given->items, given->item_count, depth + 1);
    return bound ? attr_func(arena, str_of(given->string), bound, given->item_count) : (Attr){0};
  case GRAFT_ATTR_LIST: return import_list(arena, given, depth + 1);
  case GRAFT_ATTR_EMPTY: return (Attr){.kind = ATTR_EMPTY};
  }
  fail(context, STATUS_USAGE, "%d is not a graft_attr_kind", (int)given->kind);
  return (Attr){0};
}

NamedAttr *attrs_import(Arena *arena, Graph *graph, const graft_attr *given, size_t count) {
  NamedAttr *attrs = import_named(arena, given, count, 0);
  for (size_t i = 0; attrs && graph && i < count; i++) {
    Str *content = &attrs[i].value.content;
    if (content->data) *content = arena_copy(&graph->arena, *content);
  }
  return failed(arena->context) ? NULL : attrs;
}
