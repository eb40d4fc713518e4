#include "rewrite/pass.h"

#define ENTRY(name) extern const Pass pass_##name;
#include "passes.inc"
#undef ENTRY

#define ENTRY(name) &pass_##name,
const Pass *const builtin_passes[] = {
#include "passes.inc"
    NULL,
};
