// Decides which uses of a key meet: each participant's first with the others' first, and so on.
#include "collectives/checker.h"

size_t participant_run(Members members) {
  size_t count = 0;
  while (count < members.count &&
         members.items[count]->participant == members.items[0]->participant)
    count++;
  return count;
}

// How the participants use one key.
typedef struct {
  size_t participants, fewest, most;
  size_t certain; // On every participant, this many uses come first, and run once and in order.
  bool is_linear; // On each, the uses are in order and no branch parts them.
  bool is_fixed;  // No use is in a branch or a loop.
} Usage;

static bool runs_once(const Collective *use) {
  return !use->branch && !use->repeats;
}

static void add_participant(const Checker *checker, Usage *usage, Members own) {
  size_t certain = own.count;
  for (size_t i = own.count; i-- > 0;) {
    const Collective *use = own.items[i];
    bool follows = i == 0 || state_of(checker, use)->sequel == SEQUEL_ORDERED;
    if (!runs_once(use)) certain = i;
    // The use before it may then be the one that comes second.
    if (!follows) certain = i - 1;
    usage->is_linear &= follows && use->branch == own.items[0]->branch;
    usage->is_fixed &= runs_once(use);
  }
  usage->participants++;
  if (own.count < usage->fewest) usage->fewest = own.count;
  if (own.count > usage->most) usage->most = own.count;
  if (certain < usage->certain) usage->certain = certain;
}

static Usage usage_of(const Checker *checker, Members uses) {
  Usage usage = {.fewest = SIZE_MAX, .certain = SIZE_MAX, .is_linear = true, .is_fixed = true};
  while (uses.count) {
    Members own = {uses.items, participant_run(uses)};
    add_participant(checker, &usage, own);
    uses = members_drop(uses, own.count);
  }
  return usage;
}

// From harmless to worst.
typedef enum { REUSE_SOUND, REUSE_RETRACED, REUSE_REPEATED, REUSE_UNLIKE, REUSE_CONCURRENT } Reuse;

static Reuse reuse_of(const Checker *checker, const Collective *use) {
  const CollectiveState *state = state_of(checker, use);
  const Collective *previous = state->previous;
  if (!previous || (previous->branch && use->branch && previous->branch != use->branch))
    return REUSE_SOUND;
  if (state->sequel == SEQUEL_CONCURRENT) return REUSE_CONCURRENT;
  if (!collectives_are_alike(previous, use)) return REUSE_UNLIKE;
  if (previous->node == use->node) return REUSE_SOUND;
  // One line of a program gives a node in each function that it is traced into.
  return previous->node->body == use->node->body ? REUSE_REPEATED : REUSE_RETRACED;
}

// False when it finds an error.
static bool check_reuse(Checker *checker, Members uses) {
  static const char *const ENDINGS[] = {
      [REUSE_RETRACED] = "which works only because one use waits for the other",
      [REUSE_REPEATED] = "by two nodes that each need a key of their own",
      [REUSE_UNLIKE] = "with another op, type or shape",
      [REUSE_CONCURRENT] = "and neither use waits for the other",
  };
  Reuse worst = REUSE_SOUND;
  for (size_t i = 0; i < uses.count; i++) {
    Reuse reuse = reuse_of(checker, uses.items[i]);
    if (reuse > worst) worst = reuse;
  }
  if (worst == REUSE_SOUND) return true;
  for (size_t i = 0; i < uses.count; i++) {
    if (reuse_of(checker, uses.items[i]) != worst &&
        (i + 1 == uses.count || reuse_of(checker, uses.items[i + 1]) != worst))
      continue;
    if (worst == REUSE_UNLIKE) describe_tensor(&checker->detail, uses.items[i]);
    mention(checker, uses.items[i]);
  }
  instance_print(&checker->text, uses.items[0]);
  conclude(checker, worst == REUSE_RETRACED ? SEVERITY_WARNING : SEVERITY_ERROR, "key_used_twice",
           " is used twice on one device, %s", ENDINGS[worst]);
  return worst == REUSE_RETRACED;
}

// Mentions each participant's first use that has no partner, or else its last.
static void report_uneven_use(Checker *checker, Members uses, const Usage *usage) {
  const Collective *first = uses.items[0];
  while (uses.count) {
    size_t count = participant_run(uses);
    buffer_format(&checker->detail, "%zu in all", count);
    mention(checker, uses.items[count > usage->fewest ? usage->fewest : count - 1]);
    uses = members_drop(uses, count);
  }
  instance_print(&checker->text, first);
  conclude(checker, SEVERITY_ERROR, "missing_member",
           " is taken %zu times by some members, but only %zu by others", usage->most,
           usage->fewest);
}

static void hold_meetings(Checker *checker, Members uses, const Usage *usage, size_t rounds,
                          bool is_whole) {
  const Collective ***cursors = mem_zeroed(checker->context, usage->participants, sizeof *cursors);
  const Collective **met = mem_zeroed(checker->context, usage->participants, sizeof(Collective *));
  for (size_t i = 0; cursors && i < usage->participants; i++) {
    cursors[i] = uses.items;
    uses = members_drop(uses, participant_run(uses));
  }
  for (size_t round = 0; cursors && met && round < rounds && keep_going(checker->context);
       round++) {
    for (size_t i = 0; i < usage->participants; i++) {
      met[i] = cursors[i][round];
      state_of(checker, met[i])->meeting = met[0]->wait;
    }
    check_meeting(checker, (Members){met, usage->participants}, is_whole);
    checker->job->instance_count++;
  }
  mem_free(checker->context, (void *)cursors);
  mem_free(checker->context, (void *)met);
}

void check_key(Checker *checker, Members uses, bool is_whole, bool may_have_more) {
  Usage usage = usage_of(checker, uses);
  int64_t key = uses.items[0]->instance_key;
  // A group is made once, however many communicators it gets.
  if (key == KEY_OF_INITIALIZER) {
    hold_meetings(checker, uses, &usage, 1, is_whole);
    return;
  }
  if (key_is_number(key) && !check_reuse(checker, uses)) return;
  bool is_even = usage.fewest == usage.most;
  size_t rounds = usage.is_linear && is_even ? usage.most : usage.certain;
  hold_meetings(checker, uses, &usage, rounds, is_whole);
  if (rounds == usage.most) return;
  if (usage.is_fixed && !is_even && !may_have_more)
    report_uneven_use(checker, uses, &usage);
  else
    doubt(checker, uses, DOUBT_PARTNERS);
}
