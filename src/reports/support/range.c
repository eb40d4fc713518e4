#include "reports/support/range.h"

#include <inttypes.h>

bool report_check_range(const ReportCall *call, const ParamSpec *specs, size_t index, int64_t least,
                        int64_t most) {
  const Param *param = &call->params[index];
  if (!param->is_set || (param->integer >= least && param->integer <= most)) return true;
  if (most == INT64_MAX)
    return fail(call->context, STATUS_USAGE, "%s must be at least %" PRId64 ", not %" PRId64,
                specs[index].name, least, param->integer);
  return fail(call->context, STATUS_USAGE,
              "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, specs[index].name, least,
              most, param->integer);
}
