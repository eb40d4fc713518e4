// How two nodes differ.
#include "graph/node.h"
#include "reports/diff/comparison.h"

#include <inttypes.h>

static Str printable(Comparison *comparison, Str text) {
  buffer_append_printable(&comparison->text, text);
  return comparison_take_text(comparison);
}

static void compare_names(Comparison *comparison, Aspect aspect, Str before, Str after) {
  if (str_equal(before, after)) return;
  Difference difference = {.aspect = aspect};
  if (before.size) difference.before = printable(comparison, before);
  if (after.size) difference.after = printable(comparison, after);
  comparison_add(comparison, difference);
}

static Str spell(Comparison *comparison, Value value) {
  if (!value.node) return (Str){0};
  value_spell(&comparison->text, value);
  Str spelling = arena_copy(&comparison->scratch, buffer_str(&comparison->text));
  comparison->text.size = 0;
  return spelling;
}

static bool same_value(Comparison *comparison, Value a, Value b) {
  if (!a.node || !b.node || !str_equal(a.node->name, b.node->name)) return false;
  if (a.port < PORT_SPELLED && b.port < PORT_SPELLED) return a.port == b.port;
  return str_equal(spell(comparison, a), spell(comparison, b));
}

static void add_input(Comparison *comparison, Difference difference, Value before, Value after) {
  if (before.node) difference.before = printable(comparison, spell(comparison, before));
  if (after.node) difference.after = printable(comparison, spell(comparison, after));
  comparison_add(comparison, difference);
}

// The lists are aligned at both ends, so that one inserted input does not change all the later
// ones.
static void compare_inputs(Comparison *comparison, const Node *before, const Node *after) {
  size_t first = 0, old_end = before->input_count, new_end = after->input_count;
  while (same_value(comparison, node_input(before, first), node_input(after, first))) first++;
  while (old_end > first && new_end > first &&
         same_value(comparison, node_input(before, old_end - 1), node_input(after, new_end - 1)))
    old_end--, new_end--;
  for (size_t i = first; i < old_end || i < new_end; i++) {
    Value was = i < old_end ? node_input(before, i) : (Value){0};
    Value is = i < new_end ? node_input(after, i) : (Value){0};
    if (!same_value(comparison, was, is))
      add_input(comparison, (Difference){.aspect = ASPECT_INPUT, .index = i + 1}, was, is);
  }
}

static void on_control_pair(void *data, void *before, void *after) {
  if (!before || !after)
    add_input(data, (Difference){.aspect = ASPECT_CONTROL_INPUT}, node_output(before, PORT_CONTROL),
              node_output(after, PORT_CONTROL));
}

static void compare_control_inputs(Comparison *comparison, const Node *before, const Node *after) {
  const Node *nodes[] = {before, after};
  NamedList lists[2] = {0};
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < nodes[side]->control_count; i++) {
      Node *producer = node_control_input(nodes[side], i);
      (void)vec_push(comparison->context, &lists[side],
                     (Named){.name = producer->name, .item = producer});
    }
  }
  pair_by_name(comparison->context, lists, on_control_pair, comparison);
}

static bool same_element(const Tensor *a, const Tensor *b, int64_t index) {
  if (a->dtype == DT_STRING) return str_equal(tensor_string(a, index), tensor_string(b, index));
  return memcmp(tensor_element(a, index), tensor_element(b, index), element_size(a->dtype)) == 0;
}

void locate_tensor_change(Comparison *comparison, const Tensor *before, const Tensor *after) {
  if (before->dtype != after->dtype || !shape_equal(before->shape, after->shape)) return;
  int64_t stored = before->stored > after->stored ? before->stored : after->stored;
  int64_t count = 0, first = 0;
  for (int64_t i = 0; i < stored; i++) {
    if (same_element(before, after, i)) continue;
    if (count == 0) first = i;
    count += i + 1 == stored ? before->count - i : 1; // The last one repeats.
  }
  if (count == 0) return;
  Buffer *out = &comparison->text;
  buffer_format(out, "%" PRId64 " of %" PRId64 " elements differ%s; element %" PRId64 ": ", count,
                before->count, count == 1 ? "s" : "", first);
  tensor_print_element(out, before, first);
  buffer_append(out, STR(" -> "));
  tensor_print_element(out, after, first);
}

static void locate_list_change(Comparison *comparison, Attr before, Attr after) {
  AttrItems old_items = attr_items(before), new_items = attr_items(after);
  Attr was, is;
  for (size_t number = 1;; number++) {
    if (!attr_next(&old_items, &was)) was = (Attr){0};
    if (!attr_next(&new_items, &is)) is = (Attr){0};
    if (attr_exists(was) && attr_equal(comparison->context, was, is)) continue;
    buffer_format(&comparison->text, "item %zu: ", number);
    attr_print(&comparison->text, was);
    buffer_append(&comparison->text, STR(" -> "));
    attr_print(&comparison->text, is);
    return;
  }
}

// For values whose short forms are the same.
static Str locate_change(Comparison *comparison, Attr before, Attr after) {
  Tensor was, is;
  if (before.is_list && after.is_list)
    locate_list_change(comparison, before, after);
  else if (attr_to_tensor(&comparison->scratch, &was, before) &&
           attr_to_tensor(&comparison->scratch, &is, after))
    locate_tensor_change(comparison, &was, &is);
  if (forgive_bad_data(comparison->context) && comparison->text.size == 0)
    buffer_append(&comparison->text, STR("they differ in a part that is not shown"));
  return comparison_take_text(comparison);
}

static Str attr_text(Comparison *comparison, Attr attr) {
  if (!attr_exists(attr)) return (Str){0};
  attr_print(&comparison->text, attr);
  return comparison_take_text(comparison);
}

static void compare_attr(Comparison *comparison, Str name, Attr before, Attr after) {
  if (attr_equal(comparison->context, before, after)) return;
  Difference difference = {.aspect = ASPECT_ATTR, .name = name};
  difference.before = attr_text(comparison, before);
  difference.after = attr_text(comparison, after);
  if (str_equal(difference.before, difference.after))
    difference.detail = locate_change(comparison, before, after);
  comparison_add(comparison, difference);
}

static void compare_attrs(Comparison *comparison, const Node *before, const Node *after) {
  size_t old_count, new_count;
  const NamedAttr *old_attrs = node_attrs(&comparison->scratch, before, &old_count);
  const NamedAttr *new_attrs = node_attrs(&comparison->scratch, after, &new_count);
  for (size_t i = 0, j = 0; (i < old_count || j < new_count) && !failed(comparison->context);) {
    int order = i == old_count   ? 1
                : j == new_count ? -1
                                 : str_compare(old_attrs[i].name, new_attrs[j].name);
    Str name = order <= 0 ? old_attrs[i].name : new_attrs[j].name;
    Attr was = order <= 0 ? old_attrs[i++].value : node_default_attr(before, name);
    Attr is = order >= 0 ? new_attrs[j++].value : node_default_attr(after, name);
    compare_attr(comparison, name, was, is);
  }
}

void compare_nodes(Comparison *comparison, const Node *before, const Node *after) {
  compare_names(comparison, ASPECT_OP, before->op->name, after->op->name);
  compare_names(comparison, ASPECT_DEVICE, node_device(before), node_device(after));
  compare_inputs(comparison, before, after);
  compare_control_inputs(comparison, before, after);
  compare_attrs(comparison, before, after);
  arena_reset(&comparison->scratch);
}
