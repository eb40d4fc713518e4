// The roles of sparse and ragged tensors, which TensorFlow handles as several plain ones.
#pragma once

#include "data/row_roles.h"

// For an op that takes such a tensor apart, builds one, or computes one part from another.
// ROLE_MIXED for any other.
Role role_of_ragged_part(const RoleQuestion *question);
