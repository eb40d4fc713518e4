// Taking the threads out of a stage.
#pragma once

#include "graph/dataset_ops.h"

bool stage_has_serial_form(const Node *stage);
// The stage then works on one element at a time, in the thread that asks for it. A prefetch goes.
bool stage_make_serial(Graph *graph, Node *stage);
