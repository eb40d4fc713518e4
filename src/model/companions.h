// The files that go with a saved graph: its checkpoint and its assets.
#pragma once

#include "graph/document.h"

// Says which of them are written, carried over or left out. `former` is the model that the
// destination holds now, or NULL. Fails where the result would lack one that it needs.
bool plan_companions(Arena *arena, Companions *companions, Document *document,
                     const Destination *destination, const Document *former);
void companions_free(Context *context, Companions *companions);

// Whether the graph goes into a folder with another's checkpoint and assets.
bool adopts_companions(const Document *document, const Destination *destination);
// Adds the names of the files in assets/ that a MetaGraph lists.
void list_asset_names(Context *context, Map *names, Str meta_graph);
