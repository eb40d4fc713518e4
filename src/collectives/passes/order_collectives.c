// Chains each device's collectives with control edges, in the order of the schedule.
#include "collectives/schedule.h"
#include "graph/edit.h"
#include "rewrite/pass.h"

static const ParamSpec PARAMS[] = {SAME_DEPENDENCIES_PARAM};

static bool chain(const Schedule *schedule, Site **last_on_device, bool same_dependencies) {
  Graph *graph = schedule->graph;
  for (size_t i = 0; i < schedule->steps.count && keep_going(graph->context); i++) {
    const Step *step = schedule->steps.items[i];
    for (size_t at = 0; at < step->site_count; at++) {
      Site *site = step->sites[at], *last = last_on_device[site->first->participant];
      last_on_device[site->first->participant] = site;
      if (!last || last->node->body != site->node->body) continue;
      // Even when no edge is added here, a worker without the dependency gets the opposite order.
      if (!same_dependencies && instance_key_compare(last->highest, site->lowest) > 0 &&
          instance_key_compare(last->lowest, site->lowest) != 0 &&
          !allow_dependency(site, "puts it after a higher instance key"))
        return false;
      if (site->after == last || node_has_control_input(site->node, last->node)) continue;
      node_add_control_input(graph, site->node, last->node);
    }
  }
  return !failed(graph->context);
}

static bool run(Graph *graph, const Param *params) {
  Schedule schedule;
  if (schedule_make(&schedule, graph)) {
    Site **last = ARENA_NEW(&schedule.job.arena, Site *, schedule.job.participants.count);
    if (last && chain(&schedule, last, params[0].boolean))
      schedule_warn_of_unsettled(&schedule, "are not ordered");
  }
  schedule_free(&schedule);
  return !failed(graph->context);
}

const Pass pass_order_collectives = {
    .name = "order_collectives",
    .doc = "Gives independent collectives the same order on every worker. Each device runs them "
           "one after the other, by instance key as far as their dependencies allow.",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .keeps_shapes = true,
    .run = run,
};
