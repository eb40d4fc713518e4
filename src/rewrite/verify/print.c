// Shows a counterexample to the author of a rule.
#include "rewrite/verify/trial.h"

#include <inttypes.h>
#include <math.h>

enum { PRINTED_ELEMENTS = 8, PRINTED_INPUTS = 6 };

void closeness_print(Buffer *out, double error, bool differs_at_specials) {
  buffer_append(out, STR("its results "));
  // In thousandths of a percent, since printf's decimal point follows the host's locale.
  long share = lround(ceil(error * 1e5));
  if (share)
    buffer_format(out, "are off by up to %ld.%03ld%% of their size", share / 1000, share % 1000);
  if (differs_at_specials)
    buffer_format(out, "%sdiffer at NaN, infinity, the sign of zero or overflow",
                  share ? ", and " : "");
}

const char *finding_describe(const Finding *finding) {
  if (!finding->example.found.dtype) return "raises an error that the original does not";
  return finding->example.element < 0 ? "gives another shape" : "gives other values";
}

static void print_position(Buffer *out, Shape shape, int64_t element) {
  int64_t stride = shape_element_count(shape);
  for (int axis = 0; axis < shape.rank; axis++) {
    stride /= shape.dims[axis];
    buffer_format(out, "%s%" PRId64, axis ? "," : " at [", element / stride % shape.dims[axis]);
  }
  buffer_push(out, ']');
}

// A long tensor of the results' shape also shows its element at the place where they differ most.
static void print_tensor(Buffer *out, const Tensor *tensor, const Counterexample *example) {
  tensor_print(out, tensor, PRINTED_ELEMENTS);
  if (example->element >= PRINTED_ELEMENTS && shape_equal(tensor->shape, example->expected.shape)) {
    buffer_append(out, STR(", with "));
    tensor_print_element(out, tensor, example->element);
    print_position(out, tensor->shape, example->element);
  }
}

void finding_print(Buffer *out, const Finding *finding, const Value *inputs, size_t count,
                   const char *indent) {
  const Counterexample *example = &finding->example;
  for (size_t i = 0; i < count && i < PRINTED_INPUTS; i++) {
    buffer_format(out, "%sinput %s", indent, QUOTED(inputs[i].node->name));
    if (inputs[i].port) buffer_format(out, ":%d", inputs[i].port);
    buffer_append(out, STR(": "));
    print_tensor(out, &example->inputs[i], example);
    buffer_push(out, '\n');
  }
  if (count > PRINTED_INPUTS)
    buffer_format(out, "%sand %zu more inputs\n", indent, count - PRINTED_INPUTS);
  buffer_format(out, "%soriginal:    ", indent);
  print_tensor(out, &example->expected, example);
  buffer_format(out, "\n%sreplacement: ", indent);
  if (example->found.dtype)
    print_tensor(out, &example->found, example);
  else
    buffer_append(out, str_from(finding->reason ? finding->reason : "an error"));
  buffer_push(out, '\n');
}
