// Shows what a file's graphs hold.
#include "reports/info/info.h"
#include "reports/support/page.h"

enum { TOP };

static const ParamSpec PARAMS[] = {
    [TOP] = {"top", PARAM_INTEGER, "How many rows of each list to print; 0 for all.", "30",
             AT_LEAST(0)},
};

static const char *const KINDS[] = {
    [CONTAINER_GRAPH_DEF] = "GraphDef",
    [CONTAINER_META_GRAPH] = "MetaGraph",
    [CONTAINER_SAVED_MODEL] = "SavedModel",
};

static void print_text(const ReportCall *call, const Document *document) {
  const Container *container = &document->container;
  int64_t top = call->params[TOP].integer;
  page_style(call, STYLE_HEADING);
  buffer_append_printable(call->out, container->name);
  buffer_format(call->out, ": %s%s", KINDS[container->format.kind],
                container->format.is_text ? ", as text" : "");
  page_end_line(call);
  for (size_t i = 0; i < document->graphs.count && !failed(call->context); i++) {
    if (document->graphs.count > 1) buffer_format(call->out, "\nMetaGraph %zu: ", i);
    Inventory inventory;
    if (inventory_take(&inventory, document->graphs.items[i]))
      info_print(call, &inventory, top ? (size_t)top : SIZE_MAX);
    inventory_free(&inventory);
  }
}

static void write_json(const ReportCall *call, const Document *document) {
  Json json = {.out = call->out};
  json_begin_object(&json, NULL);
  json_string(&json, "file", document->container.name);
  json_string(&json, "format", str_from(KINDS[document->container.format.kind]));
  json_bool(&json, "text", document->container.format.is_text);
  json_begin_array(&json, "graphs");
  for (size_t i = 0; i < document->graphs.count && !failed(call->context); i++) {
    Inventory inventory;
    if (inventory_take(&inventory, document->graphs.items[i])) info_write(&json, &inventory);
    inventory_free(&inventory);
  }
  json_end_array(&json);
  json_end_object(&json);
  buffer_push(call->out, '\n');
}

static bool run(ReportCall *call) {
  (call->as_json ? write_json : print_text)(call, call->documents[0]);
  return !failed(call->context);
}

const Report report_info = {
    .name = "info",
    .params = PARAMS,
    .param_count = COUNT_OF(PARAMS),
    .fewest_documents = 1,
    .most_documents = 1,
    .run = run,
};
