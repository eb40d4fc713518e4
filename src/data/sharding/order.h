// A split by position takes every nth element, so what lies above it must give each worker the same
// elements in the same order.
#pragma once

#include "data/sharding/fingerprint.h"
#include "data/sharding/sharding.h"

// Makes it so, in functions too, and adds to the fingerprint what the workers must have in common.
// Declines where it cannot, unless the policy is the user's word for it.
bool order_settle(Sharding *sharding, Fingerprint *fingerprint);
