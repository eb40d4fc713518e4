// A Grappler plugin that runs the steps named in GRAFT_RULES. Each call has an engine of its own,
// so any thread may make one. Whatever goes wrong, TensorFlow gets its own graph back.
#include "hosts/grappler/loads.h"
#include "hosts/grappler/settings.h"
#include "hosts/grappler/tensorflow.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Grappler offers each graph twice, and a rule that inserts a node must not insert two. So the
// preserved nodes of a rewritten graph get this attribute, which holds the steps that were run.
static const char rewritten_by[] = "_graft_rules";

typedef struct {
  const char *rules;
  graft_engine *engine;
  graft_document *document;
  graft_body *body;
  graft_plan *plan;
  TfNames *preserved, *fetched;
  graft_buffer output;
} Job;

static void print_diagnostic(void *data, const graft_diagnostic *diagnostic) {
  (void)data;
  fprintf(stderr, "graft: %s: %s\n", diagnostic->severity == GRAFT_WARNING ? "warning" : "note",
          diagnostic->message);
}

// A broken rule file breaks on every graph; once in a row is enough to say so.
static void print_error(const char *text) {
  static atomic_size_t latest;
  size_t hash = 1;
  for (const char *at = text; *at; at++) hash = hash * 31 + (unsigned char)*at;
  if (atomic_exchange(&latest, hash) != hash)
    fprintf(stderr, "graft: error: %s\ngraft: note: TensorFlow runs the original graph\n", text);
}

static bool was_rewritten(const Job *job) {
  bool is_marked = false;
  for (size_t i = 0; !is_marked && i < job->preserved->count; i++) {
    graft_node *node = graft_body_node(job->body, job->preserved->names[i]);
    graft_attr *mark = NULL;
    if (node) graft_node_attr(&mark, node, rewritten_by);
    is_marked = mark && mark->string.size == strlen(job->rules) &&
                memcmp(mark->string.data, job->rules, mark->string.size) == 0;
    graft_attr_free(mark);
  }
  return is_marked;
}

static graft_status mark_rewritten(const Job *job) {
  graft_attr mark = {
      .name = rewritten_by, .kind = GRAFT_ATTR_STRING, .string = {job->rules, strlen(job->rules)}};
  graft_status status = GRAFT_OK;
  for (size_t i = 0; status == GRAFT_OK && i < job->preserved->count; i++) {
    graft_node *node = graft_body_node(job->body, job->preserved->names[i]);
    if (node) status = graft_node_set_attr(node, &mark);
  }
  return status;
}

// TensorFlow does not say which preserved nodes are fed, so all are taken to be, except fetched
// ones that nothing else reads.
static graft_status preserve_nodes(const Job *job) {
  graft_status status = GRAFT_OK;
  for (size_t i = 0; status == GRAFT_OK && i < job->preserved->count; i++) {
    const char *name = job->preserved->names[i];
    graft_node *node = graft_body_node(job->body, name);
    if (!node) continue;
    bool is_only_fetched =
        tensorflow_names_hold(job->fetched, name) && graft_node_consumers(NULL, 0, node) == 0;
    status = is_only_fetched ? graft_keep(job->document, name) : graft_feed(job->document, name);
  }
  return status;
}

// The list of preserved nodes leaves a function's arguments out.
static graft_status preserve_arguments(const Job *job) {
  graft_status status = GRAFT_OK;
  graft_node *node;
  for (size_t at = 0;
       status == GRAFT_OK && (node = graft_body_next_node(job->body, "_Arg", &at));) {
    graft_str name = graft_node_name(node);
    char *copy = strndup(name.data, name.size);
    status = copy ? graft_feed(job->document, copy)
                  : graft_fail(job->engine, GRAFT_NO_MEMORY, "out of memory");
    free(copy);
  }
  return status;
}

static graft_status load(Job *job, const TfBuffer *graph, const TfItem *item) {
  job->preserved = tensorflow_preserved_nodes(item);
  job->fetched = tensorflow_fetched_nodes(item);
  if (!job->preserved || !job->fetched) {
    graft_fail(job->engine, GRAFT_FAILED, "cannot ask TensorFlow for the nodes to preserve");
    return GRAFT_FAILED;
  }
  graft_status status = graft_load_borrowed(&job->document, job->engine, graph->data, graph->size,
                                            "TensorFlow's graph");
  if (status == GRAFT_OK) job->body = graft_graph_main(graft_document_graph(job->document, 0));
  return status;
}

static void print_summary(const Job *job) {
  const char *verbose = getenv("GRAFT_VERBOSE");
  graft_buffer summary;
  if (!verbose || !*verbose || strcmp(verbose, "0") == 0 ||
      graft_plan_summary(&summary, job->plan, 0) != GRAFT_OK)
    return;
  for (const char *line = summary.data; *line; line += *line == '\n') {
    int length = (int)strcspn(line, "\n");
    fprintf(stderr, "graft: note: %.*s\n", length, line);
    line += length;
  }
  graft_buffer_free(job->engine, &summary);
}

// Leaves job->output empty when the graph is to stay as it is.
static graft_status rewrite(Job *job, const TfBuffer *graph, const TfItem *item) {
  graft_status status = load(job, graph, item);
  if (status != GRAFT_OK || was_rewritten(job)) return status;
  status = settings_make_plan(&job->plan, job->engine, job->rules);
  if (status == GRAFT_OK) status = preserve_nodes(job);
  if (status == GRAFT_OK) status = preserve_arguments(job);
  if (status != GRAFT_OK) return status;

  status = graft_plan_run(job->plan, job->document, 0);
  if (status == GRAFT_OK || status == GRAFT_DECLINED) print_summary(job);
  if (status == GRAFT_OK) status = mark_rewritten(job);
  if (status == GRAFT_OK) status = graft_save_buffer(&job->output, job->document, GRAFT_GRAPH_DEF);
  return status;
}

static void release(void *data, size_t size) {
  (void)size;
  free(data);
}

static void optimize(void *state, const TfBuffer *graph, const TfItem *item, TfBuffer *result,
                     TfStatus *status) {
  (void)state;
  (void)status;
  *result = (TfBuffer){.data = graph->data, .size = graph->size};
  Job job = {.rules = getenv("GRAFT_RULES")};
  if (!job.rules || !*job.rules) return;
  const char *verify = getenv("GRAFT_VERIFY");
  unsigned flags = verify && strcmp(verify, "0") == 0 ? GRAFT_NO_VERIFY : 0;
  if (graft_engine_new(&job.engine, flags) != GRAFT_OK) {
    print_error("out of memory");
    return;
  }
  graft_on_diagnostic(job.engine, print_diagnostic, NULL);
  graft_status outcome = rewrite(&job, graph, item);
  // Most graphs are not the kind that a given step is for, so a decline is no news.
  if (outcome != GRAFT_OK && outcome != GRAFT_DECLINED) print_error(graft_error(job.engine));

  void *copy = job.output.size ? malloc(job.output.size) : NULL;
  if (copy)
    *result = (TfBuffer){memcpy(copy, job.output.data, job.output.size), job.output.size, release};
  else if (job.output.size)
    print_error("out of memory");
  graft_buffer_free(job.engine, &job.output);
  graft_plan_free(job.plan);
  graft_document_free(job.document);
  graft_engine_free(job.engine);
  free(job.preserved);
  free(job.fetched);
}

GRAFT_API void TF_InitGraph(TfRegistration *registration, TfStatus *status);

// Every graph has a CPU among its devices. TensorFlow aborts when one kind of device is registered
// twice, so a plugin that is loaded again claims a kind that does not exist.
void TF_InitGraph(TfRegistration *registration, TfStatus *status) {
  (void)status;
  static _Thread_local char absent_device[32];
  unsigned earlier_loads = count_load();
  snprintf(absent_device, sizeof absent_device, "GRAFT_LOADED_AGAIN_%u", earlier_loads);
  const char *device = getenv("GRAFT_DEVICE");

  registration->size = sizeof *registration;
  registration->device_type = earlier_loads ? absent_device : device && *device ? device : "CPU";
  *registration->optimizer = (TfOptimizer){.size = sizeof(TfOptimizer), .optimize = optimize};
}
