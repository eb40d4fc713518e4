#include "data/sharding/plan_report.h"

#include "base/diagnostics.h"
#include "data/sharding/counts.h"

#include <inttypes.h>
#include <stdio.h>

// Notes stay short. The fact has everything.
enum { NAMES_IN_NOTE = 3, WORKERS_IN_NOTES = 4, MOST_SHARES_LISTED = 1 << 20 };

typedef struct {
  Sharding *sharding;
  const Plan *plan;
  Json json;
  Buffer line;
} Writer;

static void end_note(Writer *writer) {
  if (!failed(writer->line.context))
    graph_note(writer->sharding->pipeline.graph, NULL, "%.*s", (int)writer->line.size,
               writer->line.data);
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
  const Plan *plan = writer->plan;
  const NodeList *shards = &writer->sharding->shards;
  json_string(&writer->json, "policy", str_from(policy));
  json_int(&writer->json, "num_workers", plan->worker_count);
  json_int(&writer->json, "index", plan->index);
  write_nodes(writer, "shards", shards);
  buffer_format(&writer->line, "policy %s for worker %" PRId64 " of %" PRId64 "%s", policy,
                plan->index, plan->worker_count,
                shards->count ? ", split at " : ": nothing to share out");
  list_nodes(&writer->line, shards);
  end_note(writer);
}

static void write_obstacle(Writer *writer, const Split *split) {
  const Stage *obstacle = split->origin->stage;
  json_begin_object(&writer->json, "file_ruled_out_by");
  write_node(&writer->json, obstacle->node);
  json_string(&writer->json, "reason", str_from(split_reason(split)));
  json_end_object(&writer->json);
  if (split->kind == SPLIT_ROWS || (split->route == split->origin && !obstacle->may_fail)) return;
  buffer_format(&writer->line, "every worker reads everything, since %s %s", LABEL(obstacle->node),
                split_reason(split));
  end_note(writer);
}

static void write_pinned(Writer *writer) {
  const Sharding *sharding = writer->sharding;
  write_nodes(writer, "pinned", &sharding->pinned);
  if (sharding->pinned.count == 0) return;
  const Param *seed = &sharding->params[SHARD_SEED];
  if (seed->is_set) json_int(&writer->json, "seed", seed->integer);
  buffer_format(&writer->line, "every worker now gets the same order from ");
  list_nodes(&writer->line, &sharding->pinned);
  end_note(writer);
}

static int64_t total_share(const Plan *plan, int64_t worker) {
  int64_t total = 0;
  for (size_t i = 0; i < plan->splits.count; i++)
    if (__builtin_add_overflow(total, split_share(plan, &plan->splits.items[i], worker), &total))
      return INT64_MAX;
  return total;
}

static bool shares_are_known(const Plan *plan) {
  for (size_t i = 0; i < plan->splits.count; i++)
    if (!length_is_known(plan->splits.items[i].count)) return false;
  return plan->splits.count &&
         plan->worker_count <= (int64_t)(MOST_SHARES_LISTED / plan->splits.count);
}

// Not so when a function makes other names of them.
static bool lists_names(const Split *split) {
  if (split->kind != SPLIT_ROWS || !table_names(split->table)) return false;
  for (const Route *route = split->route; route->names_files; route = route->below)
    if (route->stage->function) return false;
  return true;
}

static void write_files_of(Writer *writer, int64_t worker) {
  const Plan *plan = writer->plan;
  size_t listed = 0, count = (size_t)total_share(plan, worker);
  bool is_noted = plan->worker_count <= WORKERS_IN_NOTES || worker == plan->index;
  if (is_noted)
    buffer_format(&writer->line, "worker %" PRId64 " reads %s", worker, count ? "" : "nothing");
  json_begin_array(&writer->json, NULL);
  for (size_t i = 0; i < plan->splits.count; i++) {
    const Split *split = &plan->splits.items[i];
    const int64_t *order = split_order(plan, split);
    for (int64_t j = 0, share = split_share(plan, split, worker); order && j < share; j++) {
      Str name =
          tensor_string(table_names(split->table), order[split_rank(plan, split, worker, j)]);
      json_string(&writer->json, NULL, name);
      if (is_noted) list_name(&writer->line, name, listed++, count);
    }
  }
  json_end_array(&writer->json);
  if (is_noted) end_note(writer);
}

static void write_files(Writer *writer) {
  const Plan *plan = writer->plan;
  for (size_t i = 0; i < plan->splits.count; i++)
    if (!lists_names(&plan->splits.items[i])) return;
  int64_t end = plan->worker_count;
  while (end > 0 && total_share(plan, end - 1) == 0) end--;
  json_begin_array(&writer->json, "files");
  for (int64_t worker = 0; worker < end && keep_going(writer->line.context); worker++)
    write_files_of(writer, worker);
  json_end_array(&writer->json);
}

static void write_imbalance(Writer *writer, const char *unit) {
  int64_t least = INT64_MAX, most = 0;
  for (int64_t worker = 0; worker < writer->plan->worker_count; worker++) {
    int64_t share = total_share(writer->plan, worker);
    if (share < least) least = share;
    if (share > most) most = share;
  }
  if (least == most) return;
  json_begin_object(&writer->json, "imbalance");
  json_string(&writer->json, "unit", str_from(unit));
  json_int(&writer->json, "least", least);
  json_int(&writer->json, "most", most);
  json_end_object(&writer->json);
  buffer_format(&writer->line, "the shares are uneven: from %" PRId64 " to %" PRId64 " %s a worker",
                least, most, unit);
  end_note(writer);
}

static void write_sizes(Writer *writer) {
  const Sharding *sharding = writer->sharding;
  Json *json = &writer->json;
  json_bool(json, "endless", length_is_endless(vec_last(&sharding->pipeline.order)->length));
  if (sharding->batch_size) {
    json_begin_object(json, "batch");
    json_int(json, "size", sharding->batch_size);
    json_int(json, "share_size", sharding->share_batch_size);
    json_bool(json, "drop_remainder", sharding->drops_remainder);
    json_end_object(json);
  }
  const int64_t *counts = plan_count_records(writer->plan);
  if (!counts) return;
  int64_t total = 0;
  json_begin_object(json, "records");
  json_begin_array(json, "shares");
  for (int64_t worker = 0; worker < writer->plan->worker_count; worker++) {
    json_int(json, NULL, counts[worker]);
    total += counts[worker];
  }
  json_end_array(json);
  json_int(json, "total", total);
  json_end_object(json);
}

static void write_fingerprint(Json *json, const Fingerprint *fingerprint) {
  json_begin_object(json, "fingerprint");
  for (int i = 0; i < PART_COUNT; i++) {
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, fingerprint->parts[i]);
    json_string(json, fingerprint_part_names[i], str_from(digits));
  }
  json_end_object(json);
}

bool plan_report(Sharding *sharding, const Fingerprint *fingerprint) {
  const Plan *plan = &sharding->plan;
  Context *context = plan->pipeline->context;
  Buffer fact = {.context = context};
  Writer writer = {sharding, plan, {.out = &fact}, {.context = context}};
  const Split *by_data = plan_split_by_data(plan);
  json_begin_object(&writer.json, NULL);
  write_policy(&writer, plan->policy == POLICY_HINT ? "HINT" : by_data ? "DATA" : "FILE");
  if (by_data && plan->policy == POLICY_AUTO && plan->worker_count > 1)
    write_obstacle(&writer, by_data);
  write_pinned(&writer);
  if (shares_are_known(plan)) {
    if (!by_data) write_files(&writer);
    write_imbalance(&writer, by_data ? "elements" : "files");
  }
  write_sizes(&writer);
  write_fingerprint(&writer.json, fingerprint);
  json_end_object(&writer.json);
  if (!failed(context))
    diagnostics_add(context, (Diagnostic){.severity = SEVERITY_FACT,
                                          .kind = STR("shard_plan"),
                                          .text = buffer_str(&fact)});
  buffer_free(&fact);
  buffer_free(&writer.line);
  return !failed(context);
}
