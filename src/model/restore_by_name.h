// Which tensor of a checkpoint each variable gets, in a graph that names no saver.
#pragma once

#include "model/restore.h"

// As find_restored. Appends to `restorers` the nodes that take values from any checkpoint.
Restored *restored_by_name(Arena *arena, Graph *graph, const CheckpointNames *names,
                           NodeList *restorers);
