#include "shapes/dims.h"

int64_t dim_add(int64_t a, int64_t b) {
  int64_t sum;
  return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? DIM_UNKNOWN : sum;
}

int64_t dim_multiply(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? DIM_UNKNOWN : product;
}

Dims dims_from_shape(Shape shape) {
  Dims dims = dims_of_rank(shape.rank);
  for (int i = 0; i < dims.rank; i++) dims.at[i] = dim_from_int(shape.dims[i]);
  return dims;
}

Dims dims_of_rank(int64_t rank) {
  Dims dims = {.rank = rank >= 0 && rank <= MOST_DIMS ? (int)rank : RANK_UNKNOWN};
  for (int i = 0; i < dims.rank; i++) dims.at[i] = DIM_UNKNOWN;
  return dims;
}

Dims dims_range(Dims dims, int64_t first, int64_t end) {
  if (!dims_have_rank(dims)) return dims;
  Dims part = SCALAR_DIMS;
  for (int64_t i = first < 0 ? 0 : first; i < end && i < dims.rank; i++)
    part.at[part.rank++] = dims.at[i];
  return part;
}

Dims dims_concat(Dims a, Dims b) {
  if (!dims_have_rank(a) || !dims_have_rank(b) || a.rank + b.rank > MOST_DIMS) return ANY_DIMS;
  for (int i = 0; i < b.rank; i++) a.at[a.rank++] = b.at[i];
  return a;
}

Dims dims_append(Dims dims, int64_t size) {
  return dims_concat(dims, DIMS(dim_from_int(size)));
}

Dims dims_splice(Dims dims, int64_t first, int64_t count, Dims middle) {
  Dims head = dims_concat(dims_range(dims, 0, first), middle);
  return dims_concat(head, dims_range(dims, first + count, MOST_DIMS));
}

int64_t dims_product(Dims dims) {
  int64_t product = dims_have_rank(dims) ? 1 : DIM_UNKNOWN;
  for (int i = 0; i < dims.rank; i++) product = dim_multiply(product, dims.at[i]);
  return product;
}

Dims dims_join(Dims a, Dims b) {
  if (a.rank != b.rank) return ANY_DIMS;
  for (int i = 0; i < a.rank; i++)
    if (a.at[i] != b.at[i]) a.at[i] = DIM_UNKNOWN;
  return a;
}

bool dims_refine(Dims *dims, Dims other) {
  if (!dims_have_rank(other)) return true;
  if (dims_have_rank(*dims) && dims->rank != other.rank) return false;
  for (int i = 0; i < dims->rank; i++) {
    if (other.at[i] < 0) other.at[i] = dims->at[i];
    if (dims->at[i] >= 0 && dims->at[i] != other.at[i]) return false;
  }
  *dims = other;
  return true;
}

bool dims_broadcast(Dims *dims, Dims other) {
  Dims wide = dims->rank >= other.rank ? *dims : other;
  for (int back = 1; back <= dims->rank && back <= other.rank; back++) {
    int64_t x = dim_at(*dims, -back), y = dim_at(other, -back);
    if (x >= 0 && y >= 0 && x != y && x != 1 && y != 1) return false;
    wide.at[wide.rank - back] = x == 1 || (x < 0 && y != 1) ? y : x;
  }
  *dims = dims_have_rank(*dims) && dims_have_rank(other) ? wide : ANY_DIMS;
  return true;
}

Ints ints_from_attr(Attr list) {
  Ints ints = {.count = list.is_list ? 0 : -1};
  Attr item;
  for (AttrItems items = attr_items(list); attr_next(&items, &item);)
    ints_push(&ints, item.kind == ATTR_INT ? item.integer : INT_UNKNOWN);
  return ints;
}

bool ints_are_known(const Ints *ints) {
  for (int i = 0; i < ints->count; i++)
    if (!int_is_known(ints->at[i])) return false;
  return ints->count >= 0;
}
