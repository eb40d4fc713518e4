// Individualization and refinement. Nodes are ranked by their ops and then by their neighbours'
// ranks. While some are tied, each of them is tried in front. Every way of breaking the ties spells
// the graph out, and the least spelling is the form. Hashes only steer the search, so a collision
// costs time but never merges two shapes.
#include "reports/census/canonical.h"

#include <stdlib.h>

enum { STEPS_PER_SPELLING = 8 };

// A node's rank is the number of nodes ahead of it, so tied nodes share one.
typedef struct {
  uint8_t of[MAX_CENSUS_SIZE];
} Ranks;

// The node that was put in front at each depth.
typedef struct {
  uint8_t at[MAX_CENSUS_SIZE];
} Path;

typedef struct {
  Arena *scratch;
  Census *census;
  Subgraph graph;
  Path path;
  Map spellings; // Each leads to the Path that gave it.
  Str least;
} Search;

static uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t mixed = (a ^ (b + 0x9E3779B97F4A7C15U)) * 0xFF51AFD7ED558CCDU;
  return (mixed ^ mixed >> 29) * 0xC4CEB9FE1A85EC53U;
}

// Breaks ties by `keys`. Returns whether it broke any.
static bool split_ties(const Search *search, Ranks *ranks, const uint64_t *keys) {
  size_t count = search->graph.node_count;
  Ranks old = *ranks;
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < count; j++) ranks->of[i] += old.of[j] == old.of[i] && keys[j] < keys[i];
  search->census->work += count * count / 4;
  return memcmp(&old, ranks, count) != 0;
}

static void refine(const Search *search, Ranks *ranks) {
  const Subgraph *graph = &search->graph;
  uint64_t keys[MAX_CENSUS_SIZE] = {0};
  do {
    memset(keys, 0, graph->node_count * sizeof *keys);
    for (const Link *link = graph->links; link < graph->links + graph->link_count; link++) {
      uint64_t ports = mix((uint32_t)link->output, (uint64_t)link->input << 32);
      keys[link->to] += mix(ports, ranks->of[link->from]);
      keys[link->from] += mix(~ports, ranks->of[link->to]);
    }
    search->census->work += graph->link_count;
  } while (split_ties(search, ranks, keys));
}

// The least rank that several nodes share; the number of nodes when there is none.
static size_t first_tie(const Ranks *ranks, size_t count) {
  uint64_t taken = 0;
  size_t least = count;
  for (size_t i = 0; i < count; i++) {
    uint64_t bit = (uint64_t)1 << ranks->of[i];
    if ((taken & bit) && ranks->of[i] < least) least = ranks->of[i];
    taken |= bit;
  }
  return least;
}

static int compare_links(const void *a, const void *b) {
  return memcmp(a, b, sizeof(Link));
}

static void sort_links(Link *links, size_t count) {
  enum { FEW = 8 }; // For these, calling qsort would take longer than sorting.
  if (count > FEW) qsort(links, count, sizeof *links, compare_links);
  for (size_t i = 1; count <= FEW && i < count; i++) {
    Link link = links[i];
    size_t place = i;
    for (; place && compare_links(&link, &links[place - 1]) < 0; place--)
      links[place] = links[place - 1];
    links[place] = link;
  }
}

static Str spell(const Search *search, const Ranks *ranks) {
  const Subgraph *graph = &search->graph;
  size_t size = graph->node_count * sizeof(uint32_t) + graph->link_count * sizeof(Link);
  uint32_t *ops = arena_alloc(search->scratch, size);
  if (!ops) return (Str){0};
  Link *links = (Link *)(ops + graph->node_count);
  for (size_t i = 0; i < graph->node_count; i++) ops[ranks->of[i]] = graph->ops[i];
  for (size_t i = 0; i < graph->link_count; i++) {
    Link link = graph->links[i];
    links[i] = (Link){ranks->of[link.from], ranks->of[link.to], link.output, link.input};
  }
  sort_links(links, graph->link_count);
  search->census->work += STEPS_PER_SPELLING * (graph->link_count + 1);
  return (Str){(const char *)ops, size};
}

// A spelling that came before shows a symmetry: all that lies below the choice at which the two
// paths part has been seen. Returns the depth at which to go on.
static size_t reach_leaf(Search *search, const Ranks *ranks, size_t depth) {
  Str spelling = spell(search, ranks);
  if (!spelling.data) return 0;
  if (!search->least.data || str_compare(spelling, search->least) < 0) search->least = spelling;
  if (depth == 0) return 0;
  MapEntry *entry = map_entry(search->scratch->context, &search->spellings, spelling);
  if (!entry) return 0;
  const Path *earlier = entry->pointer;
  if (!earlier) {
    entry->pointer = arena_alloc(search->scratch, sizeof(Path));
    if (entry->pointer) *(Path *)entry->pointer = search->path;
    return depth;
  }
  size_t shared = 0;
  while (shared < depth && earlier->at[shared] == search->path.at[shared]) shared++;
  return shared;
}

static bool must_stop(const Search *search) {
  return search->census->work > search->census->work_limit || !keep_going(search->scratch->context);
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static size_t descend(Search *search, Ranks ranks, size_t depth) {
  size_t count = search->graph.node_count;
  if (first_tie(&ranks, count) < count) refine(search, &ranks);
  size_t tie = first_tie(&ranks, count);
  if (tie == count) return reach_leaf(search, &ranks, depth);
  for (size_t chosen = 0; chosen < count && !must_stop(search); chosen++) {
    if (ranks.of[chosen] != tie) continue;
    Ranks split = ranks;
    for (size_t i = 0; i < count; i++) split.of[i] += ranks.of[i] == tie && i != chosen;
    search->path.at[depth] = (uint8_t)chosen;
    size_t resume_at = descend(search, split, depth + 1);
    if (resume_at < depth) return resume_at;
  }
  return depth;
}

Str canonical_form(Arena *scratch, Census *census, Subgraph subgraph) {
  Search search = {.scratch = scratch, .census = census, .graph = subgraph};
  Ranks ranks = {0};
  uint64_t ops[MAX_CENSUS_SIZE] = {0};
  for (size_t i = 0; i < subgraph.node_count; i++) ops[i] = subgraph.ops[i];
  split_ties(&search, &ranks, ops);
  descend(&search, ranks, 0);
  map_free(scratch->context, &search.spellings);
  return must_stop(&search) ? (Str){0} : search.least;
}
