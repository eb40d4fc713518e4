#include "model/table_file.h"

#include "format/text/decimal.h"
#include "graph/build.h"
#include "graph/document.h"
#include "graph/keep.h"
#include "io/file.h"
#include "io/path.h"
#include "model/sweep.h"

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

static bool is_file_within(const char *path, const char *folder) {
  return *path && *folder && path_is_within(path, folder) && !path_is_special(path) &&
         !path_is_folder(path);
}

// Neither a model nor a rule file may have the user's other files copied into the output.
static const char *path_beside_model(Arena *arena, const Node *constant, const char *name) {
  const Container *input = &constant->body->graph->document->container;
  if ((constant->flags & (NODE_ADDED | NODE_HAS_EDITS)) || !path_exists(input->name.data))
    return NULL;
  const char *folder =
      input->folder.size ? input->folder.data : path_parent(arena, input->name.data);
  const char *path = path_resolve(arena, name);
  return is_file_within(path, path_resolve(arena, folder)) ? path : NULL;
}

// A model that was trained on another machine names a path that is not here.
static const char *path_in_folder(Arena *arena, const char *folder, const char *name) {
  const char *path = path_resolve(arena, name);
  if (is_file_within(path, folder)) return path;
  Str last = path_name(name);
  last = arena_format(arena, "%.*s", (int)last.size, last.data);
  path = last.data ? path_resolve(arena, path_join(arena, folder, last.data)) : "";
  return is_file_within(path, folder) ? path : NULL;
}

typedef struct {
  Graph *graph;
  Arena arena;
  const char *folder; // Resolved. NULL for the model's own.
  uint8_t *is_needed; // By node id.
  Map names;          // The name that the graph has for each file that was read.
} Embedder;

static void refuse_file(const Embedder *embedder, const Node *initializer, Str name) {
  if (embedder->folder)
    node_fail(initializer, STATUS_DECLINED, "its file %s is not in %s", QUOTED(name),
              QUOTED(str_from(embedder->folder)));
  else
    node_fail(initializer, STATUS_DECLINED,
              "the result would need the file %s, which is not in the model's folder; to put it "
              "into the graph, run embed_tables first, with -D folder= the folder that holds it",
              QUOTED(name));
}

// Two files of one name in different folders cannot both be the file of that name here.
static bool check_is_one_file(Embedder *embedder, const Node *initializer, const char *path,
                              const char *name) {
  const char *other = map_get(&embedder->names, str_from(path));
  if (embedder->folder && other && strcmp(other, name) != 0 && !path_is_same(other, name))
    return node_fail(initializer, STATUS_DECLINED, "%s could be either of the files %s and %s",
                     QUOTED(str_from(path)), QUOTED(str_from(other)), QUOTED(str_from(name)));
  return map_put(embedder->graph->context, &embedder->names, str_from(path), (void *)name);
}

static void embed_named_file(Embedder *embedder, Node *initializer) {
  Graph *graph = embedder->graph;
  Arena *arena = &embedder->arena;
  const Node *table = node_input(initializer, 0).node;
  Node *constant = node_input(initializer, 1).node;
  Tensor names;
  if (!value_constant(arena, &names, node_output(constant, 0)) || names.dtype != DT_STRING ||
      names.count != 1 || (node_keep_reasons(constant) & KEEP_ASSET))
    return;
  Str name = tensor_string(&names, 0);
  const char *text = arena_format(arena, "%.*s", (int)name.size, name.data).data, *path = NULL;
  if (text && strlen(text) == name.size && node_has_trait(table, TRAIT_TABLE))
    path = embedder->folder ? path_in_folder(arena, embedder->folder, text)
                            : path_beside_model(arena, constant, text);
  if (!path) {
    if (!graph_outputs_are_known(graph) || embedder->is_needed[table->id] ||
        embedder->is_needed[initializer->id])
      refuse_file(embedder, initializer, name);
    return;
  }
  FileBytes contents = {0};
  if (check_is_one_file(embedder, initializer, path, text) &&
      file_read(graph->context, &contents, path, false) &&
      !table_file_embed(graph, initializer, table, contents.bytes))
    fail_within(graph->context, "the table's file %s", QUOTED(name));
  file_free(graph->context, &contents);
}

bool tables_embed_files(Graph *graph, const char *folder) {
  Context *context = graph->context;
  Embedder embedder = {graph, .arena = {.context = context}};
  NodeList initializers = {0}, outputs = {0};
  EACH_NODE (node, graph->main)
    if (node_fills_table_from_file(node)) (void)vec_push(context, &initializers, node);
  if (folder) embedder.folder = path_resolve(&embedder.arena, folder);
  if (initializers.count && graph_kept_nodes(graph, KEEP_ASKED | KEEP_SIGNATURE, &outputs)) {
    embedder.is_needed = ARENA_NEW(&embedder.arena, uint8_t, graph->node_count + 1);
    mark_ancestors(context, &outputs, embedder.is_needed, true);
  }
  for (size_t i = 0; i < initializers.count && keep_going(context); i++)
    embed_named_file(&embedder, initializers.items[i]);
  vec_free(context, &initializers);
  vec_free(context, &outputs);
  map_free(context, &embedder.names);
  arena_free(&embedder.arena);
  return !failed(context);
}
