#include "collectives/job.h"

#include <inttypes.h>

const char *collective_kind_name(CollectiveKind kind) {
  static const char *const NAMES[] = {
      [COLLECTIVE_REDUCE] = "all-reduce",     [COLLECTIVE_GATHER] = "gather",
      [COLLECTIVE_BROADCAST] = "broadcast",   [COLLECTIVE_REDUCE_SCATTER] = "reduce-scatter",
      [COLLECTIVE_ALL_TO_ALL] = "all-to-all", [COLLECTIVE_INITIALIZE] = "initialization",
  };
  return NAMES[kind];
}

Job job_new(Context *context) {
  Job job = {.context = context, .arena = {.context = context}};
  (void)vec_push(context, &job.calls, (Call){0});
  (void)vec_push(context, &job.waits, (Wait){0});
  return job;
}

void job_free(Job *job) {
  vec_free(job->context, &job->collectives);
  vec_free(job->context, &job->participants);
  vec_free(job->context, &job->calls);
  vec_free(job->context, &job->waits);
  vec_free(job->context, &job->links);
  vec_free(job->context, &job->findings);
  vec_free(job->context, &job->mentions);
  arena_free(&job->arena);
}

size_t job_count_findings(const Job *job, Severity severity) {
  size_t count = 0;
  for (size_t i = 0; i < job->findings.count; i++)
    count += job->findings.items[i].diagnostic.severity == severity;
  return count;
}

void participant_print(Buffer *out, const Job *job, uint32_t participant) {
  const Participant *found = &job->participants.items[participant];
  buffer_format(out, "worker %" PRIu32 "%s", found->worker, found->device.size ? " on " : "");
  buffer_append_printable(out, found->device);
}

void instance_print(Buffer *out, const Collective *collective) {
  if (key_is_number(collective->instance_key))
    buffer_format(out, "instance %" PRId64, collective->instance_key);
  else if (collective->instance_key > KEY_BEFORE_TURNS)
    buffer_format(out, "turn %" PRIu32, collective->turn);
  else if (collective->instance_key == KEY_OF_INITIALIZER)
    buffer_append(out, STR("the initialization"));
  else if (collective->instance_key == KEY_IN_TURN)
    buffer_append(out, STR("a turn on the communicator"));
  else
    buffer_append(out, STR("an unknown instance"));
  if (key_is_number(collective->group_key))
    buffer_format(out, " of group %" PRId64, collective->group_key);
  else
    buffer_append(out, STR(" of an unknown group"));
}
