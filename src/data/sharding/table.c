#include "data/sharding/table.h"

#include "format/fields.h"

#include <stdlib.h>

typedef VEC(Column) ColumnList;

// Reading

// A tensor of variants stores their encodings just as a tensor of strings stores its strings.
static bool read_variants(Pipeline *pipeline, const Node *constant, Tensor *tensor) {
  Attr value = node_attr(constant, STR("value"));
  if (!attr_is(value, ATTR_TENSOR)) return false;
  Buffer header = {.context = pipeline->context};
  wire_put_value(&header, TENSOR_PROTO_DTYPE, DT_STRING);
  wire_put_bytes(&header, TENSOR_PROTO_TENSOR_SHAPE,
                 wire_get_bytes(value.bytes, TENSOR_PROTO_TENSOR_SHAPE));
  Str content =
      value.content.data ? value.content : wire_get_bytes(value.bytes, TENSOR_PROTO_TENSOR_CONTENT);
  bool is_read =
      content.size && !failed(pipeline->context) &&
      tensor_decode(&pipeline->arena, tensor, (EncodedTensor){buffer_str(&header), content});
  buffer_free(&header);
  forgive_bad_data(pipeline->context);
  return is_read;
}

static bool read_column(Pipeline *pipeline, Place place, Column *column) {
  Value value = pipeline_origin(pipeline, place_value(place));
  bool names_files = dataset_op_has(dataset_op_of(place.consumer), DATASET_READER);
  if (names_files && value.node && node_is(value.node, "Reshape"))
    value = node_input(value.node, 0);
  if (!value.node) return false;
  *column = (Column){.place = place, .is_variant = value_dtype(value) == DT_VARIANT};
  Tensor *tensor = &column->tensor;
  if (!(column->is_variant ? node_has_trait(value.node, TRAIT_CONSTANT) &&
                                 read_variants(pipeline, value.node, tensor)
                           : pipeline_constant(pipeline, value, tensor)))
    return false;
  int64_t *length = names_files ? ARENA_NEW(&pipeline->arena, int64_t, 1) : NULL;
  if (length) {
    *length = tensor->count;
    tensor->shape = (Shape){1, length};
  }
  return tensor->shape.rank > 0 && (tensor->stored == tensor->count || tensor->stored <= 1);
}

static bool read_list(Pipeline *pipeline, const Stage *list, ColumnList *columns) {
  size_t width = attr_count(node_attr(list->node, STR("output_types")));
  for (size_t i = 0; i < width && list->length.most > 0; i++) {
    Column column = {.place = {list->node, (uint32_t)i},
                     .cells = ARENA_NEW(&pipeline->arena, Tensor, (size_t)list->length.most)};
    if (!column.cells || !vec_push(pipeline->context, columns, column)) return false;
    for (size_t row = 0; row < (size_t)list->length.most; row++)
      if (!pipeline_constant(pipeline, node_input(list->node, row * width + i), &column.cells[row]))
        return false;
  }
  return true;
}

static bool read_source(Pipeline *pipeline, const Stage *source, ColumnList *columns) {
  uint32_t count = source->node->input_count;
  Tensor offsets;
  if (source->op.kind == STAGE_LIST) return read_list(pipeline, source, columns);
  if (stage_has(source, DATASET_READER)) {
    Value given = node_named_input(source->node, "byte_offsets");
    if (given.node && !(pipeline_constant(pipeline, given, &offsets) && !offsets.count))
      return false;
    count = 1;
  } else if (source->op.kind != STAGE_TENSOR_SLICE && source->op.kind != STAGE_TENSOR) {
    return false;
  }
  Column column;
  for (uint32_t i = 0; i < count; i++)
    if (!read_column(pipeline, (Place){source->node, i}, &column) ||
        !vec_push(pipeline->context, columns, column))
      return false;
  return true;
}

static bool read_sources(Pipeline *pipeline, const Stage *last, ColumnList *columns) {
  if (!last->zips_constants) return read_source(pipeline, last, columns);
  VEC(const Stage *) stages = {0};
  bool is_read = vec_push(pipeline->context, &stages, last);
  for (size_t i = 0; is_read && i < stages.count; i++) {
    const Stage *stage = stages.items[i];
    if (!stage->input_count) is_read = read_source(pipeline, stage, columns);
    EACH_INPUT (index, stage)
      is_read &= vec_push(pipeline->context, &stages, stage_input(stage, index));
  }
  vec_free(pipeline->context, &stages);
  return is_read;
}

// NULL unless each is that of a row, among `limit`.
static const int64_t *read_numbers(Pipeline *pipeline, const Stage *source, int64_t limit) {
  int64_t count = source->length.most, start = stage_int(pipeline, source, "start", -1);
  Tensor listed = {0};
  bool is_read = source->op.kind == STAGE_RANGE
                     ? stage_int(pipeline, source, "step", 0) == 1 && start >= 0 && start < limit
                     : pipeline_constant(pipeline, node_input(source->node, 0), &listed) &&
                           listed.shape.rank == 1 && dtype_is_index(listed.dtype);
  if (!is_read || count < 1 || count > (listed.data ? listed.stored : limit)) return NULL;
  int64_t *numbers = ARENA_NEW(&pipeline->arena, int64_t, (size_t)count);
  for (int64_t i = 0; numbers && i < count; i++) {
    numbers[i] = listed.data ? tensor_int(&listed, i) : start + i;
    if (numbers[i] < 0 || numbers[i] >= limit) return NULL;
  }
  return numbers;
}

static Table *open_arrays(Pipeline *pipeline, const Stage *source) {
  Column *columns = ARENA_NEW(&pipeline->arena, Column, source->array_count);
  size_t count = 0;
  int64_t limit = INT64_MAX;
  for (size_t i = 0; columns && i < source->array_count; i++) {
    Tensor *array = &columns[count].tensor;
    if (!pipeline_constant(pipeline, source->arrays[i], array) || array->shape.rank < 1 ||
        !column_stores_each_row(&columns[count]))
      continue;
    if (array->shape.dims[0] < limit) limit = array->shape.dims[0];
    count++;
  }
  const int64_t *numbers = count ? read_numbers(pipeline, source, limit) : NULL;
  Table *table = numbers ? ARENA_NEW(&pipeline->arena, Table, 1) : NULL;
  if (table)
    *table =
        (Table){pipeline, columns, count, source->length.most, source->node, .numbers = numbers};
  return table;
}

Table *table_open(Pipeline *pipeline, const Stage *stage) {
  Table *looked_up = stage->array_count ? open_arrays(pipeline, stage) : NULL;
  if (looked_up) return looked_up;
  ColumnList list = {0};
  bool is_read = read_sources(pipeline, stage, &list) && list.count, has_rows = false;
  Table *table = is_read ? ARENA_NEW(&pipeline->arena, Table, 1) : NULL;
  Column *columns = table ? ARENA_NEW(&pipeline->arena, Column, list.count) : NULL;
  if (columns) {
    int64_t row_count =
        list.items[0].cells ? stage->length.most : list.items[0].tensor.shape.dims[0];
    *table = (Table){pipeline, columns, list.count, .row_count = row_count};
    for (size_t i = 0; i < list.count; i++) {
      columns[i] = list.items[i];
      is_read &= columns[i].cells || columns[i].tensor.shape.dims[0] == row_count;
      has_rows |= column_stores_each_row(&columns[i]);
    }
  }
  vec_free(pipeline->context, &list);
  return is_read && has_rows ? table : NULL;
}

// Comparing rows

static Tensor cell(const Table *table, const Column *column, int64_t row) {
  if (column->cells) return column->cells[row];
  Tensor part = column->tensor;
  if (!column_stores_each_row(column)) return part;
  part.count = part.stored = part.count / part.shape.dims[0];
  part.data =
      tensor_element(&column->tensor, (table->numbers ? table->numbers[row] : row) * part.count);
  return part;
}

static Str stored_bytes(const Tensor *tensor) {
  return (Str){tensor->data, (size_t)tensor->stored * element_size(tensor->dtype)};
}

uint64_t tensor_hash(const Tensor *tensor) {
  if (tensor->dtype != DT_STRING) return str_hash(stored_bytes(tensor));
  uint64_t hash = 0;
  for (int64_t i = 0; i < tensor->stored; i++)
    hash = hash_pair(hash, str_hash(tensor_string(tensor, i)));
  return hash;
}

// With `shorter_first`, "part-9" comes before "part-10".
static int compare_elements(const Tensor *a, const Tensor *b, int64_t i, bool shorter_first) {
  switch (dtype_class(a->dtype)) {
  case DTYPE_TEXT: {
    Str first = tensor_string(a, i), second = tensor_string(b, i);
    return shorter_first && first.size != second.size ? COMPARE(first.size, second.size)
                                                      : str_compare(first, second);
  }
  case DTYPE_FLOATING: {
    int order = COMPARE(tensor_double(a, i), tensor_double(b, i));
    if (order) return order;
    break; // The bytes tell NaNs and zeros apart.
  }
  case DTYPE_SIGNED:
  case DTYPE_UNSIGNED: return COMPARE(tensor_int(a, i), tensor_int(b, i));
  default: break;
  }
  return memcmp(tensor_element(a, i), tensor_element(b, i), element_size(a->dtype));
}

// By the columns from `first` up to `end`.
static int compare_rows(const Table *table, int64_t row, int64_t other, size_t first, size_t end,
                        bool shorter_first) {
  int order = 0;
  for (size_t i = first; i < end && !order; i++) {
    Tensor a = cell(table, &table->columns[i], row), b = cell(table, &table->columns[i], other);
    order = a.dtype != b.dtype ? COMPARE(a.dtype, b.dtype) : COMPARE(a.stored, b.stored);
    for (int64_t j = 0; j < a.stored && !order; j++)
      order = compare_elements(&a, &b, j, shorter_first);
  }
  return order;
}

// Rows that are equal in these columns must be equal in all.
static bool ascends(const Table *table, size_t first, size_t end, bool shorter_first) {
  for (int64_t row = 1; row < table->row_count; row++) {
    int order = compare_rows(table, row - 1, row, first, end, shorter_first);
    if (order > 0 || (order == 0 && end - first < table->column_count)) return false;
  }
  return true;
}

bool table_is_sorted(const Table *table) {
  for (size_t i = 0; i < table->column_count; i++)
    if (ascends(table, i, i + 1, false) || ascends(table, i, i + 1, true)) return true;
  return ascends(table, 0, table->column_count, false);
}

const Tensor *table_names(const Table *table) {
  for (size_t i = 0; i < table->column_count && !table->numbers; i++) {
    const Column *column = &table->columns[i];
    if (column->tensor.dtype == DT_STRING && !column->is_variant &&
        column->tensor.stored == table->row_count)
      return &column->tensor;
  }
  return NULL;
}

static const uint64_t *row_hashes(Table *table) {
  if (table->hashes) return table->hashes;
  table->hashes = ARENA_NEW(&table->pipeline->arena, uint64_t, (size_t)table->row_count);
  for (int64_t row = 0; row < table->row_count && keep_going(table->pipeline->context); row++)
    for (size_t i = 0; i < table->column_count; i++) {
      Tensor part = cell(table, &table->columns[i], row);
      table->hashes[row] = hash_pair(table->hashes[row], tensor_hash(&part));
    }
  return table->hashes;
}

uint64_t table_fingerprint(Table *table, bool with_order) {
  const uint64_t *hashes = row_hashes(table);
  uint64_t sum = 0;
  for (int64_t row = 0; hashes && row < table->row_count; row++)
    sum += with_order ? hash_pair(hashes[row], (uint64_t)row) : hashes[row];
  return sum;
}

typedef struct {
  const Table *table;
  const Tensor *names;
  uint64_t hash;
  int64_t row;
} SortKey;

static int compare_keys(const void *first, const void *second) {
  const SortKey *a = first, *b = second;
  int order =
      a->names ? str_compare(tensor_string(a->names, a->row), tensor_string(a->names, b->row)) : 0;
  if (!order) order = COMPARE(a->hash, b->hash);
  if (!order) order = compare_rows(a->table, a->row, b->row, 0, a->table->column_count, false);
  return order ? order : COMPARE(a->row, b->row);
}

const int64_t *table_order(Table *table, RowOrder order) {
  if (table->orders[order]) return table->orders[order];
  Context *context = table->pipeline->context;
  size_t count = (size_t)table->row_count;
  const uint64_t *hashes = row_hashes(table);
  int64_t *rows = ARENA_NEW(&table->pipeline->arena, int64_t, count);
  SortKey *keys = mem_zeroed(context, count, sizeof *keys);
  if (!failed(context)) {
    const Tensor *names = order == ROWS_BY_NAME ? table_names(table) : NULL;
    for (size_t i = 0; i < count; i++) keys[i] = (SortKey){table, names, hashes[i], (int64_t)i};
    if (order != ROWS_AS_LISTED) qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) rows[i] = keys[i].row;
    table->orders[order] = rows;
  }
  mem_free(context, keys);
  return table->orders[order];
}
