#include "tpu/cluster.h"

#include <inttypes.h>
#include <stdlib.h>

// The fields of a PaddingMap, whose numbers count from 1.
enum { ARG_INDEX, SHAPE_INDEX, PADDING_ARG_INDEX, FIELD_COUNT };
static const char *const FIELD_NAMES[] = {"arg_index", "shape_index", "padding_arg_index"};

bool input_index_add(Arena *arena, InputIndex *inputs, const Node *owner, int64_t index,
                     size_t position) {
  if (index == NO_INPUT_INDEX) return true;
  if (index < 0 || map_find(&inputs->positions, RAW_BYTES(index)))
    return node_fail(owner, STATUS_FAILED, "replicated input index %" PRId64 " is %s", index,
                     index < 0 ? "below -1" : "given to two inputs of one cluster");
  Str key = arena_copy(arena, RAW_BYTES(index));
  MapEntry *entry = key.data ? map_entry(arena->context, &inputs->positions, key) : NULL;
  if (entry) entry->number = (int64_t)position;
  return entry != NULL;
}

static bool decode_entry(int64_t fields[FIELD_COUNT], const Node *owner, Attr entry, size_t at) {
  if (!attr_is(entry, ATTR_STRING))
    return node_fail(owner, STATUS_FAILED, "padding_map entry %zu is not a string", at);
  Str rest = entry.bytes;
  for (WireField field; wire_next(&rest, &field);) {
    uint32_t number = wire_number(field.tag);
    if (wire_type(field.tag) == WIRE_VARINT && number >= 1 && number <= FIELD_COUNT)
      fields[number - 1] = (int32_t)(uint32_t)field.value;
  }
  if (rest.size)
    return node_fail(owner, STATUS_FAILED, "padding_map entry %zu, %s, is not a PaddingMap message",
                     at, QUOTED(entry.bytes));
  for (size_t i = 0; i < FIELD_COUNT; i++)
    if (fields[i] < 0)
      return node_fail(owner, STATUS_FAILED,
                       "padding_map entry %zu has %s %" PRId64 ", which must not be negative", at,
                       FIELD_NAMES[i], fields[i]);
  return true;
}

static int compare_paddings(const void *left, const void *right) {
  const Padding *a = left, *b = right;
  if (a->value != b->value) return a->value < b->value ? -1 : 1;
  return COMPARE(a->entry, b->entry);
}

bool read_paddings(PaddingList *paddings, const Node *owner, Attr padding_map,
                   const InputIndex *inputs) {
  Context *context = node_context(owner);
  if (attr_exists(padding_map) && !padding_map.is_list)
    return node_fail(owner, STATUS_FAILED, "padding_map is not a list");
  Attr entry;
  size_t at = 0;
  for (AttrItems items = attr_items(padding_map); attr_next(&items, &entry); at++) {
    int64_t fields[FIELD_COUNT] = {0};
    if (!keep_going(context) || !decode_entry(fields, owner, entry, at)) return false;
    const MapEntry *value = map_find(&inputs->positions, RAW_BYTES(fields[ARG_INDEX]));
    const MapEntry *size = map_find(&inputs->positions, RAW_BYTES(fields[PADDING_ARG_INDEX]));
    if (value && size)
      (void)vec_push(
          context, paddings,
          (Padding){(size_t)value->number, (size_t)size->number, (int32_t)fields[SHAPE_INDEX], at});
    else if (value)
      graph_warn(owner->body->graph, owner,
                 "padding_map entry %zu is skipped: the cluster does not use its size, replicated "
                 "input %" PRId64,
                 at, fields[PADDING_ARG_INDEX]);
  }
  if (paddings->count) qsort(paddings->items, paddings->count, sizeof(Padding), compare_paddings);
  return !failed(context);
}

size_t padding_run(const PaddingList *paddings, size_t first) {
  size_t end = first;
  while (end < paddings->count && paddings->items[end].value == paddings->items[first].value) end++;
  return end - first;
}
