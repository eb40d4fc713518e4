// The column of the table of facts that gives each op its shape rule.
#pragma once

#include "shapes/rule.h"

typedef void (*RuleFunction)(ShapeContext *c);

// NULL for an op whose outputs are always unknown.
RuleFunction rule_for_op(const Op *op);
// How many of the first inputs that rule may read: SIZE_MAX, unless it is known to be fewer.
size_t inputs_read_by_rule(RuleFunction rule);
