#include "eval/npy.h"

#include "base/quote.h"
#include "eval/store.h"
#include "io/file.h"
#include "io/output.h"

#define SPACES STR(" \t\r\n")

enum { MOST_DIMENSIONS = 64, HEADER_ALIGNMENT = 64, CODE_POINT_SIZE = 4 };

static const struct {
  char kind;
  DType dtype;
} NUMBER_TYPES[] = {
    {'b', DT_BOOL},  {'i', DT_INT8},   {'i', DT_INT16},     {'i', DT_INT32},      {'i', DT_INT64},
    {'u', DT_UINT8}, {'u', DT_UINT16}, {'u', DT_UINT32},    {'u', DT_UINT64},     {'f', DT_HALF},
    {'f', DT_FLOAT}, {'f', DT_DOUBLE}, {'c', DT_COMPLEX64}, {'c', DT_COMPLEX128},
};

typedef struct {
  char kind;
  DType dtype;
  size_t item_size;
  bool is_big_endian, is_column_major;
  int rank;
  int64_t dims[MOST_DIMENSIONS];
} Header;

// What follows `'key':` in the header, which is a Python dictionary.
static Str header_field(Str header, Str key) {
  for (Str rest = header; rest.size;) {
    Str before = str_trim(str_split(&rest, ':'), STR(" \t\r\n'\""));
    if (str_ends_with(before, key)) return str_trim(rest, SPACES);
  }
  return STR("");
}

static bool parse_type(Context *context, Header *header, Str field) {
  if (!field.size || (field.data[0] != '\'' && field.data[0] != '"'))
    return fail(context, STATUS_BAD_INPUT, "it holds records, and no plain array");
  Str rest = str_drop(field, 1), descr = str_split(&rest, field.data[0]), code = descr;
  header->is_big_endian = str_starts_with(code, STR(">"));
  if (code.size && strchr("<>|=", code.data[0])) code = str_drop(code, 1);
  if (str_starts_with(code, STR("O")))
    return fail(context, STATUS_BAD_INPUT,
                "it holds pickled Python objects; save strings with array.astype(bytes)");
  int64_t size;
  if (code.size && str_to_int(str_drop(code, 1), &size) && size >= 0 && size <= INT32_MAX) {
    char kind = header->kind = code.data[0];
    header->item_size = (size_t)size * (kind == 'U' ? CODE_POINT_SIZE : 1);
    if (kind == 'S' || kind == 'U' || kind == 'V') header->dtype = DT_STRING;
    for (size_t i = 0; i < COUNT_OF(NUMBER_TYPES); i++)
      if (NUMBER_TYPES[i].kind == kind && dtype_size(NUMBER_TYPES[i].dtype) == (size_t)size)
        header->dtype = NUMBER_TYPES[i].dtype;
  }
  return header->dtype ||
         fail(context, STATUS_BAD_INPUT, "TensorFlow has no type like NumPy's %s", QUOTED(descr));
}

static bool parse_shape(Header *header, Str field) {
  if (!str_starts_with(field, STR("(")) || str_find(field, ')') == field.size) return false;
  Str sizes = str_trim(str_drop(str_take(field, str_find(field, ')')), 1), SPACES);
  for (; sizes.size; header->rank++) {
    // Python 2 wrote an L after a long integer.
    Str size = str_trim(str_split(&sizes, ','), STR(" \t\r\nL"));
    if (header->rank == MOST_DIMENSIONS || !str_to_int(size, &header->dims[header->rank]) ||
        header->dims[header->rank] < 0)
      return false;
  }
  return true;
}

// Leaves the elements in `bytes`.
static bool parse_header(Context *context, Header *header, Str *bytes) {
  if (str_starts_with(*bytes, STR("PK")))
    return fail(context, STATUS_BAD_INPUT,
                "it is an .npz archive; save each array with numpy.save");
  if (!str_starts_with(*bytes, NPY_MAGIC) || bytes->size < NPY_MAGIC.size + 6)
    return fail(context, STATUS_BAD_INPUT, "it is not a .npy file");
  const uint8_t *version = (const uint8_t *)bytes->data + NPY_MAGIC.size;
  if (version[0] < 1 || version[0] > 3)
    return fail(context, STATUS_BAD_INPUT, "its format version %d is unknown", version[0]);
  size_t width = version[0] == 1 ? 2 : 4, size = 0;
  memcpy(&size, version + 2, width);
  *bytes = str_drop(*bytes, NPY_MAGIC.size + 2 + width);
  if (size > bytes->size) return fail(context, STATUS_BAD_INPUT, "its header is cut short");
  Str text = str_take(*bytes, size), order = header_field(text, STR("fortran_order"));
  *bytes = str_drop(*bytes, size);
  header->is_column_major = str_starts_with(order, STR("True"));
  if (!(header->is_column_major || str_starts_with(order, STR("False"))) ||
      !parse_shape(header, header_field(text, STR("shape"))))
    return fail(context, STATUS_BAD_INPUT, "its header is malformed");
  return parse_type(context, header, header_field(text, STR("descr")));
}

// Where the element at this place in row-major order lies in the file.
static size_t position_in_file(const Header *header, int64_t index) {
  if (!header->is_column_major) return (size_t)index;
  int64_t position = 0;
  for (int axis = header->rank; axis-- > 0; index /= header->dims[axis])
    position = position * header->dims[axis] + index % header->dims[axis];
  return (size_t)position;
}

static void copy_number(char *out, const char *in, size_t size, bool is_big_endian) {
  for (size_t i = 0; i < size; i++) out[i] = in[is_big_endian ? size - 1 - i : i];
}

static size_t encode_utf8(char *out, uint32_t code) {
  size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  for (size_t i = size; i-- > 1; code >>= 6) out[i] = (char)(0x80 | (code & 0x3f));
  out[0] = (char)(size == 1 ? code : (0xf00U >> size) | code);
  return size;
}

// NumPy pads bytes and text with NULs.
static Str read_string(Arena *arena, const Header *header, const char *item) {
  Str text = {item, header->item_size};
  char *utf8 = header->kind == 'U' ? arena_alloc(arena, header->item_size) : NULL;
  if (utf8) text = (Str){utf8, 0};
  for (size_t at = 0; utf8 && at < header->item_size; at += CODE_POINT_SIZE) {
    uint32_t code;
    copy_number((char *)&code, item + at, CODE_POINT_SIZE, header->is_big_endian);
    text.size += encode_utf8(utf8 + text.size, code);
  }
  while (header->kind != 'V' && text.size && text.data[text.size - 1] == '\0') text.size--;
  return text;
}

static void read_element(Arena *arena, const Header *header, char *out, const char *item) {
  size_t part = header->item_size / (header->kind == 'c' ? 2 : 1);
  if (header->dtype == DT_STRING)
    *(Str *)out = read_string(arena, header, item);
  else if (header->dtype == DT_BOOL)
    *out = (char)(*item != 0);
  else
    for (size_t at = 0; at < header->item_size; at += part)
      copy_number(out + at, item + at, part, header->is_big_endian);
}

bool npy_decode(Arena *arena, Tensor *tensor, Str bytes) {
  Context *context = arena->context;
  Header header = {0};
  if (!parse_header(context, &header, &bytes)) return false;
  Shape shape = {header.rank, header.dims};
  int64_t count = shape_element_count(shape);
  if (count < 0 || (header.item_size && (uint64_t)count > bytes.size / header.item_size))
    return fail(context, STATUS_BAD_INPUT, "it is cut short: its shape asks for more elements");
  bool is_plain = !header.is_big_endian && !header.is_column_major && header.dtype != DT_STRING &&
                  header.dtype != DT_BOOL;
  if (is_plain || header.item_size == 0) {
    *tensor = (Tensor){header.dtype, .count = count, header.item_size ? count : 0, bytes.data};
    return shape_copy(arena, &tensor->shape, shape);
  }
  char *data = tensor_new(arena, tensor, header.dtype, shape);
  for (int64_t i = 0; data && i < count && keep_going(context); i++)
    read_element(arena, &header, data + (size_t)i * element_size(header.dtype),
                 bytes.data + position_in_file(&header, i) * header.item_size);
  return !failed(context);
}

bool npy_read(Arena *arena, Tensor *tensor, const char *path) {
  Context *context = arena->context;
  FileBytes file;
  if (file_read(context, &file, path, false) &&
      !(npy_decode(arena, tensor, file.bytes) && tensor_copy_elements(arena, tensor)))
    fail_within(context, "%s", path);
  file_free(context, &file);
  return !failed(context);
}

// Readers drop the NULs at the end of 'S' strings, so strings that have some are raw bytes.
static bool describe_strings(Context *context, Header *header, const Tensor *tensor) {
  bool have_one_size = true;
  header->kind = 'S';
  header->item_size = 1;
  for (int64_t i = 0; i < tensor->stored; i++) {
    Str text = tensor_string(tensor, i);
    if (text.size > header->item_size) header->item_size = text.size;
    if (text.size && text.data[text.size - 1] == '\0') header->kind = 'V';
    have_one_size &= text.size == tensor_string(tensor, 0).size;
  }
  return header->kind == 'S' || have_one_size ||
         fail(context, STATUS_FAILED, "a .npy file cannot hold unequal strings that end in NULs");
}

static void describe_numbers(Header *header, DType dtype) {
  header->dtype = DT_FLOAT;
  header->kind = 'f';
  for (size_t i = 0; i < COUNT_OF(NUMBER_TYPES); i++) {
    DType known = NUMBER_TYPES[i].dtype;
    if (known == dtype || (dtype_is_integer(dtype) && dtype_class(known) == dtype_class(dtype) &&
                           dtype_size(known) == dtype_size(dtype))) {
      header->dtype = known;
      header->kind = NUMBER_TYPES[i].kind;
    }
  }
  header->item_size = dtype_size(header->dtype);
}

static void write_header(Buffer *out, const Header *header, Shape shape) {
  size_t start = out->size;
  buffer_append(out, NPY_MAGIC);
  buffer_append(out, STR("\1\0\0\0"));
  size_t text_start = out->size;
  buffer_format(out, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (", header->kind,
                header->item_size);
  for (int i = 0; i < shape.rank; i++) buffer_format(out, "%lld,", (long long)shape.dims[i]);
  buffer_append(out, STR(")}"));
  while ((out->size + 1 - start) % HEADER_ALIGNMENT && !failed(out->context)) buffer_push(out, ' ');
  buffer_push(out, '\n');
  if (!failed(out->context))
    memcpy(out->data + text_start - 2, &(uint16_t){(uint16_t)(out->size - text_start)}, 2);
}

static void write_element(char *out, const Header *header, const Tensor *tensor, int64_t index) {
  Str text = tensor_string(tensor, index);
  if (tensor->dtype == DT_STRING)
    memcpy(memset(out, 0, header->item_size), text.data, text.size);
  else if (tensor->dtype == header->dtype)
    memcpy(out, tensor_element(tensor, index), header->item_size);
  else
    element_set_double(out, header->dtype, 0, tensor_double(tensor, index));
}

bool npy_encode(Buffer *out, const Tensor *tensor) {
  Header header = {0};
  if (tensor->dtype != DT_STRING)
    describe_numbers(&header, tensor->dtype);
  else if (!describe_strings(out->context, &header, tensor))
    return false;
  write_header(out, &header, tensor->shape);
  if ((uint64_t)tensor->count > PTRDIFF_MAX / header.item_size)
    return fail_allocation(out->context, SIZE_MAX);
  if (!buffer_reserve(out, (size_t)tensor->count * header.item_size)) return false;
  for (int64_t i = 0; i < tensor->count && keep_going(out->context); i++) {
    write_element(out->data + out->size, &header, tensor, i);
    out->size += header.item_size;
  }
  return !failed(out->context);
}

bool npy_write(Context *context, const char *path, const Tensor *tensor) {
  Buffer bytes = {.context = context};
  if (npy_encode(&bytes, tensor))
    output_save(context, path, buffer_str(&bytes));
  else
    fail_within(context, "%s", path);
  buffer_free(&bytes);
  return !failed(context);
}
