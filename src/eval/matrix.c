#include "eval/matrix.h"

#include <cblas.h>

// The BLAS cannot be interrupted, so one call gets about a tenth of a second's work.
enum { STEPS_PER_BLAS_CALL = INT32_MAX - 1 };

static int64_t position(Matrix matrix, int64_t row, int64_t column) {
  return matrix.start +
         (matrix.is_transposed ? column * matrix.row_step + row : row * matrix.row_step + column);
}

static void *address(Matrix matrix, int64_t row) {
  return element_at(matrix.tensor->data, matrix.tensor->dtype, position(matrix, row, 0));
}

// Up to a run of one row of the product, from column `first`.
static void multiply_run(Call *call, const Matrix *m, int64_t row, int64_t first, int64_t count,
                         int64_t depth) {
  Matrix product = m[0], a = m[1], b = m[2];
  DType dtype = product.tensor->dtype;
  bool is_integer = dtype_is_integer(dtype);
  Run sums, run;
  memset(&sums, 0, (size_t)count * sizeof(double));
  for (int64_t k = 0; k < depth && keep_going(call->context); k++) {
    Stride from = {position(b, k, first), b.is_transposed ? b.row_step : 1};
    if (is_integer) {
      uint64_t factor = (uint64_t)tensor_int(a.tensor, position(a, row, k));
      copy_elements(run.ints, b.tensor, from, count);
      for (int64_t i = 0; i < count; i++)
        sums.ints[i] = (int64_t)((uint64_t)sums.ints[i] + factor * (uint64_t)run.ints[i]);
    } else {
      double factor = tensor_double(a.tensor, position(a, row, k));
      load_reals(run.reals, b.tensor, from, count);
      VECTORIZED
      for (int64_t i = 0; i < count; i++) sums.reals[i] += factor * run.reals[i];
    }
  }
  if (!is_integer) flush_denormals(sums.reals, dtype, count);
  if (is_integer)
    store_ints(address(product, row), dtype, first, sums.ints, count);
  else
    store_reals(address(product, row), dtype, first, sums.reals, count);
}

static void multiply_in_order(Call *call, const Matrix *m, int64_t rows, int64_t columns,
                              int64_t depth) {
  for (int64_t row = 0; row < rows && keep_going(call->context); row++)
    for (int64_t first = 0; first < columns; first += RUN_LENGTH)
      multiply_run(call, m, row, first, smaller(columns - first, RUN_LENGTH), depth);
}

static void multiply_with_blas(Call *call, const Matrix *m, int64_t rows, int columns, int depth) {
  Matrix product = m[0], a = m[1], b = m[2];
  enum CBLAS_TRANSPOSE a_form = a.is_transposed ? CblasTrans : CblasNoTrans;
  enum CBLAS_TRANSPOSE b_form = b.is_transposed ? CblasTrans : CblasNoTrans;
  int64_t block = 1 + STEPS_PER_BLAS_CALL / columns / depth;
  for (int64_t row = 0; row < rows && check_interrupts(call->context); row += block) {
    int count = (int)smaller(rows - row, block);
    if (product.tensor->dtype == DT_FLOAT)
      cblas_sgemm(CblasRowMajor, a_form, b_form, count, columns, depth, 1, address(a, row),
                  (int)a.row_step, address(b, 0), (int)b.row_step, 0, address(product, row),
                  (int)product.row_step);
    else
      cblas_dgemm(CblasRowMajor, a_form, b_form, count, columns, depth, 1, address(a, row),
                  (int)a.row_step, address(b, 0), (int)b.row_step, 0, address(product, row),
                  (int)product.row_step);
  }
}

bool multiply_matrices(Call *call, Matrix product, Matrix a, Matrix b, int64_t rows,
                       int64_t columns, int64_t depth) {
  if (rows == 0 || columns == 0 || failed(call->context)) return !failed(call->context);
  const Matrix m[] = {product, a, b};
  bool suits_blas = !dtype_is_integer(product.tensor->dtype) && depth > 0 &&
                    (depth | product.row_step | a.row_step | b.row_step) <= INT32_MAX;
  if (suits_blas && !call->computation->is_portable)
    multiply_with_blas(call, m, rows, (int)columns, (int)depth);
  else
    multiply_in_order(call, m, rows, columns, depth);
  return !failed(call->context);
}
