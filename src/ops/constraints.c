// Whether a value suits an attribute.
#include "base/quote.h"
#include "ops/items.h"
#include "ops/spec.h"

#include <inttypes.h>

// The field that counts in an AttrValue, which is its last.
static WireField last_field(Str value) {
  WireField last = {0};
  for (WireField field; wire_next(&value, &field);) {
    bool is_known = field.tag == ATTR_VALUE_LIST;
    for (AttrKind kind = ATTR_STRING; kind <= ATTR_FUNC; kind++)
      is_known |= field.tag == value_tag(kind, false);
    if (is_known) last = field;
  }
  return last;
}

static void print_kind(Buffer *out, AttrKind kind, bool is_list) {
  if (is_list && kind == ATTR_NONE)
    buffer_append(out, STR("a list"));
  else if (is_list)
    buffer_format(out, "a list(%s)", attr_kind_name(kind));
  else if (kind == ATTR_NONE)
    buffer_append(out, STR("empty"));
  else
    buffer_format(out, "%s %s", kind == ATTR_INT ? "an" : "a", attr_kind_name(kind));
}

// Of a list with items of several kinds, one that is not `wanted`.
static AttrKind held_kind(Str value, bool is_list, AttrKind wanted) {
  AttrKind held = ATTR_NONE;
  for (AttrKind kind = ATTR_STRING; kind <= ATTR_FUNC; kind++) {
    ValueItems items = value_items(value, kind, is_list);
    ValueItem item;
    if (value_next(&items, &item) && (held == ATTR_NONE || held == wanted)) held = kind;
  }
  return held;
}

static bool has_kind(const OpAttr *attr, Str value, bool is_list, Buffer *reason) {
  AttrKind kind = held_kind(value, is_list, attr->kind);
  // Early versions of TensorFlow wrote an empty list as no value at all.
  if (attr->is_list && kind == ATTR_NONE) return true;
  if (kind == attr->kind && is_list == attr->is_list) return true;
  buffer_append(reason, STR("is "));
  print_kind(reason, kind, is_list);
  buffer_append(reason, STR(", but must be "));
  print_kind(reason, attr->kind, attr->is_list);
  return false;
}

static bool is_allowed(const OpAttr *attr, ValueItem item) {
  if (attr->kind == ATTR_TYPE && (item.number == DT_INVALID || dtype_is_ref((DType)item.number)))
    return false;
  ValueItems allowed = value_items(attr->allowed_values, attr->kind, true);
  for (ValueItem other; value_next(&allowed, &other);)
    if (other.number == item.number && str_equal(other.bytes, item.bytes)) return true;
  return attr->allowed_values.size == 0;
}

static bool refuse_item(const OpAttr *attr, ValueItem item, Buffer *reason) {
  buffer_format(reason, "%s %s, but must %s ", attr->is_list ? "holds" : "is",
                attr->kind == ATTR_TYPE ? dtype_name((DType)item.number) : QUOTED(item.bytes),
                attr->is_list ? "hold only" : "be");
  if (attr->allowed_values.size) {
    buffer_append(reason, attr->is_list ? STR("") : STR("one of "));
    op_attr_print_allowed(reason, attr);
  } else {
    buffer_append(reason, STR("a known type that is not a reference"));
  }
  return false;
}

bool op_attr_accepts_type(const OpAttr *attr, DType type) {
  return attr->kind == ATTR_TYPE && !attr->is_list && is_allowed(attr, (ValueItem){.number = type});
}

bool op_attr_accepts(const OpAttr *attr, Str value, Buffer *reason) {
  WireField field = last_field(value);
  if (!has_kind(attr, field.whole, field.tag == ATTR_VALUE_LIST, reason)) return false;

  int64_t count = 0;
  ValueItems items = value_items(field.whole, attr->kind, attr->is_list);
  for (ValueItem item; value_next(&items, &item); count++)
    if (!is_allowed(attr, item)) return refuse_item(attr, item, reason);

  int64_t measure = attr->is_list ? count : (int64_t)field.value;
  if (!attr->has_minimum || measure >= attr->minimum) return true;
  buffer_format(reason, "%s %" PRId64 ", but must %s at least %" PRId64,
                attr->is_list ? "has length" : "is", measure, attr->is_list ? "have" : "be",
                attr->minimum);
  return false;
}
