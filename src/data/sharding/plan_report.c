#include "data/sharding/plan_report.h"

#include "base/diagnostics.h"
#include "base/json.h"
#include "data/sharding/length.h"

#include <inttypes.h>

// Notes stay short. The fact has everything.
enum { NAMES_IN_NOTE = 3, WORKERS_IN_NOTES = 4 };

typedef struct {
  Sharding *sharding;
  Json json;
  Buffer line;
} Writer;

// The files of the first `worker_count` workers, which are all that have any.
typedef struct {
  size_t worker_count;
  size_t *starts; // Where each worker's names start, and where the last one's end.
  Str *names;
} Deal;

static void end_note(Writer *writer) {
  if (!failed(writer->line.context))
    graph_note(writer->sharding->graph, NULL, "%.*s", (int)writer->line.size, writer->line.data);
  writer->line.size = 0;
}

// Writes item `index` of a list in a note, as in "'a', 'b', 'c' and 2 more".
static void list_name(Buffer *line, Str name, size_t index, size_t count) {
  if (index < NAMES_IN_NOTE) buffer_format(line, "%s%s", index ? ", " : "", QUOTED(name));
  if (index == NAMES_IN_NOTE) buffer_format(line, " and %zu more", count - index);
}

static void write_node(Json *json, const Node *node) {
  json_string(json, "node", node->name);
  json_string(json, "op", node->op->name);
  if (body_is_function(node->body)) json_string(json, "function", node->body->name);
}

static void write_nodes(Writer *writer, const char *key, const NodeList *nodes) {
  json_begin_array(&writer->json, key);
  for (size_t i = 0; i < nodes->count; i++) {
    json_begin_object(&writer->json, NULL);
    write_node(&writer->json, nodes->items[i]);
    json_end_object(&writer->json);
  }
  json_end_array(&writer->json);
}

static void list_nodes(Buffer *line, const NodeList *nodes) {
  for (size_t i = 0; i < nodes->count; i++) list_name(line, nodes->items[i]->name, i, nodes->count);
}

static void write_policy(Writer *writer, const char *policy) {
  const Sharding *sharding = writer->sharding;
  json_string(&writer->json, "policy", str_from(policy));
  json_int(&writer->json, "num_workers", sharding->worker_count);
  json_int(&writer->json, "index", sharding->index);
  write_nodes(writer, "shards", &sharding->shards);
  buffer_format(&writer->line, "policy %s for worker %" PRId64 " of %" PRId64, policy,
                sharding->index, sharding->worker_count);
  if (sharding->shards.count == 0) buffer_format(&writer->line, ": nothing to share out");
  if (sharding->roots.count) buffer_format(&writer->line, ", with the shard after ");
  list_nodes(&writer->line, &sharding->roots);
  end_note(writer);
}

static void write_obstacle(Writer *writer, const FilePlan *plan) {
  json_begin_object(&writer->json, "file_ruled_out_by");
  write_node(&writer->json, plan->obstacle);
  json_string(&writer->json, "reason", str_from(plan->reason));
  json_end_object(&writer->json);
  buffer_format(&writer->line, "FILE is ruled out: %s %s", LABEL(plan->obstacle), plan->reason);
  end_note(writer);
}

static void write_pinned(Writer *writer) {
  const Sharding *sharding = writer->sharding;
  write_nodes(writer, "pinned", &sharding->pinned);
  if (sharding->pinned.count == 0) return;
  int64_t seed = sharding->params[SHARD_SEED].integer;
  json_int(&writer->json, "seed", seed);
  buffer_format(&writer->line, "every worker now gets the same order (seed=%" PRId64 ") from ",
                seed);
  list_nodes(&writer->line, &sharding->pinned);
  end_note(writer);
}

// A constant that repeats its last name may stand for any number of them.
static bool names_are_known(const FilePlan *plan) {
  for (size_t i = 0; i < plan->lists.count; i++) {
    const Tensor *names = &plan->lists.items[i].names;
    if (names->dtype != DT_STRING || names->stored < names->count) return false;
  }
  return true;
}

// Counts each worker's names into `next`, and also stores them there once `names` is set.
static void deal_round(const FilePlan *plan, int64_t worker_count, size_t *next, Str *names) {
  for (size_t i = 0; i < plan->lists.count; i++) {
    const FileList *list = &plan->lists.items[i];
    for (int64_t j = 0; j < list->names.count; j++) {
      size_t at = next[(list->first_worker + j) % worker_count]++;
      if (names) names[at] = tensor_string(&list->names, j);
    }
  }
}

static bool deal_files(Deal *deal, Sharding *sharding, const FilePlan *plan) {
  Arena *arena = &sharding->pipeline.arena;
  int64_t total = plan->file_count.most;
  deal->worker_count = (size_t)(total < sharding->worker_count ? total : sharding->worker_count);
  deal->starts = ARENA_NEW(arena, size_t, deal->worker_count + 2);
  deal->names = ARENA_NEW(arena, Str, (size_t)total + 1);
  if (failed(arena->context)) return false;
  deal_round(plan, sharding->worker_count, deal->starts + 2, NULL);
  for (size_t i = 0; i < deal->worker_count; i++) deal->starts[i + 2] += deal->starts[i + 1];
  deal_round(plan, sharding->worker_count, deal->starts + 1, deal->names);
  return true;
}

static void write_files(Writer *writer, const FilePlan *plan) {
  Deal deal;
  if (!names_are_known(plan) || !deal_files(&deal, writer->sharding, plan)) return;
  json_begin_array(&writer->json, "files");
  for (size_t worker = 0; worker < deal.worker_count; worker++) {
    const Str *names = deal.names + deal.starts[worker];
    size_t count = deal.starts[worker + 1] - deal.starts[worker];
    json_begin_array(&writer->json, NULL);
    for (size_t i = 0; i < count; i++) json_string(&writer->json, NULL, names[i]);
    json_end_array(&writer->json);
    if (deal.worker_count > WORKERS_IN_NOTES && (int64_t)worker != writer->sharding->index)
      continue;
    buffer_format(&writer->line, "worker %zu reads ", worker);
    for (size_t i = 0; i < count; i++) list_name(&writer->line, names[i], i, count);
    end_note(writer);
  }
  json_end_array(&writer->json);
}

static void write_imbalance(Writer *writer, const char *unit, Length least, Length most) {
  if (!length_is_known(least) || !length_is_known(most) || least.most == most.most) return;
  json_begin_object(&writer->json, "imbalance");
  json_string(&writer->json, "unit", str_from(unit));
  json_int(&writer->json, "least", least.most);
  json_int(&writer->json, "most", most.most);
  json_end_object(&writer->json);
  buffer_format(&writer->line, "the shares are uneven: from %" PRId64 " to %" PRId64 " %s a worker",
                least.most, most.most, unit);
  const Pipeline *pipeline = &writer->sharding->pipeline;
  if (length_is_endless(vec_last(&pipeline->order)->length))
    buffer_format(&writer->line, ", so a smaller share is repeated more often");
  end_note(writer);
}

static void write_even_split(Writer *writer, const char *unit, Length whole) {
  int64_t count = writer->sharding->worker_count;
  write_imbalance(writer, unit, length_of_shard(whole, count, count - 1),
                  length_of_shard(whole, count, 0));
}

static void write_file_shares(Writer *writer, const FilePlan *plan) {
  if (plan->takes_turns) {
    write_even_split(writer, "files", plan->file_count);
    return;
  }
  int64_t count = writer->sharding->worker_count;
  Length least = {0, true}, most = {0, true};
  for (size_t i = 0; i < plan->lists.count; i++) {
    least = length_sum(least, length_of_shard(plan->lists.items[i].length, count, count - 1));
    most = length_sum(most, length_of_shard(plan->lists.items[i].length, count, 0));
  }
  write_imbalance(writer, "files", least, most);
}

static void note_remainders(Sharding *sharding, const FilePlan *plan) {
  for (size_t i = 0; i < plan->split.count; i++) {
    if (!stage_drops_remainder(&sharding->pipeline, plan->split.items[i])) continue;
    graph_note(sharding->graph, plan->split.items[i]->node, "each worker drops its own remainder");
    return;
  }
}

bool plan_report(Sharding *sharding, PlanReport report) {
  Context *context = sharding->graph->context;
  if (failed(context)) return false;
  Buffer fact = {.context = context};
  Writer writer = {sharding, {.out = &fact}, {.context = context}};
  json_begin_object(&writer.json, NULL);
  write_policy(&writer, report.policy);
  if (report.files && report.files->obstacle) write_obstacle(&writer, report.files);
  write_pinned(&writer);
  if (report.files && !report.files->obstacle) {
    write_files(&writer, report.files);
    write_file_shares(&writer, report.files);
    note_remainders(sharding, report.files);
  } else {
    write_even_split(&writer, "elements", report.element_count);
  }
  json_end_object(&writer.json);
  if (!failed(context))
    diagnostics_add(context, (Diagnostic){.severity = SEVERITY_FACT,
                                          .kind = STR("shard_plan"),
                                          .text = buffer_str(&fact)});
  buffer_free(&fact);
  buffer_free(&writer.line);
  return !failed(context);
}
