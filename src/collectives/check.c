// Sorts a job's collectives into groups and instances, and counts their members.
#include "collectives/checker.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_ABSENTEES_NAMED = 4 };

// A participant's part in the group and the instance at hand.
typedef struct {
  const Collective *group, *instance; // The first member of the last ones that it was seen in.
  bool always_joins;                  // It has a member in that group outside any branch.
  bool has_unknown_instance;          // In that group.
  bool has_unknown_group;
} Attendance;

typedef struct {
  Checker *checker;
  Attendance *attendance; // By participant.
  size_t strangers;       // Participants with a collective of an unknown group.
} Roll;

typedef struct {
  Members members;
  int64_t size;
  uint32_t *participants;
  size_t participant_count, certain_count;
  size_t stand_ins; // Participants of the job whose unknown keys could be any of this group's.
  size_t strangers; // Those among them that have no other part in it.
} Group;

static int compare_members(const void *left, const void *right) {
  const Collective *a = *(const Collective *const *)left, *b = *(const Collective *const *)right;
  if (a->group_key != b->group_key) return COMPARE(a->group_key, b->group_key);
  if (a->instance_key != b->instance_key) return COMPARE(a->instance_key, b->instance_key);
  if (a->participant != b->participant) return COMPARE(a->participant, b->participant);
  return COMPARE(a->wait, b->wait);
}

static Members sorted_members(Checker *checker) {
  const Job *job = checker->job;
  const Collective **items = ARENA_NEW(&checker->arena, const Collective *, job->collectives.count);
  if (!items) return (Members){0};
  for (size_t i = 0; i < job->collectives.count; i++) items[i] = &job->collectives.items[i];
  qsort((void *)items, job->collectives.count, sizeof(Collective *), compare_members);
  return (Members){items, job->collectives.count};
}

static bool same_keys(const Collective *a, const Collective *b) {
  return a->group_key == b->group_key && a->instance_key == b->instance_key;
}

static Members first_group(Members members) {
  size_t count = 1;
  while (count < members.count && members.items[count]->group_key == members.items[0]->group_key)
    count++;
  return (Members){members.items, count};
}

static Members first_key(Members members) {
  size_t count = 1;
  while (count < members.count && same_keys(members.items[count], members.items[0])) count++;
  return (Members){members.items, count};
}

static void check_assignments(Checker *checker, Members all) {
  size_t count = 0;
  for (size_t i = 0; i < all.count && all.items[i]->group_key == KEY_UNKNOWN; i++) {
    if (!all.items[i]->has_no_group) continue;
    mention(checker, all.items[i]);
    count++;
  }
  if (count)
    conclude(checker, SEVERITY_ERROR, "group_assignment",
             "CollectiveAssignGroupV2 finds a device_index in no row of its group_assignment");
}

static void note_doubts_and_reuse(Roll *roll, Members all) {
  for (size_t i = 0; i < all.count; i++) {
    const Collective *member = all.items[i], *before = i ? all.items[i - 1] : NULL;
    Members one = {&all.items[i], 1};
    if (member->group_key == KEY_UNKNOWN) {
      roll->strangers += !roll->attendance[member->participant].has_unknown_group;
      roll->attendance[member->participant].has_unknown_group = true;
    }
    if (member->group_key == KEY_UNKNOWN || member->instance_key == KEY_UNKNOWN) {
      if (!member->has_no_group) doubt(roll->checker, one, DOUBT_KEY);
      continue;
    }
    if (member->group_size == KEY_UNKNOWN) doubt(roll->checker, one, DOUBT_SIZE);
    if (shape_element_count(member->shape) < 0) doubt(roll->checker, one, DOUBT_SHAPE);
    if (member->branch || member->repeats) doubt(roll->checker, one, DOUBT_RUNS);
    if (before && same_keys(before, member) && before->participant == member->participant)
      state_of(roll->checker, member)->previous = before;
  }
}

static bool can_stand_in(const Attendance *attendance) {
  return attendance->has_unknown_instance || attendance->has_unknown_group;
}

static void call_roll(Roll *roll, Group *group) {
  group->stand_ins = group->strangers = roll->strangers;
  for (size_t i = 0; i < group->members.count; i++) {
    const Collective *member = group->members.items[i];
    Attendance *attendance = &roll->attendance[member->participant];
    if (attendance->group != group->members.items[0]) {
      *attendance = (Attendance){.group = group->members.items[0],
                                 .has_unknown_group = attendance->has_unknown_group};
      group->participants[group->participant_count++] = member->participant;
      group->strangers -= attendance->has_unknown_group;
    }
    if (member->instance_key == KEY_UNKNOWN) {
      group->stand_ins += !can_stand_in(attendance);
      attendance->has_unknown_instance = true;
    }
    if (!member->branch) {
      group->certain_count += !attendance->always_joins;
      attendance->always_joins = true;
    }
  }
}

// Mentions a member for each instance and for each participant.
static void report_group(Roll *roll, const Group *group, const char *kind) {
  size_t participants_seen = 0;
  for (size_t i = 0; i < group->members.count; i++) {
    const Collective *member = group->members.items[i];
    bool is_new = participants_seen < group->participant_count &&
                  member->participant == group->participants[participants_seen];
    participants_seen += is_new;
    if (is_new || !same_keys(member, group->members.items[i - 1])) mention(roll->checker, member);
  }
  conclude(roll->checker, SEVERITY_ERROR, kind,
           "group %" PRId64 " has size %" PRId64 ", but %zu %s it",
           group->members.items[0]->group_key, group->size, group->participant_count,
           group->participant_count == 1 ? "device joins" : "devices join");
}

static void report_absentees(Roll *roll, const Group *group, Members uses, size_t present) {
  Buffer *text = &roll->checker->text;
  instance_print(text, uses.items[0]);
  buffer_format(text, " has %zu of its %" PRId64 " members", present, group->size);
  size_t named = 0;
  for (size_t i = 0; i < group->participant_count && named < MOST_ABSENTEES_NAMED; i++) {
    if (roll->attendance[group->participants[i]].instance == uses.items[0]) continue;
    buffer_append(text, named++ ? STR(", ") : STR(": it is missing from "));
    participant_print(text, roll->checker->job, group->participants[i]);
  }
  mention_all(roll->checker, uses);
  conclude(roll->checker, SEVERITY_ERROR, "missing_member", "%s",
           present + named < group->participant_count ? " and others" : "");
}

static void check_instance(Roll *roll, const Group *group, Members uses) {
  size_t present = 0, stand_ins = group->stand_ins;
  for (Members rest = uses; rest.count; rest = members_drop(rest, participant_run(rest))) {
    Attendance *attendance = &roll->attendance[rest.items[0]->participant];
    attendance->instance = uses.items[0];
    stand_ins -= can_stand_in(attendance);
    present++;
  }
  // Without a size, each participant of the group is still needed.
  bool has_size = group->size != KEY_UNKNOWN;
  size_t needed = has_size ? (size_t)group->size : group->participant_count;
  if (present > needed) {
    doubt(roll->checker, uses, DOUBT_PARTNERS);
    return;
  }
  if (has_size && present + stand_ins < needed)
    report_absentees(roll, group, uses, present);
  else if (present < needed)
    doubt(roll->checker, uses, DOUBT_PARTNERS);
  check_key(roll->checker, uses, has_size && present == needed, group->stand_ins > 0);
}

static void check_group(Roll *roll, Group *group) {
  group->size = check_group_size(roll->checker, group->members);
  call_roll(roll, group);
  bool has_size = group->size != KEY_UNKNOWN;
  bool is_short = has_size && group->participant_count + group->strangers < (size_t)group->size;
  bool is_overfull = has_size && group->certain_count > (size_t)group->size;
  if (is_short || is_overfull)
    report_group(roll, group, is_short ? "missing_member" : "extra_member");

  for (Members rest = group->members; rest.count && keep_going(roll->checker->context);) {
    Members uses = first_key(rest);
    rest = members_drop(rest, uses.count);
    if (uses.items[0]->instance_key == KEY_UNKNOWN) continue;
    if (is_short || is_overfull)
      check_key(roll->checker, uses, false, group->stand_ins > 0);
    else
      check_instance(roll, group, uses);
  }
}

static void check_groups(Roll *roll, Members all) {
  Checker *checker = roll->checker;
  uint32_t *participants = ARENA_NEW(&checker->arena, uint32_t, checker->job->participants.count);
  while (all.count && keep_going(checker->context)) {
    Group group = {.members = first_group(all), .participants = participants};
    all = members_drop(all, group.members.count);
    if (group.members.items[0]->group_key != KEY_UNKNOWN) check_group(roll, &group);
  }
}

static void check_listed_waits(Checker *checker) {
  const Job *job = checker->job;
  bool *has_unknown_key = ARENA_NEW(&checker->arena, bool, job->worker_count);
  if (!has_unknown_key) return;
  for (size_t i = 0; i < job->collectives.count; i++) {
    const Collective *member = &job->collectives.items[i];
    if (member->instance_key == KEY_UNKNOWN)
      has_unknown_key[job->participants.items[member->participant].worker] = true;
  }
  for (size_t i = 0; i < job->links.count; i++) {
    Link link = job->links.items[i];
    const Collective *waiter = &job->collectives.items[link.waiter];
    if (link.awaited != NO_COLLECTIVE ||
        has_unknown_key[job->participants.items[waiter->participant].worker])
      continue;
    mention(checker, waiter);
    conclude(checker, SEVERITY_ERROR, "wait_for",
             "wait_for lists instance %" PRId64 ", which this worker never runs", link.listed_key);
  }
}

// A job of which nothing could be checked must not pass for a sound one.
static void check_something_matched(Checker *checker) {
  const Job *job = checker->job;
  if (job->instance_count || job_count_findings(job, SEVERITY_ERROR)) return;
  conclude(checker, SEVERITY_ERROR, "nothing_matched", "nothing was checked, as %s",
           job->collectives.count ? "the graphs do not show which collectives meet"
                                  : "no main graph runs a collective");
}

bool job_check(Job *job) {
  Context *context = job->context;
  Checker checker = {.job = job,
                     .context = context,
                     .arena = {.context = context},
                     .text = {.context = context},
                     .detail = {.context = context}};
  checker.states = ARENA_NEW(&checker.arena, CollectiveState, job->collectives.count);
  Roll roll = {&checker, ARENA_NEW(&checker.arena, Attendance, job->participants.count), 0};
  use_turns_as_keys(job);
  Members all = sorted_members(&checker);
  if (!failed(context)) {
    check_assignments(&checker, all);
    note_doubts_and_reuse(&roll, all);
    find_sequels(&checker);
    check_groups(&roll, all);
    check_listed_waits(&checker);
    find_deadlocks(&checker);
    check_something_matched(&checker);
    conclude_doubts(&checker);
  }
  buffer_free(&checker.text);
  buffer_free(&checker.detail);
  arena_free(&checker.arena);
  return !failed(context);
}
