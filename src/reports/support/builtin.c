#include "reports/report.h"

#define ENTRY(name) extern const Report report_##name;
#include "reports.inc"
#undef ENTRY

#define ENTRY(name) &report_##name,
const Report *const builtin_reports[] = {
#include "reports.inc"
    NULL,
};
