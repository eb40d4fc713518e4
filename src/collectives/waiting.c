// Questions about what waits for what.
#include "collectives/checker.h"

enum { BATCH_SIZE = 64 };
// Past this many steps for the job, which takes about a second, an order is left unknown.
#define SWEEP_BUDGET ((size_t)1 << 28)

typedef struct {
  const Collective *items[BATCH_SIZE];
  size_t count;
  uint64_t *reached; // By wait: a bit for each item whose `previous` comes before it.
  size_t steps_left;
} Batch;

// Answers all the questions of a batch in one sweep over the waits that lie between them.
static void sweep(Checker *checker, Batch *batch) {
  const Wait *waits = checker->job->waits.items;
  size_t count = batch->count;
  batch->count = 0;
  if (count == 0) return;
  uint32_t start = UINT32_MAX, end = batch->items[count - 1]->wait + 1;
  for (size_t i = 0; i < count; i++) {
    uint32_t earlier = state_of(checker, batch->items[i])->previous->wait;
    if (earlier < start) start = earlier;
  }
  if (end - start > batch->steps_left) return;
  batch->steps_left -= end - start;

  uint64_t *reached = batch->reached;
  for (size_t i = 0; i < count; i++)
    reached[state_of(checker, batch->items[i])->previous->wait] |= (uint64_t)1 << i;
  for (uint32_t at = start; at < end; at++)
    reached[at] |= reached[waits[at].first] | reached[waits[at].second];
  for (size_t i = 0; i < count; i++)
    state_of(checker, batch->items[i])->sequel =
        reached[batch->items[i]->wait] >> i & 1 ? SEQUEL_ORDERED : SEQUEL_CONCURRENT;
  memset(reached + start, 0, (end - start) * sizeof *reached);
}

bool find_sequels(Checker *checker) {
  const Job *job = checker->job;
  Batch batch = {.reached = ARENA_NEW(&checker->arena, uint64_t, job->waits.count),
                 .steps_left = SWEEP_BUDGET + job->waits.count};
  for (size_t i = 0; i < job->collectives.count && keep_going(checker->context); i++) {
    if (!checker->states[i].previous) continue;
    checker->states[i].sequel = SEQUEL_UNKNOWN;
    batch.items[batch.count++] = &job->collectives.items[i];
    if (batch.count == BATCH_SIZE) sweep(checker, &batch);
  }
  sweep(checker, &batch);
  return !failed(checker->context);
}

// No member of an instance finishes before all have started, so the search for cycles takes them
// as one vertex, with the arcs of them all.
typedef struct {
  uint32_t waiter, awaited; // Positions in Job.waits.
  uint32_t next;            // The vertex's next arc, or 0.
  WaitReason reason;
} Arc;

typedef struct {
  uint32_t arc;   // The one being followed; it runs out when the vertex is done with.
  uint32_t depth; // Its position on the path plus one, while it is there.
} Vertex;

typedef struct {
  Checker *checker;
  VEC(Arc) arcs;
  Vertex *vertices;
  VEC(uint32_t) path;
} Search;

static const Collective *collective_at(const Search *search, uint32_t wait) {
  const Job *job = search->checker->job;
  uint32_t position = job->waits.items[wait].collective;
  return position ? &job->collectives.items[position - 1] : NULL;
}

static uint32_t vertex_of(const Search *search, uint32_t wait) {
  const Collective *collective = collective_at(search, wait);
  uint32_t meeting = collective ? state_of(search->checker, collective)->meeting : 0;
  return meeting ? meeting : wait;
}

static void add_arc(Search *search, uint32_t waiter, uint32_t awaited, WaitReason reason) {
  Vertex *vertex = &search->vertices[vertex_of(search, waiter)];
  Arc arc = {waiter, awaited, vertex->arc, reason};
  if (awaited && vec_push(search->checker->context, &search->arcs, arc))
    vertex->arc = (uint32_t)search->arcs.count - 1;
}

// The last arc added is the first followed, and the first worker's edges should be.
static void add_arcs(Search *search) {
  const Job *job = search->checker->job;
  for (size_t i = job->links.count; i-- > 0;) {
    Link link = job->links.items[i];
    if (link.awaited != NO_COLLECTIVE)
      add_arc(search, job->collectives.items[link.waiter].wait,
              job->collectives.items[link.awaited].wait, link.reason);
  }
  for (uint32_t at = (uint32_t)job->waits.count - 1; at > 0; at--) {
    Wait wait = job->waits.items[at];
    if (!wait.collective) add_arc(search, at, wait.second, WAIT_EDGE);
    add_arc(search, at, wait.first, WAIT_EDGE);
  }
}

static const Arc *arc_on_path(const Search *search, size_t depth) {
  return &search->arcs.items[search->vertices[search->path.items[depth]].arc];
}

// Whether the arc carries on along the edges of the same worker, so that the two make one step.
static bool continues(const Arc *before, const Arc *arc) {
  return before->awaited == arc->waiter && before->reason == WAIT_EDGE && arc->reason == WAIT_EDGE;
}

static void report_cycle(Search *search, size_t start) {
  Checker *checker = search->checker;
  Job *job = checker->job;
  size_t length = search->path.count - start, first = 0;
  // Edges lead to earlier waits, so some arc of a cycle does not continue the one before it.
  while (continues(arc_on_path(search, start + (first + length - 1) % length),
                   arc_on_path(search, start + first)))
    first++;
  const Arc *before = NULL;
  for (size_t i = 0; i < length; i++) {
    const Arc *arc = arc_on_path(search, start + (first + i) % length);
    if (!before || !continues(before, arc)) mention(checker, collective_at(search, arc->waiter));
    if (failed(checker->context)) return;
    vec_last(&job->mentions).awaited = collective_at(search, arc->awaited);
    vec_last(&job->mentions).reason = arc->reason;
    before = arc;
  }
  size_t steps = job->mentions.count - checker->first_mention;
  if (steps == 1)
    conclude(checker, SEVERITY_ERROR, "deadlock", "deadlock: an instance waits for itself");
  else
    conclude(checker, SEVERITY_ERROR, "deadlock", "deadlock: %zu instances wait for each other",
             steps);
}

static void retreat_to(Search *search, size_t depth) {
  while (search->path.count > depth) search->vertices[vec_pop(&search->path)] = (Vertex){0};
}

static void advance_to(Search *search, uint32_t vertex) {
  if (vec_push(search->checker->context, &search->path, vertex))
    search->vertices[vertex].depth = (uint32_t)search->path.count;
}

// The vertices of a cycle are done with once it is reported, so the cycles share none.
static void search_from(Search *search, uint32_t root) {
  advance_to(search, root);
  while (search->path.count && keep_going(search->checker->context)) {
    Vertex *top = &search->vertices[vec_last(&search->path)];
    if (!top->arc) {
      retreat_to(search, search->path.count - 1);
      continue;
    }
    const Arc *arc = &search->arcs.items[top->arc];
    uint32_t target = vertex_of(search, arc->awaited);
    Vertex next = search->vertices[target];
    if (next.depth) {
      report_cycle(search, next.depth - 1);
      retreat_to(search, next.depth - 1);
    } else if (next.arc) {
      advance_to(search, target);
    } else {
      top->arc = arc->next;
    }
  }
}

bool find_deadlocks(Checker *checker) {
  size_t count = checker->job->waits.count;
  Search search = {.checker = checker, .vertices = ARENA_NEW(&checker->arena, Vertex, count)};
  if (search.vertices && vec_push(checker->context, &search.arcs, (Arc){0})) {
    add_arcs(&search);
    for (uint32_t root = 1; root < count && keep_going(checker->context); root++)
      if (search.vertices[root].arc) search_from(&search, root);
  }
  vec_free(checker->context, &search.arcs);
  vec_free(checker->context, &search.path);
  return !failed(checker->context);
}
