#include "graph/keep.h"

#include "graph/build.h"
#include "graph/internal.h"

enum { MOST_KEPT_OUTPUTS = 1 << 16, OUTPUT_REASONS = KEEP_ASKED | KEEP_SIGNATURE | KEEP_RETVAL };

Node *anchor_of(const Graph *graph, Str name) {
  return names_find(graph, &graph->anchor_names, name);
}

const char *anchor_purpose(const Node *anchor) {
  unsigned reasons = anchor->edits->keep_reasons;
  if (reasons & KEEP_ASKED) return "a kept name";
  if (reasons & KEEP_SIGNATURE) return "a signature";
  if (reasons & KEEP_SAVER) return "the saver";
  if (reasons & KEEP_ASSET) return "an asset";
  return reasons & KEEP_RETVAL ? "the graph's result" : "a collection";
}

bool refresh_kept_flags(Node *node) {
  if (body_is_function(node->body)) return true;
  const Node *anchor = anchor_of(node->body->graph, node->name);
  return raw_set_flags(node, NODE_KEPT, anchor != NULL) &&
         raw_set_flags(node, NODE_FED, anchor && is_fed_anchor(anchor));
}

static void count_output_anchor(Graph *graph, unsigned before, unsigned after) {
  int change = ((after & OUTPUT_REASONS) != 0) - ((before & OUTPUT_REASONS) != 0);
  if (change && raw_save(graph, NULL, &graph->output_anchors, sizeof graph->output_anchors))
    graph->output_anchors += change;
}

bool anchor_set_reasons(Node *anchor, unsigned reasons) {
  Graph *graph = anchor->body->graph;
  uint32_t *stored = &anchor->edits->keep_reasons;
  if (reasons == KEEP_FED) reasons = 0;
  if (reasons == *stored) return true;
  count_output_anchor(graph, *stored, reasons);
  if (!raw_save(graph, anchor, stored, sizeof *stored)) return false;
  *stored = reasons;
  if (reasons == 0 && !raw_remove_node(anchor)) return false;
  Node *node = body_node(graph->main, anchor->name);
  return !node || refresh_kept_flags(node);
}

static Node *add_anchor(Graph *graph, Node *node) {
  Value held = node_output(node, node_output_count(node) == 0 ? PORT_CONTROL : 0);
  Node *anchor =
      create_node(graph->main, node->name, graph_op(graph, STR("_Keep")), NODE_ANCHOR, &held, 1);
  return anchor && node_edits(anchor) ? anchor : NULL;
}

bool keep_for(Graph *graph, Value value, unsigned reasons) {
  Node *node = value.node;
  Node *anchor = anchor_of(graph, node->name);
  if (!anchor) anchor = add_anchor(graph, node);
  if (!anchor) return false;
  while (anchor->input_count && value.port >= (int64_t)anchor->input_count &&
         value.port < MOST_KEPT_OUTPUTS)
    if (!raw_push_edge(anchor, node_output(node, (int32_t)anchor->input_count))) return false;
  if (node_is_placeholder(node)) reasons |= KEEP_FED;
  return anchor_set_reasons(anchor, anchor->edits->keep_reasons | reasons);
}

Value kept_value(const Graph *graph, Str spelling) {
  Spelling parsed = spelling_parse(spelling, false);
  Node *node = body_node(graph->main, parsed.node);
  if (!node || parsed.port <= 0) return node_output(node, 0);
  return body_value(graph->main, spelling);
}

bool graph_keep(Graph *graph, Str spelling) {
  if (failed(graph->context)) return false;
  Value value = kept_value(graph, spelling);
  if (value.node) return keep_for(graph, value, KEEP_ASKED);
  Suggestion suggestion = {.wanted = spelling_parse(spelling, false).node};
  EACH_NODE (node, graph->main) suggestion_offer(&suggestion, node->name);
  return fail(graph->context, STATUS_USAGE, "cannot keep %s: the graph has no such %s%s",
              QUOTED(spelling), body_node(graph->main, suggestion.wanted) ? "output" : "node",
              HINT(&suggestion));
}

bool graph_keep_fed(Graph *graph, Str spelling) {
  return graph_keep(graph, spelling) && keep_for(graph, kept_value(graph, spelling), KEEP_FED);
}

bool node_release(Graph *graph, Node *node, unsigned reasons) {
  if (!check_editable(graph, node)) return false;
  Node *anchor = node->flags & NODE_KEPT ? anchor_of(graph, node->name) : NULL;
  return !anchor || anchor_set_reasons(anchor, anchor->edits->keep_reasons & ~reasons);
}

unsigned node_keep_reasons(const Node *node) {
  const Node *anchor = node->flags & NODE_KEPT ? anchor_of(node->body->graph, node->name) : NULL;
  return anchor ? anchor->edits->keep_reasons & ~(unsigned)KEEP_FED : 0;
}

bool graph_kept_nodes(const Graph *graph, unsigned reasons, NodeList *nodes) {
  if (failed(graph->context)) return false; // An anchor may be half made.
  for (size_t i = 0; i < graph->anchors.count; i++) {
    const Node *anchor = graph->anchors.items[i];
    if (!node_is_live(anchor) || !(anchor->edits->keep_reasons & reasons & ~(unsigned)KEEP_FED))
      continue;
    for (uint32_t j = 0; j < node_edge_count(anchor); j++)
      if (j == 0 || anchor->inputs[j].producer != anchor->inputs[j - 1].producer)
        if (!vec_push(graph->context, nodes, anchor->inputs[j].producer)) return false;
  }
  return true;
}

bool graph_outputs_are_known(const Graph *graph) {
  return graph->output_anchors > 0;
}

bool node_may_be_output(const Node *node) {
  return !node->uses && !body_is_function(node->body) &&
         !graph_outputs_are_known(node->body->graph);
}

// A name that was asked for stays behind, on an anchor of its own.
static bool split_off_asked_name(Graph *graph, Node *anchor, Str old_name) {
  Node *stayer = create_node(graph->main, old_name, anchor->op, NODE_ANCHOR, NULL, 0);
  for (uint32_t i = 0; stayer && i < node_edge_count(anchor); i++)
    raw_push_edge(stayer, edge_value(&anchor->inputs[i]));
  return !failed(graph->context) && suspect(stayer) && anchor_set_reasons(stayer, KEEP_ASKED) &&
         anchor_set_reasons(anchor, anchor->edits->keep_reasons & ~(unsigned)KEEP_ASKED);
}

bool anchor_follow_rename(Node *node, Str name) {
  Graph *graph = node->body->graph;
  Node *anchor = node->flags & NODE_KEPT ? anchor_of(graph, node->name) : NULL;
  // An anchor that has moved to another node is no longer this one's business.
  if (!anchor || anchor->inputs[0].producer != node) return true;
  unsigned reasons = anchor->edits->keep_reasons;
  if ((reasons & KEEP_ASKED) && (reasons & KEEP_FED))
    return node_fail(node, STATUS_FAILED, "it is an input that is kept under this name");
  if (anchor_of(graph, name)) return suspect(anchor);
  return raw_set_name(anchor, name) &&
         (!(reasons & KEEP_ASKED) || split_off_asked_name(graph, anchor, node->name));
}

static bool is_settled(const Node *anchor, const Node *holder) {
  for (uint32_t i = 0; i < node_edge_count(anchor); i++) {
    const Edge *edge = &anchor->inputs[i];
    if (edge->producer != holder || (edge->port != PORT_CONTROL && edge->port != (int32_t)i))
      return false;
  }
  return true;
}

static Node *add_stand_in(Graph *graph, const Node *anchor) {
  Node *source = anchor->inputs[0].producer;
  if (anchor->control_count) {
    Node *no_op = node_add(graph, (NodeSpec){.op = STR("NoOp"), .beside = source});
    return node_add_control_input(graph, no_op, source) ? no_op : NULL;
  }
  Value *values = mem_zeroed(graph->context, anchor->input_count, sizeof *values);
  if (!values) return NULL;
  for (uint32_t i = 0; i < anchor->input_count; i++) values[i] = node_input(anchor, i);
  Node *identity =
      node_add(graph, (NodeSpec){.op = anchor->input_count > 1 ? STR("IdentityN") : STR("Identity"),
                                 .beside = source,
                                 .inputs = values,
                                 .input_count = anchor->input_count});
  mem_free(graph->context, values);
  return identity;
}

bool anchor_settle(Node *anchor) {
  Graph *graph = anchor->body->graph;
  Node *holder = body_node(graph->main, anchor->name);
  if (is_settled(anchor, holder)) return true;
  if (holder) {
    Str spare = body_unique_name(graph->main, anchor->name);
    if (!spare.data || !colocation_retarget(holder, spare) || !give_name(holder, spare))
      return false;
  }
  Node *stand_in = add_stand_in(graph, anchor);
  if (!stand_in)
    return fail_within(graph->context, "cannot keep the name %s", QUOTED(anchor->name));
  for (uint32_t i = 0; i < node_edge_count(anchor); i++)
    raw_set_edge(&anchor->inputs[i],
                 node_output(stand_in, anchor->control_count ? PORT_CONTROL : (int32_t)i));
  return give_name(stand_in, anchor->name);
}
