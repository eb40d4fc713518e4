// A SavedModel's folder: finding the graph in it, and writing it with a new graph.
#pragma once

#include "io/output.h"

// Whether the last part of `path` is saved_model.pb or saved_model.pbtxt.
bool is_model_file_name(const char *path);
// The file that holds a folder's graph. NULL, with an error, when there is none.
const char *model_folder_find_graph(Arena *arena, const char *folder);
// The folder of a model that was named by its graph file. NULL for a file that stands alone, as
// one among downloads does.
const char *model_folder_around(Arena *arena, const char *graph_file);

typedef struct {
  const char *path;
  const char *source_folder, *source_file; // The model that was read. Either may be NULL.
  bool changed, omits_checkpoint;
  void (*write_graph)(Output *output, bool as_text, const void *data);
  const void *data;
} ModelSave;

// Whether model_folder_save may replace what is at save->path.
bool model_folder_check(Arena *arena, const ModelSave *save);
// Writes save->path as a folder. Its graph is binary, unless it only replaces a text one.
bool model_folder_save(Context *context, const ModelSave *save);
// Writes save->path as the graph's file alone, and drops a fingerprint that this makes untrue.
bool model_file_save(Context *context, const ModelSave *save, bool as_text);
