// The Fourier transform of real signals, and the ops that make its complex results real again.
#include "eval/temporary.h"

#include <math.h>

typedef struct {
  double real, imaginary;
} Complex;

typedef struct {
  Context *context;
  int64_t length;
  const Complex *roots; // The `length` roots of one, clockwise.
} Transform;

static int64_t least_factor(int64_t number) {
  for (int64_t factor = 2; factor <= number / factor; factor++)
    if (number % factor == 0) return factor;
  return number;
}

// One stage of Stockham's algorithm. It joins transforms of length `done` in groups of `factor`.
static void join_transforms(const Transform *transform, Complex *out, const Complex *in,
                            int64_t done, int64_t factor) {
  int64_t length = transform->length, width = length / done / factor;
  for (int64_t k = 0; k < done * factor; k++, out += width) {
    memset(out, 0, (size_t)width * sizeof *out);
    const Complex *part = in + k % done * factor * width;
    for (int64_t j = 0, turn = 0; j < factor; j++, part += width) {
      if (!keep_going(transform->context)) return;
      Complex root = transform->roots[turn];
      for (int64_t i = 0; i < width; i++) {
        out[i].real += root.real * part[i].real - root.imaginary * part[i].imaginary;
        out[i].imaginary += root.real * part[i].imaginary + root.imaginary * part[i].real;
      }
      turn = (turn + k * width) % length;
    }
  }
}

// Works in both halves of `values`, and returns the half that has the result.
static const Complex *transform_row(const Transform *transform, Complex *values) {
  Complex *other = values + transform->length;
  for (int64_t done = 1, factor; done < transform->length; done *= factor) {
    factor = least_factor(transform->length / done);
    join_transforms(transform, other, values, done, factor);
    Complex *result = other;
    other = values;
    values = result;
  }
  return values;
}

static int64_t sum_of_factors(int64_t number) {
  int64_t sum = 0;
  for (; number > 1; number /= least_factor(number)) sum += least_factor(number);
  return sum;
}

static DType part_dtype(DType dtype) {
  return dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
}

// The spectrum is symmetric, so only its first half is given.
static bool run_real_transform(Call *call) {
  const Tensor *in = call->in;
  int64_t length = tensor_int(&in[1], 0), size = dim_at(dims_of(in), -1);
  if (!require_real(call, in) || !require_shape(call, &in[1], DIMS(1))) return false;
  if (length < 0 || (size < length && size != 0))
    return refuse(call, "the length is negative, or more than the signal has");
  DType dtype = in->dtype == DT_DOUBLE ? DT_COMPLEX128 : DT_COMPLEX64;
  int64_t bins = length ? length / 2 + 1 : 0;
  Dims dims = dims_splice(dims_of(in), in->shape.rank - 1, 1, DIMS(bins));
  if (size == 0 || length == 0 || in->count == 0)
    return add_view(call, &(Tensor){.dtype = dtype}, dims);
  void *out = add_output(call, dtype, dims, false);
  Complex *roots = new_array(call, length, 3 * sizeof *roots);
  if (!roots || !afford(call, dim_multiply(in->count / size * length, sum_of_factors(length))))
    return false;
  for (int64_t i = 0; i < length && keep_going(call->context); i++) {
    double angle = 2 * M_PI * (double)i / (double)length;
    roots[i] = (Complex){cos(angle), -sin(angle)};
  }
  Complex *values = roots + length;
  for (int64_t row = 0; row < in->count / size && keep_going(call->context); row++) {
    for (int64_t i = 0; i < length; i++)
      values[i] = (Complex){tensor_double(in, row * size + i), 0};
    const Complex *spectrum = transform_row(&(Transform){call->context, length, roots}, values);
    store_reals(out, part_dtype(dtype), 2 * row * bins, (const double *)spectrum, 2 * bins);
  }
  return true;
}

typedef struct {
  double (*of)(double real, double imaginary);
} RealPart;

static bool run_real_part(Call *call) {
  const RealPart *part = call->kernel->variant;
  const Tensor *in = call->in;
  if (dtype_class(in->dtype) != DTYPE_COMPLEX) return refuse_dtype(call, in->dtype);
  DType dtype = part_dtype(in->dtype);
  void *out = add_output(call, dtype, dims_of(in), in->stored <= 1);
  for (int64_t i = 0; out && i < last_output(call)->stored && keep_going(call->context); i++) {
    Tensor pair = {dtype, .count = 2, .stored = 2, .data = tensor_element(in, i)};
    element_set_double(out, dtype, i, part->of(tensor_double(&pair, 0), tensor_double(&pair, 1)));
  }
  return out != NULL;
}

static double first(double a, double b) {
  return (void)b, a;
}
static double second(double a, double b) {
  return (void)a, b;
}

const Kernel kernel_real_transform = {2, run_real_transform, NULL};
const Kernel kernel_real = {1, run_real_part, &(const RealPart){first}};
const Kernel kernel_imaginary = {1, run_real_part, &(const RealPart){second}};
const Kernel kernel_complex_abs = {1, run_real_part, &(const RealPart){hypot}};
