// The steps and parameters that the environment asks for.
#pragma once

#include "graft.h"

// Makes a plan of `rules`, the value of GRAFT_RULES, with the parameters in GRAFT_PARAMS.
graft_status settings_make_plan(graft_plan **plan, graft_engine *engine, const char *rules);
