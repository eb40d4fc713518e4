// A node's attributes as the host reads them.
#include "api/attr.h"
#include "graph/node.h"

typedef struct {
  graft_attr attr; // First, so that the host's pointer leads back here.
  Arena arena;
} OwnedAttr;

void tensor_export(Arena *arena, graft_tensor *out, const Tensor *tensor) {
  *out = (graft_tensor){dtype_name(tensor->dtype), public_shape(tensor->shape), tensor->data,
                        (size_t)tensor->stored};
  if (tensor->dtype != DT_STRING) return;
  graft_str *strings = ARENA_NEW(arena, graft_str, out->count + 1);
  for (size_t i = 0; strings && i < out->count; i++)
    strings[i] = public_str(tensor_string(tensor, (int64_t)i));
  out->data = strings;
}

static void export_tensor(Arena *arena, graft_tensor *out, Attr attr) {
  Tensor tensor;
  if (attr_to_tensor(arena, &tensor, attr)) tensor_export(arena, out, &tensor);
}

// These call each other as deep as messages nest, which loading has limited.
static void export_attr(Arena *arena, graft_attr *out, Attr attr);

static void export_named(Arena *arena, graft_attr *out, const NamedAttr *attrs, size_t count) {
  graft_attr *items = attrs ? ARENA_NEW(arena, graft_attr, count + 1) : NULL;
  if (!items) return;
  for (size_t i = 0; i < count; i++) {
    items[i].name = arena_copy(arena, attrs[i].name).data;
    export_attr(arena, &items[i], attrs[i].value);
  }
  out->items = items;
  out->item_count = count;
}

static void export_list(Arena *arena, graft_attr *out, Attr list) {
  graft_attr *items = ARENA_NEW(arena, graft_attr, attr_count(list) + 1);
  out->kind = GRAFT_ATTR_LIST;
  out->items = items;
  Attr item;
  for (AttrItems rest = attr_items(list); items && attr_next(&rest, &item);)
    export_attr(arena, &items[out->item_count++], item);
}

static void export_function(Arena *arena, graft_attr *out, Attr attr) {
  size_t count = 0;
  const NamedAttr *bound = attr_func_attrs(arena, attr, &count);
  out->string = public_str(attr_func_name(attr));
  export_named(arena, out, bound, count);
}

static void export_attr(Arena *arena, graft_attr *out, Attr attr) {
  static const graft_attr_kind kinds[] = {
      [ATTR_NONE] = GRAFT_ATTR_EMPTY,  [ATTR_STRING] = GRAFT_ATTR_STRING,
      [ATTR_INT] = GRAFT_ATTR_INT,     [ATTR_FLOAT] = GRAFT_ATTR_FLOAT,
      [ATTR_BOOL] = GRAFT_ATTR_BOOL,   [ATTR_TYPE] = GRAFT_ATTR_TYPE,
      [ATTR_SHAPE] = GRAFT_ATTR_SHAPE, [ATTR_TENSOR] = GRAFT_ATTR_TENSOR,
      [ATTR_FUNC] = GRAFT_ATTR_FUNC,   [ATTR_PLACEHOLDER] = GRAFT_ATTR_PLACEHOLDER,
      [ATTR_EMPTY] = GRAFT_ATTR_EMPTY,
  };
  if (attr.is_list) {
    export_list(arena, out, attr);
    return;
  }
  Shape shape;
  out->kind = kinds[attr.kind];
  switch (attr.kind) {
  case ATTR_STRING:
  case ATTR_PLACEHOLDER: out->string = public_str(attr.bytes); break;
  case ATTR_INT: out->integer = attr.integer; break;
  case ATTR_FLOAT: out->number = attr.real; break;
  case ATTR_BOOL: out->boolean = attr.boolean; break;
  case ATTR_TYPE: out->dtype = dtype_name(attr.type); break;
  case ATTR_SHAPE:
    if (attr_to_shape(arena, &shape, attr)) out->shape = public_shape(shape);
    break;
  case ATTR_TENSOR: export_tensor(arena, &out->tensor, attr); break;
  case ATTR_FUNC: export_function(arena, out, attr); break;
  default: break;
  }
}

static OwnedAttr *owned_new(Context *context) {
  OwnedAttr *owned = mem_zeroed(context, 1, sizeof *owned);
  if (owned) owned->arena.context = context;
  return owned;
}

static graft_status return_attr(Context *context, graft_attr **result, OwnedAttr *owned) {
  *result = failed(context) ? NULL : (graft_attr *)owned;
  if (!*result) graft_attr_free((graft_attr *)owned);
  return engine_return(engine_of(context));
}

graft_status graft_node_attr(graft_attr **attr, graft_node *node, const char *name) {
  *attr = NULL;
  if (!node) return GRAFT_USAGE;
  Context *context = node_context(node_of(node));
  Attr found = node_attr(node_of(node), str_or_empty(name));
  OwnedAttr *owned = attr_exists(found) ? owned_new(context) : NULL;
  if (owned) {
    owned->attr.name = arena_copy(&owned->arena, str_or_empty(name)).data;
    export_attr(&owned->arena, &owned->attr, found);
  }
  return return_attr(context, attr, owned);
}

graft_status graft_node_attrs(graft_attr **attrs, graft_node *node) {
  *attrs = NULL;
  if (!node) return GRAFT_USAGE;
  Context *context = node_context(node_of(node));
  OwnedAttr *owned = owned_new(context);
  if (owned) {
    size_t count = 0;
    const NamedAttr *found = node_attrs(&owned->arena, node_of(node), &count);
    owned->attr.kind = GRAFT_ATTR_LIST;
    export_named(&owned->arena, &owned->attr, found, count);
  }
  return return_attr(context, attrs, owned);
}

void graft_attr_free(graft_attr *attr) {
  if (!attr) return;
  OwnedAttr *owned = (OwnedAttr *)attr;
  Context *context = owned->arena.context;
  arena_free(&owned->arena);
  mem_free(context, owned);
}
