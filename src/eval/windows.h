// The windows that a convolution or a pooling slides over a batch of images.
#pragma once

#include "eval/temporary.h"
#include "shapes/window.h"

// Images have two or three spatial axes. With two, a first one of size 1 stands in.
enum { SPATIAL_AXES = 3 };

// An element of a window that lies inside the image.
typedef struct {
  int64_t index; // Within the window.
  int64_t pixel; // Within the batch.
} Tap;

typedef struct {
  WindowAxis axes[SPATIAL_AXES];
  Dims grid;      // The batch and the output's spatial sizes.
  int64_t places; // The windows of the whole batch.
  int64_t area;   // The elements of one window.
  Tap *taps;      // Those that find_taps found last.
} Windows;

// Reads `data_format`, and makes the input an image with its channels last.
bool read_images(Call *call, Layout *layout, Tensor *images, size_t input, int rank);
// Adds such an image as an output in that format.
bool add_images(Call *call, Tensor images, Layout layout, DType dtype);
// Reads the height and the width that an op is to give the images of its first input.
bool read_new_size(Call *call, Dims *size, size_t input);

// From the attributes of a convolution.
Sliding call_sliding(const Call *call);
// `images` has its channels last, and `window` has a size for each spatial axis.
bool place_windows(Call *call, Windows *windows, const Sliding *sliding, Layout layout, Dims images,
                   const int64_t *window);
// Returns how many taps the window at this place has.
int64_t find_taps(const Windows *windows, int64_t place);
// Fills each row of `patches` with a window, from place `first` on and with zeros for its padding.
// A tap has `depth` channels, from `channel`. The images are dense.
void gather_patches(Call *call, void *patches, const Windows *windows, const Tensor *images,
                    int64_t first, int64_t count, int64_t channel, int64_t depth);
