// One loaded file. A SavedModel has a graph for each of its MetaGraphs; the others have one.
#pragma once

#include "format/container.h"
#include "graph/graph.h"

typedef struct Attachment Attachment;

struct Document {
  Context *context;
  Container container;
  VEC(Graph *) graphs;
  bool may_map_files;
  // What the host means to save it as, for steps that depend on that. At first the input's kind.
  ContainerKind target;
  Attachment *attachments;
  Checkpoint *checkpoint;      // Its own, once that is open: see variables.h.
  bool checkpoint_is_replaced; // A save has changed those files.
  AssetCopies added_assets;
};

Document *document_read(Context *context, OpRegistry *registry, const char *path, bool map);
// Unless `copy` is set, `bytes` must outlive the document.
Document *document_from_bytes(Context *context, OpRegistry *registry, Str bytes, const char *name,
                              bool copy);
// An empty GraphDef.
Document *document_new(Context *context, OpRegistry *registry);
void document_free(Document *document);

// The graph that stands for all where only one can: the one tagged just "serve", or the first.
Graph *document_main_graph(const Document *document);

// Ties a resource that constants borrow from, such as a checkpoint, to the document's life.
// On failure it releases the resource at once.
bool document_attach(Document *document, void *resource, void (*release)(void *resource));
// Has a folder that is written from the document hold a copy of `source` as assets/NAME.
bool document_add_asset(Document *document, Str name, const char *source);
// The file that holds the document's asset of this name. NULL, with a decline that says why, when
// there is none that graft may read.
const char *document_asset_path(Arena *arena, const Document *document, Str name);

// The graph as a GraphDef, which may be the input's own bytes. No data on failure.
Str graph_def_bytes(Arena *arena, Graph *graph);

bool document_is_changed(const Document *document);
// Each converts to the kind asked for, and warns of variables and MetaGraphs that this leaves out.
bool document_save(Document *document, const Destination *destination,
                   const Companions *companions);
// Release bytes->data with mem_free.
bool document_to_bytes(Document *document, Str *bytes, ContainerFormat format);
