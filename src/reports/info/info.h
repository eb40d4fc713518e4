// The two forms of the info report, and the facts that both give.
#pragma once

#include "base/json.h"
#include "reports/info/inventory.h"
#include "reports/report.h"

// At most `top` rows of each list.
void info_print(const ReportCall *call, const Inventory *inventory, size_t top);
void info_write(Json *json, const Inventory *inventory);

// A MetaGraph's tags come one by one from `rest`, which starts as this.
Str meta_info(const Graph *graph);
// Empty when the file does not say.
Str tensorflow_version(const Graph *graph);

// Whether it is neither registered nor one of the graph's functions.
bool op_is_unknown(const Graph *graph, const Op *op);

// Hears of what configures a stage: its constant inputs and its functions. `value` is safe to
// print.
typedef void (*SettingHandler)(void *data, Str name, Str value);
void stage_settings(Node *stage, SettingHandler handler, void *data);
