// A SavedModel's loader feeds the path of each asset. A plain graph has no loader.
#pragma once

#include "format/fields.h"
#include "format/tree.h"
#include "graph/node.h"

#define ASSET_COLLECTION "saved_model_assets"

// Makes each asset's input default to the file in the input model's folder, and appends it.
bool assets_give_default_paths(Graph *graph, Tree *meta, NodeList *inputs);
// Tells the user where one of those inputs leads.
void asset_note_path(Graph *graph, const Node *input);
