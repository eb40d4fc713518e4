// Attribute values. Numbers are decoded; everything else stays encoded where it lies, so an Attr
// is cheap to read and to copy from node to node.
#pragma once

#include "format/wire.h"
#include "graph/tensor.h"
#include "ops/op_def.h"

typedef struct {
  AttrKind kind; // Of a list: the kind of its items.
  bool is_list;
  union {
    int64_t integer;
    float real;
    bool boolean;
    DType type;
    Str bytes; // A string or a placeholder, or the message of a shape, tensor, function or list.
  };
  Str content; // A tensor's elements, when they are kept apart: see EncodedTensor.
} Attr;

typedef struct {
  Str name;
  Attr value;
} NamedAttr;

static inline bool attr_exists(Attr attr) {
  return attr.kind != ATTR_NONE || attr.is_list;
}

// Whether `bytes` is the member in use.
bool attr_holds_bytes(Attr attr);
// For one that does: their size, with that of the content.
size_t attr_payload_size(Attr attr);

// TensorFlow lets any node have an attribute whose name starts with an underscore.
static inline bool attr_name_is_internal(Str name) {
  return name.size && name.data[0] == '_';
}

// Whether it is one value of this kind.
static inline bool attr_is(Attr attr, AttrKind kind) {
  return attr.kind == kind && !attr.is_list;
}

// DT_INVALID unless it is one type.
static inline DType attr_dtype(Attr attr) {
  return attr_is(attr, ATTR_TYPE) ? attr.type : DT_INVALID;
}

static inline Attr attr_int(int64_t value) {
  return (Attr){.kind = ATTR_INT, .integer = value};
}

static inline Attr attr_float(float value) {
  return (Attr){.kind = ATTR_FLOAT, .real = value};
}

static inline Attr attr_bool(bool value) {
  return (Attr){.kind = ATTR_BOOL, .boolean = value};
}

static inline Attr attr_type(DType value) {
  return (Attr){.kind = ATTR_TYPE, .type = value};
}

static inline Attr attr_string(Str value) {
  return (Attr){.kind = ATTR_STRING, .bytes = value};
}

// These encode into `arena`, and record an error when they cannot.
Attr attr_shape(Arena *arena, Shape shape);
// Borrows the tensor's elements.
Attr attr_tensor(Arena *arena, const Tensor *tensor);
Attr attr_func(Arena *arena, Str name, const NamedAttr *attrs, size_t count);
// The items must be single values of one kind.
Attr attr_list(Arena *arena, const Attr *items, size_t count);
// Copies all that `attr` points to.
Attr attr_copy(Arena *arena, Attr attr);

// Reads a list: `for (AttrItems items = attr_items(list); attr_next(&items, &item);)`.
// Anything but a list has no items.
typedef struct {
  AttrKind kind;
  WireNumbers fields;
} AttrItems;

AttrItems attr_items(Attr list);
bool attr_next(AttrItems *items, Attr *item);
size_t attr_count(Attr list);
// Takes time in proportion to `index`. Absent when the list is shorter.
Attr attr_item(Attr list, size_t index);

// Each fails when the attribute is of another kind.
bool attr_to_shape(Arena *arena, Shape *shape, Attr attr);
bool attr_to_tensor(Arena *arena, Tensor *tensor, Attr attr);
// Empty when it is not a function.
Str attr_func_name(Attr attr);
// The attributes that a function value binds, in order of name. NULL on failure.
NamedAttr *attr_func_attrs(Arena *arena, Attr attr, size_t *count);

// Compares values, not encodings. Floats compare by their bits.
bool attr_equal(Context *context, Attr a, Attr b);
// "int", "list(type)".
const char *attr_type_name(AttrKind kind, bool is_list);
// One short line for people: 3, "SAME", [1, 2], float[2,3] {1, 2, ...}.
void attr_print(Buffer *out, Attr attr);

// From and to an AttrValue message.
Attr attr_decode(Str message);
void attr_encode(Buffer *out, Attr attr);
// One entry of a map from names to AttrValues, as a field with this tag.
void attr_encode_entry(Buffer *out, uint32_t tag, NamedAttr entry);
// The same up to the entry's tail, a payload that it returns for the caller to append or borrow.
Str attr_encode_entry_head(Buffer *out, uint32_t tag, NamedAttr entry);
NamedAttr attr_decode_entry(Str entry);
// Absent when none has the name.
Attr attrs_find(const NamedAttr *attrs, size_t count, Str name);
// Sorts by name and keeps the last of each name, if it exists. Returns how many are left.
size_t attrs_normalize(Arena *arena, NamedAttr *attrs, size_t count);
