#include "rewrite/pattern.h"

enum { NOT_CAPTURED = -1 };

static size_t larger(size_t a, size_t b) {
  return a > b ? a : b;
}

static bool captures_here(const Pattern *pattern, int capture) {
  for (const Condition *condition = pattern->conditions; condition; condition = condition->next)
    if ((condition->kind == CONDITION_CAPTURE_VALUE || condition->kind == CONDITION_CAPTURE_NODE) &&
        condition->capture == capture)
      return true;
  return false;
}

// How far below the pattern's top the capture lies at most, if every match has it.
static int capture_depth(const Pattern *pattern, int capture) {
  if (captures_here(pattern, capture)) return 0;
  int result = NOT_CAPTURED;
  for (size_t i = 0; i < pattern->part_count; i++) {
    int depth = capture_depth(&pattern->parts[i], capture);
    if (pattern->kind == PATTERN_CHOICE) {
      if (depth == NOT_CAPTURED) return NOT_CAPTURED;
      if (depth > result) result = depth;
    } else if (depth != NOT_CAPTURED && (result == NOT_CAPTURED || depth + 1 < result)) {
      result = depth + 1;
    }
  }
  return result;
}

static bool link_root(Context *context, Query *query, size_t root) {
  RootLink *link = &query->links[root];
  link->capture = NO_CAPTURE;
  for (int capture = 0; capture < (int)query->capture_count; capture++) {
    int depth = capture_depth(&query->roots[root], capture);
    if (depth == NOT_CAPTURED || (link->capture != NO_CAPTURE && (size_t)depth >= link->depth))
      continue;
    for (size_t earlier = 0; earlier < root; earlier++)
      if (capture_depth(&query->roots[earlier], capture) != NOT_CAPTURED)
        *link = (RootLink){capture, (size_t)depth};
  }
  return link->capture != NO_CAPTURE ||
         fail(context, STATUS_FAILED,
              "root %zu of the pattern shares no capture with an earlier one", root + 1);
}

bool op_may_take_inputs(const Op *op, size_t count, bool has_rest) {
  if (!op->def) return true;
  for (size_t i = 0; i < op->def->input_count; i++)
    if (op_arg_is_list(&op->def->inputs[i])) return true;
  return has_rest ? count <= op->def->input_count : count == op->def->input_count;
}

static bool check_input_count(Context *context, const Pattern *pattern) {
  if (pattern->op_count == 0) return true;
  size_t given = pattern->part_count - (pattern->rest != NULL);
  for (size_t i = 0; i < pattern->op_count; i++)
    if (op_may_take_inputs(pattern->ops[i], given, pattern->rest)) return true;
  const OpDef *def = pattern->ops[0]->def;
  return fail(context, STATUS_FAILED, "%s takes %u input%s, but the pattern gives it %zu%s",
              def->name.data, def->input_count, plural(def->input_count), given,
              given < def->input_count ? "; graft.rest stands for the others" : "");
}

static bool order_inputs(Arena *arena, Pattern *pattern) {
  pattern->order = ARENA_NEW(arena, const Pattern *, pattern->part_count);
  if (!pattern->order) return false;
  const Pattern **next = pattern->order, *end = pattern->parts + pattern->part_count;
  for (const Pattern *part = pattern->parts; part < end; part++) {
    if (part->kind == PATTERN_REST && pattern->rest)
      return fail(arena->context, STATUS_FAILED, "an op's inputs can hold only one graft.rest");
    if (part->kind == PATTERN_REST)
      pattern->rest = part;
    else if (part->kind != PATTERN_VALUE)
      *next++ = part;
  }
  for (const Pattern *part = pattern->parts; part < end; part++)
    if (part->kind == PATTERN_VALUE) *next++ = part;
  return check_input_count(arena->context, pattern);
}

static bool looks_at_node(const Pattern *pattern) {
  for (const Condition *condition = pattern->conditions; condition; condition = condition->next)
    if (condition->kind != CONDITION_CAPTURE_VALUE) return true;
  return pattern->kind == PATTERN_OP;
}

static bool prepare(Arena *arena, Query *query, Pattern *pattern, size_t depth) {
  pattern->index = query->size++;
  if (looks_at_node(pattern)) query->depth = larger(query->depth, depth);
  for (size_t i = 0; i < pattern->part_count; i++)
    if (!prepare(arena, query, &pattern->parts[i], depth + (pattern->kind == PATTERN_OP)))
      return false;
  return pattern->kind != PATTERN_OP || pattern->part_count == 0 || order_inputs(arena, pattern);
}

bool query_prepare(Arena *arena, Query *query) {
  query->links = ARENA_NEW(arena, RootLink, query->root_count);
  for (size_t i = 0; query->links && i < query->root_count; i++)
    if (!prepare(arena, query, &query->roots[i], 0) || (i && !link_root(arena->context, query, i)))
      return false;
  return query->links != NULL;
}

int query_find_capture(const Query *query, Str name) {
  for (size_t i = 0; i < query->capture_count; i++)
    if (str_equal(query->captures[i].name, name)) return (int)i;
  return NO_CAPTURE;
}

static const Op *captured_op(const Pattern *pattern, int capture, bool is_captured) {
  is_captured = is_captured || captures_here(pattern, capture);
  if (is_captured && pattern->op_count) return pattern->ops[0];
  const Op *op = NULL;
  for (size_t i = 0; i < pattern->part_count && !op; i++)
    op = captured_op(&pattern->parts[i], capture, is_captured && pattern->kind == PATTERN_CHOICE);
  return op;
}

const Op *query_captured_op(const Query *query, int capture) {
  const Op *op = NULL;
  for (size_t i = 0; i < query->root_count && !op; i++)
    op = captured_op(&query->roots[i], capture, false);
  return op;
}

Op *graph_known_op(Graph *graph, Str name) {
  Op *op = graph_find_op(graph, name);
  if (op || !(registry_find(graph->registry, name) || graph_function(graph, name))) return op;
  return graph_op(graph, name);
}

Suggestion graph_suggest_op(const Graph *graph, Str name) {
  Suggestion suggestion = {.wanted = name};
  for (size_t i = 0; i < graph->ops.entries.count; i++)
    suggestion_offer(&suggestion, graph->ops.entries.items[i].key);
  registry_suggest(graph->registry, &suggestion);
  return suggestion;
}

const Op *pattern_first_op(const Pattern *pattern) {
  return captured_op(pattern, NO_CAPTURE, true);
}

bool op_may_have_output(const Op *op, int32_t port) {
  if (!op->def || (uint32_t)port < op->def->output_count) return true;
  for (size_t i = 0; i < op->def->output_count; i++)
    if (op_arg_is_list(&op->def->outputs[i])) return true;
  return false;
}

bool pattern_admits(const Pattern *pattern, const Op *op) {
  if (pattern->kind == PATTERN_CONSTANT) return str_is(op->name, "Const");
  if (pattern->kind == PATTERN_CHOICE) {
    for (size_t i = 0; i < pattern->part_count; i++)
      if (pattern_admits(&pattern->parts[i], op)) return true;
    return false;
  }
  for (size_t i = 0; i < pattern->op_count; i++)
    if (pattern->ops[i] == op) return true;
  return pattern->op_count == 0;
}

static bool has_ops_for(const Graph *graph, const Pattern *pattern) {
  if (pattern->kind == PATTERN_CONSTANT) return graph_has_op(graph, "Const");
  size_t node_count = 0, possible_parts = 0;
  for (size_t i = 0; i < pattern->op_count; i++) node_count += pattern->ops[i]->node_count;
  if (pattern->op_count && node_count == 0) return false;
  for (size_t i = 0; i < pattern->part_count; i++)
    possible_parts += has_ops_for(graph, &pattern->parts[i]);
  return possible_parts >= (pattern->kind == PATTERN_CHOICE ? 1 : pattern->part_count);
}

bool graph_has_ops_for(const Graph *graph, const Query *query) {
  for (size_t i = 0; i < query->root_count; i++)
    if (!has_ops_for(graph, &query->roots[i])) return false;
  return true;
}

void pattern_print_ops(Buffer *out, const Pattern *pattern) {
  size_t count = pattern->kind == PATTERN_CHOICE ? pattern->part_count : pattern->op_count;
  if (count == 0)
    buffer_format(out, "%s", pattern->kind == PATTERN_CONSTANT ? "a constant" : "any op");
  for (size_t i = 0; i < count; i++) {
    if (i) buffer_append(out, STR(" or "));
    if (pattern->kind == PATTERN_CHOICE)
      pattern_print_ops(out, &pattern->parts[i]);
    else
      buffer_append_printable(out, pattern->ops[i]->name);
  }
}
