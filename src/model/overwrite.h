// Keeps a save from destroying what its destination holds.
#pragma once

#include "graph/document.h"

// The model that the destination holds now, to be freed. NULL when there is none or it cannot be
// read, which is no error. A plain graph does not count: it holds nothing but nodes.
Document *read_former_model(const Document *document, const Destination *destination);
// Fails if the former model has variables, signatures or Python objects that the save would lose.
bool check_nothing_is_lost(Arena *arena, const Document *document, const Destination *destination,
                           const Companions *companions, const Document *former);
