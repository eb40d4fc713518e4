// Chooses the attributes of a node in an example.
#include "rewrite/examples/draft.h"

#include "ops/spec.h"

void draft_set(Draft *draft, Str name, Attr value) {
  size_t at = 0;
  while (at < draft->attr_count && !str_equal(draft->attrs[at].name, name)) at++;
  if (at == MOST_DRAFT_ATTRS || !attr_exists(value)) return;
  draft->attrs[at] = (NamedAttr){name, value};
  draft->attr_count += at == draft->attr_count;
}

DType choose_dtype(Builder *builder, const OpAttr *attr, DType preferred) {
  static const DType dtypes[] = {DT_FLOAT, DT_INT32,    DT_DOUBLE, DT_INT64, DT_BOOL,
                                 DT_HALF,  DT_BFLOAT16, DT_UINT8,  DT_INT8,  DT_INT16};
  if (preferred && (!attr || op_attr_accepts_type(attr, preferred))) return preferred;
  DType allowed[COUNT_OF(dtypes)] = {DT_FLOAT};
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(dtypes); i++)
    if (!attr || op_attr_accepts_type(attr, dtypes[i])) allowed[count++] = dtypes[i];
  return allowed[chance(builder->choices, 55) ? choose(builder->choices, count) : 0];
}

static Attr list_of_ints(Builder *builder, const Ints *ints) {
  Attr items[MOST_INTS];
  for (int i = 0; i < ints->count; i++) items[i] = attr_int(ints->at[i]);
  return attr_list(builder->arena, items, (size_t)ints->count);
}

static bool is_spatial(const Draft *draft, int axis) {
  int first = draft->has_channels_first ? 2 : 1;
  return axis >= first && axis < first + draft->spatial_rank;
}

// `per_axis` numbers for each axis: from `least` to `most` on the spatial ones, and else `least`.
static Attr window_list(Builder *builder, const Draft *draft, int per_axis, int least, int most) {
  Ints ints = {0};
  bool is_square = !chance(builder->choices, 30);
  int64_t size = least + choose(builder->choices, (size_t)most - least + 1);
  for (int i = 0; i < (draft->spatial_rank + 2) * per_axis; i++) {
    bool varies = is_spatial(draft, i / per_axis);
    if (varies && !is_square) size = least + choose(builder->choices, (size_t)most - least + 1);
    ints_push(&ints, varies ? size : least);
  }
  return list_of_ints(builder, &ints);
}

static Attr choose_fusion(Builder *builder) {
  static const char *const activations[] = {"", "Relu", "Relu6", "Elu"};
  Attr ops[] = {attr_string(STR("BiasAdd")),
                attr_string(str_from(CHOOSE_FROM(builder->choices, activations)))};
  return attr_list(builder->arena, ops, ops[1].bytes.size ? 2 : 1);
}

static Attr choose_equation(Builder *builder, const Draft *draft) {
  static const char *const unary[] = {"ab->ba", "ab->a", "aa->a", "abc->cab"};
  static const char *const binary[] = {"ab,bc->ac",    "ab,cb->ac",   "ba,bc->ac", "ab,ab->ab",
                                       "abc,acd->abd", "abc,cd->abd", "a,b->ab"};
  return attr_string(str_from(draft->pattern->part_count == 1
                                  ? CHOOSE_FROM(builder->choices, unary)
                                  : CHOOSE_FROM(builder->choices, binary)));
}

// Absent to leave it at its default.
static Attr choose_by_kind(Builder *builder, const OpAttr *attr) {
  static const float reals[] = {0.5F, 0.1F, 2, 0.01F};
  Choices *choices = builder->choices;
  if (attr->is_list || (attr->has_default && !chance(choices, attr->kind == ATTR_INT ? 15 : 40)))
    return (Attr){0};
  Attr allowed = attr_decode(attr->allowed_values);
  switch (attr->kind) {
  case ATTR_BOOL:
    return attr_bool(attr->has_default ? !attr_decode(attr->default_value).boolean
                                       : chance(choices, 50));
  case ATTR_INT: return attr_int((attr->has_minimum ? attr->minimum : 0) + choose(choices, 3));
  case ATTR_FLOAT: return attr_float(CHOOSE_FROM(choices, reals));
  case ATTR_STRING:
    if (allowed.is_list) return attr_item(allowed, choose(choices, attr_count(allowed)));
    return attr->has_default ? (Attr){0} : attr_string(STR("text"));
  default: return (Attr){0};
  }
}

// One that says how many inputs there are follows from the inputs.
static bool counts_inputs(const OpDef *def, const OpAttr *attr) {
  for (uint32_t i = 0; i < def->input_count; i++)
    if (str_equal(def->inputs[i].number_attr, attr->name)) return true;
  return false;
}

static bool needs_the_input(const OpAttr *attr) {
  return str_has_word(STR("axis num squeeze_dims shape"), attr->name);
}

static void read_layout(Draft *draft) {
  const OpDef *def = draft->op->def;
  const OpAttr *declared = op_def_attr(def, STR("data_format"));
  Attr format = draft_attr(draft, "data_format");
  if (declared && !attr_exists(format)) format = attr_decode(declared->default_value);
  if (!attr_is(format, ATTR_STRING) || format.bytes.size < 4 || format.bytes.size > 5) return;
  draft->has_channels_first = format.bytes.data[1] == 'C';
  // A bias has a layout too, but takes any rank.
  if (def->attr_count > 2) draft->spatial_rank = (int)format.bytes.size - 2;
}

static void take_from_pattern(Builder *builder, Draft *draft) {
  for (const Condition *at = draft->pattern->conditions; at; at = at->next) {
    if (at->kind == CONDITION_ATTR && at->attr_count)
      draft_set(draft, at->name, at->attrs[choose(builder->choices, at->attr_count)]);
    if (at->kind == CONDITION_CAPTURE_ATTR && builder->bindings[at->capture].is_bound)
      draft_set(draft, at->name, builder->bindings[at->capture].attr);
  }
}

static Attr choose_list(Builder *builder, const Draft *draft, Str name) {
  if (str_is(name, "fused_ops")) return choose_fusion(builder);
  if (str_is(name, "strides")) return window_list(builder, draft, 1, 1, 2);
  if (str_is(name, "ksize")) return window_list(builder, draft, 1, 1, 3);
  if (str_is(name, "dilations") && chance(builder->choices, 20))
    return window_list(builder, draft, 1, 1, 2);
  Attr padding = draft_attr(draft, "padding");
  if (str_is(name, "explicit_paddings") && attr_is(padding, ATTR_STRING) &&
      str_is(padding.bytes, "EXPLICIT"))
    return window_list(builder, draft, 2, 0, 2);
  return (Attr){0};
}

static bool is_open(const Draft *draft, const OpAttr *attr) {
  return !attr_exists(draft_attr(draft, attr->name.data));
}

void draft_first_attrs(Builder *builder, Draft *draft) {
  const OpDef *def = draft->op->def;
  take_from_pattern(builder, draft);
  for (const OpAttr *attr = def->attrs; attr < def->attrs + def->attr_count; attr++) {
    if (!is_open(draft, attr) || counts_inputs(def, attr) || needs_the_input(attr)) continue;
    draft_set(draft, attr->name,
              str_is(attr->name, "equation") ? choose_equation(builder, draft)
                                             : choose_by_kind(builder, attr));
  }
  read_layout(draft);
  for (const OpAttr *attr = def->attrs; attr < def->attrs + def->attr_count; attr++)
    if (attr->is_list && is_open(draft, attr))
      draft_set(draft, attr->name, choose_list(builder, draft, attr->name));
}

static Attr choose_squeezed(Builder *builder, Dims data) {
  Ints axes = {0};
  for (int i = 0; i < data.rank; i++)
    if (data.at[i] == 1 && !chance(builder->choices, 40))
      ints_push(&axes, chance(builder->choices, 25) ? i - data.rank : i);
  return list_of_ints(builder, &axes);
}

void draft_last_attrs(Builder *builder, Draft *draft) {
  const OpDef *def = draft->op->def;
  const OpAttr *axis = op_def_attr(def, STR("axis"));
  // An op that takes a list stacks it, on an axis that is new.
  if (axis && is_open(draft, axis) && chance(builder->choices, 60))
    draft_set(draft, axis->name,
              attr_int(choose_axis(builder, draft->data.rank + op_def_takes_list(def))));
  Attr chosen = draft_attr(draft, "axis");
  for (const OpAttr *attr = def->attrs; attr < def->attrs + def->attr_count; attr++) {
    if (!is_open(draft, attr)) continue;
    if (str_is(attr->name, "num"))
      draft_set(draft, attr->name, attr_int(dim_at(draft->data, chosen.kind ? chosen.integer : 0)));
    else if (str_is(attr->name, "squeeze_dims"))
      draft_set(draft, attr->name, choose_squeezed(builder, draft->data));
    else if (str_is(attr->name, "shape") && attr->kind == ATTR_SHAPE)
      draft_set(draft, attr->name, attr_shape(builder->arena, dims_as_shape(&draft->data)));
  }
}
