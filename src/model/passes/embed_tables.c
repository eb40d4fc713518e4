// Puts the vocabulary files of a graph's tables into the graph.
#include "io/path.h"
#include "model/signature.h"
#include "model/table_file.h"
#include "rewrite/pass.h"

enum { FOLDER };

static const ParamSpec params[] = {
    [FOLDER] = {"folder", PARAM_STRING,
                "Holds the files, at the paths that the graph names, or else under their names.",
                .is_path = true},
};

static bool run(Graph *graph, const Param *values) {
  Arena arena = {.context = graph->context};
  Str folder =
      arena_format(&arena, "%.*s", (int)values[FOLDER].text.size, values[FOLDER].text.data);
  if (folder.data && !path_is_folder(folder.data))
    fail(graph->context, STATUS_USAGE, "there is no folder %s", QUOTED(folder));
  if (!failed(graph->context) && graph_is_written(graph)) tables_embed_files(graph, folder.data);
  arena_free(&arena);
  return !failed(graph->context);
}

const Pass pass_embed_tables = {
    .name = "embed_tables",
    .doc = "Fills tables from constants, in place of the files that a graph from training names. "
           "Freezing does that by itself for assets, and for files in the model's own folder.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
