// Running steps, and extending and controlling an engine, through graft.h.
#include "api_support.h"

#include <lauxlib.h>

#define STEP(body) "local graft = require 'graft' return function(graph) " body " end"

typedef struct {
  int count;
  char latest[200];
} Heard;

static void hear(void *data, const graft_diagnostic *diagnostic) {
  Heard *heard = data;
  heard->count++;
  snprintf(heard->latest, sizeof heard->latest, "%d|%s|%s", (int)diagnostic->severity,
           diagnostic->node, diagnostic->message);
}

static graft_status rename_a(void *data, graft_graph *graph, const graft_param *params) {
  ++*(int *)data;
  graft_node *a = graft_body_node(graft_graph_main(graph), "a");
  char name[32];
  snprintf(name, sizeof name, "%.*s%d", (int)params[0].items[1].size, params[0].items[1].data,
           (int)params[1].integer);
  graft_diagnose(graph, a, GRAFT_WARNING, "about to\033 go");
  graft_status status = graft_node_rename(a, name);
  if (params[1].integer >= 100)
    return graft_fail(graft_graph_engine(graph), GRAFT_DECLINED, "too large");
  return status;
}

static void runs_host_passes(graft_engine *engine, graft_document *document) {
  const graft_param_spec params[] = {
      {.name = "names", .type = GRAFT_PARAM_LIST},
      {.name = "n", .type = GRAFT_PARAM_INTEGER, .default_text = "7"}};
  int calls = 0;
  Heard heard = {0};
  graft_on_diagnostic(engine, hear, &heard);
  CHECK(graft_register_pass(engine, "rename_a", NULL, params, 2, rename_a, &calls) == GRAFT_OK);
  CHECK(graft_run(document, "rename_a", NULL) == GRAFT_USAGE && error_holds(engine, "names"));
  CHECK(graft_run(document, "rename_a", PARAMS("names")) == GRAFT_USAGE);
  CHECK(graft_run(document, "renam_a", NULL) == GRAFT_USAGE && error_holds(engine, "rename_a"));
  CHECK(graft_run(document, "rename_a", PARAMS("names=p,q", "n=100")) == GRAFT_DECLINED);
  CHECK(error_holds(engine, "too large") && node_named(document, "a") && heard.count == 0);

  CHECK(run_lua(document, "return require('graft').passes.rename_a { names = { 'p', 'q' } }") ==
        GRAFT_OK);
  CHECK(calls == 2 && node_named(document, "q7") && heard.count == 1);
  CHECK(strncmp(heard.latest, "0|a|node 'a': about to", 22) == 0 && !strchr(heard.latest, '\033'));
}

static int next_name(lua_State *L) {
  int *counter = lua_touserdata(L, lua_upvalueindex(1));
  lua_pushfstring(L, "%s%d", luaL_checkstring(L, 1), ++*counter);
  return 1;
}

static void offers_host_functions(graft_engine *engine, graft_document *document) {
  int counter = 4;
  CHECK(graft_register_function(engine, "next_name", next_name, &counter) == GRAFT_OK);
  CHECK(run_lua(document, STEP("graph:node('a').name = graft.host.next_name 'n'")) == GRAFT_OK);
  CHECK(node_named(document, "n5"));
}

static graft_status infer_transpose(void *engine, const graft_inference *inference) {
  graft_shape input = inference->inputs[0];
  if (input.rank != 2) return graft_fail(engine, GRAFT_FAILED, "it takes a matrix");
  inference->spare_dims[0] = input.dims[1];
  inference->spare_dims[1] = input.dims[0];
  inference->outputs[0] = (graft_shape){2, inference->spare_dims};
  return GRAFT_OK;
}

static void knows_host_ops(graft_engine *engine, graft_document *document) {
  graft_op_spec spec = {"Flip", PARAMS("x: T"),  PARAMS("y: T"), PARAMS("T: {float, half}"),
                        0,      infer_transpose, engine};
  CHECK(graft_register_op(engine, &spec) == GRAFT_OK);
  graft_body *body = main_body(document);
  graft_value input = graft_body_value(body, "x");
  graft_node *flip;
  graft_shape shape;
  CHECK(graft_add_node(&flip, body, "Flip", NULL, &input, 1, NULL, 0) == GRAFT_OK);
  CHECK(graft_value_shape(&shape, (graft_value){flip, 0}) == GRAFT_OK);
  CHECK(shape.rank == 2 && shape.dims[0] == -1 && shape.dims[1] == 2);

  graft_buffer answer;
  bool is_negative;
  CHECK(graft_add_constant(&input, body, NULL, &(graft_tensor){.dtype = "float"}) == GRAFT_OK);
  CHECK(graft_node_set_input(flip, 0, input) == GRAFT_OK);
  CHECK(graft_report(&answer, &is_negative, engine, "check", &document, 1, NULL, 0) == GRAFT_OK);
  CHECK(is_negative && strstr(answer.data, "it takes a matrix"));
  graft_buffer_free(engine, &answer);

  spec.attrs = PARAMS("T: tpye");
  CHECK(graft_register_op(engine, &spec) == GRAFT_USAGE);
}

static graft_status stop_after_a_step(void *engine, graft_document *document, const char *step) {
  CHECK(node_named(document, "b") && strstr(step, "first"));
  return graft_fail(engine, GRAFT_IO, "enough");
}

static void undoes_whole_plans(graft_engine *engine, graft_document *document) {
  static const char source[] = STEP("graph:node('a').name = 'b'");
  const graft_step steps[] = {{"first.lua", {source, sizeof source - 1}},
                              {"second.lua", {source, sizeof source - 1}}};
  graft_plan *plan;
  graft_buffer summary;
  CHECK(graft_plan_new(&plan, engine, steps, 2, NULL) == GRAFT_OK);
  CHECK(graft_plan_run(plan, document, 0) == GRAFT_FAILED && error_holds(engine, "second.lua:1"));
  CHECK(node_named(document, "a"));
  CHECK(graft_plan_summary(&summary, plan, GRAFT_JSON) == GRAFT_OK);
  CHECK(strstr(summary.data, "{\"status\":\"failed\"") == summary.data);
  graft_buffer_free(engine, &summary);

  graft_plan_on_step(plan, stop_after_a_step, engine);
  CHECK(graft_plan_run(plan, document, 0) == GRAFT_IO && node_named(document, "a"));

  graft_engine *stranger;
  graft_document *foreign;
  CHECK(graft_engine_new(&stranger, 0) == GRAFT_OK);
  CHECK(graft_document_new(&foreign, stranger) == GRAFT_OK);
  CHECK(graft_plan_run(plan, foreign, 0) == GRAFT_USAGE);
  CHECK(graft_report(&summary, NULL, engine, "info", &foreign, 1, NULL, 0) == GRAFT_USAGE);
  graft_document_free(foreign);
  graft_engine_free(stranger);
  graft_plan_free(plan);
}

static void obeys_limits(graft_engine *engine, graft_document *document) {
  graft_set_time_limit(engine, 0.05);
  CHECK(run_lua(document, STEP("while true do end")) == GRAFT_LIMIT);
  graft_set_time_limit(engine, 0);
  graft_set_memory_limit(engine, 4 << 20);
  CHECK(run_lua(document, STEP("local t = {} while true do t = { t } end")) == GRAFT_LIMIT);
  graft_cancel(engine);
  CHECK(run_lua(document, STEP("")) == GRAFT_CANCELLED);
  CHECK(run_lua(document, STEP("assert(not io)")) == GRAFT_OK);
}

static void trusts_when_asked(graft_engine *engine, graft_document *document) {
  (void)engine;
  CHECK(run_lua(document, STEP("assert(io)")) == GRAFT_OK);
}

static void refuses_warnings_when_asked(graft_engine *engine, graft_document *document) {
  Heard heard = {0};
  graft_on_diagnostic(engine, hear, &heard);
  CHECK(run_lua(document, STEP("graft.note 'fine'")) == GRAFT_OK);
  CHECK(run_lua(document, STEP("graph:node('a').name = 'b' graft.warn 'hm'")) == GRAFT_FAILED);
  CHECK(node_named(document, "a") && heard.count == 2 && strstr(heard.latest, "hm"));
}

static void trusts_no_fed_node(graft_engine *engine, graft_document *document) {
  static const char rule[] = "local graft = require 'graft' local op = graft.op "
                             "return graft.rule 'r' { match = op.Neg { op.Neg { 'x' } }, "
                             "replace = op.Abs { 'x' } }";
  CHECK(graft_feed(document, "aa") == GRAFT_USAGE && error_holds(engine, "aa"));
  CHECK(graft_feed(document, "a") == GRAFT_OK && run_lua(document, rule) == GRAFT_OK);
  CHECK(graft_node_input(node_named(document, "y"), 0).node == node_named(document, "a"));
}

static void reports_bad_input(graft_engine *engine, graft_document *document) {
  graft_document *loaded = document;
  graft_buffer answer;
  CHECK(graft_load_buffer(&loaded, engine, "\x0a\x05\x0a", 3, "cut") == GRAFT_BAD_INPUT);
  CHECK(!loaded && error_holds(engine, "cut"));
  CHECK(graft_load(&loaded, engine, NULL) == GRAFT_USAGE);
  CHECK(graft_save(document, "graph.json") == GRAFT_USAGE);
  CHECK(graft_save_buffer(&answer, document, (graft_format)6) == GRAFT_USAGE && !answer.data);
  CHECK(graft_report(&answer, NULL, engine, "inof", &document, 1, NULL, 0) == GRAFT_USAGE);
  CHECK(error_holds(engine, "'info'"));
  CHECK(graft_report(&answer, NULL, engine, "diff", &document, 1, NULL, 0) == GRAFT_USAGE);
}

int main(void) {
  with_negations(0, runs_host_passes);
  with_negations(0, offers_host_functions);
  with_negations(0, knows_host_ops);
  with_negations(0, undoes_whole_plans);
  with_negations(0, obeys_limits);
  with_negations(GRAFT_TRUST, trusts_when_asked);
  with_negations(GRAFT_FAIL_ON_WARNING, refuses_warnings_when_asked);
  with_negations(0, trusts_no_fed_node);
  with_negations(0, reports_bad_input);
  return check_summary();
}
