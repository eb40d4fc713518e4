// The files that hold graphs: telling what one is, reading it and writing one.
// Above this header everything is checked, binary and in normal form.
#pragma once

#include "base/rope.h"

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
  bool checkpoint_is_unused; // A folder that is written from it gets no copy of the variables.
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
// Fails for a path that container_write is sure to refuse, so that no work is done for it.
bool container_check_path(Context *context, const char *path, ContainerFormat format,
                          const Container *input);

// Writes `message`, a binary message of format.kind, so that `path` holds either all of it or what
// it held before. A SavedModel folder also gets the other files of input->folder, without the
// fingerprint when the graph `changed`.
bool container_write(Context *context, const char *path, ContainerFormat format,
                     const Rope *message, const Container *input, bool changed);
// The bytes of the file that container_write would make, in a block to release with mem_free.
bool container_to_bytes(Context *context, Str *bytes, ContainerFormat format, const Rope *message);
