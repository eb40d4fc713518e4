#include "eval/walk.h"

void walk_init(Walk *walk) {
  memset(walk, 0, offsetof(Walk, axes));
  walk->total = 1;
  walk->rank = 1;
  walk->axes[0] = (WalkAxis){.size = 1};
}

void walk_add_axis(Walk *walk, WalkAxis axis) {
  if (axis.size == 1 || walk->total == 0) return;
  if (__builtin_mul_overflow(walk->total, axis.size, &walk->total)) walk->total = 0;
  // An axis that carries on where the next one ends joins it, which makes the runs longer.
  WalkAxis *outer = &walk->axes[walk->rank - 1];
  bool joins = true;
  for (int i = 0; i < MAX_OPERANDS; i++)
    joins &= (uint64_t)outer->steps[i] == (uint64_t)axis.steps[i] * (uint64_t)axis.size;
  if (walk->total && (joins || outer->size == 1)) {
    axis.size *= outer->size;
    walk->rank--;
  }
  if (walk->total) walk->axes[walk->rank++] = axis;
}

void walk_broadcast(Walk *walk, const Tensor *output, const Tensor *operands, size_t count) {
  walk_init(walk);
  if (output->stored < output->count) return;
  for (int i = 0; i < output->shape.rank; i++) {
    WalkAxis axis = {.size = output->shape.dims[i]};
    for (size_t k = 0; k < count; k++) {
      Shape shape = operands[k].shape;
      int own = i - (output->shape.rank - shape.rank);
      if (own >= 0 && shape.dims[own] != 1) axis.steps[k] = axis_step(shape, own);
    }
    walk_add_axis(walk, axis);
  }
}

static void move_along(Walk *walk, WalkAxis *axis, int64_t distance) {
  axis->position += distance;
  for (int i = 0; i < MAX_OPERANDS; i++) walk->operands[i].start += distance * axis->steps[i];
}

bool walk_next(Context *context, Walk *walk) {
  walk->at += walk->count;
  if (walk->at >= walk->total || !keep_going(context)) return false;
  WalkAxis *inner = &walk->axes[walk->rank - 1], *axis = inner;
  int64_t distance = walk->count;
  for (; axis->position + distance == axis->size; axis--, distance = 1)
    move_along(walk, axis, -axis->position);
  move_along(walk, axis, distance);

  int64_t left = inner->size - inner->position;
  walk->count = left < RUN_LENGTH ? left : RUN_LENGTH;
  for (int i = 0; i < MAX_OPERANDS; i++) walk->operands[i].step = inner->steps[i];
  return true;
}
