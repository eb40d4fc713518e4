// The files that hold graphs: telling what one is, reading it and writing one.
// Above this header everything is checked, binary and in normal form.
#pragma once

#include "base/rope.h"
#include "format/checkpoint.h"
#include "io/folder.h"

typedef enum { CONTAINER_GRAPH_DEF, CONTAINER_META_GRAPH, CONTAINER_SAVED_MODEL } ContainerKind;

typedef struct {
  ContainerKind kind;
  bool is_text;
} ContainerFormat;

typedef struct ContainerStorage ContainerStorage;

typedef struct {
  ContainerFormat format;
  Str name;   // What messages call the input. Ends in a NUL, as does `folder`.
  Str folder; // A SavedModel's folder; empty when it has none.
  // The binary message as it was given, or as its text encodes.
  Str original;
  // The same in normal form: no singular submessage occurs twice, and a oneof that holds a
  // submessage has no other member. It is `original` itself for all but concatenated files.
  Str message;
  ContainerStorage *storage;
} Container;

// `path` is a file, a SavedModel's folder, or "-" for standard input. With `map`, the bytes stay in
// the file, and the process dies if another one cuts it short.
bool container_read(Context *context, Container *container, const char *path, bool map);
// Unless `copy` is set, `bytes` must outlive the container.
bool container_from_bytes(Context *context, Container *container, Str bytes, const char *name,
                          bool copy);
// Accepts a zeroed container, and one whose reading failed.
void container_free(Context *context, Container *container);

// The format that an output's name asks for. "-" keeps the input's.
bool container_format_for_path(Context *context, ContainerFormat *format, const char *path,
                               const Container *input);
// The prefix of the checkpoint that goes with PREFIX.meta or PREFIX.meta.pbtxt. Otherwise NULL.
const char *meta_graph_prefix(Arena *arena, const char *path);

// Where a save goes. Any of its paths but the first may be NULL.
typedef struct {
  const char *path; // As it was given.
  ContainerFormat format;
  const char *file;   // The graph's, when that exists or stands alone.
  const char *folder; // The SavedModel that the graph will be part of.
  // The SavedModel whose other files that one will have: the input's, or `folder` as it is now.
  const char *base;
} Destination;

// Fails for a path that container_write is sure to refuse, so that no work is done for it.
bool container_destination(Arena *arena, Destination *destination, const char *path,
                           const Container *input);

typedef struct {
  const char *name, *source;
} AssetCopy;

typedef VEC(AssetCopy) AssetCopies;

// How the files beside the graph differ from those of the destination's base.
typedef struct {
  bool graph_is_changed;
  Names outdated; // Paths within the folder.
  // A new checkpoint, for a folder or beside a MetaGraph.
  bool has_checkpoint;
  VEC(CheckpointItem) tensors;
  AssetCopies assets;
} Companions;

// Writes `message`, a binary message of the destination's kind, so that the destination holds
// either all of it or what it held before.
bool container_write(Context *context, const Destination *destination, const Rope *message,
                     const Container *input, const Companions *companions);
// The bytes of the file that container_write would make, in a block to release with mem_free.
bool container_to_bytes(Context *context, Str *bytes, ContainerFormat format, const Rope *message);
