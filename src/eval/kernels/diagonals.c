// Ops that read, write or keep some diagonals of each matrix in a batch.
#include "eval/temporary.h"

// Diagonal 0 is the main one, and those above it are positive. Packed, they are the rows of a
// matrix, from the highest down.
typedef struct {
  int64_t low, high;
  int64_t rows, columns;
} Band;

static int64_t above_main(int64_t diagonal) {
  return diagonal > 0 ? diagonal : 0;
}

static int64_t longest_diagonal(Band band) {
  return smaller(band.rows - above_main(-band.high), band.columns - above_main(band.low));
}

static bool has_diagonal(Band band, int64_t diagonal) {
  return diagonal == 0 || (diagonal > -band.rows && diagonal < band.columns);
}

// The first versions lack this input, and mean the main diagonal.
static bool read_band(Call *call, Band *band, size_t input) {
  *band = (Band){0};
  if (input >= call->in_count) return true;
  const Tensor *k = &call->in[input];
  if (k->dtype != DT_INT32 || k->shape.rank > 1 || k->count < 1 || k->count > 2)
    return refuse(call, "k must be one int32 or a pair");
  *band = (Band){.low = tensor_int(k, 0), .high = tensor_int(k, k->count - 1)};
  return band->low <= band->high || refuse(call, "the diagonals in k are not in order");
}

// Gives the shape of the band when it is packed.
static bool place_band(Call *call, Band *band, Dims *packed, Dims matrices) {
  band->rows = dim_at(matrices, -2);
  band->columns = dim_at(matrices, -1);
  *packed = dims_range(matrices, 0, matrices.rank - 2);
  if (matrices.rank < 2) return refuse(call, "a matrix must have two axes");
  bool makes_matrices = call->kernel == &kernel_from_diagonal;
  if (!makes_matrices && !(has_diagonal(*band, band->low) && has_diagonal(*band, band->high)))
    return refuse(call, "a diagonal lies outside the matrix");
  if (band->low < band->high) *packed = dims_append(*packed, band->high - band->low + 1);
  *packed = dims_append(*packed, longest_diagonal(*band));
  return true;
}

// Copies from the packed form to the matrices, or the other way.
static void move_band(Call *call, const Tensor *matrices, const Tensor *packed, Band band,
                      bool to_packed) {
  Str align = call_string(call, "align");
  bool upper_ends_align = str_is(align, "RIGHT_LEFT") || str_is(align, "RIGHT_RIGHT");
  bool lower_ends_align = str_is(align, "LEFT_RIGHT") || str_is(align, "RIGHT_RIGHT");
  int64_t longest = longest_diagonal(band), count = band.high - band.low + 1;
  for (int64_t i = 0; i * longest < packed->count && keep_going(call->context); i++) {
    int64_t diagonal = band.high - i % count;
    int64_t row = above_main(-diagonal), column = above_main(diagonal);
    int64_t length = smaller(band.rows - row, band.columns - column), at = i * longest;
    if (length <= 0) continue;
    if ((diagonal < 0 || upper_ends_align) && (diagonal > 0 || lower_ends_align))
      at += longest - length;
    Stride along = {(i / count * band.rows + row) * band.columns + column, band.columns + 1};
    if (to_packed)
      copy_elements(element_at(packed->data, packed->dtype, at), matrices, along, length);
    else
      scatter_elements((void *)matrices->data, along, packed, at, length);
  }
}

// A tensor full of this input's one element, or of zeros for a version that lacks the input.
static bool new_padding(Call *call, Tensor *tensor, Dims dims, size_t input) {
  Tensor filler = input < call->in_count ? call->in[input] : (Tensor){call->in->dtype, .count = 1};
  if (!same_dtypes(call, (Tensor[]){*call->in, filler}, 2)) return false;
  if (filler.count != 1) return refuse_shapes(call, SHAPE_SCALAR, filler.shape);
  void *out = new_temporary(call, tensor, filler.dtype, dims);
  if (out) copy_elements(out, &filler, (Stride){0, 0}, tensor->count);
  return out != NULL;
}

static bool run_diagonal_part(Call *call) {
  Band band;
  Dims dims;
  Tensor packed = {0};
  if (!read_band(call, &band, 1) || !place_band(call, &band, &dims, dims_of(call->in)) ||
      !new_padding(call, &packed, dims, 2))
    return false;
  move_band(call, call->in, &packed, band, true);
  return add_result(call, packed, packed.dtype);
}

static bool add_with_band(Call *call, Tensor matrices, const Tensor *packed, Band band) {
  Dims dims;
  if (!place_band(call, &band, &dims, dims_of(&matrices)) || !require_shape(call, packed, dims) ||
      !convert_to_copy(call, &matrices, matrices.dtype))
    return false;
  move_band(call, &matrices, packed, band, false);
  return add_result(call, matrices, matrices.dtype);
}

static bool run_set_diagonal(Call *call) {
  Band band;
  return same_dtypes(call, call->in, 2) && read_band(call, &band, 2) &&
         add_with_band(call, call->in[0], &call->in[1], band);
}

// A size of -1 is the least that holds the band. When both are, the matrix is square.
static bool run_from_diagonal(Call *call) {
  Band band;
  int64_t rows = -1, columns = -1;
  if (!read_band(call, &band, 1) || !require_least_rank(call, 0, 1 + (band.low < band.high)) ||
      (call->in_count > 3 &&
       !(read_int(call, &rows, &call->in[2]) && read_int(call, &columns, &call->in[3]))))
    return false;
  Dims dims = dims_of(call->in);
  int64_t least_rows = dim_add(dim_at(dims, -1), above_main(-band.high));
  int64_t least_columns = dim_add(dim_at(dims, -1), above_main(band.low));
  if (rows == -1 && columns == -1)
    rows = columns = least_rows > least_columns ? least_rows : least_columns;
  Dims sizes = DIMS(rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns);
  if (sizes.at[0] < least_rows || sizes.at[1] < least_columns)
    return refuse(call, "the matrix is too small for the diagonals");
  dims.rank -= 1 + (band.low < band.high);
  Tensor matrices = {0};
  return new_padding(call, &matrices, dims_concat(dims, sizes), 4) &&
         add_with_band(call, matrices, call->in, band);
}

// A negative number of diagonals stands for all of them.
static bool run_band_part(Call *call) {
  Tensor x = call->in[0];
  int64_t below, above, rows = dim_at(dims_of(&x), -2), columns = dim_at(dims_of(&x), -1);
  if (!require_least_rank(call, 0, 2) || !read_int(call, &below, &call->in[1]) ||
      !read_int(call, &above, &call->in[2]))
    return false;
  if (below > rows || above > columns) return refuse(call, "the band is wider than the matrix");
  Tensor band;
  void *out = new_zeros(call, &band, x.dtype, dims_of(&x));
  for (int64_t i = 0; i * columns < x.count && keep_going(call->context); i++) {
    int64_t row = i % rows, first = below < 0 || below > row ? 0 : row - below;
    int64_t end = above < 0 ? columns : smaller(columns, row + above + 1), at = i * columns + first;
    if (first < end) scatter_elements(out, (Stride){at, 1}, &x, at, end - first);
  }
  return out && add_result(call, band, x.dtype);
}

const Kernel kernel_matrix_band_part = {3, run_band_part, NULL};
const Kernel kernel_from_diagonal = {AT_LEAST_INPUTS(1), run_from_diagonal, NULL};
const Kernel kernel_diagonal_part = {AT_LEAST_INPUTS(1), run_diagonal_part, NULL};
const Kernel kernel_set_diagonal = {AT_LEAST_INPUTS(2), run_set_diagonal, NULL};
