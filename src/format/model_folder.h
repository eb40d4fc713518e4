// A SavedModel's folder: finding the graph in it, and writing it with a new graph.
#pragma once

#include "format/container.h"
#include "io/output.h"

#define BINARY_GRAPH "saved_model.pb"
#define TEXT_GRAPH "saved_model.pbtxt"
#define FINGERPRINT "fingerprint.pb"
#define KERAS_METADATA "keras_metadata.pb"

// Whether the last part of `path` is saved_model.pb or saved_model.pbtxt.
bool is_model_file_name(const char *path);
// The file that holds a folder's graph. NULL, with an error, when there is none.
const char *model_folder_find_graph(Arena *arena, const char *folder);
// The folder of a model that was named by its graph file. NULL for a file that stands alone, as
// one among downloads does.
const char *model_folder_around(Arena *arena, const char *graph_file);
bool model_folder_holds_graph(Arena *arena, const char *folder);
// Whether TensorFlow would take this file for its folder's graph. It prefers the binary one.
bool model_folder_would_load(Arena *arena, const char *graph_file);
// Whether TensorFlow or Keras gives this name to a part of a model. Anything else is the user's.
bool is_model_part(const char *name);

typedef struct {
  const Destination *destination;
  const Companions *companions;
  void (*write_graph)(Output *output, bool as_text, const void *data);
  const void *data;
} ModelSave;

// Whether model_folder_save may replace what is at the destination.
bool model_folder_check(Arena *arena, const Destination *destination);
// The graph is binary, unless it only replaces a text one.
bool model_folder_save(Context *context, const ModelSave *save);
