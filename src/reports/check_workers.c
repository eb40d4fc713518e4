// Matches the collectives of a job's workers, and says what would hang or fail.
#include "base/json.h"
#include "collectives/job.h"
#include "reports/support/page.h"

#include <inttypes.h>

// The text shows this many nodes of a finding, and this many calls around a node. JSON has all the
// nodes, and a cycle is always whole.
enum { MOST_MENTIONS = 12, MOST_CALLS = 8 };

static const struct {
  const char *plural;
  Style style;
} SEVERITIES[] = {
    [SEVERITY_ERROR] = {"errors", STYLE_ERROR},
    [SEVERITY_WARNING] = {"warnings", STYLE_WARNING},
    [SEVERITY_UNKNOWN] = {"unknown", STYLE_UNKNOWN},
};

static const struct {
  const char *name, *phrase;
} REASONS[] = {
    [WAIT_EDGE] = {"edges", "its inputs"},
    [WAIT_TOKEN] = {"ordering_token", "an ordering token"},
    [WAIT_LISTED] = {"wait_for", "wait_for"},
};

static const Mention *mentions_of(const Job *job, const Finding *finding) {
  return &job->mentions.items[finding->first_mention];
}

static void print_node(Buffer *out, const Job *job, const Collective *collective) {
  buffer_format(out, "%s", LABEL(collective->node));
  uint32_t call = collective->call;
  for (int shown = 0; call && shown < MOST_CALLS; shown++) {
    buffer_format(out, "%s %s", shown ? " from" : ", called from",
                  QUOTED(job->calls.items[call].node->name));
    call = job->calls.items[call].caller;
  }
  if (call) buffer_append(out, STR(" from ..."));
}

static void print_cycle(Buffer *out, const Job *job, const Finding *finding) {
  const Mention *steps = mentions_of(job, finding);
  for (size_t i = 0; i < finding->mention_count; i++) {
    size_t next = (i + 1) % finding->mention_count;
    buffer_format(out, "  %zu. ", i + 1);
    participant_print(out, job, steps[i].collective->participant);
    buffer_append(out, STR(" cannot start "));
    print_node(out, job, steps[i].collective);
    buffer_format(out, ":\n     through %s, it waits for ", REASONS[steps[i].reason].phrase);
    print_node(out, job, steps[i].awaited);
    buffer_append(out, STR(",\n     which is "));
    instance_print(out, steps[i].awaited);
    buffer_append(out, STR(" and needs "));
    participant_print(out, job, steps[next].collective->participant);
    buffer_format(out, " (step %zu)\n", next + 1);
  }
}

static void print_mentions(Buffer *out, const Job *job, const Finding *finding) {
  const Mention *mentions = mentions_of(job, finding);
  for (size_t i = 0; i < finding->mention_count && i < MOST_MENTIONS; i++) {
    buffer_append(out, STR("  "));
    participant_print(out, job, mentions[i].collective->participant);
    buffer_append(out, STR(": "));
    print_node(out, job, mentions[i].collective);
    if (mentions[i].detail.size) buffer_append(out, STR(": "));
    buffer_append(out, mentions[i].detail);
    buffer_push(out, '\n');
  }
  if (finding->mention_count > MOST_MENTIONS)
    buffer_format(out, "  and %zu more\n", finding->mention_count - MOST_MENTIONS);
}

static void print_finding(const ReportCall *call, const Job *job, const Finding *finding) {
  page_label(call, SEVERITIES[finding->diagnostic.severity].style,
             severity_name(finding->diagnostic.severity));
  buffer_append(call->out, finding->diagnostic.text);
  buffer_push(call->out, '\n');
  if (!finding->mention_count) return;
  (mentions_of(job, finding)->awaited ? print_cycle : print_mentions)(call->out, job, finding);
}

// Says which file each worker is that an error or a warning names.
static void print_workers(const ReportCall *call, const Job *job) {
  bool *is_named = mem_zeroed(call->context, job->worker_count, sizeof *is_named);
  if (!is_named) return;
  for (size_t i = 0; i < job->findings.count; i++) {
    const Finding *finding = &job->findings.items[i];
    for (size_t at = 0;
         finding->diagnostic.severity != SEVERITY_UNKNOWN && at < finding->mention_count; at++) {
      const Mention *mention = &mentions_of(job, finding)[at];
      if (at < MOST_MENTIONS || mention->awaited)
        is_named[job->participants.items[mention->collective->participant].worker] = true;
    }
  }
  for (uint32_t worker = 0; worker < job->worker_count; worker++) {
    if (!is_named[worker]) continue;
    buffer_format(call->out, "worker %" PRIu32 " is ", worker);
    buffer_append_printable(call->out, call->documents[worker]->container.name);
    buffer_push(call->out, '\n');
  }
  mem_free(call->context, is_named);
}

static void print_text(const ReportCall *call, const Job *job) {
  for (Severity severity = 0; severity <= SEVERITY_UNKNOWN; severity++)
    for (size_t i = 0; i < job->findings.count; i++)
      if (job->findings.items[i].diagnostic.severity == severity)
        print_finding(call, job, &job->findings.items[i]);
  print_workers(call, job);
  buffer_format(call->out, "%" PRIu32 " worker%s, %zu collective%s, %zu instance%s matched",
                job->worker_count, plural(job->worker_count), job->collectives.count,
                plural(job->collectives.count), job->instance_count, plural(job->instance_count));
  for (Severity severity = 0; severity <= SEVERITY_UNKNOWN; severity++) {
    size_t count = job_count_findings(job, severity);
    if (count || severity == SEVERITY_ERROR)
      buffer_format(call->out, "%s %zu %s", severity == SEVERITY_ERROR ? ":" : ",", count,
                    count == 1 ? severity_name(severity) : SEVERITIES[severity].plural);
  }
  buffer_push(call->out, '\n');
}

static void write_collective(Json *json, const Job *job, const Collective *collective) {
  const Participant *participant = &job->participants.items[collective->participant];
  const Node *node = collective->node;
  json_int(json, "worker", participant->worker);
  if (participant->device.size) json_string(json, "device", participant->device);
  json_string(json, "node", node->name);
  json_string(json, "op", node->op->name);
  if (collective->call) {
    json_string(json, "function", node->body->name);
    json_begin_array(json, "called_from");
    uint32_t call = collective->call;
    for (int shown = 0; call && shown < MOST_CALLS; shown++, call = job->calls.items[call].caller)
      json_string(json, NULL, job->calls.items[call].node->name);
    json_end_array(json);
  }
  if (key_is_number(collective->group_key)) json_int(json, "group_key", collective->group_key);
  if (key_is_number(collective->instance_key))
    json_int(json, "instance_key", collective->instance_key);
  if (collective->instance_key > KEY_BEFORE_TURNS) json_int(json, "turn", collective->turn);
}

static void write_mention(Json *json, const Job *job, const Mention *mention) {
  json_begin_object(json, NULL);
  write_collective(json, job, mention->collective);
  if (mention->detail.size) json_string(json, "detail", mention->detail);
  if (mention->awaited) {
    json_string(json, "through", str_from(REASONS[mention->reason].name));
    json_begin_object(json, "waits_for");
    write_collective(json, job, mention->awaited);
    json_end_object(json);
  }
  json_end_object(json);
}

static void write_json(const ReportCall *call, const Job *job) {
  Json json = {.out = call->out};
  json_begin_object(&json, NULL);
  json_begin_array(&json, "workers");
  for (size_t i = 0; i < call->document_count; i++)
    json_string(&json, NULL, call->documents[i]->container.name);
  json_end_array(&json);
  json_int(&json, "collectives", (int64_t)job->collectives.count);
  json_int(&json, "instances", (int64_t)job->instance_count);
  json_begin_array(&json, "findings");
  for (size_t i = 0; i < job->findings.count; i++) {
    const Finding *finding = &job->findings.items[i];
    json_begin_object(&json, NULL);
    diagnostic_write(&json, &finding->diagnostic, "message");
    json_begin_array(&json, "nodes");
    for (size_t at = 0; at < finding->mention_count; at++)
      write_mention(&json, job, &mentions_of(job, finding)[at]);
    json_end_array(&json);
    json_end_object(&json);
  }
  json_end_array(&json);
  json_end_object(&json);
  buffer_push(call->out, '\n');
}

// A SavedModel without a signature is such a graph, and should not pass for a sound one.
static void warn_if_collectives_never_run(const Document *document, Graph *graph) {
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) {
      if (!node_collective(node)) continue;
      graph_warn(graph, node, "the main graph of %s runs no collective, so this is not checked",
                 QUOTED(document->container.name));
      return;
    }
  }
}

static bool trace_worker(Job *job, const Document *document) {
  size_t known = job->collectives.count;
  if (document->graphs.count != 1)
    fail(job->context, STATUS_USAGE, "a worker runs one graph, but this holds %zu",
         document->graphs.count);
  else if (job_trace(job, document->graphs.items[0], TRACE_FROM_MAIN) &&
           job->collectives.count == known)
    warn_if_collectives_never_run(document, document->graphs.items[0]);
  return !failed(job->context) || fail_within(job->context, "%s", QUOTED(document->container.name));
}

static bool run(ReportCall *call) {
  Job job = job_new(call->context);
  for (size_t i = 0; i < call->document_count && !failed(call->context); i++)
    trace_worker(&job, call->documents[i]);
  if (!failed(call->context) && job_check(&job)) {
    (call->as_json ? write_json : print_text)(call, &job);
    call->is_negative =
        job_count_findings(&job, SEVERITY_ERROR) > 0 ||
        (call->context->refuses_warnings && job_count_findings(&job, SEVERITY_WARNING) > 0);
  }
  job_free(&job);
  return !failed(call->context);
}

const Report report_check_workers = {
    .name = "check_workers",
    .fewest_documents = 1,
    .most_documents = SIZE_MAX,
    .run = run,
};
