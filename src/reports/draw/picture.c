// Chooses what a picture shows.
#include "reports/draw/picture.h"

#include "base/suggest.h"
#include "graph/node.h"
#include "reports/draw/view.h"

enum { USUAL_RADIUS = 2, CONTEXT_RADIUS = 1, MOST_NEIGHBOURS = 200, MOST_PAIRS = 4 };

typedef struct {
  Picture *picture;
  PictureOptions options;
  size_t side_count;
  Graph *graphs[2];
  NodeNotes *notes[2];
} Plan;

// "main" is the main graph, unless a function has that name.
static Body *body_named(const Graph *graph, Str name) {
  Body *function = name.size ? graph_function(graph, name) : NULL;
  return function || (name.size && !str_is(name, "main")) ? function : graph->main;
}

static bool fail_to_find_function(const Plan *plan) {
  Suggestion suggestion = {.wanted = plan->options.function};
  for (size_t side = 0; side < plan->side_count; side++)
    EACH_BODY (body, plan->graphs[side]) suggestion_offer(&suggestion, body->name);
  return fail(plan->picture->context, STATUS_USAGE, "there is no function %s%s",
              QUOTED(suggestion.wanted), HINT(&suggestion));
}

static bool fail_to_find_node(const Plan *plan) {
  Str function = plan->options.function;
  Suggestion suggestion = {.wanted = plan->options.node};
  for (size_t side = 0; side < plan->side_count; side++)
    EACH_BODY (body, plan->graphs[side])
      if (!function.data || body == body_named(body->graph, function))
        EACH_NODE (node, body) suggestion_offer(&suggestion, node->name);
  return fail(plan->picture->context, STATUS_USAGE, "there is no node %s%s%s%s",
              QUOTED(suggestion.wanted), function.size ? " in function " : "",
              function.size ? QUOTED(function) : "", HINT(&suggestion));
}

static Node *find_node(const Body *body, Str spelling) {
  Node *node = body ? body_node(body, spelling) : NULL;
  return node || !body ? node : body_value(body, spelling).node;
}

// The body that the options name, or else the first that has their node. NULL after an error.
static Body *find_asked_body(const Plan *plan) {
  PictureOptions options = plan->options;
  for (size_t side = plan->side_count; side-- > 0;) {
    if (options.function.data) {
      Body *body = body_named(plan->graphs[side], options.function);
      if (body) return body;
      continue;
    }
    EACH_BODY (body, plan->graphs[side])
      if (find_node(body, options.node)) return body;
  }
  (options.function.data ? fail_to_find_function : fail_to_find_node)(plan);
  return NULL;
}

static void choose_around_node(const Plan *plan, View *views) {
  PictureOptions options = plan->options;
  bool is_found = false;
  for (View *view = views; view < views + plan->side_count; view++) {
    Node *node = find_node(view->body, options.node);
    if (!node) continue;
    is_found = true;
    if (view->notes[node->id].mark == MARK_NONE) view->notes[node->id].mark = MARK_FOCUS;
    view_choose(view, node);
    view_widen(view, options.radius == RADIUS_AS_NEEDED ? USUAL_RADIUS : options.radius,
               options.collapse == COLLAPSE_AS_NEEDED ? MOST_NEIGHBOURS : SIZE_MAX);
  }
  if (!is_found) fail_to_find_node(plan);
}

static void mark_changes(View views[2], const BodyDiff *diff) {
  for (size_t i = 0; i < diff->count; i++) {
    const NodeDiff *change = &diff->nodes[i];
    const NodeDiff *pair = change->before && change->after ? change : NULL;
    if (change->before)
      views[0].notes[change->before->id] =
          (NodeNotes){.mark = pair ? MARK_CHANGED : MARK_REMOVED, .change = pair};
    if (change->after)
      views[1].notes[change->after->id] =
          (NodeNotes){.mark = pair ? MARK_CHANGED : MARK_ADDED, .change = pair};
  }
}

static void choose_around_changes(const Plan *plan, View views[2], const BodyDiff *diff) {
  for (size_t i = 0; i < diff->count; i++) {
    view_choose(&views[0], diff->nodes[i].before);
    view_choose(&views[1], diff->nodes[i].after);
  }
  int64_t radius = plan->options.radius;
  for (size_t side = 0; side < 2; side++)
    view_widen(&views[side], radius == RADIUS_AS_NEEDED ? CONTEXT_RADIUS : radius, SIZE_MAX);
  // When the changes are everywhere, the whole is easier to read than its pieces.
  if (radius != RADIUS_AS_NEEDED || views[0].nodes.count < views[0].body->nodes.count / 2) return;
  view_choose_all(&views[0]);
  view_choose_all(&views[1]);
}

// So that both sides show the same surroundings.
static void choose_namesakes(View views[2]) {
  for (size_t side = 0; side < 2 && views[0].body && views[1].body; side++) {
    View *other = &views[1 - side];
    for (size_t i = 0; i < views[side].nodes.count; i++)
      if (!(views[side].nodes.items[i]->flags & NODE_RESULT))
        view_choose(other, body_node(other->body, views[side].nodes.items[i]->name));
  }
}

static bool shows_only_changes(const Plan *plan, const BodyDiff *diff) {
  if (!diff || diff->count == 0) return false;
  if (plan->options.radius != RADIUS_AS_NEEDED) return true;
  return plan->options.collapse == COLLAPSE_AS_NEEDED &&
         diff->before->nodes.count + diff->after->nodes.count > SMALL_VIEW;
}

static void choose(const Plan *plan, View *views, const BodyDiff *diff) {
  PictureOptions options = plan->options;
  if (diff) mark_changes(views, diff);
  if (options.node.data) {
    choose_around_node(plan, views);
  } else if (shows_only_changes(plan, diff)) {
    choose_around_changes(plan, views, diff);
  } else {
    bool is_free = !diff && !options.function.data && options.collapse != 0;
    for (size_t side = 0; side < plan->side_count; side++)
      if (views[side].body) (is_free ? view_choose_served : view_choose_all)(&views[side]);
    return;
  }
  if (plan->side_count == 2) choose_namesakes(views);
}

static void mark_all(View *view, Mark mark) {
  for (size_t i = 0; i < view->nodes.count; i++) view->notes[view->nodes.items[i]->id].mark = mark;
}

// Both sides are drawn at one scale.
static Panel choose_scale(const Plan *plan, const View *views) {
  int64_t collapse = plan->options.collapse;
  Panel panel = {.is_simplified = collapse > 0, .depth = collapse > 0 ? (size_t)collapse : 0};
  for (size_t side = 0; side < plan->side_count && collapse == COLLAPSE_AS_NEEDED; side++) {
    if (views[side].nodes.count <= SMALL_VIEW) continue;
    panel.is_simplified = true;
    size_t depth = view_fitting_depth(&views[side]);
    if (depth && (panel.depth == 0 || depth < panel.depth)) panel.depth = depth;
  }
  return panel;
}

static void tell_of_omissions(const Panel *panel, const View *view) {
  Graph *graph = panel->body->graph;
  if (view->is_cut_short)
    graph_note(graph, NULL, "only the nearest %d nodes are drawn; --collapse 0 draws them all",
               MOST_NEIGHBOURS);
  if (panel->left_out)
    graph_note(graph, NULL,
               "the picture stops %zu nodes short of the end; --node draws another part",
               panel->left_out);
}

static void add_panels(const Plan *plan, Body *first, Body *second, const BodyDiff *diff) {
  Context *context = plan->picture->context;
  View views[] = {{first, .notes = plan->notes[0]}, {second, .notes = plan->notes[1]}};
  choose(plan, views, diff);
  if (plan->side_count == 2 && !second) mark_all(&views[0], MARK_REMOVED);
  if (!first) mark_all(&views[1], MARK_ADDED);
  for (size_t side = 0; side < 2; side++)
    if (views[side].body) view_settle(&views[side]);
  Panel scale = choose_scale(plan, views);
  for (size_t side = 0; side < 2; side++) {
    scale.side = plan->side_count == 1 ? SIDE_ONLY : side ? SIDE_AFTER : SIDE_BEFORE;
    if (views[side].body && !failed(context) && vec_push(context, &plan->picture->panels, scale)) {
      Panel *panel = &vec_last(&plan->picture->panels);
      panel_fill(panel, &views[side], plan->options.collapse == COLLAPSE_AS_NEEDED);
      if (side == 1 || !second) tell_of_omissions(panel, &views[side]);
    }
    vec_free(context, &views[side].nodes);
  }
}

static void draw_one(const Plan *plan, Body *asked) {
  Graph *graph = plan->graphs[0];
  add_panels(plan, asked ? asked : graph->main, NULL, NULL);
  if (failed(graph->context) || asked) return;
  const Body *drawn = plan->picture->panels.items[0].body;
  if (body_is_function(drawn))
    graph_note(
        graph, NULL,
        "drawing function %s, which does the serving signature's work; --function main draws "
        "the main graph",
        QUOTED(drawn->name));
}

static void draw_change(const Plan *plan, const Body *asked) {
  GraphDiff *diff = &plan->picture->diff;
  if (!graph_diff(diff, plan->graphs[0], plan->graphs[1])) return;
  size_t pairs = 0;
  // Functions that came or went say less than the bodies that changed, so they come second.
  for (int round = 0; round < 2; round++) {
    for (size_t i = 0; i < diff->bodies.count; i++) {
      const BodyDiff *body = &diff->bodies.items[i];
      bool is_wanted = !asked || asked == body->before || asked == body->after;
      if (is_wanted && (body->before && body->after) == (round == 0) && pairs++ < MOST_PAIRS)
        add_panels(plan, body->before, body->after, body);
    }
  }
  if (pairs > MOST_PAIRS)
    graph_note(plan->graphs[1], NULL,
               "%zu more functions differ; graft diff lists them, and --function draws one",
               pairs - MOST_PAIRS);
  if (pairs) return;
  graph_note(plan->graphs[1], NULL, "no nodes differ%s", diff->bodies.count ? " there" : "");
  Str name = asked ? asked->name : STR("");
  add_panels(plan, body_named(plan->graphs[0], name), body_named(plan->graphs[1], name), NULL);
}

bool picture_make(Picture *picture, Graph *graph, Graph *after, PictureOptions options) {
  Context *context = graph->context;
  *picture = (Picture){.context = context, .diff.arena.context = context};
  Plan plan = {picture, options, after ? 2 : 1, {graph, after}, {NULL}};
  for (size_t side = 0; side < plan.side_count; side++)
    plan.notes[side] =
        mem_zeroed(context, (size_t)plan.graphs[side]->node_count + 1, sizeof(NodeNotes));
  Body *asked = options.node.data || options.function.data ? find_asked_body(&plan) : NULL;
  if (!failed(context) && after) draw_change(&plan, asked);
  if (!failed(context) && !after) draw_one(&plan, asked);
  mem_free(context, plan.notes[0]);
  mem_free(context, plan.notes[1]);
  return !failed(context);
}

void picture_free(Picture *picture) {
  for (size_t i = 0; i < picture->panels.count; i++)
    panel_free(picture->context, &picture->panels.items[i]);
  vec_free(picture->context, &picture->panels);
  diff_free(&picture->diff);
}
