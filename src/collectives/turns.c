// tf.distribute feeds instance keys at run time, from a counter for each device and group that
// advances in the order of tracing. The ordering token keeps that order, so the collectives that
// have the same turn on their devices meet.
#include "collectives/checker.h"

// A key from elsewhere may be the one that another worker feeds, which would shift the turns.
// Broadcasts take no token, and so have no part in them.
static bool hides_turns(const Collective *member) {
  return !member->turn && member->op->generation != 3 && member->op->kind != COLLECTIVE_BROADCAST;
}

void use_turns_as_keys(Job *job) {
  Map hidden = {0};
  for (size_t i = 0; i < job->collectives.count; i++) {
    Collective *member = &job->collectives.items[i];
    if (hides_turns(member)) map_put(job->context, &hidden, RAW_BYTES(member->group_key), member);
  }
  for (size_t i = 0; i < job->collectives.count; i++) {
    Collective *member = &job->collectives.items[i];
    if (member->turn && !map_get(&hidden, RAW_BYTES(member->group_key)))
      member->instance_key = KEY_BEFORE_TURNS + member->turn;
  }
  map_free(job->context, &hidden);
}
