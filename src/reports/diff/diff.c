// Pairs the functions and nodes of two graphs.
#include "reports/diff/diff.h"

#include "graph/node.h"
#include "reports/diff/comparison.h"

#include <stdlib.h>

typedef struct {
  Comparison comparison;
  VEC(NodeDiff) nodes; // Of the pair of bodies in hand.
  NamedList unpaired[2];
  bool *is_twin; // By the id of a node of the later graph.
} Pairing;

static void *keep_copy(Comparison *comparison, const void *items, size_t size) {
  return (void *)arena_copy(&comparison->diff->arena, (Str){items, size}).data;
}

static void on_node_pair(void *data, void *before, void *after) {
  Pairing *pairing = data;
  Comparison *comparison = &pairing->comparison;
  if (before && after) compare_nodes(comparison, before, after);
  size_t count = comparison->found.count;
  if (before && after && count == 0) return;
  NodeDiff diff = {before, after, .count = count};
  if (count)
    diff.differences = keep_copy(comparison, comparison->found.items, count * sizeof(Difference));
  comparison->found.count = 0;
  (void)vec_push(comparison->context, &pairing->nodes, diff);
}

// For items that point into the lists of two functions' arguments or results.
typedef struct {
  Pairing *pairing;
  const NodeList *before, *after;
} Ports;

static void on_port_pair(void *data, void *old_slot, void *new_slot) {
  const Ports *ports = data;
  Node **before = old_slot, **after = new_slot;
  Comparison *comparison = &ports->pairing->comparison;
  if (before && after && before - ports->before->items != after - ports->after->items) {
    Arena *arena = &comparison->diff->arena;
    Difference difference = {.aspect = ASPECT_POSITION};
    difference.before = arena_format(arena, "%td", before - ports->before->items + 1);
    difference.after = arena_format(arena, "%td", after - ports->after->items + 1);
    comparison_add(comparison, difference);
  }
  on_node_pair(ports->pairing, before ? *before : NULL, after ? *after : NULL);
}

static void compare_lists(Pairing *pairing, const NodeList *before, const NodeList *after,
                          bool has_order) {
  Context *context = pairing->comparison.context;
  const NodeList *sides[] = {before, after};
  NamedList lists[2] = {0};
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < sides[side]->count; i++) {
      Node **slot = &sides[side]->items[i];
      Named named = {.name = (*slot)->name, .item = has_order ? (void *)slot : *slot};
      if (node_is_live(*slot) && !vec_push(context, &lists[side], named)) break;
    }
  }
  if (has_order)
    pair_by_name(context, lists, on_port_pair, &(Ports){pairing, before, after});
  else
    pair_by_name(context, lists, on_node_pair, pairing);
}

static Node *namesake(const Body *body, const Node *node, size_t likely_index) {
  Node *likely = likely_index < body->nodes.count ? body->nodes.items[likely_index] : NULL;
  if (node->flags & NODE_DUPLICATE) return NULL;
  if (likely && !(likely->flags & (NODE_DUPLICATE | NODE_REMOVED)) &&
      str_equal(likely->name, node->name))
    return likely;
  return body_node(body, node->name);
}

// Most nodes are untouched. Leaving them out spares sorting them and decoding their attributes.
static void compare_node_lists(Pairing *pairing, const Body *before, const Body *after) {
  Context *context = pairing->comparison.context;
  NodeList others[2] = {0};
  EACH_NODE (node, before) {
    const Node *twin = namesake(after, node, node_at);
    if (twin && nodes_are_written_alike(node, twin))
      pairing->is_twin[twin->id] = true;
    else if (!vec_push(context, &others[0], node))
      break;
  }
  EACH_NODE (node, after)
    if (!pairing->is_twin[node->id] && !vec_push(context, &others[1], node)) break;
  compare_lists(pairing, &others[0], &others[1], false);
  vec_free(context, &others[0]);
  vec_free(context, &others[1]);
}

static void compare_bodies(void *data, void *old_body, void *new_body) {
  Pairing *pairing = data;
  Comparison *comparison = &pairing->comparison;
  Body *before = old_body, *after = new_body;
  pairing->nodes.count = 0;
  if (before && after) {
    if (body_is_function(before)) on_node_pair(pairing, before->header, after->header);
    compare_lists(pairing, &before->arguments, &after->arguments, true);
    compare_node_lists(pairing, before, after);
    compare_lists(pairing, &before->results, &after->results, true);
    compare_lists(pairing, &before->control_results, &after->control_results, false);
    if (pairing->nodes.count == 0 && str_equal(before->name, after->name)) return;
  }
  BodyDiff diff = {before, after, .count = pairing->nodes.count};
  diff.nodes = keep_copy(comparison, pairing->nodes.items, diff.count * sizeof(NodeDiff));
  (void)vec_push(comparison->context, &comparison->diff->bodies, diff);
}

// TensorFlow ends a function's name in a number that changes from one export to the next.
static Str without_number(Str name) {
  size_t underscore = str_find_last(name, '_');
  int64_t number;
  bool has_number = underscore < name.size && str_to_int(str_drop(name, underscore + 1), &number);
  return has_number ? str_take(name, underscore) : name;
}

static void on_function_pair(void *data, void *before, void *after) {
  Pairing *pairing = data;
  if (before && after) {
    compare_bodies(pairing, before, after);
    return;
  }
  Body *function = after ? after : before;
  (void)vec_push(pairing->comparison.context, &pairing->unpaired[after != NULL],
                 (Named){.name = without_number(function->name), .item = function});
}

static int compare_body_diffs(const void *left, const void *right) {
  const Body *a = body_diff_subject(left), *b = body_diff_subject(right);
  int order = body_is_function(a) - body_is_function(b);
  if (order == 0) order = str_compare(a->name, b->name);
  return order ? order : COMPARE(a->id, b->id);
}

static void compare_functions(Pairing *pairing, const Graph *before, const Graph *after) {
  Context *context = before->context;
  const Graph *graphs[] = {before, after};
  NamedList lists[2] = {0};
  for (size_t side = 0; side < 2; side++)
    EACH_BODY (body, graphs[side])
      if (body_is_function(body))
        (void)vec_push(context, &lists[side], (Named){.name = body->name, .item = body});
  pair_by_name(context, lists, on_function_pair, pairing);
  pair_by_name(context, pairing->unpaired, compare_bodies, pairing);
}

bool graph_diff(GraphDiff *diff, Graph *before, Graph *after) {
  *diff = (GraphDiff){.arena.context = before->context};
  Pairing pairing = {.comparison = comparison_start(diff),
                     .is_twin = mem_zeroed(before->context, after->node_count, sizeof(bool))};
  if (!pairing.is_twin) return false;
  compare_bodies(&pairing, before->main, after->main);
  compare_functions(&pairing, before, after);
  if (diff->bodies.count > 1)
    qsort(diff->bodies.items, diff->bodies.count, sizeof(BodyDiff), compare_body_diffs);
  compare_surroundings(&pairing.comparison, before, after);
  vec_free(before->context, &pairing.nodes);
  mem_free(before->context, pairing.is_twin);
  return comparison_finish(&pairing.comparison);
}

void diff_free(GraphDiff *diff) {
  vec_free(diff->arena.context, &diff->bodies);
  vec_free(diff->arena.context, &diff->others);
  arena_free(&diff->arena);
}

const char *aspect_name(Aspect aspect) {
  static const char *const names[] = {
      [ASPECT_OP] = "op",
      [ASPECT_DEVICE] = "device",
      [ASPECT_POSITION] = "position",
      [ASPECT_INPUT] = "input",
      [ASPECT_CONTROL_INPUT] = "control_input",
      [ASPECT_ATTR] = "attr",
      [ASPECT_VERSIONS] = "versions",
      [ASPECT_GRADIENT] = "gradient",
      [ASPECT_TAG] = "tag",
      [ASPECT_SIGNATURE] = "signature",
      [ASPECT_COLLECTION] = "collection",
      [ASPECT_SAVER] = "saver",
      [ASPECT_ASSET] = "asset",
      [ASPECT_OBJECT_GRAPH] = "object_graph",
      [ASPECT_VARIABLE] = "variable",
  };
  return names[aspect];
}

void difference_print(Buffer *out, const Difference *difference) {
  for (const char *at = aspect_name(difference->aspect); *at; at++)
    buffer_push(out, *at == '_' ? ' ' : *at);
  if (difference->index) buffer_format(out, " %zu", difference->index);
  if (difference->name.size) buffer_push(out, ' ');
  buffer_append_printable(out, difference->name);

  Str before = difference->before, after = difference->after;
  if (!before.data || !after.data) buffer_append(out, after.data ? STR(" added") : STR(" removed"));
  if (before.size || after.size) buffer_append(out, STR(": "));
  if (difference->detail.size) {
    buffer_append(out, difference->detail);
    return;
  }
  if (before.data) buffer_append(out, before);
  if (before.data && after.data) buffer_append(out, STR(" -> "));
  if (after.data) buffer_append(out, after);
}
