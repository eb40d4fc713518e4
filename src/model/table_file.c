#include "model/table_file.h"

#include "format/text/decimal.h"
#include "graph/build.h"
#include "graph/document.h"
#include "graph/keep.h"
#include "io/file.h"
#include "io/path.h"

enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

typedef VEC(Str) Lines;

typedef struct {
  Arena *arena;
  char delimiter;
  int64_t offset;
} Format;

// TensorFlow drops each carriage return, wherever it stands.
static bool split_lines(Arena *arena, Str text, int64_t wanted, Lines *lines) {
  char *copy = arena_alloc(arena, text.size + 1);
  size_t size = 0;
  for (size_t i = 0; copy && i < text.size; i++)
    if (text.data[i] != '\r') copy[size++] = text.data[i];
  for (Str rest = {copy, size}; rest.size && (int64_t)lines->count != wanted;) {
    if (!vec_push(arena->context, lines, str_split(&rest, '\n'))) return false;
    if (vec_last(lines).size == 0)
      return fail(arena->context, STATUS_FAILED, "line %zu is empty", lines->count);
  }
  if (lines->count == 0) return fail(arena->context, STATUS_FAILED, "it is empty");
  return wanted < 0 || (int64_t)lines->count == wanted ||
         fail(arena->context, STATUS_FAILED, "it has %zu line%s, but the table expects %lld",
              lines->count, plural(lines->count), (long long)wanted);
}

static bool find_column(const Format *format, Str line, int64_t column, Str *field) {
  for (; column > 0; column--) {
    size_t end = str_find(line, format->delimiter);
    if (end == line.size) return false;
    line = str_drop(line, end + 1);
  }
  *field = column == WHOLE_LINE ? line : str_take(line, str_find(line, format->delimiter));
  return true;
}

static bool store_number(const Format *format, void *data, DType dtype, int64_t index, Str field) {
  Str text = str_trim(field, STR(" \t\v\f"));
  if (str_starts_with(text, STR("+"))) text = str_drop(text, 1);
  if (dtype == DT_FLOAT || dtype == DT_DOUBLE) {
    bool is_negative = str_starts_with(text, STR("-"));
    double size;
    text = str_drop(text, is_negative);
    if (!text.size || decimal_parse(text, &size) != text.size) return false;
    element_set_double(data, dtype, index, is_negative ? -size : size);
    return true;
  }
  int64_t number;
  if (!str_to_int(text, &number) || (dtype == DT_INT32 && number != (int32_t)number)) return false;
  // TensorFlow adds the offset to line numbers, and to these alone of the columns.
  element_set_int(data, dtype, index,
                  dtype == DT_INT32 ? number + (int32_t)format->offset : number);
  return true;
}

static bool is_column_type(DType dtype) {
  return dtype == DT_STRING || dtype == DT_INT32 || dtype == DT_INT64 || dtype == DT_FLOAT ||
         dtype == DT_DOUBLE;
}

static bool read_column(const Format *format, const Lines *lines, int64_t column, DType dtype,
                        Tensor *tensor) {
  Context *context = format->arena->context;
  int64_t *count = ARENA_NEW(format->arena, int64_t, 1);
  if (!count) return false;
  *count = (int64_t)lines->count;
  if (column < WHOLE_LINE || (column == LINE_NUMBER && dtype != DT_INT64) || !is_column_type(dtype))
    return fail(context, STATUS_FAILED, "its column %lld cannot be read as %s", (long long)column,
                dtype_name(dtype));
  void *data = tensor_new(format->arena, tensor, dtype, (Shape){1, count});
  for (int64_t i = 0; data && i < *count && keep_going(context); i++) {
    Str field;
    if (column == LINE_NUMBER)
      element_set_int(data, dtype, i, (int64_t)((uint64_t)i + (uint64_t)format->offset));
    else if (!find_column(format, lines->items[i], column, &field))
      fail(context, STATUS_FAILED, "line %lld has too few columns", (long long)i + 1);
    else if (dtype == DT_STRING)
      ((Str *)data)[i] = field;
    else if (!store_number(format, data, dtype, i, field))
      fail(context, STATUS_FAILED, "line %lld: %s is no %s", (long long)i + 1, QUOTED(field),
           dtype_name(dtype));
  }
  return !failed(context);
}

bool table_file_embed(Graph *graph, Node *initializer, const Node *table, Str text) {
  Arena arena = {.context = graph->context};
  Str delimiter = node_string(initializer, "delimiter");
  Format format = {&arena, delimiter.size ? delimiter.data[0] : '\t',
                   node_int(initializer, "offset", 0)};
  Lines lines = {0};
  Tensor keys, values;
  if (split_lines(&arena, text, node_int(initializer, "vocab_size", -1), &lines) &&
      read_column(&format, &lines, node_int(initializer, "key_index", 0),
                  node_type(table, "key_dtype"), &keys) &&
      read_column(&format, &lines, node_int(initializer, "value_index", 0),
                  node_type(table, "value_dtype"), &values)) {
    Value inputs[] = {node_input(initializer, 0),
                      constant_add(graph, (NodeSpec){.beside = initializer}, &keys),
                      constant_add(graph, (NodeSpec){.beside = initializer}, &values)};
    node_set_op(graph, initializer,
                value_dtype(inputs[0]) == DT_RESOURCE ? STR("LookupTableImportV2")
                                                      : STR("LookupTableImport"));
    node_set_inputs(graph, initializer, inputs, COUNT_OF(inputs));
  }
  vec_free(graph->context, &lines);
  arena_free(&arena);
  return !failed(graph->context);
}

static bool node_fills_table_from_file(const Node *node) {
  return op_is_version_of(node->op->name, STR("InitializeTableFromTextFile")) &&
         node->input_count == 2;
}

// Neither a model nor a rule file may have the user's other files copied into the output.
static const char *path_beside_model(Arena *arena, const Node *constant, Str name) {
  const Container *input = &constant->body->graph->document->container;
  if ((constant->flags & (NODE_ADDED | NODE_HAS_EDITS)) || str_find(name, '\0') < name.size ||
      !path_exists(input->name.data))
    return NULL;
  const char *folder =
      input->folder.size ? input->folder.data : path_parent(arena, input->name.data);
  folder = path_resolve(arena, folder);
  Str copy = arena_format(arena, "%.*s", (int)name.size, name.data);
  const char *path = copy.data ? path_resolve(arena, copy.data) : "";
  return *path && *folder && path_is_within(path, folder) && !path_is_special(path) &&
                 !path_is_folder(path)
             ? path
             : NULL;
}

static void embed_own_file(Graph *graph, Arena *arena, Node *initializer) {
  const Node *table = node_input(initializer, 0).node;
  Node *constant = node_input(initializer, 1).node;
  Tensor names;
  if (!value_constant(arena, &names, node_output(constant, 0)) || names.dtype != DT_STRING ||
      names.count != 1 || (node_keep_reasons(constant) & KEEP_ASSET))
    return;
  Str name = tensor_string(&names, 0);
  const char *path = path_beside_model(arena, constant, name);
  if (!path || !node_has_trait(table, TRAIT_TABLE)) {
    graph_warn(graph, initializer,
               "the result still needs the file %s, as only files in the model's folder go into it",
               QUOTED(name));
    return;
  }
  FileBytes contents = {0};
  if (file_read(graph->context, &contents, path, false) &&
      !table_file_embed(graph, initializer, table, contents.bytes))
    fail_within(graph->context, "the table's file %s", QUOTED(name));
  file_free(graph->context, &contents);
}

bool tables_embed_own_files(Graph *graph) {
  Arena arena = {.context = graph->context};
  NodeList initializers = {0};
  EACH_NODE (node, graph->main)
    if (node_fills_table_from_file(node)) (void)vec_push(graph->context, &initializers, node);
  for (size_t i = 0; i < initializers.count && keep_going(graph->context); i++)
    embed_own_file(graph, &arena, initializers.items[i]);
  vec_free(graph->context, &initializers);
  arena_free(&arena);
  return !failed(graph->context);
}
