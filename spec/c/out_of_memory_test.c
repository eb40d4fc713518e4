// Fails each allocation in turn while a graph is loaded, rewritten by each standard step, reported
// on and saved. An error must come back, the graph must be as before, and nothing may leak.
#include "api_support.h"
#include "standard_steps.h"

#include <stdlib.h>

// Long work repeats itself, so past so many allocations ever fewer of them are failed.
static long dense_failures = 25;

typedef struct {
  size_t in_use;
  long until_failure; // Negative once the failure has happened.
  bool is_armed;
  bool stays_spent; // Lua survives a single failure by collecting garbage and asking again.
} Heap;

static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
  Heap *heap = data;
  if (heap->is_armed && new_size > old_size) {
    heap->until_failure--;
    if (heap->stays_spent ? heap->until_failure < 0 : heap->until_failure == -1) return NULL;
  }
  heap->in_use += new_size - old_size;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

typedef struct {
  Heap heap;
  graft_engine *engine;
  char path[256];
  const StandardStep *step;
  graft_buffer original;
} Trial;

// Its result is whatever must not depend on a failure that it survives.
typedef graft_status (*Work)(Trial *trial, graft_buffer *result);

static graft_status snapshot(graft_buffer *bytes, graft_document *document) {
  return graft_save_buffer(bytes, document, graft_document_format(document));
}

static void freeze(graft_document *document) {
  if (graft_set_destination(document, "frozen.pb") || graft_run(document, "freeze_variables", NULL))
    abort();
}

static graft_document *load_whole(Trial *trial) {
  graft_document *document;
  if (graft_load(&document, trial->engine, trial->path) != GRAFT_OK) abort();
  if (node_named(document, "y") && graft_keep(document, "y") != GRAFT_OK) abort();
  if (strcmp(trial->step->step, "extract_signature") == 0) freeze(document);
  return document;
}

static graft_status convert(Trial *trial, graft_buffer *result) {
  graft_document *binary, *parsed = NULL;
  graft_buffer text = {0};
  trial->heap.is_armed = true;
  graft_status status = graft_load(&binary, trial->engine, trial->path);
  if (!status) status = graft_save_buffer(&text, binary, GRAFT_SAVED_MODEL_TEXT);
  if (!status) status = graft_load_buffer(&parsed, trial->engine, text.data, text.size, NULL);
  if (!status) status = graft_save_buffer(result, parsed, GRAFT_META_GRAPH);
  graft_buffer_free(trial->engine, &text);
  graft_document_free(parsed);
  graft_document_free(binary);
  return status;
}

static graft_status run_step(Trial *trial, graft_document *document, graft_buffer *result) {
  trial->heap.is_armed = true;
  graft_status status = graft_run(document, trial->step->step, trial->step->params);
  if (status == GRAFT_OK) {
    status = snapshot(result, document);
    bool only_reports = strcmp(trial->step->step, "lint_pipeline") == 0;
    if (!CHECK(same_bytes(*result, trial->original) == only_reports || status != GRAFT_OK))
      fprintf(stderr, "%s\n", trial->step->step);
  } else {
    graft_buffer left;
    trial->heap.is_armed = false;
    CHECK(snapshot(&left, document) == GRAFT_OK && same_bytes(left, trial->original));
    graft_buffer_free(trial->engine, &left);
  }
  graft_document_free(document);
  return status;
}

static graft_status rewrite(Trial *trial, graft_buffer *result) {
  return run_step(trial, load_whole(trial), result);
}

static graft_status rewrite_as_plain_graph(Trial *trial, graft_buffer *result) {
  graft_document *document = load_whole(trial);
  if (graft_set_destination(document, "frozen.pb")) abort();
  return run_step(trial, document, result);
}

static graft_status report(Trial *trial, graft_buffer *result) {
  const char *name = trial->step->step;
  graft_document *documents[] = {load_whole(trial), load_whole(trial)};
  size_t count = report_input_count(trial->step);
  CHECK(graft_run(documents[1], "merge_duplicates", NULL) == GRAFT_OK);
  trial->heap.is_armed = true;
  graft_status status =
      graft_report(result, NULL, trial->engine, name, documents, count, trial->step->params, 0);
  graft_document_free(documents[0]);
  graft_document_free(documents[1]);
  return status;
}

static graft_status join(Trial *trial, graft_buffer *result) {
  graft_document *document = load_whole(trial), *joined;
  trial->heap.is_armed = true;
  graft_status status =
      graft_join(&joined, (graft_document *[]){document, document}, 2, trial->step->params, NULL);
  if (status == GRAFT_OK) status = snapshot(result, joined);
  graft_document_free(joined);
  graft_document_free(document);
  return status;
}

// Saving carries the edit over to the model's Python functions.
static graft_status save_edited_signature(Trial *trial, graft_buffer *result) {
  static const char rule[] = "return function(g) local x = g:signatures()[1].inputs[1].value "
                             "g:insert_after(x, require('graft').op.Neg { x }) end";
  graft_document *document = load_whole(trial);
  graft_plan *plan;
  graft_step step = {"rule.lua", {rule, sizeof rule - 1}};
  if (graft_plan_new(&plan, trial->engine, &step, 1, NULL) || graft_plan_run(plan, document, 0))
    abort();
  trial->heap.is_armed = true;
  graft_status status = snapshot(result, document);
  trial->heap.is_armed = false;
  graft_plan_free(plan);
  graft_document_free(document);
  return status;
}

static graft_status evaluate(Trial *trial, graft_buffer *result) {
  graft_document *document = load_whole(trial);
  graft_outputs *outputs;
  trial->heap.is_armed = true;
  graft_status status = graft_eval(&outputs, document, NULL);
  if (status == GRAFT_OK) status = graft_outputs_report(result, outputs, NULL, 0);
  graft_outputs_free(outputs);
  graft_document_free(document);
  return status;
}

// The second graph differs, so that the difference is traced.
static graft_status compare(Trial *trial, graft_buffer *result) {
  graft_document *first = load_whole(trial), *second = load_whole(trial);
  CHECK(graft_run(second, "rename_op", PARAMS("from=Relu", "to=Tanh")) == GRAFT_OK);
  bool is_same;
  trial->heap.is_armed = true;
  graft_status status = graft_compare(result, &is_same, first, second, NULL, GRAFT_JSON);
  CHECK(!is_same);
  graft_document_free(first);
  graft_document_free(second);
  return status;
}

// One rule edits in place and one is wrong but for what lies upstream, so every path is taken.
static graft_status verify_firings(Trial *trial, graft_buffer *result) {
  static const char rules[] = "local graft = require 'graft' local op = graft.op return {"
                              "graft.rule 'abs' { match = op.Relu { 'x' }, insert_after = "
                              "function(m) return op.Abs { m.root } end },"
                              "graft.rule 'drop' { match = op.Abs { 'x' }, replace = function(m) "
                              "m.root.op = 'Snapshot' end } }";
  graft_document *document = load_whole(trial);
  graft_plan *plan;
  graft_step step = {"rules.lua", {rules, sizeof rules - 1}};
  if (graft_plan_new(&plan, trial->engine, &step, 1, NULL)) abort();
  trial->heap.is_armed = true;
  graft_status status = graft_plan_run(plan, document, 0);
  if (status == GRAFT_OK) status = graft_plan_summary(result, plan, GRAFT_JSON);
  trial->heap.is_armed = false;
  if (status == GRAFT_OK) CHECK(strstr(result->data, "upstream"));
  graft_plan_free(plan);
  graft_document_free(document);
  return status;
}

static graft_status verify_rule(Trial *trial, graft_buffer *result) {
  static const char rule[] =
      "local graft = require 'graft' "
      "return graft.rule 'drop' { match = graft.op.Tanh { 'x' }, replace = 'x' }";
  bool has_failed;
  trial->heap.is_armed = true;
  graft_status status =
      graft_verify(result, &has_failed, trial->engine,
                   &(graft_step){"rule.lua", {rule, sizeof rule - 1}}, 1, NULL, 0);
  CHECK(has_failed == (status == GRAFT_OK));
  return status;
}

// Returns whether the failure happened.
static bool fail_one(Trial *trial, Work work, graft_buffer expected, long allowed) {
  graft_buffer result = {0};
  trial->heap.until_failure = allowed;
  graft_status status = work(trial, &result);
  trial->heap.is_armed = false;
  if (!CHECK(status == GRAFT_OK ? same_bytes(result, expected) : status == GRAFT_NO_MEMORY))
    fprintf(stderr, "%s on %s, allocation %ld: %s\n", trial->step->step, trial->path, allowed,
            status ? graft_error(trial->engine) : "another result");
  graft_buffer_free(trial->engine, &result);
  return trial->heap.until_failure < 0 && checks_failed == 0;
}

static void starve(const StandardStep *step, Work work) {
  Trial trial = {.step = step, .heap.until_failure = INT32_MAX};
  snprintf(trial.path, sizeof trial.path, "spec/fixtures/graphs/%s", step->fixture);
  if (graft_engine_new_with_allocator(&trial.engine, 0, allocate, &trial.heap) != GRAFT_OK) abort();
  graft_document *document = load_whole(&trial);
  CHECK(snapshot(&trial.original, document) == GRAFT_OK);
  graft_document_free(document);

  graft_buffer expected = {0};
  if (!CHECK(work(&trial, &expected) == GRAFT_OK))
    fprintf(stderr, "%s: %s\n", step->step, graft_error(trial.engine));
  trial.heap.is_armed = false;
  for (int round = 0; round < 2 && expected.data; round++) {
    trial.heap.stays_spent = round;
    long allowed = 0;
    while (fail_one(&trial, work, expected, allowed)) allowed += 1 + allowed / dense_failures;
    CHECK(allowed > 0);
  }
  graft_buffer_free(trial.engine, &expected);
  graft_buffer_free(trial.engine, &trial.original);
  graft_engine_free(trial.engine);
  if (!CHECK(trial.heap.in_use == 0)) fprintf(stderr, "%s leaks\n", step->step);
}

static bool is_listed(const char *name, size_t size) {
  for (size_t i = 0; i < STANDARD_STEP_COUNT; i++)
    if (text_is((graft_str){name, size}, standard_steps[i].step)) return true;
  fprintf(stderr, "standard_steps.h lacks %.*s\n", (int)size, name);
  return false;
}

static void check_list_is_complete(void) {
  graft_engine *engine;
  graft_buffer list;
  if (graft_engine_new(&engine, 0) || graft_report(&list, NULL, engine, "passes", NULL, 0, NULL, 0))
    abort();
  for (size_t at = 0; at < list.size; at += strcspn(list.data + at, "\n") + 1)
    if (list.data[at] != ' ') CHECK(is_listed(list.data + at, strcspn(list.data + at, " ")));
  graft_buffer_free(engine, &list);
  graft_engine_free(engine);
}

// An argument picks one step or report, and has every one of its allocations failed.
int main(int count, char **words) {
  const char *only = count > 1 ? words[1] : NULL;
  if (only) dense_failures = INT32_MAX;
  check_list_is_complete();
  if (!only) starve(&(StandardStep){"convert", "model", {NULL}}, convert);
  if (!only || strcmp(only, "join") == 0) starve(&(StandardStep){"join", "model", {"y=x"}}, join);
  if (!only || strcmp(only, "freeze_variables") == 0)
    starve(&(StandardStep){"freeze_variables", "streaming", {"signature=serving_default"}},
           rewrite_as_plain_graph);
  if (!only || strcmp(only, "save") == 0)
    starve(&(StandardStep){"save", "model", {NULL}}, save_edited_signature);
  if (!only || strcmp(only, "eval") == 0) {
    starve(&(StandardStep){"eval", "old_control_flow.pb", {NULL}}, evaluate);
    starve(&(StandardStep){"compare", "model", {NULL}}, compare);
  }
  if (!only || strcmp(only, "verify") == 0) {
    starve(&(StandardStep){"run", "model", {NULL}}, verify_firings);
    starve(&(StandardStep){"verify", "model", {NULL}}, verify_rule);
  }
  for (size_t i = 0; i < STANDARD_STEP_COUNT; i++)
    if (!only || strcmp(only, standard_steps[i].step) == 0) starve(&standard_steps[i], rewrite);
  for (size_t i = 0; i < REPORT_COUNT; i++)
    if (!only || strcmp(only, reports[i].step) == 0) starve(&reports[i], report);
  return check_summary();
}
