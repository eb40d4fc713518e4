#include "rewrite/explain.h"

typedef struct {
  const Node *node;
  Miss miss;
  const char *refusal; // When the whole pattern matched.
} NearMiss;

typedef struct {
  NearMiss closest[LISTED_MISSES];
  size_t count;
} Misses;

static Str key_of(const Node *node) {
  return RAW_BYTES(node->id);
}

Place place_of(const Node *node) {
  return (Place){node->body->name, node->name};
}

bool log_firing(RuleLog *log, Arena *arena, const Node *node, Place place) {
  if (log->firing_count < LISTED_FIRINGS) log->firings[log->firing_count] = place;
  log->firing_count++;
  return !node_is_live(node) || map_put(arena->context, &log->verdicts, key_of(node), NULL);
}

bool log_refusal(RuleLog *log, Arena *arena, const Node *node, Str reason) {
  const char *copy = arena_copy(arena, reason).data;
  return copy && map_put(arena->context, &log->verdicts, key_of(node), (void *)copy);
}

void log_free(RuleLog *log, Context *context) {
  map_free(context, &log->verdicts);
}

static size_t closeness(const NearMiss *near) {
  return near->refusal ? SIZE_MAX : near->miss.progress;
}

static void rank_miss(Misses *misses, NearMiss near) {
  size_t at = misses->count < LISTED_MISSES ? misses->count : LISTED_MISSES;
  for (; at > 0 && closeness(&near) > closeness(&misses->closest[at - 1]); at--)
    if (at < LISTED_MISSES) misses->closest[at] = misses->closest[at - 1];
  if (at < LISTED_MISSES) misses->closest[at] = near;
  misses->count++;
}

static bool accept_any(Matcher *match, void *data) {
  (void)match, (void)data;
  return true;
}

static void consider_node(Misses *misses, const RuleLog *log, Matcher *matcher, Node *node) {
  const MapEntry *verdict = map_find(&log->verdicts, key_of(node));
  if (verdict && !verdict->pointer) return;
  NearMiss near = {.node = node};
  matcher->miss = &near.miss;
  bool matches = matcher_run(matcher, node, accept_any, NULL);
  matcher->miss = NULL;
  if (matches && verdict) near.refusal = verdict->pointer;
  if (near.refusal || (!matches && near.miss.kind != MISS_NONE)) rank_miss(misses, near);
}

static Misses find_misses(const RuleLog *log, Graph *graph, Matcher *matcher) {
  Misses misses = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (pattern_admits(matcher->query->roots, node->op) && keep_going(graph->context))
        consider_node(&misses, log, matcher, node);
  return misses;
}

// The two forms of one explanation.
typedef struct {
  Buffer text, reason;
  Json json;
} Writer;

static void write_place(Writer *writer, Place place) {
  buffer_format(&writer->text, "%s", QUOTED(place.node));
  json_string(&writer->json, "node", place.node);
  if (place.function.size == 0) return;
  buffer_format(&writer->text, " in function %s", QUOTED(place.function));
  json_string(&writer->json, "function", place.function);
}

static void write_firings(Writer *writer, const RuleLog *log) {
  json_begin_array(&writer->json, "firings");
  for (size_t i = 0; i < log->firing_count && i < LISTED_FIRINGS; i++) {
    buffer_append(&writer->text, i ? STR(", ") : STR("fired at "));
    json_begin_object(&writer->json, NULL);
    write_place(writer, log->firings[i]);
    json_end_object(&writer->json);
  }
  if (log->firing_count > LISTED_FIRINGS)
    buffer_format(&writer->text, " and %zu more", log->firing_count - LISTED_FIRINGS);
  if (log->firing_count) buffer_push(&writer->text, '\n');
  json_end_array(&writer->json);
}

static void write_miss(Writer *writer, const Matcher *matcher, const NearMiss *near) {
  writer->reason.size = 0;
  if (near->refusal)
    buffer_append(&writer->reason, str_from(near->refusal));
  else
    miss_print(&writer->reason, matcher, &near->miss);
  buffer_append(&writer->text, STR("missed at "));
  json_begin_object(&writer->json, NULL);
  write_place(writer, place_of(near->node));
  json_string(&writer->json, "stopped_at",
              (near->refusal ? near->node : near->miss.value.node)->name);
  json_string(&writer->json, "reason", buffer_str(&writer->reason));
  json_end_object(&writer->json);
  buffer_append(&writer->text, STR(": "));
  buffer_append_printable(&writer->text, buffer_str(&writer->reason));
  buffer_push(&writer->text, '\n');
}

static void write_misses(Writer *writer, const Matcher *matcher, const Misses *misses) {
  json_int(&writer->json, "missed", (int64_t)misses->count);
  json_begin_array(&writer->json, "misses");
  for (size_t i = 0; i < misses->count && i < LISTED_MISSES; i++)
    write_miss(writer, matcher, &misses->closest[i]);
  json_end_array(&writer->json);
  if (misses->count > LISTED_MISSES)
    buffer_format(&writer->text, "missed at %zu more, none closer\n",
                  misses->count - LISTED_MISSES);
}

// Names another version of the op too, since Add for AddV2 is the usual reason.
static void write_absence(Writer *writer, const Graph *graph, const Pattern *root) {
  writer->reason.size = 0;
  buffer_append(&writer->reason, STR("no node is "));
  pattern_print_ops(&writer->reason, root);
  for (size_t i = 0; root->op_count && i < graph->ops.entries.count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer, *wanted = root->ops[0];
    if (op->node_count &&
        (op_is_version_of(op->name, wanted->name) || op_is_version_of(wanted->name, op->name))) {
      buffer_format(&writer->reason, ", but the graph has %s (graft.any_version matches both)",
                    QUOTED(op->name));
      break;
    }
  }
  json_string(&writer->json, "reason", buffer_str(&writer->reason));
  buffer_append(&writer->text, buffer_str(&writer->reason));
  buffer_push(&writer->text, '\n');
}

bool log_explain(const RuleLog *log, Arena *arena, Graph *graph, Matcher *matcher,
                 RuleOutcome *outcome) {
  Misses misses = find_misses(log, graph, matcher);
  Buffer empty = {.context = graph->context}, json = empty;
  Writer writer = {empty, empty, {.out = &json}};
  json_begin_object(&writer.json, NULL);
  write_firings(&writer, log);
  write_misses(&writer, matcher, &misses);
  if (log->firing_count + misses.count == 0) write_absence(&writer, graph, matcher->query->roots);
  json_end_object(&writer.json);

  outcome->explanation = arena_copy(arena, buffer_str(&writer.text));
  outcome->explanation_json = arena_copy(arena, buffer_str(&json));
  buffer_free(&writer.text);
  buffer_free(&writer.reason);
  buffer_free(&json);
  return !failed(graph->context);
}
