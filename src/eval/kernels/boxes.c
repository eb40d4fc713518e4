// Non-maximum suppression, which picks the best boxes that do not overlap much.
#include "eval/temporary.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  float top, left, bottom, right, score;
  int32_t index;
} Box;

static int compare_boxes(const void *a, const void *b) {
  const Box *x = a, *y = b;
  return x->score != y->score ? COMPARE(y->score, x->score) : COMPARE(x->index, y->index);
}

static float area(float top, float left, float bottom, float right) {
  return fmaxf(bottom - top, 0) * fmaxf(right - left, 0);
}

// The intersection over the union.
static float overlap(const Box *a, const Box *b) {
  float a_area = area(a->top, a->left, a->bottom, a->right);
  float b_area = area(b->top, b->left, b->bottom, b->right);
  float shared = area(fmaxf(a->top, b->top), fmaxf(a->left, b->left), fminf(a->bottom, b->bottom),
                      fminf(a->right, b->right));
  return a_area <= 0 || b_area <= 0 ? 0 : shared / (a_area + b_area - shared);
}

// Those that score above the threshold, the best first. A box may be given by any opposite corners.
static Box *rank_boxes(Call *call, int64_t *count, double threshold) {
  Tensor corners = call->in[0];
  const Tensor *scores = &call->in[1];
  *count = 0;
  if (!require_real(call, scores) || !require_rank(call, 1, 1) ||
      !require_shape(call, &corners, DIMS(scores->count, 4)))
    return NULL;
  const float *at = convert(call, &corners, DT_FLOAT);
  Box *boxes = new_array(call, scores->count, sizeof *boxes);
  if (!boxes) return NULL;
  for (int64_t i = 0; i < scores->count; i++, at += 4)
    if (tensor_double(scores, i) > threshold)
      boxes[(*count)++] = (Box){fminf(at[0], at[2]),
                                fminf(at[1], at[3]),
                                fmaxf(at[0], at[2]),
                                fmaxf(at[1], at[3]),
                                (float)tensor_double(scores, i),
                                (int32_t)i};
  qsort(boxes, (size_t)*count, sizeof *boxes, compare_boxes);
  return boxes;
}

// Moves the chosen boxes to the front, and returns how many they are.
static int64_t suppress(Call *call, Box *boxes, int64_t count, int64_t most, float threshold) {
  int64_t chosen = 0;
  for (int64_t i = 0; i < count && chosen < most && keep_working(call, chosen); i++) {
    int64_t k = 0;
    while (k < chosen && !(overlap(&boxes[k], &boxes[i]) > threshold)) k++;
    if (k == chosen) boxes[chosen++] = boxes[i];
  }
  return chosen;
}

// The fourth version also counts what it chose, and the fifth gives the scores before that.
static bool add_chosen(Call *call, const Box *boxes, int64_t count, int64_t size) {
  size_t output_count = call->computation->def->output_count;
  int32_t *indices = add_output(call, DT_INT32, DIMS(size), false);
  for (int64_t i = 0; indices && i < size; i++) indices[i] = i < count ? boxes[i].index : 0;
  DType dtype = call->in[1].dtype;
  void *scores = output_count > 2 ? add_output(call, dtype, DIMS(size), false) : NULL;
  for (int64_t i = 0; scores && i < size; i++)
    element_set_double(scores, dtype, i, i < count ? boxes[i].score : 0);
  int32_t *valid = output_count > 1 ? add_output(call, DT_INT32, SCALAR_DIMS, false) : NULL;
  if (valid) *valid = (int32_t)count;
  return !failed(call->context);
}

// Later versions take the thresholds as inputs.
static bool run_suppression(Call *call) {
  double most_overlap = call_real(call, "iou_threshold"), least_score = -INFINITY, softness = 0;
  int64_t most, count;
  if (!read_int(call, &most, &call->in[2]) ||
      (call->in_count > 3 && !read_real(call, &most_overlap, &call->in[3])) ||
      (call->in_count > 4 && !read_real(call, &least_score, &call->in[4])) ||
      (call->in_count > 5 && !read_real(call, &softness, &call->in[5])) || !expect_outputs(call, 3))
    return false;
  if (!(most_overlap >= 0 && most_overlap <= 1) || most < 0)
    return refuse(call, "the overlap is not between 0 and 1, or the number of boxes is negative");
  if (softness != 0)
    return refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute it with soft_nms_sigma");
  Box *boxes = rank_boxes(call, &count, least_score);
  if (!boxes || !afford(call, dim_multiply(count, smaller(count, most)))) return false;
  count = suppress(call, boxes, count, most, (float)most_overlap);
  return add_chosen(call, boxes, count, call_flag(call, "pad_to_max_output_size") ? most : count);
}

const Kernel kernel_suppression = {AT_LEAST_INPUTS(3), run_suppression, NULL};
