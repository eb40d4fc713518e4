// A SavedModel's loader feeds the path of each asset. A plain graph has no loader and no folder, so
// what the files hold goes into the graph.
#pragma once

#include "format/tree.h"
#include "graph/node.h"

#define ASSET_COLLECTION "saved_model_assets"

typedef struct {
  Node *path; // The node that the loader feeds.
  Str file;
} Asset;

typedef VEC(Asset) Assets;

bool meta_has_assets(Tree *meta);
// Appends the model's assets, and makes what reads a path read it straight from its node.
bool assets_detach(Graph *graph, Tree *meta, Assets *assets);
// Puts constants in the place of the files that tables are filled from, or that are read whole.
// Declines for a path that is used in any other way. All that the outputs do not need must be gone.
bool assets_embed(Graph *graph, const Assets *assets);
