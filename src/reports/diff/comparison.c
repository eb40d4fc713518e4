#include "reports/diff/comparison.h"

#include <stdlib.h>

Comparison comparison_start(GraphDiff *diff) {
  Context *context = diff->arena.context;
  return (Comparison){
      .context = context, .diff = diff, .scratch.context = context, .text.context = context};
}

bool comparison_finish(Comparison *comparison) {
  for (size_t i = 0; i < comparison->found.count; i++)
    if (!vec_push(comparison->context, &comparison->diff->others, comparison->found.items[i]))
      break;
  arena_free(&comparison->scratch);
  buffer_free(&comparison->text);
  vec_free(comparison->context, &comparison->found);
  return !failed(comparison->context);
}

Str comparison_take_text(Comparison *comparison) {
  Str text = arena_copy(&comparison->diff->arena, buffer_str(&comparison->text));
  comparison->text.size = 0;
  return text;
}

void comparison_add(Comparison *comparison, Difference difference) {
  (void)vec_push(comparison->context, &comparison->found, difference);
}

static int compare_named(const void *left, const void *right) {
  const Named *a = left, *b = right;
  int order = str_compare(a->name, b->name);
  return order ? order : COMPARE(a->position, b->position);
}

static void sort_by_name(NamedList *list) {
  for (size_t i = 0; i < list->count; i++) list->items[i].position = i;
  if (list->count > 1) qsort(list->items, list->count, sizeof *list->items, compare_named);
}

void pair_by_name(Context *context, NamedList lists[2], PairHandler handler, void *data) {
  NamedList *before = &lists[0], *after = &lists[1];
  sort_by_name(before);
  sort_by_name(after);
  for (size_t i = 0, j = 0; (i < before->count || j < after->count) && keep_going(context);) {
    int order = i == before->count  ? 1
                : j == after->count ? -1
                                    : str_compare(before->items[i].name, after->items[j].name);
    void *old_item = order <= 0 ? before->items[i++].item : NULL;
    void *new_item = order >= 0 ? after->items[j++].item : NULL;
    handler(data, old_item, new_item);
  }
  vec_free(context, before);
  vec_free(context, after);
}
