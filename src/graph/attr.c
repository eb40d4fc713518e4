#include "graph/attr.h"

#include "base/quote.h"
#include "format/fields.h"

#include <stdlib.h>

static const uint32_t value_tags[] = {
    [ATTR_STRING] = ATTR_VALUE_STRING,
    [ATTR_INT] = ATTR_VALUE_INT,
    [ATTR_FLOAT] = ATTR_VALUE_FLOAT,
    [ATTR_BOOL] = ATTR_VALUE_BOOL,
    [ATTR_TYPE] = ATTR_VALUE_TYPE,
    [ATTR_SHAPE] = ATTR_VALUE_SHAPE,
    [ATTR_TENSOR] = ATTR_VALUE_TENSOR,
    [ATTR_FUNC] = ATTR_VALUE_FUNC,
    [ATTR_PLACEHOLDER] = ATTR_VALUE_PLACEHOLDER,
    [ATTR_EMPTY] = 0,
};

static uint32_t item_tag(AttrKind kind) {
  return kind == ATTR_FUNC ? ATTR_LIST_FUNC : value_tags[kind];
}

static uint32_t value_tag(Attr attr) {
  return attr.is_list ? ATTR_VALUE_LIST : value_tags[attr.kind];
}

bool attr_holds_bytes(Attr attr) {
  return wire_type(value_tag(attr)) == WIRE_BYTES;
}

static Attr from_number(AttrKind kind, uint64_t number) {
  if (kind == ATTR_INT) return attr_int((int64_t)number);
  if (kind == ATTR_BOOL) return attr_bool(number != 0);
  if (kind == ATTR_TYPE) return attr_type((DType)(uint32_t)number);
  Attr attr = {.kind = ATTR_FLOAT};
  memcpy(&attr.real, &number, sizeof attr.real);
  return attr;
}

static uint64_t to_number(Attr attr) {
  if (attr.kind == ATTR_INT) return (uint64_t)attr.integer;
  if (attr.kind == ATTR_BOOL) return attr.boolean;
  if (attr.kind == ATTR_TYPE) return (uint64_t)(int32_t)attr.type;
  uint32_t bits;
  memcpy(&bits, &attr.real, sizeof bits);
  return bits;
}

static AttrKind list_kind(Str list) {
  for (WireField field; wire_next(&list, &field);) {
    for (AttrKind kind = ATTR_STRING; kind <= ATTR_FUNC; kind++) {
      bool is_packed = field.tag == BYTES_TAG(wire_number(item_tag(kind))) && field.bytes.size;
      if (field.tag == item_tag(kind) || is_packed) return kind;
    }
  }
  return ATTR_NONE;
}

Attr attr_decode(Str message) {
  Attr attr = {.kind = ATTR_EMPTY};
  for (WireField field; wire_next(&message, &field);) {
    switch (field.tag) {
    case ATTR_VALUE_TYPE: attr = from_number(ATTR_TYPE, field.value); break;
    case ATTR_VALUE_INT: attr = from_number(ATTR_INT, field.value); break;
    case ATTR_VALUE_FLOAT: attr = from_number(ATTR_FLOAT, field.value); break;
    case ATTR_VALUE_BOOL: attr = from_number(ATTR_BOOL, field.value); break;
    case ATTR_VALUE_STRING: attr = attr_string(field.bytes); break;
    case ATTR_VALUE_SHAPE: attr = (Attr){.kind = ATTR_SHAPE, .bytes = field.bytes}; break;
    case ATTR_VALUE_TENSOR: attr = (Attr){.kind = ATTR_TENSOR, .bytes = field.bytes}; break;
    case ATTR_VALUE_FUNC: attr = (Attr){.kind = ATTR_FUNC, .bytes = field.bytes}; break;
    case ATTR_VALUE_PLACEHOLDER:
      attr = (Attr){.kind = ATTR_PLACEHOLDER, .bytes = field.bytes};
      break;
    case ATTR_VALUE_LIST:
      attr = (Attr){.kind = list_kind(field.bytes), .is_list = true, .bytes = field.bytes};
      break;
    default: break;
    }
  }
  return attr;
}

NamedAttr attr_decode_entry(Str entry) {
  MapPair pair = map_pair(entry);
  return (NamedAttr){pair.key, attr_decode(pair.value)};
}

size_t attr_payload_size(Attr attr) {
  size_t content =
      attr.content.data ? wire_field_size(TENSOR_PROTO_TENSOR_CONTENT, attr.content.size) : 0;
  return attr.bytes.size + content;
}

static size_t encoded_size(Attr attr) {
  uint32_t tag = value_tag(attr);
  if (tag == 0) return 0;
  if (attr_holds_bytes(attr)) return wire_field_size(tag, attr_payload_size(attr));
  return 1 + (attr.kind == ATTR_FLOAT ? sizeof attr.real : wire_varint_size(to_number(attr)));
}

// Writes one field up to its last, and possibly large, run of bytes, which it returns.
static Str encode_field_head(Buffer *out, uint32_t tag, Attr attr) {
  if (tag == 0) return (Str){0};
  if (!attr_holds_bytes(attr)) {
    wire_put_value(out, tag, to_number(attr));
    return (Str){0};
  }
  wire_put_header(out, tag, attr_payload_size(attr));
  if (!attr.content.data) return attr.bytes;
  buffer_append(out, attr.bytes);
  wire_put_header(out, TENSOR_PROTO_TENSOR_CONTENT, attr.content.size);
  return attr.content;
}

void attr_encode(Buffer *out, Attr attr) {
  buffer_append(out, encode_field_head(out, value_tag(attr), attr));
}

Str attr_encode_entry_head(Buffer *out, uint32_t tag, NamedAttr entry) {
  size_t size = encoded_size(entry.value);
  wire_put_header(out, tag,
                  wire_field_size(MAP_KEY, entry.name.size) + wire_field_size(MAP_VALUE, size));
  wire_put_bytes(out, MAP_KEY, entry.name);
  wire_put_header(out, MAP_VALUE, size);
  return encode_field_head(out, value_tag(entry.value), entry.value);
}

void attr_encode_entry(Buffer *out, uint32_t tag, NamedAttr entry) {
  buffer_append(out, attr_encode_entry_head(out, tag, entry));
}

static Str move_to_arena(Arena *arena, Buffer *buffer) {
  Str copy = failed(arena->context) ? (Str){0} : arena_copy(arena, buffer_str(buffer));
  buffer_free(buffer);
  return copy;
}

Attr attr_shape(Arena *arena, Shape shape) {
  return (Attr){.kind = ATTR_SHAPE, .bytes = shape_encode(arena, shape)};
}

Attr attr_tensor(Arena *arena, const Tensor *tensor) {
  EncodedTensor encoded = tensor_encode(arena, tensor);
  return (Attr){.kind = ATTR_TENSOR, .bytes = encoded.header, .content = encoded.content};
}

Attr attr_func(Arena *arena, Str name, const NamedAttr *attrs, size_t count) {
  Buffer message = {.context = arena->context};
  if (!utf8_is_valid(name))
    fail(arena->context, STATUS_FAILED, "the function name %s is not UTF-8", QUOTED(name));
  wire_put_bytes(&message, FUNC_ATTR_NAME, name);
  for (size_t i = 0; i < count; i++) attr_encode_entry(&message, FUNC_ATTR_ATTR, attrs[i]);
  return (Attr){.kind = ATTR_FUNC, .bytes = move_to_arena(arena, &message)};
}

static void encode_packed(Buffer *out, const Attr *items, size_t count) {
  size_t start = wire_begin(out, BYTES_TAG(wire_number(item_tag(items[0].kind))));
  for (size_t i = 0; i < count; i++) {
    if (items[i].kind == ATTR_FLOAT)
      buffer_append(out, (Str){(const char *)&items[i].real, sizeof items[i].real});
    else
      wire_put_varint(out, to_number(items[i]));
  }
  wire_end(out, start);
}

Attr attr_list(Arena *arena, const Attr *items, size_t count) {
  AttrKind kind = count ? items[0].kind : ATTR_NONE;
  for (size_t i = 0; i < count; i++) {
    if (attr_is(items[i], kind) && kind >= ATTR_STRING && kind <= ATTR_FUNC) continue;
    fail(arena->context, STATUS_FAILED, "a list of %s cannot hold %s", attr_type_name(kind, false),
         attr_type_name(items[i].kind, items[i].is_list));
    return (Attr){.is_list = true};
  }
  Buffer message = {.context = arena->context};
  if (count && !attr_holds_bytes(items[0]))
    encode_packed(&message, items, count);
  else
    for (size_t i = 0; i < count; i++)
      buffer_append(&message, encode_field_head(&message, item_tag(kind), items[i]));
  return (Attr){.kind = kind, .is_list = true, .bytes = move_to_arena(arena, &message)};
}

Attr attr_copy(Arena *arena, Attr attr) {
  if (attr_holds_bytes(attr)) attr.bytes = arena_copy(arena, attr.bytes);
  if (attr.content.data) attr.content = arena_copy(arena, attr.content);
  return attr;
}

AttrItems attr_items(Attr list) {
  if (!list.is_list || list.kind == ATTR_NONE) return (AttrItems){0};
  return (AttrItems){list.kind, {.rest = list.bytes, .tag = item_tag(list.kind)}};
}

bool attr_next(AttrItems *items, Attr *item) {
  if (wire_type(items->fields.tag) == WIRE_BYTES) {
    *item = (Attr){.kind = items->kind};
    return wire_next_bytes(&items->fields.rest, items->fields.tag, &item->bytes);
  }
  uint64_t number;
  if (!wire_next_number(&items->fields, &number)) return false;
  *item = from_number(items->kind, number);
  return true;
}

// Passes up to `most` items, and returns how many. Packed one-byte numbers, as in the type list of
// a call with thousands of arguments, go eight at a time.
static size_t skip_items(AttrItems *items, size_t most) {
  size_t count = 0;
  for (Attr item; count < most && attr_next(items, &item);) {
    count++;
    Str *packed = &items->fields.packed;
    uint64_t word;
    while (items->kind != ATTR_FLOAT && packed->size >= sizeof word &&
           most - count >= sizeof word) {
      memcpy(&word, packed->data, sizeof word);
      if (word & 0x8080808080808080U) break;
      *packed = str_drop(*packed, sizeof word);
      count += sizeof word;
    }
  }
  return count;
}

size_t attr_count(Attr list) {
  AttrItems items = attr_items(list);
  return skip_items(&items, SIZE_MAX);
}

Attr attr_item(Attr list, size_t index) {
  AttrItems items = attr_items(list);
  Attr item;
  return skip_items(&items, index) == index && attr_next(&items, &item) ? item : (Attr){0};
}

static bool expect_kind(Context *context, Attr attr, AttrKind kind) {
  return attr_is(attr, kind) ||
         fail(context, STATUS_FAILED, "expected a %s attribute, found %s",
              attr_type_name(kind, false), attr_type_name(attr.kind, attr.is_list));
}

bool attr_to_shape(Arena *arena, Shape *shape, Attr attr) {
  return expect_kind(arena->context, attr, ATTR_SHAPE) && shape_decode(arena, shape, attr.bytes);
}

bool attr_to_tensor(Arena *arena, Tensor *tensor, Attr attr) {
  return expect_kind(arena->context, attr, ATTR_TENSOR) &&
         tensor_decode(arena, tensor, (EncodedTensor){attr.bytes, attr.content});
}

Str attr_func_name(Attr attr) {
  return attr_is(attr, ATTR_FUNC) ? wire_get_bytes(attr.bytes, FUNC_ATTR_NAME) : (Str){0};
}

NamedAttr *attr_func_attrs(Arena *arena, Attr attr, size_t *count) {
  Str message = attr_is(attr, ATTR_FUNC) ? attr.bytes : (Str){0}, entry;
  size_t found = 0;
  for (Str rest = message; wire_next_bytes(&rest, FUNC_ATTR_ATTR, &entry);) found++;
  NamedAttr *attrs = ARENA_NEW(arena, NamedAttr, found);
  *count = 0;
  if (!attrs) return NULL;
  for (size_t i = 0; wire_next_bytes(&message, FUNC_ATTR_ATTR, &entry); i++)
    attrs[i] = attr_decode_entry(entry);
  *count = attrs_normalize(arena, attrs, found);
  return attrs;
}

typedef struct {
  NamedAttr attr;
  size_t position;
} PlacedAttr;

static int compare_placed(const void *left, const void *right) {
  const PlacedAttr *a = left, *b = right;
  int order = str_compare(a->attr.name, b->attr.name);
  return order ? order : (a->position > b->position) - (a->position < b->position);
}

size_t attrs_normalize(Arena *arena, NamedAttr *attrs, size_t count) {
  PlacedAttr *sorted = ARENA_NEW(arena, PlacedAttr, count);
  if (!sorted) return 0;
  for (size_t i = 0; i < count; i++) sorted[i] = (PlacedAttr){attrs[i], i};
  qsort(sorted, count, sizeof *sorted, compare_placed);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    bool is_last = i + 1 == count || !str_equal(sorted[i].attr.name, sorted[i + 1].attr.name);
    if (is_last && attr_exists(sorted[i].attr.value)) attrs[kept++] = sorted[i].attr;
  }
  return kept;
}

static bool values_equal(Arena *arena, Attr a, Attr b, int depth);

// NOLINTNEXTLINE(misc-no-recursion): values_equal bounds the depth.
static bool lists_equal(Arena *arena, Attr a, Attr b, int depth) {
  AttrItems left = attr_items(a), right = attr_items(b);
  Attr x, y;
  while (attr_next(&left, &x))
    if (!attr_next(&right, &y) || !values_equal(arena, x, y, depth)) return false;
  return !attr_next(&right, &y);
}

// NOLINTNEXTLINE(misc-no-recursion): values_equal bounds the depth.
static bool funcs_equal(Arena *arena, Attr a, Attr b, int depth) {
  if (!str_equal(attr_func_name(a), attr_func_name(b))) return false;
  size_t count, other_count;
  const NamedAttr *left = attr_func_attrs(arena, a, &count);
  const NamedAttr *right = attr_func_attrs(arena, b, &other_count);
  if (!left || !right || count != other_count) return false;
  for (size_t i = 0; i < count; i++)
    if (!str_equal(left[i].name, right[i].name) ||
        !values_equal(arena, left[i].value, right[i].value, depth))
      return false;
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): at most WIRE_MAX_DEPTH deep.
static bool values_equal(Arena *arena, Attr a, Attr b, int depth) {
  if (a.kind != b.kind || a.is_list != b.is_list || depth > WIRE_MAX_DEPTH) return false;
  if (!attr_holds_bytes(a)) return value_tag(a) == 0 || to_number(a) == to_number(b);
  if (str_equal(a.bytes, b.bytes) && str_equal(a.content, b.content)) return true;
  if (a.is_list) return lists_equal(arena, a, b, depth + 1);
  if (a.kind == ATTR_FUNC) return funcs_equal(arena, a, b, depth + 1);
  Tensor x, y;
  if (a.kind == ATTR_SHAPE)
    return attr_to_shape(arena, &x.shape, a) && attr_to_shape(arena, &y.shape, b) &&
           shape_equal(x.shape, y.shape);
  return a.kind == ATTR_TENSOR && attr_to_tensor(arena, &x, a) && attr_to_tensor(arena, &y, b) &&
         tensor_equal(&x, &y);
}

bool attr_equal(Context *context, Attr a, Attr b) {
  Arena arena = {.context = context};
  bool had_failed = failed(context);
  bool equal = values_equal(&arena, a, b, 0);
  if (!had_failed) forgive_bad_data(context);
  arena_free(&arena);
  return equal;
}

Attr attrs_find(const NamedAttr *attrs, size_t count, Str name) {
  for (size_t i = 0; i < count; i++)
    if (str_equal(attrs[i].name, name)) return attrs[i].value;
  return (Attr){0};
}
