// Turns a view's nodes into boxes and arrows.
#include "graph/node.h"
#include "reports/draw/view.h"

enum {
  FEWEST_BOXES = 8,
  FITTING_STACKS = 72,
  MOST_BOXES = 300,
  MOST_ARROWS = 600,
  MOST_ARROWS_AT_A_BOX = 12,
  DEEPEST_SCOPE = 8,
};

// The first `depth` parts of the name.
static Str scope_of(const Node *node, size_t depth) {
  Str name = node->name;
  for (size_t i = 0; depth && i < name.size; i++)
    if (name.data[i] == '/' && --depth == 0) return str_take(name, i);
  return name;
}

static bool stands_alone(const View *view, const Node *node) {
  return node_is_pseudo(node) || view->notes[node->id].mark == MARK_FOCUS;
}

static Mark joint_mark(Mark a, Mark b) {
  return a == b ? a : MARK_CHANGED;
}

static void add_to_box(Box *box, Node *node, const NodeNotes *notes) {
  Role role = node_role(node);
  bool is_first = box->node_count++ == 0;
  if (is_first || role >= box->role) {
    box->principal = node;
    box->role = role;
  }
  box->last = node_output(node, 0);
  box->mark = is_first ? notes->mark : joint_mark(box->mark, notes->mark);
  box->change = is_first ? notes->change : NULL;
}

// The position of the node's box, which it adds if need be; NO_BOX when there is no room.
static uint32_t find_box(Panel *panel, const View *view, Map *scopes, const Node *node,
                         size_t most) {
  Context *context = node_context(node);
  bool is_grouped = panel->depth && !stands_alone(view, node);
  Str name = is_grouped ? scope_of(node, panel->depth) : node->name;
  const MapEntry *known = is_grouped ? map_find(scopes, name) : NULL;
  if (known) return (uint32_t)known->number;
  uint32_t position = (uint32_t)panel->boxes.count;
  if (position >= most ||
      !vec_push(context, &panel->boxes, (Box){.name = name, .top = position, .below = NO_BOX}))
    return NO_BOX;
  MapEntry *entry = is_grouped ? map_entry(context, scopes, name) : NULL;
  if (entry) entry->number = position;
  return position;
}

static void add_boxes(Panel *panel, const View *view, size_t most) {
  Context *context = view->body->graph->context;
  Map scopes = {0};
  for (size_t i = 0; i < view->nodes.count && keep_going(context); i++) {
    Node *node = view->nodes.items[i];
    NodeNotes *notes = &view->notes[node->id];
    bool is_hidden = panel->is_simplified && notes->is_weight;
    notes->box = is_hidden ? NO_BOX : find_box(panel, view, &scopes, node, most);
    if (notes->box != NO_BOX)
      add_to_box(&panel->boxes.items[notes->box], node, notes);
    else
      *(is_hidden ? &panel->hidden_weights : &panel->left_out) += 1;
  }
  bool has_scopes = false;
  for (size_t i = 0; i < panel->boxes.count; i++) {
    Box *box = &panel->boxes.items[i];
    if (box->node_count == 1) box->name = box->principal->name;
    has_scopes |= box->node_count > 1;
  }
  if (!has_scopes) panel->depth = 0;
  map_free(context, &scopes);
}

static uint32_t box_of(const View *view, const Node *node) {
  return view->notes[node->id].is_chosen ? view->notes[node->id].box : NO_BOX;
}

static bool is_namesake(Value value, const Edge *edge) {
  return value.node && str_equal(value.node->name, edge->producer->name) &&
         (value.port == edge->port || edge->port >= PORT_SPELLED);
}

// Whether the other graph lacks the edge.
static Mark edge_mark(const Panel *panel, const View *view, const Edge *edge) {
  if (panel->side == SIDE_ONLY) return MARK_NONE;
  Mark lone = panel->side == SIDE_BEFORE ? MARK_REMOVED : MARK_ADDED;
  const NodeNotes *consumer = &view->notes[edge->consumer->id];
  if (consumer->mark == lone || view->notes[edge->producer->id].mark == lone) return lone;
  if (!consumer->change || edge->port == PORT_CONTROL) return MARK_NONE;
  const Node *twin =
      panel->side == SIDE_BEFORE ? consumer->change->after : consumer->change->before;
  // As in the diff, an input may keep its distance from either end.
  size_t index = edge_index(edge), from_end = edge->consumer->input_count - index;
  bool is_kept = is_namesake(node_input(twin, index), edge) ||
                 is_namesake(node_input(twin, twin->input_count - from_end), edge);
  return is_kept ? MARK_NONE : lone;
}

// In a simplified panel, one arrow stands for all the edges between two boxes.
static void add_arrow(Panel *panel, Arena *keys, Map *seen, Arrow arrow) {
  Context *context = keys->context;
  if (panel->is_simplified) {
    uint32_t ends[] = {arrow.from, arrow.to};
    Str key = {(const char *)ends, sizeof ends};
    const MapEntry *known = map_find(seen, key);
    if (known) {
      Arrow *earlier = &panel->arrows.items[known->number];
      if (earlier->value.port == PORT_CONTROL) earlier->value = arrow.value;
      if (earlier->mark != arrow.mark) earlier->mark = MARK_NONE;
      return;
    }
    key = arena_copy(keys, key);
    MapEntry *entry =
        key.data && vec_reserve(context, &panel->arrows, 1) ? map_entry(context, seen, key) : NULL;
    if (entry) entry->number = (int64_t)panel->arrows.count;
  }
  (void)vec_push(context, &panel->arrows, arrow);
}

static void note_undrawn_input(const Panel *panel, const View *view, Box *box, const Node *source) {
  const NodeNotes *notes = &view->notes[source->id];
  if (!panel->is_simplified || !notes->is_weight)
    box->hidden_arrows++;
  else if (notes->mark != MARK_NONE && box->mark == MARK_NONE)
    box->mark = MARK_CHANGED; // It stands in for the weight.
}

static void add_arrows(Panel *panel, const View *view) {
  Arena keys = {.context = view->body->graph->context};
  Map seen = {0};
  for (size_t i = 0; i < view->nodes.count && keep_going(keys.context); i++) {
    const Node *node = view->nodes.items[i];
    uint32_t to = box_of(view, node);
    if (to == NO_BOX) continue;
    Box *box = &panel->boxes.items[to];
    for (uint32_t j = 0; j < node_edge_count(node); j++) {
      const Edge *edge = &node->inputs[j];
      uint32_t from = box_of(view, edge->producer);
      if (from == NO_BOX)
        note_undrawn_input(panel, view, box, edge->producer);
      else if (from != to || box->node_count == 1)
        add_arrow(panel, &keys, &seen,
                  (Arrow){from, to, edge_value(edge), edge_mark(panel, view, edge)});
    }
    EACH_USE (use, node) {
      const Node *consumer = use->consumer;
      box->hidden_arrows += box_of(view, consumer) == NO_BOX && node_can_be_drawn(consumer) &&
                            !view->notes[consumer->id].is_weight;
      if (use->port != PORT_CONTROL && box_of(view, consumer) != to) box->last = edge_value(use);
    }
  }
  map_free(keys.context, &seen);
  arena_free(&keys);
}

typedef struct {
  size_t in, out;
} Degree;

static void count_arrows(const Panel *panel, Degree *degrees) {
  memset(degrees, 0, panel->boxes.count * sizeof *degrees);
  for (size_t i = 0; i < panel->arrows.count; i++) {
    degrees[panel->arrows.items[i].from].out++;
    degrees[panel->arrows.items[i].to].in++;
  }
}

// A saver or an optimizer touches every layer, and its arrows would bury the rest.
static void hide_crowded_arrows(Panel *panel, const Degree *degrees, size_t most) {
  size_t kept = 0;
  for (size_t i = 0; i < panel->arrows.count; i++) {
    Arrow arrow = panel->arrows.items[i];
    bool is_crowded = degrees[arrow.from].out > most || degrees[arrow.to].in > most;
    panel->boxes.items[arrow.from].hidden_arrows += is_crowded;
    panel->boxes.items[arrow.to].hidden_arrows += is_crowded;
    if (!is_crowded) panel->arrows.items[kept++] = arrow;
  }
  panel->arrows.count = kept;
}

static void stack_boxes(Panel *panel, const Degree *degrees) {
  Box *boxes = panel->boxes.items;
  for (size_t i = 0; i < panel->arrows.count; i++) {
    Arrow arrow = panel->arrows.items[i];
    if (arrow.from < arrow.to && degrees[arrow.from].out == 1 && degrees[arrow.to].in == 1 &&
        arrow.value.port != PORT_CONTROL)
      boxes[arrow.from].below = arrow.to;
  }
  for (size_t i = 0; i < panel->boxes.count; i++)
    if (boxes[i].below != NO_BOX) boxes[boxes[i].below].top = boxes[i].top;
  for (size_t i = 0; i < panel->boxes.count; i++) {
    Box *top = &boxes[boxes[i].top];
    if (boxes[i].below == NO_BOX) top->is_isolated = degrees[top->top].in + degrees[i].out == 0;
  }
}

// Estimates the layout: each stack lies one level below the lowest that feeds it.
static bool is_broad(const Panel *panel) {
  enum { BROAD = 10 };
  Context *context = panel->body->graph->context;
  const Box *boxes = panel->boxes.items;
  size_t count = panel->boxes.count, breadth = 0, height = 0;
  size_t *levels = mem_zeroed(context, 2 * count + 1, sizeof *levels);
  if (!levels) return false;
  size_t *level_sizes = levels + count;
  for (size_t i = 0; i < panel->arrows.count; i++) {
    uint32_t from = boxes[panel->arrows.items[i].from].top,
             to = boxes[panel->arrows.items[i].to].top;
    if (from < to && levels[to] <= levels[from]) levels[to] = levels[from] + 1;
  }
  for (size_t i = 0; i < count; i++) {
    if (boxes[i].top != i || boxes[i].is_isolated) continue;
    if (++level_sizes[levels[i]] > breadth) breadth = level_sizes[levels[i]];
    if (levels[i] > height) height = levels[i];
  }
  mem_free(context, levels);
  return breadth > BROAD && breadth > 2 * height;
}

void panel_fill(Panel *panel, const View *view, bool may_cut) {
  Context *context = view->body->graph->context;
  panel->body = view->body;
  add_boxes(panel, view, may_cut ? MOST_BOXES : SIZE_MAX);
  add_arrows(panel, view);
  Degree *degrees = mem_zeroed(context, panel->boxes.count + 1, sizeof *degrees);
  if (!failed(context)) {
    count_arrows(panel, degrees);
    if (panel->is_simplified) hide_crowded_arrows(panel, degrees, MOST_ARROWS_AT_A_BOX);
    for (size_t most = MOST_ARROWS; may_cut && panel->arrows.count > MOST_ARROWS; most /= 2)
      hide_crowded_arrows(panel, degrees, most);
    count_arrows(panel, degrees);
    if (panel->is_simplified) stack_boxes(panel, degrees);
    panel->is_broad = is_broad(panel);
  }
  mem_free(context, degrees);
}

void panel_free(Context *context, Panel *panel) {
  vec_free(context, &panel->boxes);
  vec_free(context, &panel->arrows);
}

typedef struct {
  size_t boxes;
  bool fits;
} Trial;

static Trial try_depth(const View *view, size_t depth) {
  Panel panel = {.is_simplified = true, .depth = depth};
  panel_fill(&panel, view, true);
  size_t stacks = 0;
  for (size_t i = 0; i < panel.boxes.count; i++) stacks += panel.boxes.items[i].top == i;
  Trial trial = {panel.boxes.count, panel.left_out == 0 && stacks <= FITTING_STACKS};
  panel_free(view->body->graph->context, &panel);
  return trial;
}

size_t view_fitting_depth(const View *view) {
  if (try_depth(view, 0).fits) return 0;
  size_t best = 0, best_boxes = 0;
  for (size_t depth = 1; depth <= DEEPEST_SCOPE; depth++) {
    Trial trial = try_depth(view, depth);
    // A crowded picture says more than one of a few boxes.
    if (!trial.fits && best_boxes >= FEWEST_BOXES) break;
    if (trial.boxes > best_boxes) best = depth;
    best_boxes = trial.boxes;
  }
  return best;
}
