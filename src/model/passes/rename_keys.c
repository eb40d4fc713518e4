// Renames a signature's inputs and outputs.
#include "model/signature_edit.h"
#include "rewrite/pass.h"

enum { FROM, TO, SIGNATURE };

static const ParamSpec params[] = {
    [FROM] = {"from", PARAM_LIST, "Keys of inputs or outputs."},
    [TO] = {"to", PARAM_LIST, "The new key for each."},
    [SIGNATURE] = {"signature", PARAM_STRING, "The signature.", .default_text = "serving_default"},
};

static bool run(Graph *graph, const Param *values) {
  size_t count = values[FROM].item_count;
  if (count != values[TO].item_count)
    return fail(graph->context, STATUS_USAGE, "from has %zu key%s, but to has %zu", count,
                plural(count), values[TO].item_count);
  Str name = values[SIGNATURE].text;
  return !graph_is_written(graph) || signature_is_elsewhere(graph, name) ||
         signature_rename_keys(graph, name, values[FROM].items, values[TO].items, count);
}

const Pass pass_rename_keys = {
    .name = "rename_keys",
    .doc = "Renames a signature's inputs and outputs.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
