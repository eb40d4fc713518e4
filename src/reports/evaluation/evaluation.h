// What `graft eval` and `graft compare` print and save.
#pragma once

#include "base/json.h"
#include "model/evaluation/compare.h"
#include "reports/report.h"

// One that is there already will do.
bool make_report_folder(Context *context, const char *folder);
// Writes a .npy file for each tensor into `folder`, which it makes if need be. Gives their paths.
// NULL on failure.
const char **save_tensors(Arena *arena, const char *folder, const NamedTensor *tensors,
                          size_t count);
// `files` may be NULL.
void write_tensors(Json *json, const char *key, const NamedTensor *tensors, size_t count,
                   const char *const *files);
void report_outputs(const ReportCall *call, const NamedTensor *outputs, size_t count,
                    const char *const *files);
// `files` are those of its inputs.
void report_comparison(const ReportCall *call, const ModelComparison *comparison,
                       const char *const *files);
