// The few lines of harness that the C tests share. A test's main() ends with check_summary().
#pragma once

#include <stdbool.h>
#include <stdio.h>

static int checks_passed, checks_failed;

#define CHECK(condition) check_that(condition, #condition, __FILE__, __LINE__)

static inline bool check_that(bool holds, const char *condition, const char *file, int line) {
  if (!holds) fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  *(holds ? &checks_passed : &checks_failed) += 1;
  return holds;
}

static inline int check_summary(void) {
  printf("%d checks held, %d did not\n", checks_passed, checks_failed);
  return checks_failed > 0 || checks_passed == 0;
}
