// Reading a vocabulary file as TensorFlow's InitializeTableFromTextFile does.
#pragma once

#include "graph/node.h"

// Makes `initializer`, a node of that op, fill `table` from constants with the entries of `text`.
// Fails, naming the line, where TensorFlow would.
bool table_file_embed(Graph *graph, Node *initializer, const Node *table, Str text);
// Does that for the tables whose files a constant names, as in a graph from training. It reads only
// files in `folder`, or in the input's if that is NULL, and declines when an output needs another.
bool tables_embed_files(Graph *graph, const char *folder);
