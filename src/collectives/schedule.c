// A topological sort that runs every other node as soon as it can, and of the steps that are ready
// takes the one with the lowest key.
#include "collectives/schedule.h"

#include "graph/verify.h"

#include <stdlib.h>

typedef struct Waiter {
  Node *node;
  struct Waiter *next;
} Waiter;

typedef struct {
  size_t pending, level;
  size_t position; // In its body's topological order.
  Site *after;
  Waiter *waiters; // Through tokens and `wait_for`.
} Progress;

typedef struct {
  Schedule *schedule;
  Context *context;
  Progress *progress; // By node id.
  NodeList order, ready;
  VEC(Step *) heap;
} Sorter;

typedef struct {
  Site *site;
  size_t position, turn;
} Entry;

static int compare_lanes(const Entry *a, const Entry *b) {
  return COMPARE(a->site->first->participant, b->site->first->participant);
}

static int compare_entries(const void *left, const void *right) {
  const Entry *a = left, *b = right;
  int order = instance_key_compare(a->site->lowest, b->site->lowest);
  if (!order) order = COMPARE(a->turn, b->turn);
  if (!order) order = compare_lanes(a, b);
  return order ? order : COMPARE(a->position, b->position);
}

static bool same_key(const Entry *a, const Entry *b) {
  return instance_key_compare(a->site->lowest, b->site->lowest) == 0;
}

// A device's second use of a key goes with the other devices' second.
static void sort_into_turns(Entry *entries, size_t count) {
  qsort(entries, count, sizeof *entries, compare_entries);
  for (size_t i = 1; i < count; i++)
    if (same_key(&entries[i - 1], &entries[i]) && !compare_lanes(&entries[i - 1], &entries[i]))
      entries[i].turn = entries[i - 1].turn + 1;
  qsort(entries, count, sizeof *entries, compare_entries);
}

static Site *settled_site(const Sorter *sorter, const Node *node) {
  Site *site = sorter->schedule->sites[node->id];
  return site && !site->is_unsettled ? site : NULL;
}

static bool form_steps(Sorter *sorter, size_t site_count) {
  Arena *arena = &sorter->schedule->job.arena;
  Entry *entries = ARENA_NEW(arena, Entry, site_count);
  Site **sites = ARENA_NEW(arena, Site *, site_count);
  if (!entries || !sites) return false;
  for (size_t i = 0, count = 0; i < sorter->order.count; i++) {
    Site *site = settled_site(sorter, sorter->order.items[i]);
    if (site) entries[count++] = (Entry){site, i, 0};
  }
  sort_into_turns(entries, site_count);
  Step *step = NULL;
  for (size_t i = 0; i < site_count; i++) {
    if (!step || !same_key(&entries[i - 1], &entries[i]) || entries[i].turn != step->turn) {
      step = ARENA_NEW(arena, Step, 1);
      if (!step) return false;
      *step = (Step){.sites = &sites[i], .turn = entries[i].turn};
    }
    sites[i] = entries[i].site;
    sites[i]->step = step;
    step->pending = ++step->site_count;
  }
  return true;
}

static bool goes_before(const Step *a, const Step *b) {
  int order = instance_key_compare(a->sites[0]->lowest, b->sites[0]->lowest);
  return order ? order < 0 : a->turn < b->turn;
}

static void heap_push(Sorter *sorter, Step *step) {
  if (!vec_push(sorter->context, &sorter->heap, step)) return;
  Step **heap = sorter->heap.items;
  size_t at = sorter->heap.count - 1;
  for (; at > 0 && goes_before(step, heap[(at - 1) / 2]); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = step;
}

static Step *heap_pop(Sorter *sorter) {
  Step **heap = sorter->heap.items;
  Step *lowest = heap[0], *moved = vec_pop(&sorter->heap);
  size_t at = 0;
  for (size_t child = 1; child < sorter->heap.count; at = child, child = 2 * child + 1) {
    if (child + 1 < sorter->heap.count && goes_before(heap[child + 1], heap[child])) child++;
    if (!goes_before(heap[child], moved)) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
  return lowest;
}

static void make_ready(Sorter *sorter, Node *node) {
  Site *site = settled_site(sorter, node);
  if (!site)
    (void)vec_push(sorter->context, &sorter->ready, node);
  else if (--site->step->pending == 0)
    heap_push(sorter, site->step);
}

static void release(Sorter *sorter, Node *node, size_t level, Site *after) {
  Progress *progress = &sorter->progress[node->id];
  if (level > progress->level) progress->level = level;
  if (after && (!progress->after || after->step->position > progress->after->step->position))
    progress->after = after;
  if (--progress->pending == 0) make_ready(sorter, node);
}

// The edges that close a loop do not count.
static bool leads_forward(const Sorter *sorter, const Edge *edge) {
  return !node_is_pseudo(edge->producer) && !node_is_pseudo(edge->consumer) &&
         sorter->progress[edge->producer->id].position <
             sorter->progress[edge->consumer->id].position;
}

static void finish(Sorter *sorter, Node *node, size_t level, Site *after) {
  EACH_USE (use, node)
    if (leads_forward(sorter, use)) release(sorter, use->consumer, level, after);
  for (Waiter *waiter = sorter->progress[node->id].waiters; waiter; waiter = waiter->next)
    release(sorter, waiter->node, level, NULL);
}

static void take_step(Sorter *sorter, Step *step) {
  step->position = sorter->schedule->steps.count;
  (void)vec_push(sorter->context, &sorter->schedule->steps, step);
  for (size_t i = 0; i < step->site_count; i++) {
    const Progress *progress = &sorter->progress[step->sites[i]->node->id];
    step->sites[i]->after = progress->after;
    if (progress->level > step->level) step->level = progress->level;
  }
  for (size_t i = 0; i < step->site_count; i++)
    finish(sorter, step->sites[i]->node, step->level + 1, step->sites[i]);
}

static bool sort_body(Sorter *sorter) {
  const NodeList *order = &sorter->order;
  for (size_t i = 0; i < order->count; i++) sorter->progress[order->items[i]->id].position = i;
  for (size_t i = 0; i < order->count; i++) {
    Node *node = order->items[i];
    for (size_t at = 0; at < node_edge_count(node); at++)
      sorter->progress[node->id].pending += leads_forward(sorter, &node->inputs[at]);
    if (sorter->progress[node->id].pending == 0) make_ready(sorter, node);
  }
  while ((sorter->ready.count || sorter->heap.count) && keep_going(sorter->context)) {
    if (sorter->ready.count) {
      Node *node = vec_pop(&sorter->ready);
      finish(sorter, node, sorter->progress[node->id].level, sorter->progress[node->id].after);
    } else {
      take_step(sorter, heap_pop(sorter));
    }
  }
  for (size_t i = 0; i < order->count; i++)
    if (sorter->progress[order->items[i]->id].pending &&
        sorter->schedule->sites[order->items[i]->id])
      return node_fail(order->items[i], STATUS_DECLINED,
                       "it waits for collectives that wait for each other; "
                       "`graft check --workers` shows how");
  return !failed(sorter->context);
}

static bool schedule_body(Sorter *sorter, Body *body) {
  size_t site_count = 0;
  EACH_NODE (node, body) site_count += settled_site(sorter, node) != NULL;
  sorter->order.count = 0;
  return site_count == 0 || (body_topological_order(body, &sorter->order) &&
                             form_steps(sorter, site_count) && sort_body(sorter));
}

static bool add_waiters(Sorter *sorter) {
  Job *job = &sorter->schedule->job;
  for (size_t i = 0; i < job->links.count; i++) {
    Link link = job->links.items[i];
    if (link.awaited == NO_COLLECTIVE) continue;
    const Collective *later = &job->collectives.items[link.waiter];
    const Collective *earlier = &job->collectives.items[link.awaited];
    if (later->call != earlier->call || later->node->body != earlier->node->body) continue;
    Waiter *waiter = ARENA_NEW(&job->arena, Waiter, 1);
    if (!waiter) return false;
    *waiter = (Waiter){later->node, sorter->progress[earlier->node->id].waiters};
    sorter->progress[earlier->node->id].waiters = waiter;
    sorter->progress[later->node->id].pending++;
  }
  return true;
}

bool schedule_make(Schedule *schedule, Graph *graph) {
  Context *context = graph->context;
  *schedule = (Schedule){.job = job_new(context), .graph = graph};
  if (!job_trace(&schedule->job, graph, TRACE_EVERY_FUNCTION) || !schedule_find_sites(schedule))
    return false;
  Sorter sorter = {.schedule = schedule,
                   .context = context,
                   .progress = mem_zeroed(context, graph->node_count + 1, sizeof(Progress))};
  if (sorter.progress && add_waiters(&sorter))
    EACH_BODY (body, graph)
      if (!schedule_body(&sorter, body)) break;
  mem_free(context, sorter.progress);
  vec_free(context, &sorter.order);
  vec_free(context, &sorter.ready);
  vec_free(context, &sorter.heap);
  return !failed(context);
}

void schedule_free(Schedule *schedule) {
  vec_free(schedule->job.context, &schedule->steps);
  job_free(&schedule->job);
}
