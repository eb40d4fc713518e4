#include "cli/misplaced.h"

#include "cli/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool has_extension(const char *word, const char *extension) {
  const char *dot = strrchr(word, '.');
  return dot && strcmp(dot, extension) == 0;
}

static bool is_named_step(const Session *session, const char *word) {
  char *param = heap_format("name=%s", word);
  graft_buffer answer;
  graft_status status = graft_report(&answer, NULL, session->engine, "passes", NULL, 0,
                                     (const char *const[]){param, NULL}, 0);
  graft_buffer_free(session->engine, &answer);
  free(param);
  return status == GRAFT_OK;
}

static bool is_graph(const Session *session, const char *word) {
  struct stat facts;
  if (stat(word, &facts) == 0 && S_ISDIR(facts.st_mode)) return !is_named_step(session, word);
  return has_extension(word, ".pb") || has_extension(word, ".pbtxt") ||
         has_extension(word, ".meta");
}

static bool is_parameter(const char *word) {
  struct stat facts;
  return word[strcspn(word, "=/")] == '=' && stat(word, &facts) != 0;
}

bool check_run_operands(const Session *session) {
  const Arguments *arguments = session->arguments;
  const char **words = arguments->operands;
  size_t last = arguments->operand_count - 1;
  for (size_t i = 0; i <= last; i++)
    if (is_parameter(words[i]))
      return arguments_refuse(arguments, "each parameter needs its own -D: write -D %s", words[i]);
  if (has_extension(words[last], ".lua"))
    return arguments_refuse(arguments, "'%s' is a step; the graph comes last", words[last]);
  for (size_t i = 0; i < last; i++)
    if (is_graph(session, words[i]))
      return arguments_refuse(arguments,
                              "'%s' is not a step; the steps come first, then one graph, and the "
                              "output goes after -o",
                              words[i]);
  return true;
}
