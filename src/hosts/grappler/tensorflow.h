// The part of TensorFlow's binary interface that a Grappler plugin meets.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct TfStatus TfStatus;
typedef struct TfItem TfItem; // A graph with its feeds and fetches.

typedef struct {
  const void *data;
  size_t size;
  void (*release)(void *data, size_t size);
} TfBuffer;

// Each structure that a plugin fills in starts with its size, by which versions tell it apart.
typedef struct {
  size_t size;
  void *reserved;
  void *(*create)(void);
  void (*optimize)(void *state, const TfBuffer *graph, const TfItem *item, TfBuffer *result,
                   TfStatus *status);
  void (*destroy)(void *state);
} TfOptimizer;

typedef struct {
  size_t size;
  void *reserved;
  int32_t version[3];
  const char *device_type;
  void *pass_switches; // For TensorFlow's own passes, which the plugin leaves as they are.
  TfOptimizer *optimizer;
} TfRegistration;

// One block, to release with free.
typedef struct {
  size_t count;
  char *names[];
} TfNames;

// Both are sorted, and NULL when TensorFlow or memory fails.
TfNames *tensorflow_preserved_nodes(const TfItem *item);
TfNames *tensorflow_fetched_nodes(const TfItem *item);
bool tensorflow_names_hold(const TfNames *names, const char *name);
