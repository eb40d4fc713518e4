#include "reports/evaluation/evaluation.h"

#include "eval/npy.h"
#include "io/file.h"
#include "io/path.h"
#include "reports/support/page.h"

#include <errno.h>
#include <math.h>

enum { SHOWN_ELEMENTS = 6, LONGEST_FILE_NAME = 200 };

// A name comes from the graph, so it must not lead out of the folder or hide the file.
static const char *file_name_for(Arena *arena, Map *taken, Str name) {
  Str stem =
      arena_copy(arena, name.size > LONGEST_FILE_NAME ? str_take(name, LONGEST_FILE_NAME) : name);
  char *text = (char *)stem.data;
  for (size_t i = 0; text && i < stem.size; i++) {
    char lower = (char)(text[i] | 0x20);
    bool is_plain = (lower >= 'a' && lower <= 'z') || (text[i] >= '0' && text[i] <= '9');
    if (!is_plain && (i == 0 || (text[i] != '.' && text[i] != '-'))) text[i] = '_';
  }
  Str file = text ? arena_format(arena, "%s.npy", stem.size ? text : "_") : stem;
  for (size_t number = taken->entries.count + 1; file.data && map_find(taken, file); number++)
    file = arena_format(arena, "%s_%zu.npy", text, number);
  return file.data && map_entry(arena->context, taken, file) ? file.data : NULL;
}

bool make_report_folder(Context *context, const char *folder) {
  if (mkdir(folder, 0777) != 0 && (errno != EEXIST || !path_is_folder(folder)))
    fail_on_file(context, folder, "make the folder");
  return !failed(context);
}

const char **save_tensors(Arena *arena, const char *folder, const NamedTensor *tensors,
                          size_t count) {
  Context *context = arena->context;
  const char **paths = ARENA_NEW(arena, const char *, count);
  make_report_folder(context, folder);
  Map taken = {0};
  for (size_t i = 0; i < count && !failed(context); i++) {
    const char *name = file_name_for(arena, &taken, tensors[i].name);
    paths[i] = name ? path_join(arena, folder, name) : "";
    if (!failed(context)) npy_write(context, paths[i], &tensors[i].tensor);
  }
  map_free(context, &taken);
  return failed(context) ? NULL : paths;
}

void write_tensors(Json *json, const char *key, const NamedTensor *tensors, size_t count,
                   const char *const *files) {
  json_begin_array(json, key);
  for (size_t i = 0; i < count; i++) {
    const Tensor *tensor = &tensors[i].tensor;
    json_begin_object(json, NULL);
    json_string(json, "name", tensors[i].name);
    json_string(json, "dtype", str_from(dtype_name(tensor->dtype)));
    json_begin_array(json, "shape");
    for (int axis = 0; axis < tensor->shape.rank; axis++)
      json_int(json, NULL, tensor->shape.dims[axis]);
    json_end_array(json);
    if (files)
      json_string(json, "file", str_from(files[i]));
    else
      json_raw(json, "file", STR("null"));
    json_end_object(json);
  }
  json_end_array(json);
}

static void print_range(Buffer *out, const Tensor *tensor) {
  int64_t least = -1, most = -1, nan_count = 0;
  for (int64_t i = 0; i < tensor->stored || i == 0; i++) {
    double value = tensor_double(tensor, i);
    if (isnan(value)) {
      nan_count += i + 1 == tensor->stored ? tensor->count - i : 1;
      continue;
    }
    if (least < 0 || value < tensor_double(tensor, least)) least = i;
    if (most < 0 || value > tensor_double(tensor, most)) most = i;
  }
  if (least >= 0) {
    buffer_append(out, STR(", from "));
    tensor_print_element(out, tensor, least);
    buffer_append(out, STR(" to "));
    tensor_print_element(out, tensor, most);
  }
  if (nan_count) buffer_append(out, STR(", with "));
  if (nan_count) print_count(out, (uint64_t)nan_count, "NaN");
}

static void print_output(const ReportCall *call, const NamedTensor *output, const char *file) {
  Buffer *out = call->out;
  const Tensor *tensor = &output->tensor;
  page_style(call, STYLE_HEADING);
  buffer_append_printable(out, output->name);
  page_style(call, STYLE_PLAIN);
  buffer_append(out, STR(": "));
  print_type(out, tensor->dtype, tensor->shape);
  if (tensor->count > 1 &&
      (dtype_is_integer(tensor->dtype) || dtype_class(tensor->dtype) == DTYPE_FLOATING))
    print_range(out, tensor);
  if (file) {
    buffer_append(out, STR(", in "));
    buffer_append_printable(out, str_from(file));
  }
  for (int64_t i = 0; !file && i < tensor->count && i < SHOWN_ELEMENTS; i++) {
    buffer_append(out, i ? STR(", ") : STR("\n  "));
    tensor_print_element(out, tensor, i);
  }
  if (!file && tensor->count > SHOWN_ELEMENTS) buffer_append(out, STR(", ..."));
  buffer_push(out, '\n');
}

void report_outputs(const ReportCall *call, const NamedTensor *outputs, size_t count,
                    const char *const *files) {
  for (size_t i = 0; i < count && !call->as_json; i++)
    print_output(call, &outputs[i], files ? files[i] : NULL);
  if (!call->as_json) return;
  Json json = {.out = call->out};
  json_begin_object(&json, NULL);
  write_tensors(&json, "outputs", outputs, count, files);
  json_end_object(&json);
  buffer_push(call->out, '\n');
}
