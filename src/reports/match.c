// Lists the places where a pattern matches, with what it captures there.
#include "script/match.h"

#include "base/json.h"
#include "reports/support/page.h"

typedef struct {
  ReportCall *call;
  Json json;
  Buffer spelling;
  size_t graph_index, count;
} Listing;

static Str spell_value(Listing *listing, Value value) {
  listing->spelling.size = 0;
  value_spell(&listing->spelling, value);
  return buffer_str(&listing->spelling);
}

// For any capture but a rest.
static Str spell_capture(Listing *listing, CaptureKind kind, const Binding *binding) {
  if (kind == CAPTURE_NODE) return binding->value.node->name;
  if (kind == CAPTURE_VALUE) return spell_value(listing, binding->value);
  listing->spelling.size = 0;
  attr_print(&listing->spelling, binding->attr);
  return buffer_str(&listing->spelling);
}

static bool is_shown(const Capture *capture, const Binding *binding) {
  return binding->is_bound && (capture->kind != CAPTURE_ATTR || attr_exists(binding->attr));
}

static void print_rest(Listing *listing, const Matcher *match, const Binding *rest) {
  Buffer *out = listing->call->out;
  size_t position = 0, count = 0;
  buffer_push(out, '[');
  for (Value value; (value = match_next_of_rest(match, rest, &position)).node;) {
    if (count++) buffer_append(out, STR(", "));
    buffer_append_printable(out, spell_value(listing, value));
  }
  buffer_push(out, ']');
}

static void print_roots(const Listing *listing, const Matcher *match) {
  const ReportCall *call = listing->call;
  for (size_t i = 0; i < match->query->root_count; i++) {
    const Node *root = match->roots[i].node;
    if (i) buffer_append(call->out, STR(", "));
    page_style(call, STYLE_HEADING);
    buffer_append_printable(call->out, root->name);
    page_style(call, STYLE_PLAIN);
    buffer_append(call->out, STR(" ("));
    buffer_append_printable(call->out, root->op->name);
    buffer_push(call->out, ')');
  }
  const Body *body = match->roots[0].node->body;
  if (body_is_function(body)) buffer_append(call->out, STR(" in function "));
  buffer_append_printable(call->out, body->name);
  if (call->documents[0]->graphs.count > 1)
    buffer_format(call->out, " in MetaGraph %zu", listing->graph_index);
}

static bool print_match(Matcher *match, void *data) {
  Listing *listing = data;
  Buffer *out = listing->call->out;
  print_roots(listing, match);
  for (size_t i = 0, shown = 0; i < match->query->capture_count; i++) {
    const Capture *capture = &match->query->captures[i];
    if (!is_shown(capture, &match->bindings[i])) continue;
    buffer_append(out, shown++ ? STR(", ") : STR(": "));
    buffer_append_printable(out, capture->name);
    buffer_append(out, STR(" = "));
    if (capture->kind == CAPTURE_REST)
      print_rest(listing, match, &match->bindings[i]);
    else
      buffer_append_printable(out, spell_capture(listing, capture->kind, &match->bindings[i]));
  }
  buffer_push(out, '\n');
  listing->count++;
  return true;
}

static void write_capture(Listing *listing, const Matcher *match, size_t index) {
  const Capture *capture = &match->query->captures[index];
  const Binding *binding = &match->bindings[index];
  if (!is_shown(capture, binding)) return;
  json_key(&listing->json, capture->name);
  if (capture->kind != CAPTURE_REST) {
    json_string(&listing->json, NULL, spell_capture(listing, capture->kind, binding));
    return;
  }
  json_begin_array(&listing->json, NULL);
  size_t position = 0;
  for (Value value; (value = match_next_of_rest(match, binding, &position)).node;)
    json_string(&listing->json, NULL, spell_value(listing, value));
  json_end_array(&listing->json);
}

static bool write_match(Matcher *match, void *data) {
  Listing *listing = data;
  Json *json = &listing->json;
  const Node *root = match->roots[0].node;
  json_begin_object(json, NULL);
  json_int(json, "graph", (int64_t)listing->graph_index);
  if (body_is_function(root->body)) json_string(json, "function", root->body->name);
  json_string(json, "node", root->name);
  json_string(json, "op", root->op->name);
  json_begin_array(json, "roots");
  for (size_t i = 0; i < match->query->root_count; i++)
    json_string(json, NULL, match->roots[i].node->name);
  json_end_array(json);
  json_begin_object(json, "captures");
  for (size_t i = 0; i < match->query->capture_count; i++) write_capture(listing, match, i);
  json_end_object(json);
  json_end_object(json);
  listing->count++;
  return true;
}

// As notes, so that standard output holds only matches.
static void note_misses(Graph *graph, Str misses) {
  while (misses.size) {
    Str line = str_split(&misses, '\n');
    graph_note(graph, NULL, "%.*s", (int)line.size, line.data);
  }
}

static void search(Listing *listing) {
  const ReportCall *call = listing->call;
  const Document *document = call->documents[0];
  Buffer misses = {.context = call->context};
  for (; listing->graph_index < document->graphs.count; listing->graph_index++)
    script_match(call->script, call->params[0].text, document->graphs.items[listing->graph_index],
                 call->as_json ? write_match : print_match, listing,
                 listing->graph_index ? NULL : &misses);
  if (listing->count == 0 && misses.size && !failed(call->context))
    note_misses(document->graphs.items[0], buffer_str(&misses));
  buffer_free(&misses);
}

static bool run(ReportCall *call) {
  Listing listing = {.call = call, .json.out = call->out, .spelling.context = call->context};
  if (call->as_json) {
    json_begin_object(&listing.json, NULL);
    json_begin_array(&listing.json, "matches");
  }
  search(&listing);
  if (call->as_json) {
    json_end_array(&listing.json);
    json_end_object(&listing.json);
    buffer_push(call->out, '\n');
  }
  buffer_free(&listing.spelling);
  call->is_negative = listing.count == 0;
  return !failed(call->context);
}

static const ParamSpec params[] = {
    {.name = "pattern",
     .type = PARAM_STRING,
     .doc = "A Lua pattern, with ops and graft's functions in scope."},
};

const Report report_match = {
    .name = "match",
    .params = params,
    .param_count = COUNT_OF(params),
    .fewest_documents = 1,
    .most_documents = 1,
    .run = run,
};
