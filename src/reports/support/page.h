// Text for people: colour, counts and tables.
#pragma once

#include "graph/changes.h"
#include "reports/report.h"

typedef enum {
  STYLE_PLAIN,
  STYLE_HEADING,
  STYLE_FAINT,
  STYLE_ADDED,
  STYLE_REMOVED,
  STYLE_CHANGED,
  STYLE_ERROR,
  STYLE_WARNING,
  STYLE_UNKNOWN,
} Style;

// Sets the style of what follows, if the report may use colour.
void page_style(const ReportCall *call, Style style);
// Starts a line with "error: " or the like.
void page_label(const ReportCall *call, Style style, const char *label);
// Goes back to plain text, and ends the line.
void page_end_line(const ReportCall *call);

// "12,345".
void print_number(Buffer *out, uint64_t number);
// "1 node", "12,345 nodes".
void print_count(Buffer *out, uint64_t count, const char *noun);
// "12 bytes", "3.4 MiB".
void print_bytes(Buffer *out, uint64_t size);
// "float[2,?]", or as much of it as is known.
void print_type(Buffer *out, DType dtype, Shape shape);

enum { MOST_COLUMNS = 8 };

// Indented rows whose columns line up. Start one with `Table table = table_start(call, "lr")`: a
// letter for each column, which is aligned left or right.
typedef struct {
  const ReportCall *call;
  const char *alignments;
  Buffer cells;
  VEC(size_t) starts;
} Table;

Table table_start(const ReportCall *call, const char *alignments);
// Starts the next cell, and returns where to write it.
Buffer *table_cell(Table *table);
// The same for a cell that holds text from a graph.
void table_text(Table *table, Str text);
// Prints and frees it.
void table_finish(Table *table);
// As in "2 nodes added, 1 changed", after `separator`. Returns what must come before what follows.
const char *print_changes(Buffer *out, const char *separator, const size_t *counts,
                          const char *noun);
