#include "check.h"
#include "graph/minifloat.h"
#include "graph/tensor.h"

#include <math.h>

static Context context;
static Arena arena = {.context = &context};

#define SHAPE_OF_3 "\x12\x04\x12\x02\x08\x03"

static bool prints_as(const Tensor *tensor, const char *wanted) {
  Buffer out = {.context = &context};
  tensor_print(&out, tensor, 4);
  bool same = str_is(buffer_str(&out), wanted);
  if (!same) fprintf(stderr, "printed %.*s\n", (int)out.size, out.data);
  buffer_free(&out);
  return same;
}

static bool decodes_as(Str message, const char *wanted) {
  Tensor tensor;
  return tensor_decode(&arena, &tensor, (EncodedTensor){.header = message}) &&
         prints_as(&tensor, wanted);
}

static bool is_refused(Str message, const char *reason) {
  Tensor tensor;
  bool refused = !tensor_decode(&arena, &tensor, (EncodedTensor){.header = message}) &&
                 context.status == STATUS_BAD_INPUT && strstr(context.message, reason);
  clear_error(&context);
  return refused;
}

static void test_decoding(void) {
  CHECK(decodes_as(STR("\x08\x01" SHAPE_OF_3), "float[3] {0, 0, 0}"));
  CHECK(decodes_as(STR("\x08\x01" SHAPE_OF_3 "\x2a\x04\xcd\xcc\xcc\x3d"),
                   "float[3] {0.1, 0.1, 0.1}"));
  CHECK(decodes_as(STR("\x08\x01\x2d\x00\x00\xc8\x42"), "float[] {100}"));
  CHECK(decodes_as(STR("\x08\x03" SHAPE_OF_3 "\x38\x01\x3a\x01\x02"), "int32[3] {1, 2, 2}"));
  CHECK(decodes_as(STR("\x08\x03\x3a\x02\x07\x08"), "int32[] {7}"));
  CHECK(decodes_as(STR("\x08\x03" SHAPE_OF_3 SHAPE_OF_3), "int32[3,3] {0, 0, 0, 0, ...}"));
  CHECK(decodes_as(STR("\x08\x13\x68\x80\x78"), "half[] {1}"));
  CHECK(decodes_as(STR("\x08\x1d" SHAPE_OF_3 "\x22\x03\x0f\xf8\x07"), "int4[3] {-1, -8, 7}"));
  CHECK(decodes_as(STR("\x08\x08\x4d\x00\x00\x80\x3f\x4d\x00\x00\x00\xc0"), "complex64[] {1-2j}"));
  CHECK(decodes_as(STR("\x08\x07" SHAPE_OF_3 "\x42\x01x"), "string[3] {'x', 'x', 'x'}"));
  CHECK(decodes_as(STR("\x08\x07" SHAPE_OF_3 "\x22\x06\x01\x00\x02xyz"),
                   "string[3] {'x', '', 'yz'}"));
}

static void test_refusals(void) {
  CHECK(is_refused(STR("\x08\x14"), "resource"));
  CHECK(is_refused(STR("\x08\x01\x12\x7f"), "damaged"));
  CHECK(is_refused(STR("\x08\x01\x12\x02\x18\x01"), "unknown"));
  CHECK(is_refused(STR("\x08\x01" SHAPE_OF_3 "\x22\x04wxyz"), "4 bytes"));
  CHECK(is_refused(STR("\x08\x07" SHAPE_OF_3 "\x22\x04\x01\x7f\x02x"), "3 strings"));
#define HUGE_DIM "\x12\x07\x08\x80\x80\x80\x80\x80\x20"
  CHECK(is_refused(STR("\x08\x01\x12\x12" HUGE_DIM HUGE_DIM), "too large"));
  CHECK(is_refused(STR("\x08\x07\x12\x09" HUGE_DIM "\x22\x01\x00"), "strings"));
}

static void test_every_dtype_survives_encoding(void) {
  for (DType dtype = DT_FLOAT; dtype < DT_COUNT; dtype++) {
    if (dtype_size(dtype) == 0) continue;
    Tensor tensor, again;
    void *data = tensor_new(&arena, &tensor, dtype, (Shape){2, (int64_t[]){2, 2}});
    for (int i = 0; i < 4; i++) element_set_int(data, dtype, i, 1 - i);
    CHECK(tensor_double(&tensor, 0) == 1 && tensor_int(&tensor, 1) == 0);
    for (tensor.stored = 0; tensor.stored <= 4; tensor.stored++)
      CHECK(tensor_decode(&arena, &again, tensor_encode(&arena, &tensor)) &&
            tensor_equal(&tensor, &again));
    CHECK(again.data == data);
  }
}

static void test_huge_splats_stay_cheap(void) {
  int64_t count = INT64_C(1) << 60;
  Tensor one = {DT_FLOAT, {1, &count}, count, 1, (float[]){2}}, two = one, again;
  two.stored = 2;
  two.data = (float[]){2, 2};
  CHECK(tensor_equal(&one, &two) && tensor_is_uniform(&two));
  two.data = (float[]){2, 3};
  CHECK(!tensor_equal(&one, &two) && !tensor_is_uniform(&two));
  CHECK(tensor_decode(&arena, &again, tensor_encode(&arena, &two)));
  CHECK(tensor_double(&again, count - 1) == 3);
  CHECK(!tensor_new(&arena, &again, DT_DOUBLE, one.shape) && failed(&context));
  clear_error(&context);
}

static void test_minifloats(void) {
  for (DType dtype = DT_FLOAT; dtype < DT_COUNT; dtype++) {
    if (dtype_class(dtype) != DTYPE_FLOATING || dtype_size(dtype) > 2) continue;
    int wrong = 0;
    for (int bits = 0; bits < 1 << 8 * dtype_size(dtype); bits++) {
      double value = minifloat_to_double(dtype, (uint16_t)bits);
      wrong += !isnan(value) && minifloat_from_double(dtype, value) != bits;
    }
    CHECK(wrong == 0);
  }
  CHECK(minifloat_from_double(DT_HALF, 2049) == minifloat_from_double(DT_HALF, 2048));
  CHECK(minifloat_from_double(DT_HALF, 2051) == minifloat_from_double(DT_HALF, 2052));
  CHECK(minifloat_from_double(DT_HALF, 65519) == 0x7BFF);
  CHECK(minifloat_from_double(DT_HALF, 65520) == 0x7C00);
  CHECK(minifloat_to_double(DT_HALF, 1) == 0x1p-24);
  CHECK(minifloat_to_double(DT_FLOAT8_E4M3FN, 0x7E) == 448);
  CHECK(minifloat_from_double(DT_FLOAT8_E4M3FN, INFINITY) == 0x7F);
  CHECK(minifloat_from_double(DT_FLOAT8_E5M2FNUZ, -0.0) == 0);
}

static void test_shapes(void) {
  Shape shapes[] = {SHAPE_UNKNOWN, SHAPE_SCALAR, {3, (int64_t[]){0, DIM_UNKNOWN, 300}}};
  Shape again = {0};
  Buffer out = {.context = &context};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    Str message = shape_encode(&arena, shapes[i]);
    CHECK(message.data && shape_decode(&arena, &again, message) && shape_equal(shapes[i], again));
    shape_print(&out, again);
  }
  CHECK(str_is(buffer_str(&out), "?[][0,?,300]"));
  buffer_free(&out);
}

static bool takes_short_cut(Str message, int64_t wanted) {
  int64_t value;
  return tensor_decode_int32((EncodedTensor){.header = message}, &value) && value == wanted;
}

static void test_short_cut_for_int32(void) {
  CHECK(takes_short_cut(STR("\x08\x03\x12\x00\x3a\x02\xac\x02"), 300));
  CHECK(takes_short_cut(STR("\x08\x03\x12\x00\x3a\x05\xff\xff\xff\xff\x0f"), -1));
  CHECK(!takes_short_cut(STR("\x08\x03" SHAPE_OF_3 "\x3a\x01\x07"), 7));
  CHECK(!takes_short_cut(STR("\x08\x03\x12\x00\x3a\x01\x07" SHAPE_OF_3), 7));
  CHECK(!takes_short_cut(STR("\x08\x09\x12\x00\x3a\x01\x07"), 7));
}

int main(void) {
  context_init(&context, NULL, NULL);
  test_decoding();
  test_short_cut_for_int32();
  test_refusals();
  test_every_dtype_survives_encoding();
  test_huge_splats_stay_cheap();
  test_minifloats();
  test_shapes();
  arena_free(&arena);
  CHECK(context.bytes_in_use == 0);
  return check_summary();
}
