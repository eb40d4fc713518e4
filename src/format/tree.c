#include "format/tree.h"

#include "format/fields.h"

Tree *tree_parse(Arena *arena, Str message) {
  Tree *tree = failed(arena->context) ? NULL : ARENA_NEW(arena, Tree, 1);
  if (tree) *tree = (Tree){.arena = arena, .bytes = message};
  return tree;
}

static Tree *append(Tree *tree, WireField field) {
  Tree *child = tree_parse(tree->arena, field.bytes);
  if (!child) return NULL;
  child->tag = field.tag;
  child->value = field.value;
  child->whole = field.whole;
  *(tree->last ? &tree->last->next : &tree->first) = child;
  return tree->last = child;
}

static bool take_apart(Tree *tree) {
  if (!tree) return false;
  Str rest = tree->is_open ? (Str){0} : tree->bytes;
  tree->is_open = true;
  for (WireField field; wire_next(&rest, &field);) append(tree, field);
  return !failed(tree->arena->context);
}

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the message was taken apart.
static void encode_fields(Buffer *out, const Tree *tree) {
  if (!tree->is_open) buffer_append(out, tree->bytes);
  for (const Tree *field = tree->first; field; field = field->next) {
    if (field->is_removed) continue;
    if (field->whole.size && !field->is_open) {
      buffer_append(out, field->whole);
    } else if (wire_type(field->tag) == WIRE_BYTES) {
      size_t start = wire_begin(out, field->tag);
      encode_fields(out, field);
      wire_end(out, start);
    } else {
      wire_put_value(out, field->tag, field->value);
    }
  }
}

Str tree_encode(const Tree *tree) {
  if (!tree) return (Str){0};
  Buffer out = {.context = tree->arena->context};
  encode_fields(&out, tree);
  Str message = failed(out.context) ? (Str){0} : arena_copy(tree->arena, buffer_str(&out));
  buffer_free(&out);
  return message;
}

static Tree *find_from(Tree *field, uint32_t tag) {
  while (field && (field->is_removed || field->tag != tag)) field = field->next;
  return field;
}

Tree *tree_first(Tree *tree, uint32_t tag) {
  return take_apart(tree) ? find_from(tree->first, tag) : NULL;
}

Tree *tree_next(const Tree *field) {
  return field ? find_from(field->next, field->tag) : NULL;
}

Tree *tree_get(Tree *tree, uint32_t tag) {
  Tree *last = NULL;
  EACH_FIELD (field, tree, tag) last = field;
  return last;
}

Str tree_string(Tree *tree, uint32_t tag) {
  const Tree *field = tree_get(tree, tag);
  return field ? field->bytes : STR("");
}

Tree *tree_lookup(Tree *tree, uint32_t tag, Str key) {
  Tree *found = NULL;
  EACH_FIELD (entry, tree, tag)
    if (str_equal(tree_string(entry, MAP_KEY), key)) found = entry;
  Tree *value = tree_get(found, MAP_VALUE);
  return value ? value : tree_add(found, MAP_VALUE, STR(""));
}

Tree *tree_add(Tree *tree, uint32_t tag, Str bytes) {
  return take_apart(tree) ? append(tree, (WireField){.tag = tag, .bytes = bytes}) : NULL;
}

Tree *tree_set(Tree *tree, uint32_t tag, Str bytes) {
  tree_clear(tree, tag);
  return tree_add(tree, tag, bytes);
}

void tree_set_number(Tree *tree, uint32_t tag, uint64_t value) {
  Tree *field = tree_set(tree, tag, (Str){0});
  if (field) field->value = value;
}

Tree *tree_insert(Tree *tree, uint32_t tag, Str key) {
  Tree *entry = tree_add(tree, tag, STR(""));
  tree_add(entry, MAP_KEY, key);
  return tree_add(entry, MAP_VALUE, STR(""));
}

void tree_remove(Tree *field) {
  if (field) field->is_removed = true;
}

void tree_clear(Tree *tree, uint32_t tag) {
  EACH_FIELD (field, tree, tag) tree_remove(field);
}
