// Grows each subgraph from its first node. At every stage the neighbours are tried in turn, and one
// that has had its turn is shut out of the later ones, so no subgraph is reached twice and none has
// to be remembered.
#include "reports/census/census.h"

#include "reports/census/canonical.h"
#include "reports/census/network.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  STEPS_BETWEEN_CHECKS = 1 << 21,
  STEPS_PER_SHAPE = 1000, // So that the work limit bounds the memory too.
  SPARE_SPELLINGS = 4096,
  SPELLINGS_PER_SHAPE = 8,
  RECENT_BITS = 9,
  TIES_PER_SEARCH = 4, // Looking at so many costs as much as one search.
};

typedef enum { UNSEEN, CANDIDATE, SHUT_OUT } Standing;

typedef struct {
  Census *census;
  Graph *graph;
  Network network;
  struct Place {
    uint32_t op;
    uint8_t standing;
    bool is_member;
    uint8_t position; // Among the members.
  } * places;         // By node id.
  VEC(uint32_t) candidates;

  uint32_t members[MAX_CENSUS_SIZE];
  size_t member_count;
  // The subgraph as it was grown: an op for each of census->size nodes, then the links.
  Buffer spelling;
  uint32_t digest;       // A rough hash of it, which grows with it.
  VEC(uint32_t) bundles; // Those that its links bring along, and that it may not hold yet.

  Map forms; // From a canonical form to its shape's position, from 1.
  // The same for recent spellings, which saves finding the form of most subgraphs.
  Map known;
  MapEntry recent[1 << RECENT_BITS]; // Entries of `known` by digest, which saves hashing most.
  Arena known_keys, scratch;

  size_t roots_done, root_count;
  uint64_t next_check;
} Walk;

static bool fail_at_limit(const Walk *walk) {
  const Census *census = walk->census;
  return fail(walk->graph->context, STATUS_LIMIT,
              "the census reached its work limit of %" PRIu64 " steps after %" PRIu64
              " subgraphs of %zu nodes; lower --size or raise --limit",
              census->work_limit, census->total, census->size);
}

static bool check_work(Walk *walk) {
  Census *census = walk->census;
  if (census->work > census->work_limit) return fail_at_limit(walk);
  walk->next_check = census->work + STEPS_BETWEEN_CHECKS;
  if (walk->next_check > census->work_limit) walk->next_check = census->work_limit;
  if (census->on_progress && census->work >= STEPS_BETWEEN_CHECKS) {
    double by_roots = (double)walk->roots_done / (double)walk->root_count;
    double by_work = (double)census->work / (double)census->work_limit;
    census->on_progress(census->progress_data, by_roots > by_work ? by_roots : by_work);
  }
  return check_interrupts(walk->graph->context);
}

static bool may_go_on(Walk *walk) {
  return !failed(walk->graph->context) &&
         (walk->census->work <= walk->next_check || check_work(walk));
}

// The position of the subgraph's shape from 1, which it adds if it is new; 0 on failure.
static int64_t find_shape(Walk *walk) {
  Census *census = walk->census;
  Context *context = walk->graph->context;
  const uint32_t *ops = (const uint32_t *)walk->spelling.data;
  size_t link_count = (walk->spelling.size - census->size * sizeof *ops) / sizeof(Link);
  arena_reset(&walk->scratch);
  Str form =
      canonical_form(&walk->scratch, census,
                     (Subgraph){ops, (const Link *)(ops + census->size), census->size, link_count});
  if (!form.data) return fail_at_limit(walk);
  const MapEntry *found = map_find(&walk->forms, form);
  if (found) return found->number;

  form = arena_copy(&census->arena, form);
  Node **example = ARENA_NEW(&census->arena, Node *, census->size);
  MapEntry *entry = failed(context) ? NULL : map_entry(context, &walk->forms, form);
  if (!entry || !vec_push(context, &census->shapes,
                          (CensusShape){0, link_count, census->shapes.count, example}))
    return 0;
  for (size_t i = 0; i < census->size; i++)
    example[i] = graph_node_by_id(walk->graph, walk->members[i]);
  census->work += STEPS_PER_SHAPE;
  return entry->number = (int64_t)census->shapes.count;
}

static void remember_spelling(Walk *walk, int64_t shape) {
  Context *context = walk->graph->context;
  if (walk->known.entries.count >=
      SPARE_SPELLINGS + SPELLINGS_PER_SHAPE * walk->census->shapes.count) {
    map_free(context, &walk->known);
    memset(walk->recent, 0, sizeof walk->recent);
    arena_reset(&walk->known_keys);
  }
  Str key = arena_copy(&walk->known_keys, buffer_str(&walk->spelling));
  MapEntry *entry = key.data ? map_entry(context, &walk->known, key) : NULL;
  if (entry) entry->number = shape;
}

static void count_subgraph(Walk *walk) {
  if (failed(walk->graph->context)) return;
  Str spelling = buffer_str(&walk->spelling);
  MapEntry *recent = &walk->recent[walk->digest >> (32 - RECENT_BITS)];
  const MapEntry *known =
      str_equal(recent->key, spelling) ? recent : map_find(&walk->known, spelling);
  if (known) *recent = *known;
  int64_t shape = known ? known->number : find_shape(walk);
  if (shape == 0) return;
  if (!known) remember_spelling(walk, shape);
  walk->census->shapes.items[shape - 1].count++;
  walk->census->total++;
}

static const Tie *first_tie_to(const Tie *tie, const Tie *end, uint32_t other) {
  for (size_t count = (size_t)(end - tie); count > 0;) {
    size_t half = count / 2;
    bool is_before = tie[half].other < other;
    tie += is_before ? half + 1 : 0;
    count = is_before ? count - half - 1 : half;
  }
  return tie;
}

static void add_to_digest(Walk *walk, uint32_t part) {
  walk->digest = (walk->digest + part) * 0x9E3779B1U;
}

// Links the newest member to the one at the tie's far end.
static inline bool add_link(Walk *walk, const Tie *tie) {
  if (tie->bundle == BUNDLE_TOO_LARGE) return false;
  uint16_t newest = (uint16_t)(walk->member_count - 1), other = walk->places[tie->other].position;
  Buffer *spelling = &walk->spelling;
  if (!buffer_reserve(spelling, sizeof(Link))) return false;
  *(Link *)(spelling->data + spelling->size) = (Link){
      tie->is_input ? other : newest, tie->is_input ? newest : other, tie->output, tie->input};
  spelling->size += sizeof(Link);
  add_to_digest(walk, (other * 8U + (uint32_t)tie->input) * 2 + tie->is_input);
  walk->census->work++;
  return !tie->bundle || vec_push(walk->graph->context, &walk->bundles, tie->bundle);
}

// For a node with many more ties than there are members.
static bool add_links_by_search(Walk *walk, const Tie *ties, const Tie *end) {
  for (size_t i = 0; i < walk->member_count; i++)
    for (const Tie *tie = first_tie_to(ties, end, walk->members[i]);
         tie < end && tie->other == walk->members[i]; tie++)
      if (!add_link(walk, tie)) return false;
  return true;
}

// Adds a node with its links to the members. False when no subgraph can hold them all.
static bool add_member(Walk *walk, uint32_t id) {
  struct Place *place = &walk->places[id];
  if (walk->member_count == walk->census->size || place->standing == SHUT_OUT) return false;
  place->is_member = true;
  place->position = (uint8_t)walk->member_count++;
  walk->members[place->position] = id;
  ((uint32_t *)walk->spelling.data)[place->position] = place->op;
  add_to_digest(walk, place->op);
  walk->census->work += walk->member_count;
  const Tie *ties = walk->network.ties + walk->network.first_tie[id];
  const Tie *end = walk->network.ties + walk->network.first_tie[id + 1];
  if ((size_t)(end - ties) > TIES_PER_SEARCH * walk->member_count)
    return add_links_by_search(walk, ties, end);
  for (const Tie *tie = ties; tie < end; tie++)
    if (walk->places[tie->other].is_member && !add_link(walk, tie)) return false;
  return true;
}

// Adds a node and whatever must come with it.
static bool add_with_bundles(Walk *walk, uint32_t id) {
  walk->bundles.count = 0;
  if (!add_member(walk, id)) return false;
  while (walk->bundles.count) {
    const uint32_t *bundle = &walk->network.bundles.items[vec_pop(&walk->bundles)];
    for (uint32_t i = 1; i <= bundle[0]; i++)
      if (!walk->places[bundle[i]].is_member && !add_member(walk, bundle[i])) return false;
  }
  return true;
}

static void nominate_neighbours(Walk *walk, uint32_t id) {
  size_t first = walk->network.first_tie[id], end = walk->network.first_tie[id + 1];
  walk->census->work += end - first;
  for (const Tie *tie = walk->network.ties + first; tie < walk->network.ties + end; tie++) {
    struct Place *place = &walk->places[tie->other];
    if (place->standing != UNSEEN || place->is_member || tie->bundle == BUNDLE_TOO_LARGE) continue;
    if (!vec_push(walk->graph->context, &walk->candidates, tie->other)) return;
    place->standing = CANDIDATE;
  }
}

static bool grow(Walk *walk, uint32_t id, size_t next);

// Gives the candidates from position `next` on their turns. Returns as grow does.
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static bool try_candidates(Walk *walk, size_t next) {
  bool is_starved = true, has_room = true;
  size_t end = next;
  for (; has_room && end < walk->candidates.count && may_go_on(walk); end++) {
    uint32_t candidate = walk->candidates.items[end];
    // Each later turn has fewer nodes to draw on, so after a starved one there is no hope.
    if (!walk->places[candidate].is_member) {
      has_room = !grow(walk, candidate, end + 1);
      is_starved &= !has_room;
    }
    walk->places[candidate].standing = SHUT_OUT;
  }
  while (end > next) walk->places[walk->candidates.items[--end]].standing = CANDIDATE;
  return is_starved;
}

// Counts the subgraphs that hold the members, the node `id`, and nothing that is shut out. The
// candidates from position `next` on have yet to have their turn. Returns true when it is starved:
// too few nodes are within reach to make up the size.
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CENSUS_SIZE deep.
static bool grow(Walk *walk, uint32_t id, size_t next) {
  size_t old_members = walk->member_count, old_spelling = walk->spelling.size;
  size_t old_candidates = walk->candidates.count;
  uint32_t old_digest = walk->digest;
  bool is_sound = add_with_bundles(walk, id), is_starved = false;
  if (is_sound && walk->member_count == walk->census->size) {
    count_subgraph(walk);
  } else if (is_sound) {
    for (size_t i = old_members; i < walk->member_count; i++)
      nominate_neighbours(walk, walk->members[i]);
    is_starved = try_candidates(walk, next);
    while (walk->candidates.count > old_candidates)
      walk->places[vec_pop(&walk->candidates)].standing = UNSEEN;
  }
  while (walk->member_count > old_members)
    walk->places[walk->members[--walk->member_count]].is_member = false;
  walk->spelling.size = old_spelling;
  walk->digest = old_digest;
  return is_starved;
}

static void walk_graph(Walk *walk) {
  EACH_BODY (body, walk->graph) {
    EACH_NODE (node, body) {
      walk->places[node->id].op = node->op->id;
      walk->root_count++;
    }
  }
  EACH_BODY (body, walk->graph) {
    EACH_NODE (node, body) {
      if (may_go_on(walk)) grow(walk, node->id, 0);
      walk->places[node->id].standing = SHUT_OUT;
      walk->roots_done++;
    }
  }
}

static int compare_shapes(const void *left, const void *right) {
  const CensusShape *a = left, *b = right;
  if (a->count != b->count) return a->count > b->count ? -1 : 1;
  if (a->link_count != b->link_count) return a->link_count > b->link_count ? -1 : 1;
  return COMPARE(a->serial, b->serial);
}

bool census_take(Census *census, Graph *graph) {
  Context *context = graph->context;
  census->arena = (Arena){.context = context};
  Walk walk = {.census = census,
               .graph = graph,
               .spelling.context = context,
               .known_keys.context = context,
               .scratch.context = context};
  size_t ops_size = census->size * sizeof(uint32_t);
  walk.places = mem_zeroed(context, (size_t)graph->node_count + 1, sizeof *walk.places);
  if (network_build(&walk.network, graph, census->size) &&
      buffer_reserve(&walk.spelling, ops_size)) {
    walk.spelling.size = ops_size;
    walk_graph(&walk);
  }
  if (!failed(context) && census->shapes.count > 1)
    qsort(census->shapes.items, census->shapes.count, sizeof(CensusShape), compare_shapes);
  network_free(context, &walk.network);
  mem_free(context, walk.places);
  vec_free(context, &walk.candidates);
  vec_free(context, &walk.bundles);
  buffer_free(&walk.spelling);
  map_free(context, &walk.forms);
  map_free(context, &walk.known);
  arena_free(&walk.known_keys);
  arena_free(&walk.scratch);
  return !failed(context);
}

void census_free(Census *census) {
  vec_free(census->arena.context, &census->shapes);
  arena_free(&census->arena);
}
