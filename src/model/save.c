#include "model/save.h"

#include "graph/transaction.h"
#include "io/path.h"
#include "model/companions.h"
#include "model/default_signature.h"
#include "model/descriptions.h"
#include "model/overwrite.h"
#include "model/settle.h"
#include "model/startup.h"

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
  else if (graph_make_servable(document_main_graph(document)))
    graph_add_startup(document_main_graph(document));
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

// The document's checkpoint stays open, though its files are gone or hold other values.
static bool replaces_own_checkpoint(const Document *document, const Destination *destination) {
  const Container *input = &document->container;
  return document->checkpoint && destination->file &&
         (destination->folder ? path_is_same(destination->folder, input->folder.data)
                              : path_is_same(destination->file, input->name.data));
}

static void save_to(Arena *arena, Document *document, const Destination *destination, bool force) {
  Companions companions = {0};
  Transaction *edits = prepare(document, destination->format.kind, &companions.outdated);
  Document *former = !force || adopts_companions(document, destination)
                         ? read_former_model(document, destination)
                         : NULL;
  if (!failed(document->context) &&
      plan_companions(arena, &companions, document, destination, former) &&
      (force || check_nothing_is_lost(arena, document, destination, &companions, former)) &&
      document_save(document, destination, &companions) &&
      (companions.has_checkpoint || companions.outdated.count))
    document->checkpoint_is_replaced |= replaces_own_checkpoint(document, destination);
  document_free(former);
  companions_free(document->context, &companions);
  restore(document, edits);
}

bool model_save(Document *document, const char *path, bool force) {
  Arena arena = {.context = document->context};
  Destination destination;
  if (container_destination(&arena, &destination, path, &document->container))
    save_to(&arena, document, &destination, force);
  arena_free(&arena);
  return !failed(document->context);
}

bool model_to_bytes(Document *document, Str *bytes, ContainerFormat format) {
  Names outdated_files = {0};
  Transaction *edits = prepare(document, format.kind, &outdated_files);
  if (!failed(document->context)) document_to_bytes(document, bytes, format);
  vec_free(document->context, &outdated_files);
  return restore(document, edits);
}
