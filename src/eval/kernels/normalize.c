// Ops that scale each element by statistics of those around it.
#include "eval/epilogue.h"
#include "eval/windows.h"

#include <math.h>

// Adds a copy of the input in which `change` has replaced each row along the last axis.
static bool add_changed_rows(Call *call,
                             void (*change)(Call *, double *out, const double *row, int64_t size)) {
  const Tensor *in = call->in;
  int64_t size = in->count ? in->shape.dims[in->shape.rank - 1] : 0;
  void *out = add_output(call, in->dtype, dims_of(in), false);
  double *row = new_array(call, size, 2 * sizeof *row);
  for (int64_t at = 0; at < in->count && keep_working(call, size); at += size) {
    for (int64_t i = 0; i < size; i += RUN_LENGTH)
      load_reals(row + i, in, (Stride){at + i, 1}, smaller(RUN_LENGTH, size - i));
    change(call, row + size, row, size);
    flush_denormals(row + size, in->dtype, size);
    store_reals(out, in->dtype, at, row + size, size);
  }
  return true;
}

static void softmax_row(Call *call, double *out, const double *row, int64_t size) {
  double largest = row[0], sum = 0;
  for (int64_t i = 1; i < size; i++) largest = row[i] > largest ? row[i] : largest;
  for (int64_t i = 0; i < size; i++) sum += out[i] = exp(row[i] - largest);
  double log_sum = log(sum);
  bool is_logarithm = call->kernel == &kernel_log_softmax;
  for (int64_t i = 0; i < size; i++)
    out[i] = is_logarithm ? row[i] - largest - log_sum : out[i] / sum;
}

static bool run_softmax(Call *call) {
  return require_real(call, call->in) && require_least_rank(call, 0, 1) &&
         add_changed_rows(call, softmax_row);
}

// The labels are a distribution for each row, or in the sparse form the number of one class.
static bool read_labels(Call *call, Tensor *logits, Tensor *labels) {
  Dims dims = dims_of(logits);
  if (call->kernel == &kernel_cross_entropy) {
    if (!same_dtypes(call, call->in, 2) || !broadcast_with(call, &dims, dims_of(labels)))
      return false;
    if (dims.rank != 2) return refuse(call, "the logits and the labels must be matrices");
    return broadcast(call, logits, dims) && broadcast(call, labels, dims);
  }
  const Tensor *classes = &call->in[1];
  if (!require_rank(call, 0, 2) || !require_integer(call, classes) ||
      !require_shape(call, classes, DIMS(dims.at[0])))
    return false;
  if (dims.at[1] == 0) return refuse(call, "there are no classes");
  uint8_t *is_label = new_zeros(call, labels, DT_BOOL, dims);
  for (int64_t row = 0; row < classes->count && keep_going(call->context); row++) {
    int64_t class = tensor_int(classes, row);
    if (class < 0 || class >= dims.at[1]) return refuse_index(call, class, dims.at[1]);
    is_label[row * dims.at[1] + class] = true;
  }
  return !failed(call->context);
}

// The second output is the gradient of the first.
static bool run_cross_entropy(Call *call) {
  Tensor logs = call->in[0], labels = call->in[1], losses, gradient;
  if (!require_real(call, &logs) || !expect_outputs(call, 2) ||
      !read_labels(call, &logs, &labels) || !convert(call, &logs, DT_DOUBLE) ||
      !apply_kernel(call, &logs, &kernel_log_softmax, NULL))
    return false;
  bool is_sparse = labels.dtype == DT_BOOL;
  double *loss = new_zeros(call, &losses, DT_DOUBLE, DIMS(logs.shape.dims[0]));
  double *slope = new_temporary(call, &gradient, DT_DOUBLE, dims_of(&logs));
  for (int64_t i = 0; i < logs.count && keep_going(call->context); i++) {
    double label = tensor_double(&labels, i), logarithm = tensor_double(&logs, i);
    if (label != 0 || !is_sparse) loss[i / logs.shape.dims[1]] -= label * logarithm;
    slope[i] = exp(logarithm) - label;
  }
  return slope && add_result(call, losses, call->in->dtype) &&
         add_result(call, gradient, call->in->dtype);
}

static void local_response_row(Call *call, double *out, const double *row, int64_t size) {
  int64_t radius = smaller(call_int(call, "depth_radius"), size);
  double bias = call_real(call, "bias"), alpha = call_real(call, "alpha");
  double beta = call_real(call, "beta");
  for (int64_t i = 0; i < size && keep_working(call, radius); i++) {
    double squares = 0;
    for (int64_t k = i - smaller(i, radius); k < size && k <= i + radius; k++)
      squares += row[k] * row[k];
    out[i] = row[i] * pow(bias + alpha * squares, -beta);
  }
}

static bool run_local_response(Call *call) {
  int64_t radius = call_int(call, "depth_radius");
  if (radius < 0) return refuse(call, "depth_radius is negative");
  return require_real(call, call->in) && require_rank(call, 0, 4) &&
         afford(call, dim_multiply(call->in->count, smaller(radius, call->in->shape.dims[3]))) &&
         add_changed_rows(call, local_response_row);
}

// ---- Batch norms

// The mean and the variance of each channel. `x` is dense and has its channels last.
static bool measure_batch(Call *call, Tensor *statistics, const Tensor *x) {
  int64_t channels = dim_at(dims_of(x), -1);
  double *mean = new_zeros(call, &statistics[0], DT_DOUBLE, DIMS(channels));
  double *variance = new_zeros(call, &statistics[1], DT_DOUBLE, DIMS(channels));
  if (!variance || channels == 0) return variance != NULL;
  int64_t rows = x->count / channels;
  for (int64_t i = 0; i < x->count; i++) mean[i % channels] += tensor_double(x, i);
  for (int64_t i = 0; i < channels; i++) mean[i] /= (double)rows;
  for (int64_t i = 0; i < x->count; i++) {
    double deviation = tensor_double(x, i) - mean[i % channels];
    variance[i % channels] += deviation * deviation;
  }
  for (int64_t i = 0; i < channels; i++) variance[i] /= (double)rows;
  return true;
}

// Moves a running statistic towards the batch's, which is first multiplied by `correction`.
static bool add_running_average(Call *call, const Tensor *running, const Tensor *batch,
                                double correction) {
  double weight = call_real(call, "exponential_avg_factor");
  if (weight != 1 && !require_shape(call, running, dims_of(batch))) return false;
  void *out = add_output(call, call->in[1].dtype, dims_of(batch), false);
  for (int64_t i = 0; out && i < batch->count; i++) {
    double kept = weight == 1 ? 0 : (1 - weight) * tensor_double(running, i);
    element_set_double(out, call->in[1].dtype, i,
                       kept + weight * correction * tensor_double(batch, i));
  }
  return out != NULL;
}

static bool run_fused_batch_norm(Call *call) {
  const Tensor *in = call->in;
  Tensor x, parameters[] = {in[1], in[2], in[3], in[4]}, *statistics = parameters + 2;
  Layout layout;
  bool is_training = call_flag(call, "is_training");
  size_t output_count = call->computation->def->output_count;
  if (!require_real(call, in) || !expect_outputs(call, 6) ||
      !read_images(call, &layout, &x, 0, in->shape.rank == 5 ? 5 : 4) ||
      !convert(call, &x, working_dtype(x.dtype)) ||
      (is_training && !measure_batch(call, statistics, &x)) ||
      !apply_batch_norm(call, &x, parameters, call_real(call, "epsilon")) ||
      !add_images(call, x, layout, in->dtype))
    return false;
  if (is_training) {
    int64_t rows = in[1].count ? in->count / in[1].count : 0;
    add_running_average(call, &in[3], &statistics[0], 1);
    add_running_average(call, &in[4], &statistics[1],
                        rows > 1 ? (double)rows / (double)(rows - 1) : 1);
  }
  // The last outputs are for the gradient, and TensorFlow leaves some of them unset.
  for (size_t port = call->computation->output_count; port < 5; port++)
    if (!add_result(call, statistics[(port + 1) % 2], in[1].dtype)) return false;
  return output_count < 6 || add_view(call, &(Tensor){.dtype = in[1].dtype}, SCALAR_DIMS);
}

static bool run_global_batch_norm(Call *call) {
  const Tensor *in = call->in;
  Tensor x = in[0], parameters[] = {in[4], in[3], in[1], in[2]};
  if (!require_real(call, in) || !require_rank(call, 0, 4)) return false;
  if (!call_flag(call, "scale_after_normalization"))
    apply_kernel(call, &parameters[0], &kernel_ones_like, NULL);
  return convert(call, &x, working_dtype(x.dtype)) &&
         apply_batch_norm(call, &x, parameters, call_real(call, "variance_epsilon")) &&
         add_result(call, x, in->dtype);
}

const Kernel kernel_softmax = {1, run_softmax, NULL};
const Kernel kernel_log_softmax = {1, run_softmax, NULL};
const Kernel kernel_local_response = {1, run_local_response, NULL};
const Kernel kernel_fused_batch_norm = {5, run_fused_batch_norm, NULL};
const Kernel kernel_global_batch_norm = {5, run_global_batch_norm, NULL};
const Kernel kernel_cross_entropy = {2, run_cross_entropy, NULL};
const Kernel kernel_sparse_cross_entropy = {2, run_cross_entropy, NULL};
