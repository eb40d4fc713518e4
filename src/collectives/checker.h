// The parts of job_check.
#pragma once

#include "collectives/job.h"

// A run of collectives, sorted by group, instance, participant and then their order in the trace.
typedef struct {
  const Collective **items;
  size_t count;
} Members;

// How a collective follows the last one with the same keys on its participant.
typedef enum {
  SEQUEL_NONE, // It is the first.
  SEQUEL_ORDERED,
  SEQUEL_CONCURRENT,
  SEQUEL_UNKNOWN,
} Sequel;

// What the graphs cannot tell. Each makes one finding for the whole job.
typedef enum { DOUBT_KEY, DOUBT_SIZE, DOUBT_SHAPE, DOUBT_RUNS, DOUBT_PARTNERS, DOUBT_COUNT } Doubt;

typedef struct {
  const Collective *previous;
  Sequel sequel;
  uint32_t meeting; // The wait of its instance's first member, which stands for them all.
  unsigned doubts;
} CollectiveState;

typedef struct {
  Job *job;
  Context *context;
  Arena arena;
  CollectiveState *states; // By position in Job.collectives.
  Buffer text;             // Of the finding under way.
  Buffer detail;
  size_t first_mention;
} Checker;

static inline CollectiveState *state_of(const Checker *checker, const Collective *collective) {
  return &checker->states[collective - checker->job->collectives.items];
}

// findings.c. A finding takes the text and the mentions since the last one.
// The mention takes checker->detail.
void mention(Checker *checker, const Collective *collective);
void mention_all(Checker *checker, Members members);
PRINTF_LIKE(4)
void conclude(Checker *checker, Severity severity, const char *kind, const char *format, ...);
void doubt(Checker *checker, Members members, Doubt reason);
void conclude_doubts(Checker *checker);

// agreement.c
// The size that the members give their group: KEY_UNKNOWN when they give none, or disagree.
int64_t check_group_size(Checker *checker, Members group);
// For the members that meet in one instance. `is_whole` says that no other can join them.
void check_meeting(Checker *checker, Members members, bool is_whole);
// Whether two uses of one key can be the same instance to TensorFlow, which remembers the first.
bool collectives_are_alike(const Collective *a, const Collective *b);
void describe_tensor(Buffer *out, const Collective *collective);

// waiting.c
// Sets each `sequel` from its `previous`.
bool find_sequels(Checker *checker);
bool find_deadlocks(Checker *checker);

// turns.c
// Gives the collectives whose instance keys are fed their turns for keys, where that is sound.
void use_turns_as_keys(Job *job);

// instances.c
// For all uses of one group key and instance key. `is_whole` is as above, and `may_have_more` says
// that a collective with an unknown key could be one more use.
void check_key(Checker *checker, Members uses, bool is_whole, bool may_have_more);
// How many of the first items belong to the first one's participant.
size_t participant_run(Members members);

static inline Members members_drop(Members members, size_t count) {
  return (Members){members.items + count, members.count - count};
}
