// What flows along an edge while a graph runs. NULL is the dead value of a branch not taken.
#pragma once

#include "eval/store.h"

typedef struct Datum Datum;

typedef struct {
  const Node *node;
  Datum *value; // NULL until it is loaded or assigned.
} Variable;

typedef enum {
  DATUM_TENSOR,
  DATUM_LIST,      // A tensor list, which changes only while it has one holder.
  DATUM_ARRAY,     // The handle of a TensorFlow 1 tensor array, whose holders all see each change.
  DATUM_HANDLE,    // Of a resource variable.
  DATUM_REFERENCE, // To a TensorFlow 1 variable.
} DatumKind;

struct Datum {
  size_t holder_count;
  DatumKind kind;
  Tensor tensor;      // For a list or an array, only the dtype and shape that its items must have.
  TensorStore *store; // Holds the elements. NULL when they are borrowed.
  Variable *variable;
  VEC(Datum *) items; // Tensors, and NULL for one that is not set.
  int64_t most_items; // Negative for no limit.
  const Node *maker;  // Of a list or an array. Its attributes say how an array behaves.
  const void *mark;   // For the hooks.
  int64_t dims[];
};

// The caller is the first holder of each. They give NULL on failure.
Datum *datum_new(Context *context, DatumKind kind, DType dtype, Shape shape);
// Borrows the elements, and holds `store`, which may be NULL.
Datum *datum_of_tensor(Context *context, const Tensor *tensor, TensorStore *store);
Datum *datum_with_copied_elements(Context *context, const Tensor *tensor);
// Element i is element i + `distance` of the tensor, which wraps around. Strings borrow their text.
Datum *datum_of_rotated(Context *context, const Tensor *tensor, int64_t distance);
// Stores nothing, whatever its size.
Datum *datum_of_zeros(Context *context, DType dtype, Shape shape);
Datum *datum_of_ints(Context *context, DType dtype, Shape shape, const int64_t *values);

// Replaces a tensor of real numbers by one of another real type, or by NULL on failure.
void datum_convert(Context *context, Datum **datum, DType dtype);

// Both accept NULL.
Datum *datum_hold(Datum *datum);
void datum_release(Context *context, Datum *datum);

// Takes over the caller's hold on `datum`, and lets go of what `place` held.
static inline void datum_put(Context *context, Datum **place, Datum *datum) {
  datum_release(context, *place);
  *place = datum;
}

// Passes the hold of `place` to the caller.
static inline Datum *datum_take(Datum **place) {
  Datum *datum = *place;
  *place = NULL;
  return datum;
}

// DT_VARIANT or DT_RESOURCE for what is no tensor.
DType datum_dtype(const Datum *datum);
// Whether one tensor could have both shapes, of which parts may be unknown.
bool shapes_are_compatible(Shape a, Shape b);
