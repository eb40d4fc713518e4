#include "collectives/placement.h"

// What a placement leaves open, TensorFlow takes from where the session runs, and the graph's other
// placements are the only sign of that. An open index is always the first device.
static Placement common_placement(const Placement *placements, size_t count) {
  Placement common = {.type = STR("CPU")};
  for (size_t i = count; i-- > 0;) {
    Placement at = placements[i];
    if (at.job.size) common.job = at.job;
    if (at.type.size) common.type = at.type;
    if (at.replica && (!common.replica || at.replica < common.replica)) common.replica = at.replica;
    if (at.task && (!common.task || at.task < common.task)) common.task = at.task;
  }
  return common;
}

static void print_device(Buffer *out, Placement at, Placement common) {
  placement_print(out, (Placement){.job = at.job.size ? at.job : common.job,
                                   .type = at.type.size ? at.type : common.type,
                                   .replica = at.replica ? at.replica : common.replica,
                                   .task = at.task ? at.task : common.task,
                                   .index = at.index ? at.index : 1});
}

static bool placement_equal(Placement a, Placement b) {
  return a.index == b.index && a.task == b.task && a.replica == b.replica &&
         str_equal(a.job, b.job) && str_equal(a.type, b.type);
}

static uint32_t participant_of(Job *job, Map *known, Str device) {
  MapEntry *entry = map_find(known, device);
  if (entry) return (uint32_t)entry->number;
  Participant added = {job->worker_count, arena_copy(&job->arena, device)};
  entry = map_entry(job->context, known, added.device);
  if (!entry || !vec_push(job->context, &job->participants, added)) return 0;
  entry->number = (int64_t)job->participants.count - 1;
  return (uint32_t)entry->number;
}

bool job_add_participants(Job *job, const Placement *placements, size_t count) {
  Placement common = common_placement(placements, count);
  Buffer device = {.context = job->context};
  Map known = {0};
  uint32_t participant = 0;
  for (size_t i = 0; i < count && keep_going(job->context); i++) {
    if (i == 0 || !placement_equal(placements[i], placements[i - 1])) {
      device.size = 0;
      print_device(&device, placements[i], common);
      participant = participant_of(job, &known, buffer_str(&device));
    }
    job->collectives.items[job->collectives.count - count + i].participant = participant;
  }
  if (known.entries.count == 1 && !failed(job->context))
    vec_last(&job->participants).device = STR("");
  map_free(job->context, &known);
  buffer_free(&device);
  return !failed(job->context);
}
