// What a container owns. Only the code that reads and writes containers needs it.
#pragma once

#include "format/container.h"
#include "io/file.h"

struct ContainerStorage {
  Arena paths;
  const char *graph_file; // NULL when the bytes came from memory or standard input.
  FileBytes file;
  Buffer encoded; // The binary message of a text file, or a copy of the caller's.
  Buffer merged;  // The normal form, when it differs.
};

// What a file's name says that it holds. False when the name says nothing.
bool format_for_file_name(ContainerFormat *format, const char *path);
