// The product of two matrices, to which all products and convolutions come down.
#pragma once

#include "eval/temporary.h"

// Part of a dense tensor, whose rows lie `row_step` elements apart.
typedef struct {
  const Tensor *tensor;
  int64_t start, row_step;
  bool is_transposed; // It is stored as its transpose.
} Matrix;

// Sets the `rows` by `columns` elements of `product`, each to a sum of `depth` terms. All three are
// of one working dtype. Only a portable computation adds in an order that no processor changes.
bool multiply_matrices(Call *call, Matrix product, Matrix a, Matrix b, int64_t rows,
                       int64_t columns, int64_t depth);
