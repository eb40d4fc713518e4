// A node without inputs runs in the outermost frame and in no branch, and TensorFlow refuses a node
// whose inputs come from different frames. So after a step, each node that it wired is given inputs
// of one frame, and a value that took the place of one in a branch is put in that branch.
#include "graph/build.h"
#include "graph/internal.h"
#include "graph/journal.h"

// The loops and branches around a value, from the innermost outward. NULL stands for none.
typedef struct Nesting {
  const struct Nesting *outer;
  Value pivot;       // It is live just when the values in here are.
  const Node *enter; // One of those into the innermost loop.
  uint32_t depth, loop_depth;
} Nesting;

// An input that a new value has replaced.
typedef struct Former {
  struct Former *next;
  Value value;
  uint32_t index;
} Former;

typedef struct {
  const Nesting *nesting; // Of its outputs; for a Switch, of the node itself.
  Former *formers;
  bool is_rewired, is_seen;
} Record;

typedef struct {
  Node *node;
  uint32_t next_edge;
  const Former *next_former;
} Visit;

typedef struct {
  Graph *graph;
  Arena arena;
  Record *records; // By node id, below `node_count`.
  uint32_t node_count;
  VEC(Visit) path;
} Walk;

static uint32_t loop_depth(const Nesting *nesting) {
  return nesting ? nesting->loop_depth : 0;
}

static bool is_deeper(const Nesting *a, const Nesting *b) {
  if (loop_depth(a) != loop_depth(b)) return loop_depth(a) > loop_depth(b);
  return a && (!b || a->depth > b->depth);
}

static const Nesting *deeper(const Nesting *a, const Nesting *b) {
  return is_deeper(b, a) ? b : a;
}

// A loop or a branch that the step has taken apart is none.
static const Nesting *nest(Walk *walk, const Nesting *outer, Value pivot) {
  Nesting *inner = node_is_live(pivot.node) ? ARENA_NEW(&walk->arena, Nesting, 1) : NULL;
  if (!inner) return outer;
  bool is_loop = node_has_trait(pivot.node, TRAIT_ENTER);
  *inner = (Nesting){outer, pivot, outer ? outer->enter : NULL, outer ? outer->depth + 1 : 1,
                     loop_depth(outer) + is_loop};
  if (is_loop) inner->enter = pivot.node;
  return inner;
}

static const Nesting *nesting_of(Walk *walk, Value value) {
  const Nesting *nesting = walk->records[value.node->id].nesting;
  bool is_branch = value.port != PORT_CONTROL && node_has_trait(value.node, TRAIT_SWITCH);
  return is_branch ? nest(walk, nesting, value) : nesting;
}

static const Nesting *outside_loops(const Nesting *nesting, uint32_t depth) {
  while (loop_depth(nesting) > depth) nesting = nesting->outer;
  return nesting;
}

static bool is_new(const Graph *graph, const Node *node) {
  // Outside a step, each of a host's edits is a transaction of its own.
  return graph->journal->depth == 1 ? node->flags & NODE_ADDED
                                    : node->id >= graph->journal->tied_nodes;
}

static bool is_loose(const Edge *edge) {
  const Node *node = edge->producer;
  return (node->flags & NODE_ADDED) && node_edge_count(node) == 0 && !node->uses->next_use &&
         !node_is_placeholder(node);
}

static Value enter_loops(Graph *graph, Value value, uint32_t depth, const Nesting *wanted) {
  while (depth++ < loop_depth(wanted)) {
    const Node *model = outside_loops(wanted, depth)->enter;
    Node *enter = node_add(
        graph,
        (NodeSpec){.op = value.node && dtype_is_ref(value_dtype(value)) ? STR("RefEnter")
                                                                        : STR("Enter"),
                   .beside = model,
                   INPUTS(value),
                   ATTRS({STR("frame_name"), node_attr(model, STR("frame_name"))},
                         {STR("parallel_iterations"), node_attr(model, STR("parallel_iterations"))},
                         {STR("is_constant"), attr_bool(true)})});
    value = node_output(enter, 0);
  }
  return value;
}

// A constant that is there for this edge alone waits for the pivot. Any other value comes in as
// TensorFlow's own builder brings one in. It waits too unless another input holds the consumer
// back.
static void tie(Walk *walk, Node *node, uint32_t index, const Nesting *wanted, bool must_wait) {
  Graph *graph = walk->graph;
  Value value = node_input(node, index);
  uint32_t depth = loop_depth(nesting_of(walk, value));
  if (depth == loop_depth(wanted) && !must_wait) return;
  if (is_loose(&node->inputs[index])) {
    node_wait_for_value(graph, value.node, wanted->pivot);
    return;
  }
  value = enter_loops(graph, value, depth, wanted);
  if (must_wait && value.node) {
    value = node_output(identity_add(graph, value, (Str){0}), 0);
    node_wait_for_value(graph, value.node, wanted->pivot);
  }
  node_set_input(graph, node, index, value);
}

static bool is_open_to_ties(const Walk *walk, const Node *node) {
  return walk->records[node->id].is_rewired && node_is_live(node) && !node_is_pseudo(node);
}

static const Nesting *settle_merge(Walk *walk, Node *node) {
  const Nesting *widest = NULL;
  bool closes_loop = false, is_first = true;
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node_has_trait(node->inputs[i].producer, TRAIT_NEXT_ITERATION)) {
      closes_loop = true;
      continue;
    }
    const Nesting *nesting = nesting_of(walk, node_input(node, i)), *wanted = nesting;
    for (const Former *former = walk->records[node->id].formers; former; former = former->next)
      if (former->index == i) wanted = deeper(wanted, nesting_of(walk, former->value));
    if (wanted != nesting && is_open_to_ties(walk, node)) tie(walk, node, i, wanted, true);
    if (is_first || is_deeper(widest, wanted)) widest = wanted;
    is_first = false;
  }
  // A loop variable's Enter is live only in the first iteration.
  if (closes_loop) return nest(walk, widest, node_output(node, 0));
  bool ends_branch =
      node->input_count > 1 && widest && node_has_trait(widest->pivot.node, TRAIT_SWITCH);
  return ends_branch ? widest->outer : widest;
}

static const Nesting *settle(Walk *walk, Node *node) {
  if (node_has_trait(node, TRAIT_MERGE)) return settle_merge(walk, node);
  const Nesting *of_inputs = NULL;
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    of_inputs = deeper(of_inputs, nesting_of(walk, edge_value(&node->inputs[i])));
  const Nesting *wanted = of_inputs;
  for (const Former *former = walk->records[node->id].formers; former; former = former->next)
    wanted = deeper(wanted, nesting_of(walk, former->value));
  for (uint32_t i = 0; wanted && is_open_to_ties(walk, node) && i < node->input_count; i++)
    tie(walk, node, i, wanted,
        wanted != of_inputs && is_new(walk->graph, node->inputs[i].producer));

  if (node_has_trait(node, TRAIT_ENTER)) return nest(walk, wanted, node_output(node, 0));
  bool leaves = node_has_trait(node, TRAIT_EXIT) && loop_depth(wanted) > 0;
  return leaves ? outside_loops(wanted, loop_depth(wanted) - 1) : wanted;
}

static void open_visit(Walk *walk, Node *node) {
  Record *record = &walk->records[node->id];
  if (record->is_seen) return;
  record->is_seen = true;
  (void)vec_push(walk->graph->context, &walk->path, (Visit){node, 0, record->formers});
}

// Settles each node after those that it takes or took values from.
static void settle_from(Walk *walk, Node *root) {
  for (open_visit(walk, root); walk->path.count && keep_going(walk->graph->context);) {
    Visit *visit = &vec_last(&walk->path);
    const Former *former = visit->next_former;
    if (visit->next_edge < node_edge_count(visit->node)) {
      Node *producer = visit->node->inputs[visit->next_edge++].producer;
      if (!node_has_trait(producer, TRAIT_NEXT_ITERATION)) open_visit(walk, producer);
    } else if (former) {
      visit->next_former = former->next;
      open_visit(walk, former->value.node);
    } else {
      Node *node = vec_pop(&walk->path).node;
      walk->records[node->id].nesting = settle(walk, node);
    }
  }
}

static void note_edit(Walk *walk, const Edit *edit) {
  bool takes_edge = edit->kind == EDIT_SET_EDGE || edit->kind == EDIT_POP_EDGE;
  if (!takes_edge && edit->kind != EDIT_ADD_NODE && edit->kind != EDIT_PUSH_EDGE) return;
  const Node *node = edit_node(walk->graph, edit);
  Record *record = &walk->records[node->id];
  record->is_rewired = true;
  const Node *successor = takes_edge ? node_input(node, edit->index).node : NULL;
  if (!successor || edit->old_port == PORT_CONTROL || !is_new(walk->graph, successor)) return;
  Former *former = ARENA_NEW(&walk->arena, Former, 1);
  if (!former) return;
  *former = (Former){record->formers, {edit->old, edit->old_port}, edit->index};
  record->formers = former;
}

static void tie_edits(Graph *graph, size_t first, size_t end) {
  Context *context = graph->context;
  Walk walk = {.graph = graph,
               .arena.context = context,
               .records = mem_zeroed(context, graph->node_count, sizeof(Record)),
               .node_count = graph->node_count};
  for (size_t i = first; i < end && keep_going(context); i++)
    note_edit(&walk, &graph->journal->edits.items[i]);
  for (uint32_t id = 0; id < walk.node_count && keep_going(context); id++)
    if (walk.records[id].is_rewired && is_open_to_ties(&walk, graph_node_by_id(graph, id)) &&
        !graph_node_by_id(graph, id)->body->is_removed)
      settle_from(&walk, graph_node_by_id(graph, id));
  vec_free(context, &walk.path);
  mem_free(context, walk.records);
  arena_free(&walk.arena);
}

bool graph_tie_to_frames(Graph *graph) {
  Journal *journal = graph->journal;
  if (failed(graph->context)) return false;
  if (journal->tied_edits < journal->edits.count && graph_has_trait(graph, TRAITS_FLOW_START))
    tie_edits(graph, journal->tied_edits, journal->edits.count);
  journal->tied_edits = journal->edits.count;
  journal->tied_nodes = graph->node_count;
  return !failed(graph->context);
}
