#include "collectives/checker.h"

#include <stdarg.h>
#include <stdio.h>

static Str take_text(Checker *checker, Buffer *buffer) {
  Str text = buffer->size ? arena_copy(&checker->job->arena, buffer_str(buffer)) : STR("");
  buffer->size = 0;
  return text;
}

void mention(Checker *checker, const Collective *collective) {
  Mention added = {.collective = collective, .detail = take_text(checker, &checker->detail)};
  (void)vec_push(checker->context, &checker->job->mentions, added);
}

void mention_all(Checker *checker, Members members) {
  for (size_t i = 0; i < members.count; i++) mention(checker, members.items[i]);
}

void conclude(Checker *checker, Severity severity, const char *kind, const char *format, ...) {
  Job *job = checker->job;
  char ending[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(ending, sizeof ending, format, arguments);
  va_end(arguments);
  buffer_append(&checker->text, str_from(ending));
  Diagnostic diagnostic = {
      .severity = severity, .kind = str_from(kind), .text = take_text(checker, &checker->text)};
  Finding finding = {diagnostic, checker->first_mention,
                     job->mentions.count - checker->first_mention};
  (void)vec_push(checker->context, &job->findings, finding);
  checker->first_mention = job->mentions.count;
}

void doubt(Checker *checker, Members members, Doubt reason) {
  for (size_t i = 0; i < members.count; i++)
    state_of(checker, members.items[i])->doubts |= 1U << reason;
}

void conclude_doubts(Checker *checker) {
  static const struct {
    const char *kind, *text;
  } DOUBTS[] = {
      [DOUBT_KEY] = {"unknown_key", "keys that are only known at run time cannot be matched"},
      [DOUBT_SIZE] = {"unknown_group_size", "group sizes that are only known at run time"},
      [DOUBT_SHAPE] = {"unknown_shape", "shapes that are only known at run time"},
      [DOUBT_RUNS] = {"unknown_runs", "in a branch or a loop, which all members must run alike"},
      [DOUBT_PARTNERS] = {"unknown_partners", "which members meet is decided at run time"},
  };
  const Job *job = checker->job;
  for (int reason = 0; reason < DOUBT_COUNT; reason++) {
    for (size_t i = 0; i < job->collectives.count; i++)
      if (checker->states[i].doubts & 1U << reason) mention(checker, &job->collectives.items[i]);
    if (job->mentions.count > checker->first_mention)
      conclude(checker, SEVERITY_UNKNOWN, DOUBTS[reason].kind, "%s", DOUBTS[reason].text);
  }
}
