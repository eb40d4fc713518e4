#include "rewrite/verify/own_edits.h"

#include "graph/as_loaded.h"
#include "graph/build.h"
#include "graph/past.h"
#include "graph/transaction.h"

enum { MOST_RECALLED_NODES = 128 };

typedef struct {
  Node *node;
  Node *past; // A copy, or the node itself if it computes what it did.
} Recalled;

typedef struct {
  Region *region;
  Graph *graph;
  FiringStart start;
  size_t edit_count;    // Before any copy was made.
  size_t planned_count; // The pairs that the firing itself has listed.
  Arena arena;
  Map edited; // By node id.
  Recalled recalled[MOST_RECALLED_NODES];
  size_t recalled_count;
  bool has_given_up;
} Recall;

static const Node *old_node_of_edit(const Graph *graph, FiringStart start, size_t index) {
  Node *former_producer = NULL;
  const Node *node = graph_edited_node(graph, index, &former_producer);
  return node && node->id < start.first_new ? node : NULL;
}

bool has_own_edits(const Graph *graph, FiringStart start) {
  for (size_t i = start.first_edit; i < graph_edit_count(graph); i++)
    if (old_node_of_edit(graph, start, i)) return true;
  return false;
}

// ---- Copies

static const Recalled *find_recalled(const Recall *recall, const Node *node) {
  for (size_t i = 0; i < recall->recalled_count; i++)
    if (recall->recalled[i].node == node) return &recall->recalled[i];
  return NULL;
}

// An Identity may stand between a matched node and weights that were edited.
static bool may_have_changed(const Recall *recall, const Node *node) {
  return !node_is_pseudo(node) && node->id < recall->start.first_new &&
         (map_find(&recall->edited, RAW_BYTES(node->id)) || node_has_trait(node, TRAIT_FORWARDS) ||
          match_find_node(recall->start.match, node) != NO_PARENT);
}

static Node *add_copy(Recall *recall, const Node *node, const PastNode *past) {
  Node *copy = node_add(recall->graph,
                        (NodeSpec){.op = past->op->name,
                                   .body = node->body,
                                   .name = arena_format(&recall->arena, "graft/past_%u", node->id),
                                   .inputs = past->inputs,
                                   .input_count = past->input_count,
                                   .attrs = past->attrs,
                                   .attr_count = past->attr_count});
  if (recall->graph->context->status == STATUS_FAILED) clear_error(recall->graph->context);
  recall->has_given_up |= !copy;
  return copy;
}

// It goes no deeper than there is room for nodes.
static Value past_value(Recall *recall, Value value) {
  Node *node = value.node;
  const Recalled *known = find_recalled(recall, node);
  if (known) return node_output(known->past, value.port);
  if (!may_have_changed(recall, node)) return value;
  PastNode past;
  recall->has_given_up |= recall->recalled_count == MOST_RECALLED_NODES;
  if (recall->has_given_up || !node_past(&recall->arena, &past, node, recall->start.first_edit))
    return value;
  Recalled *entry = &recall->recalled[recall->recalled_count++];
  *entry = (Recalled){node, node};

  bool keeps_inputs = node_is_live(node) && past.input_count == node->input_count;
  for (size_t i = 0; i < past.input_count; i++) {
    past.inputs[i] = past_value(recall, past.inputs[i]);
    keeps_inputs = keeps_inputs && value_equal(past.inputs[i], node_input(node, i));
  }
  Node *copy = keeps_inputs && !past.is_altered ? NULL : add_copy(recall, node, &past);
  if (copy && !(keeps_inputs && nodes_compute_alike(copy, node))) entry->past = copy;
  return node_output(entry->past, value.port);
}

// ---- Pairs

static void pair(Recall *recall, Value then, Value now) {
  Region *region = recall->region;
  then = past_value(recall, then);
  if (value_equal(then, now)) return;
  for (size_t i = 0; i < region->originals.count; i++)
    if (value_equal(region->originals.items[i], then) &&
        (i < recall->planned_count || value_equal(region->replacements.items[i], now)))
      return;
  recall->has_given_up |= region->originals.count >= MOST_REGION_VALUES;
  if (!recall->has_given_up) region_pair(region, recall->graph->context, then, now);
}

// It takes the values as they come, where a matched node may make up for a change in them.
static bool is_bystander(const Recall *recall, const Node *consumer) {
  return consumer->id < recall->start.first_new && !find_recalled(recall, consumer);
}

// `moved` gets the addresses of the edges.
static void pair_moved_edges(Recall *recall, Map *moved) {
  for (size_t i = recall->start.first_edit; i < recall->edit_count; i++) {
    Value former;
    const Edge *edge = graph_moved_edge(recall->graph, i, &former);
    if (!edge || !is_bystander(recall, edge->consumer) || map_find(moved, RAW_BYTES(edge)))
      continue;
    Str key = arena_copy(&recall->arena, RAW_BYTES(edge));
    if (key.data && map_put(recall->graph->context, moved, key, NULL))
      pair(recall, former, edge_value(edge));
  }
}

static void pair_outputs(Recall *recall, Node *node, const Map *moved) {
  bool is_used = false;
  EACH_USE (use, node) {
    if (use->port == PORT_CONTROL) continue;
    is_used = true;
    if (is_bystander(recall, use->consumer) && !map_find(moved, RAW_BYTES(use)))
      pair(recall, edge_value(use), edge_value(use));
  }
  if (!is_used && node == recall->start.match->nodes[0].node && node_output_count(node) > 0)
    pair(recall, node_output(node, 0), node_output(node, 0));
}

// A node of which only edges were moved needs no copy, however many such there are.
static void recall_edited(Recall *recall) {
  const Matcher *match = recall->start.match;
  for (size_t i = recall->start.first_edit; i < recall->edit_count; i++) {
    const Node *node = old_node_of_edit(recall->graph, recall->start, i);
    if (node) map_entry(recall->graph->context, &recall->edited, RAW_BYTES(node->id));
  }
  for (size_t i = 0; i < match->node_count; i++)
    past_value(recall, node_output(match->nodes[i].node, 0));
  for (size_t i = recall->start.first_edit; i < recall->edit_count; i++) {
    Node *node = graph_altered_node(recall->graph, i);
    if (node) past_value(recall, node_output(node, 0));
  }
}

bool region_pair_own_edits(Region *region, Graph *graph, FiringStart start) {
  Context *context = graph->context;
  Recall recall = {region,
                   graph,
                   start,
                   graph_edit_count(graph),
                   region->originals.count,
                   .arena = {.context = context}};
  recall_edited(&recall);
  for (size_t i = 0; i < recall.planned_count; i++)
    region->originals.items[i] = past_value(&recall, region->originals.items[i]);
  Map moved = {0};
  pair_moved_edges(&recall, &moved);
  for (size_t i = 0; i < recall.recalled_count; i++) {
    const Recalled *entry = &recall.recalled[i];
    if (node_is_live(entry->node) && entry->past != entry->node)
      pair_outputs(&recall, entry->node, &moved);
  }
  map_free(context, &moved);
  map_free(context, &recall.edited);
  arena_free(&recall.arena);
  return !recall.has_given_up && !failed(context);
}
