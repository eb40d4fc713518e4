// Chains each device's collectives with control edges, in the order of the schedule.
#include "collectives/schedule.h"
#include "graph/edit.h"
#include "rewrite/pass.h"

static bool chain(const Schedule *schedule, Site **last_on_device) {
  Graph *graph = schedule->graph;
  const Site *out_of_order = NULL;
  for (size_t i = 0; i < schedule->steps.count && keep_going(graph->context); i++) {
    const Step *step = schedule->steps.items[i];
    for (size_t at = 0; at < step->site_count; at++) {
      Site *site = step->sites[at], *last = last_on_device[site->first->participant];
      last_on_device[site->first->participant] = site;
      if (!last || last->node->body != site->node->body) continue;
      if (!out_of_order && instance_key_compare(last->highest, site->lowest) > 0 &&
          instance_key_compare(last->lowest, site->lowest) != 0)
        out_of_order = site;
      if (site->after == last || node_has_control_input(site->node, last->node)) continue;
      node_add_control_input(graph, site->node, last->node);
    }
  }
  // Even when no edge is added here, a worker without the dependency gets the opposite order.
  if (out_of_order)
    graph_warn(graph, out_of_order->node,
               "it has to follow a higher instance key, so only workers whose collectives depend "
               "on each other in the same way get the same order; run `graft check --workers` on "
               "the results");
  return !failed(graph->context);
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  Schedule schedule;
  if (schedule_make(&schedule, graph)) {
    Site **last = ARENA_NEW(&schedule.job.arena, Site *, schedule.job.participants.count);
    if (last && chain(&schedule, last)) schedule_warn_of_unsettled(&schedule, "are not ordered");
  }
  schedule_free(&schedule);
  return !failed(graph->context);
}

const Pass pass_order_collectives = {
    .name = "order_collectives",
    .doc = "Gives independent collectives the same order on every worker. Each device runs them "
           "one after the other, by instance key as far as their dependencies allow.",
    .keeps_shapes = true,
    .run = run,
};
