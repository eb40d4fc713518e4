// Checks a report's integer parameters.
#pragma once

#include "reports/report.h"

// Fails with STATUS_USAGE when the parameter at `index` is set and lies outside these bounds.
bool report_check_range(const ReportCall *call, const ParamSpec *specs, size_t index, int64_t least,
                        int64_t most);
