#include "model/flow_contexts.h"

#include "model/signature.h"

typedef struct {
  const char *collection;
  uint32_t as_nested, pivot, values, nested;
} Kind;

static const Kind kinds[] = {
    {"cond_context", CONTROL_FLOW_CONTEXT_DEF_COND_CTXT, COND_CONTEXT_DEF_PIVOT_NAME,
     COND_CONTEXT_DEF_VALUES_DEF, COND_CONTEXT_DEF_NESTED_CONTEXTS},
    {"while_context", CONTROL_FLOW_CONTEXT_DEF_WHILE_CTXT, WHILE_CONTEXT_DEF_PIVOT_NAME,
     WHILE_CONTEXT_DEF_VALUES_DEF, WHILE_CONTEXT_DEF_NESTED_CONTEXTS},
};

typedef struct {
  Graph *graph;
  const bool *is_leaving; // NULL once they have left.
  bool keeps_leaving_names;
  Tree *meta;
} Revision;

// The description that holds others. Without one, they stand in their collection.
typedef struct {
  Tree *context;
  const Kind *kind;
  int depth;
} Parent;

static bool is_leaving(const Revision *revision, const Node *node) {
  return revision->is_leaving && revision->is_leaving[node->id];
}

static bool is_taken_apart(const Revision *revision, Tree *context, const Kind *kind) {
  const Node *pivot = meta_node(revision->graph, tree_string(context, kind->pivot));
  const Node *source = pivot ? node_input(pivot, 0).node : NULL;
  return source && (is_leaving(revision, pivot) ||
                    (node_has_trait(source, TRAIT_SWITCH) && is_leaving(revision, source)));
}

// No data for a value that is to be left out. What replaces a Switch has only an output 0.
static Str revised_name(const Revision *revision, Str spelling) {
  const Node *node = meta_node(revision->graph, spelling);
  if (!node) node = body_node(revision->graph->main, str_take(spelling, str_find(spelling, ':')));
  if (!node || (is_leaving(revision, node) && !revision->keeps_leaving_names)) return (Str){0};
  if (node_output_count(node) != 1) return spelling;
  return arena_format(revision->meta->arena, "%.*s:0", (int)node->name.size, node->name.data);
}

static Tree *revised_values(const Revision *revision, Tree *old) {
  Tree *values = tree_parse(revision->meta->arena, STR(""));
  EACH_FIELD (field, old, VALUES_DEF_VALUES) {
    Str name = revised_name(revision, field->bytes);
    if (name.data) tree_add(values, VALUES_DEF_VALUES, name);
  }
  EACH_FIELD (entry, old, VALUES_DEF_EXTERNAL_VALUES) {
    Str outer = revised_name(revision, tree_string(entry, MAP_KEY));
    Str inner = revised_name(revision, tree_string(entry, MAP_VALUE));
    // A name that is not listed as from outside would count as from within.
    if (!outer.data) continue;
    Tree *pair = tree_add(values, VALUES_DEF_EXTERNAL_VALUES, STR(""));
    tree_set(pair, MAP_KEY, outer);
    tree_set(pair, MAP_VALUE, inner.data ? inner : outer);
  }
  return values;
}

static void add_context(const Revision *revision, Parent parent, Tree *context, const Kind *kind) {
  if (parent.context) {
    tree_add(tree_add(parent.context, parent.kind->nested, STR("")), kind->as_nested,
             tree_encode(context));
    return;
  }
  Str key = str_from(kind->collection);
  Tree *collection = tree_lookup(revision->meta, META_GRAPH_COLLECTION, key);
  if (!collection) collection = tree_insert(revision->meta, META_GRAPH_COLLECTION, key);
  Tree *list = tree_get(collection, COLLECTION_BYTES_LIST);
  if (!list) list = tree_add(collection, COLLECTION_BYTES_LIST, STR(""));
  tree_add(list, LIST_ITEM, tree_encode(context));
}

// Adds what remains of the description to the parent: itself, or else those within it.
// NOLINTNEXTLINE(misc-no-recursion): at most WIRE_MAX_DEPTH deep.
static void copy_context(const Revision *revision, Parent parent, Str bytes, const Kind *kind) {
  Tree *old = tree_parse(revision->meta->arena, bytes);
  Tree *copy = tree_parse(revision->meta->arena, bytes);
  bool stays = !is_taken_apart(revision, old, kind);
  Parent holder = stays ? (Parent){copy, kind, parent.depth} : parent;
  if (++holder.depth < WIRE_MAX_DEPTH) {
    tree_clear(copy, kind->nested);
    EACH_FIELD (nested, old, kind->nested)
      for (const Kind *inner = kinds; inner < kinds + COUNT_OF(kinds); inner++)
        if (tree_get(nested, inner->as_nested))
          copy_context(revision, holder, tree_string(nested, inner->as_nested), inner);
  }
  if (!stays) return;
  tree_set(copy, kind->values, tree_encode(revised_values(revision, tree_get(old, kind->values))));
  add_context(revision, parent, copy, kind);
}

// False when the MetaGraph describes nothing.
static bool revise(const Revision *revision) {
  Tree *lists[COUNT_OF(kinds)] = {0};
  EACH_FIELD (entry, revision->meta, META_GRAPH_COLLECTION)
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
      if (!str_is(tree_string(entry, MAP_KEY), kinds[i].collection)) continue;
      lists[i] = tree_get(tree_get(entry, MAP_VALUE), COLLECTION_BYTES_LIST);
      tree_remove(entry);
    }
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    EACH_FIELD (item, lists[i], LIST_ITEM)
      copy_context(revision, (Parent){0}, item->bytes, &kinds[i]);
  return (lists[0] || lists[1]) && !failed(revision->graph->context);
}

Str flow_contexts_open(Arena *arena, Graph *graph, const bool *is_leaving) {
  bool is_any_kept = false;
  EACH_NODE (node, graph->main) is_any_kept |= is_leaving[node->id] && (node->flags & NODE_KEPT);
  if (!is_any_kept) return (Str){0};
  Revision later = {graph, is_leaving, true, meta_open(arena, graph)};
  Revision now = {graph, is_leaving, false, meta_open(arena, graph)};
  bool is_opened = revise(&later) && revise(&now) && meta_store(graph, now.meta);
  return is_opened ? tree_encode(later.meta) : (Str){0};
}

bool flow_contexts_close(Graph *graph, Str opened) {
  Arena arena = {.context = graph->context};
  Revision revision = {graph, .meta = opened.data ? tree_parse(&arena, opened) : NULL};
  if (revision.meta && revise(&revision)) meta_store(graph, revision.meta);
  arena_free(&arena);
  return !failed(graph->context);
}
