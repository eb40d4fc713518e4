#include "model/save.h"

#include "graph/transaction.h"
#include "model/default_signature.h"
#include "model/descriptions.h"
#include "model/settle.h"

// Gives the transactions that hold the edits, one for each graph. NULL when out of memory.
static Transaction *prepare(Document *document, ContainerKind kind, Names *outdated_files) {
  Transaction *edits = mem_zeroed(document->context, document->graphs.count, sizeof *edits);
  if (!edits) return NULL;
  for (size_t i = 0; i < document->graphs.count; i++) {
    edits[i] = graph_begin(document->graphs.items[i]);
    model_settle(document->graphs.items[i], kind);
  }
  if (kind != CONTAINER_SAVED_MODEL || failed(document->context)) return edits;
  if (document->container.format.kind == CONTAINER_SAVED_MODEL)
    drop_outdated_descriptions(document_main_graph(document), outdated_files);
  else
    graph_make_servable(document_main_graph(document));
  return edits;
}

static bool restore(Document *document, Transaction *edits) {
  for (size_t i = document->graphs.count; edits && i-- > 0;) {
    edits[i].diagnostics = document->context->diagnostics; // They hold for what was written.
    graph_rollback(document->graphs.items[i], edits[i]);
  }
  mem_free(document->context, edits);
  return !failed(document->context);
}

bool model_save(Document *document, const char *path) {
  ContainerFormat format;
  if (!container_format_for_path(document->context, &format, path, &document->container))
    return false;
  Names outdated_files = {0};
  Transaction *edits = prepare(document, format.kind, &outdated_files);
  if (!failed(document->context)) document_save(document, path);
  vec_free(document->context, &outdated_files);
  return restore(document, edits);
}

bool model_to_bytes(Document *document, Str *bytes, ContainerFormat format) {
  Names outdated_files = {0};
  Transaction *edits = prepare(document, format.kind, &outdated_files);
  if (!failed(document->context)) document_to_bytes(document, bytes, format);
  vec_free(document->context, &outdated_files);
  return restore(document, edits);
}
