// Draws a graph, or the change from one to another.
#include "base/json.h"
#include "reports/draw/dot.h"
#include "reports/report.h"

enum { NODE, RADIUS, FUNCTION, COLLAPSE };

static const ParamSpec PARAMS[] = {
    [NODE] = {"node", PARAM_STRING, "Draw only this node's neighbourhood.", .is_optional = true},
    [RADIUS] = {"radius", PARAM_INTEGER,
                "How many edges away from the node or the changes to reach.", .is_optional = true,
                AT_LEAST(0)},
    [FUNCTION] = {"function", PARAM_STRING, "The function to draw; 'main' for the main graph.",
                  .is_optional = true},
    [COLLAPSE] = {"collapse", PARAM_INTEGER,
                  "Draw each name scope of this depth as one box; 0 draws every node.",
                  .is_optional = true, AT_LEAST(0)},
};

static void write_mark(Json *json, Mark mark) {
  static const char *const names[] = {[MARK_FOCUS] = "focus",
                                      [MARK_ADDED] = "added",
                                      [MARK_REMOVED] = "removed",
                                      [MARK_CHANGED] = "changed"};
  if (mark != MARK_NONE) json_string(json, "mark", str_from(names[mark]));
}

static void write_box(Json *json, const Box *box) {
  json_begin_object(json, NULL);
  json_string(json, "name", box->name);
  json_string(json, "op", box->principal->op->name);
  json_int(json, "nodes", (int64_t)box->node_count);
  json_int(json, "hidden_edges", (int64_t)box->hidden_arrows);
  write_mark(json, box->mark);
  json_end_object(json);
}

static void write_arrow(Json *json, const Arrow *arrow) {
  json_begin_object(json, NULL);
  json_int(json, "from", arrow->from);
  json_int(json, "to", arrow->to);
  json_bool(json, "control", arrow->value.port == PORT_CONTROL);
  write_mark(json, arrow->mark);
  json_end_object(json);
}

static void write_panel(Json *json, const Panel *panel) {
  json_begin_object(json, NULL);
  if (panel->side != SIDE_ONLY)
    json_string(json, "side", panel->side == SIDE_BEFORE ? STR("before") : STR("after"));
  if (body_is_function(panel->body)) json_string(json, "function", panel->body->name);
  json_int(json, "collapse", (int64_t)panel->depth);
  json_int(json, "hidden_weights", (int64_t)panel->hidden_weights);
  json_int(json, "left_out", (int64_t)panel->left_out);
  json_begin_array(json, "boxes");
  for (size_t i = 0; i < panel->boxes.count; i++) write_box(json, &panel->boxes.items[i]);
  json_end_array(json);
  json_begin_array(json, "arrows");
  for (size_t i = 0; i < panel->arrows.count; i++) write_arrow(json, &panel->arrows.items[i]);
  json_end_array(json);
  json_end_object(json);
}

static void write_json(Buffer *out, const Picture *picture) {
  Json json = {.out = out};
  json_begin_object(&json, NULL);
  json_begin_array(&json, "panels");
  for (size_t i = 0; i < picture->panels.count; i++) write_panel(&json, &picture->panels.items[i]);
  json_end_array(&json);
  json_end_object(&json);
  buffer_push(out, '\n');
}

static Str text_if_set(const Param *param) {
  return !param->is_set ? (Str){0} : param->text.size ? param->text : STR("");
}

static bool run(ReportCall *call) {
  const Param *params = call->params;
  if (params[RADIUS].is_set && !params[NODE].is_set && call->document_count == 1)
    return fail(call->context, STATUS_USAGE, "--radius needs --node, or a second graph");
  PictureOptions options = {
      .node = text_if_set(&params[NODE]),
      .function = text_if_set(&params[FUNCTION]),
      .radius = params[RADIUS].is_set ? params[RADIUS].integer : RADIUS_AS_NEEDED,
      .collapse = params[COLLAPSE].is_set ? params[COLLAPSE].integer : COLLAPSE_AS_NEEDED};
  Graph *after = call->document_count == 2 ? document_main_graph(call->documents[1]) : NULL;
  Picture picture;
  if (picture_make(&picture, document_main_graph(call->documents[0]), after, options))
    (call->as_json ? write_json : picture_print_dot)(call->out, &picture);
  picture_free(&picture);
  return !failed(call->context);
}

const Report report_draw = {
    .name = "draw",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .fewest_documents = 1,
    .most_documents = 2,
    .run = run,
};
