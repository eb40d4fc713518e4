#include "hosts/grappler/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char spaces[] = " \t\r\n";

// Commas and colons separate steps. So do spaces, except within the name of a file that exists.
static size_t split_steps(graft_step *steps, char *text) {
  size_t count = 0;
  char *pieces, *words;
  for (char *piece = strtok_r(text, ",:", &pieces); piece; piece = strtok_r(NULL, ",:", &pieces)) {
    piece += strspn(piece, spaces);
    const char *separators = access(piece, F_OK) == 0 ? "" : spaces;
    for (char *word = strtok_r(piece, separators, &words); word;
         word = strtok_r(NULL, separators, &words))
      steps[count++].name = word;
  }
  return count;
}

static void split_params(const char **params, char *text) {
  char *rest;
  for (char *word = strtok_r(text, spaces, &rest); word; word = strtok_r(NULL, spaces, &rest))
    *params++ = word;
}

graft_status settings_make_plan(graft_plan **plan, graft_engine *engine, const char *rules) {
  const char *given = getenv("GRAFT_PARAMS");
  if (!given) given = "";
  char *step_text = strdup(rules), *param_text = strdup(given);
  graft_step *steps = calloc(strlen(rules) + 1, sizeof *steps);
  const char **params = (const char **)calloc(strlen(given) + 1, sizeof(const char *));
  graft_status status;
  if (step_text && param_text && steps && params) {
    split_params(params, param_text);
    status = graft_plan_new(plan, engine, steps, split_steps(steps, step_text), params);
  } else {
    *plan = NULL;
    status = graft_fail(engine, GRAFT_NO_MEMORY, "out of memory");
  }
  free(step_text);
  free(param_text);
  free(steps);
  free((void *)params);
  return status;
}
