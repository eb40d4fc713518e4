// Reading a vocabulary file as TensorFlow's InitializeTableFromTextFile does.
#pragma once

#include "graph/node.h"

// Makes `initializer`, a node of that op, fill `table` from constants with the entries of `text`.
// Fails, naming the line, where TensorFlow would.
bool table_file_embed(Graph *graph, Node *initializer, const Node *table, Str text);
