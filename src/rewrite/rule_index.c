#include "rewrite/rule_index.h"

static uint32_t required_input_ops(const Pattern *root, const Op *constant) {
  uint32_t bits = 0;
  for (size_t i = 0; root->kind == PATTERN_OP && i < root->part_count; i++) {
    const Pattern *part = &root->parts[i];
    if (part->kind == PATTERN_CONSTANT) bits |= op_bit(constant);
    if (part->op_count == 1) bits |= op_bit(part->ops[0]);
  }
  return bits;
}

// A NULL `op` stands for one that no pattern names.
static bool list_candidates(RuleIndex *index, Candidates *list, const Candidates *all,
                            const Op *op) {
  static const Op other;
  Candidate *items = NULL;
  for (size_t i = 0; i < all->count; i++) {
    if (!pattern_admits(index->rules[all->items[i].rule].query.roots, op ? op : &other)) continue;
    if (!items && !(items = ARENA_NEW(&index->arena, Candidate, all->count - i))) return false;
    items[list->count++] = all->items[i];
  }
  list->items = items;
  return true;
}

bool rule_index_build(RuleIndex *index) {
  Graph *graph = index->graph;
  const Op *constant = graph_op(graph, STR("Const"));
  arena_reset(&index->arena);
  index->op_count = graph->ops.entries.count;
  index->by_op = ARENA_NEW(&index->arena, Candidates, index->op_count + 1);
  index->is_awaited = ARENA_NEW(&index->arena, bool, index->op_count);
  Candidate *possible = ARENA_NEW(&index->arena, Candidate, index->rule_count);
  if (failed(graph->context)) return false;

  Candidates all = {possible, 0};
  for (uint32_t i = 0; i < index->rule_count; i++) {
    const Query *query = &index->rules[i].query;
    if (graph_has_ops_for(graph, query))
      possible[all.count++] = (Candidate){i, required_input_ops(query->roots, constant)};
  }
  index->indexed_count = all.count;
  for (size_t i = 0; i < index->op_count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer;
    index->is_awaited[op->id] = op->node_count == 0 && all.count < index->rule_count;
    if (!list_candidates(index, &index->by_op[op->id], &all, op)) return false;
  }
  return list_candidates(index, &index->by_op[index->op_count], &all, NULL);
}
