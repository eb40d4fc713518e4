// Reports answer a question about graphs, for people or as JSON, and change nothing.
// src/reports/NAME.c defines `const Report report_NAME`, and the build lists it. Every host reaches
// them through graft_report().
#pragma once

#include "graph/document.h"
#include "rewrite/pass.h"

typedef struct Script Script;

typedef struct {
  Context *context;
  OpRegistry *registry;
  Script *script;
  Document *const *documents;
  size_t document_count;
  const Param *params; // In the order of the report's own.
  bool as_json, with_color;
  // Hears of a long job's progress, from 0 to 1. It may be NULL.
  void (*on_progress)(void *data, double done);
  void *progress_data;

  Buffer *out;
  bool is_negative; // The report sets it on finding faults or differences, or no match.
} ReportCall;

typedef struct {
  const char *name;
  const ParamSpec *params;
  size_t param_count;
  size_t fewest_documents, most_documents;
  bool (*run)(ReportCall *call);
} Report;

// In order of name, and ended by NULL.
extern const Report *const builtin_reports[];
