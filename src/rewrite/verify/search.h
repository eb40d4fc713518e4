// Looks for inputs on which the two sides of a trial differ.
#pragma once

#include "rewrite/verify/trial.h"

enum { MOST_LANDMARKS = 6 };

// The numbers that some nodes mention. What they compute often changes its course there.
typedef struct {
  double values[MOST_LANDMARKS];
  size_t count;
  bool has_asymptote;
} Landmarks;

void landmarks_add(Landmarks *landmarks, Node *const *nodes, size_t count);

typedef struct {
  Trial *trial;
  Landmarks landmarks;
  // Its `run` makes the trial's inputs from the sampled values, and runs the original on them.
  Sampler sampler;
  // Calls trial_judge for the inputs that the latest run has made. It gets the sampler's data.
  void (*judge)(void *data);
  const double *other_work; // That of `run` outside the trial, or NULL.
} Search;

// Leaves the result in the trial's finding, and frees the sampler.
void search_run(Search *search);

// Samples the trial's inputs themselves. An input whose `value` has a dtype keeps that value.
void search_inputs(Trial *trial, const SampledInput *inputs, Landmarks landmarks);
