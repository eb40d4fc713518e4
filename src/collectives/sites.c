#include "collectives/schedule.h"

int instance_key_compare(InstanceKey a, InstanceKey b) {
  if (a.instance != b.instance) return a.instance < b.instance ? -1 : 1;
  return COMPARE(a.group, b.group);
}

static void absorb(Site *site, const Site *part) {
  if (!part->first) return;
  if (!site->first) {
    *site = *part;
    return;
  }
  const Collective *a = site->first, *b = part->first;
  site->is_uniform &= instance_key_compare(site->lowest, part->lowest) == 0 &&
                      a->group_size == b->group_size && shape_equal(a->shape, b->shape);
  site->is_unsettled |= part->is_unsettled;
  site->run_count += part->run_count;
  if (instance_key_compare(part->lowest, site->lowest) < 0) site->lowest = part->lowest;
  if (instance_key_compare(part->highest, site->highest) > 0) site->highest = part->highest;
}

static void add_to_node(Schedule *schedule, Node *node, Site part, bool is_guarded) {
  Site **site = &schedule->sites[node->id];
  if (!*site) *site = ARENA_NEW(&schedule->job.arena, Site, 1);
  part.node = node;
  part.is_unsettled |= is_guarded;
  if (*site) absorb(*site, &part);
}

static void add_to_call(Site *call, Site part) {
  part.is_unsettled |= call->first && call->first->participant != part.first->participant;
  absorb(call, &part);
  call->is_uniform = false;
}

static bool mark_listed_sites(Schedule *schedule) {
  const Job *job = &schedule->job;
  for (size_t i = 0; i < job->links.count; i++) {
    Link link = job->links.items[i];
    if (link.reason != WAIT_LISTED) continue;
    const Collective *waiter = &job->collectives.items[link.waiter];
    schedule->sites[waiter->node->id]->is_listed = true;
    if (link.awaited == NO_COLLECTIVE) continue;
    const Collective *awaited = &job->collectives.items[link.awaited];
    schedule->sites[awaited->node->id]->is_listed = true;
    if (awaited->node->body != waiter->node->body)
      return node_fail(waiter->node, STATUS_DECLINED, "its wait_for reaches into another function");
  }
  return true;
}

bool schedule_find_sites(Schedule *schedule) {
  Job *job = &schedule->job;
  schedule->sites = ARENA_NEW(&job->arena, Site *, schedule->graph->node_count);
  Site *calls = ARENA_NEW(&job->arena, Site, job->calls.count);
  for (size_t i = 0; i < job->collectives.count && keep_going(job->context); i++) {
    const Collective *run = &job->collectives.items[i];
    InstanceKey key = {run->instance_key, run->group_key};
    Site part = {.first = run,
                 .lowest = key,
                 .highest = key,
                 .run_count = 1,
                 .is_uniform = true,
                 .is_unsettled = key.instance == KEY_UNKNOWN || key.group == KEY_UNKNOWN};
    add_to_node(schedule, run->node, part, run->is_guarded);
    add_to_call(&calls[run->call], part);
  }
  for (size_t i = job->calls.count - 1; i > 0 && keep_going(job->context); i--) {
    const Call *call = &job->calls.items[i];
    if (!calls[i].first) continue;
    add_to_node(schedule, call->node, calls[i], call->is_guarded);
    add_to_call(&calls[call->caller], calls[i]);
  }
  return !failed(job->context) && mark_listed_sites(schedule);
}

void schedule_warn_of_unsettled(const Schedule *schedule, const char *fate) {
  const Job *job = &schedule->job;
  const Node *example = NULL;
  size_t count = 0;
  for (size_t i = 0; i < job->collectives.count; i++) {
    const Site *site = schedule->sites[job->collectives.items[i].node->id];
    if (!site->is_unsettled || site->first != &job->collectives.items[i]) continue;
    if (!count++) example = site->node;
  }
  if (count)
    graph_warn(schedule->graph, example,
               "collectives with unknown keys or in TensorFlow 1 control flow %s (%zu in all)",
               fate, count);
}

bool allow_dependency(const Site *site, const char *consequence) {
  return (int64_t)site->step->site_count == site->first->group_size ||
         node_fail(site->node, STATUS_DECLINED,
                   "its wait for another collective %s; if that wait is on every worker, "
                   "set same_dependencies=true",
                   consequence);
}
