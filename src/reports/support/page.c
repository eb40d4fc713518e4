#include "reports/support/page.h"

#include <inttypes.h>
#include <stdio.h>

// A longer cell sticks out, instead of pushing every row aside.
enum { WIDEST_COLUMN = 60 };

void page_style(const ReportCall *call, Style style) {
  static const char *const codes[] = {
      [STYLE_PLAIN] = "0",    [STYLE_HEADING] = "1",    [STYLE_FAINT] = "2",
      [STYLE_ADDED] = "32",   [STYLE_REMOVED] = "31",   [STYLE_CHANGED] = "33",
      [STYLE_ERROR] = "1;31", [STYLE_WARNING] = "1;35", [STYLE_UNKNOWN] = "1;36",
  };
  if (call->with_color) buffer_format(call->out, "\033[%sm", codes[style]);
}

void page_label(const ReportCall *call, Style style, const char *label) {
  page_style(call, style);
  buffer_format(call->out, "%s:", label);
  page_style(call, STYLE_PLAIN);
  buffer_push(call->out, ' ');
}

void page_end_line(const ReportCall *call) {
  page_style(call, STYLE_PLAIN);
  buffer_push(call->out, '\n');
}

void print_number(Buffer *out, uint64_t number) {
  char digits[24];
  int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
  for (int i = 0; i < count; i++) {
    if (i && (count - i) % 3 == 0) buffer_push(out, ',');
    buffer_push(out, digits[i]);
  }
}

void print_count(Buffer *out, uint64_t count, const char *noun) {
  print_number(out, count);
  buffer_format(out, " %s%s", noun, plural(count));
}

void print_bytes(Buffer *out, uint64_t size) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (size < 1024) {
    print_count(out, size, "byte");
    return;
  }
  size_t unit = 0;
  for (; size >= 1024 * 1024; size /= 1024) unit++;
  unsigned tenths = (unsigned)((size * 10 + 512) / 1024);
  buffer_format(out, "%u.%u %s", tenths / 10, tenths % 10, units[unit]);
}

void print_type(Buffer *out, DType dtype, Shape shape) {
  if (dtype != DT_INVALID) buffer_append(out, str_from(dtype_name(dtype_base(dtype))));
  if (shape.rank != RANK_UNKNOWN && dtype_class(dtype_base(dtype)) != DTYPE_OTHER)
    shape_print(out, shape);
}

Table table_start(const ReportCall *call, const char *alignments) {
  return (Table){.call = call, .alignments = alignments, .cells.context = call->context};
}

Buffer *table_cell(Table *table) {
  (void)vec_push(table->call->context, &table->starts, table->cells.size);
  return &table->cells;
}

void table_text(Table *table, Str text) {
  buffer_append_printable(table_cell(table), text);
}

static Str cell_at(const Table *table, size_t index) {
  size_t end = index + 1 < table->starts.count ? table->starts.items[index + 1] : table->cells.size;
  return str_drop(str_take(buffer_str(&table->cells), end), table->starts.items[index]);
}

static size_t character_count(Str text) {
  size_t count = 0;
  for (size_t i = 0; i < text.size; i++) count += (text.data[i] & 0xC0) != 0x80;
  return count;
}

void table_finish(Table *table) {
  Buffer *out = table->call->out;
  size_t columns = strlen(table->alignments), widths[MOST_COLUMNS] = {0};
  size_t count = failed(out->context) || columns == 0 ? 0 : table->starts.count;
  for (size_t i = 0; i < count; i++) {
    size_t width = character_count(cell_at(table, i)), *widest = &widths[i % columns];
    if (width > *widest && width <= WIDEST_COLUMN) *widest = width;
  }
  size_t spaces = 0; // They are held back, so that no line ends in any.
  for (size_t i = 0; i < count; i++) {
    Str cell = cell_at(table, i);
    size_t column = i % columns, width = character_count(cell);
    size_t padding = widths[column] > width ? widths[column] - width : 0;
    bool is_right = table->alignments[column] == 'r';
    if (widths[column] || width) spaces += 2 + (is_right ? padding : 0);
    for (; cell.size && spaces; spaces--) buffer_push(out, ' ');
    buffer_append(out, cell);
    spaces += is_right ? 0 : padding;
    if (column + 1 < columns && i + 1 < count) continue;
    buffer_push(out, '\n');
    spaces = 0;
  }
  buffer_free(&table->cells);
  vec_free(out->context, &table->starts);
}

const char *print_changes(Buffer *out, const char *separator, const size_t *counts,
                          const char *noun) {
  bool is_first = true;
  for (Change change = 0; change < CHANGE_COUNT; change++) {
    if (counts[change] == 0) continue;
    buffer_append(out, str_from(is_first ? separator : ", "));
    if (is_first)
      print_count(out, counts[change], noun);
    else
      print_number(out, counts[change]);
    buffer_format(out, " %s", change_name(change));
    is_first = false;
  }
  return is_first ? separator : "; ";
}
