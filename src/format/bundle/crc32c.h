// The checksum that guards every block and tensor of a checkpoint.
#pragma once

#include "base/str.h"

// The checksum of earlier bytes, whose own is `crc` (0 for none), followed by `bytes`.
uint32_t crc32c_extend(uint32_t crc, Str bytes);

// Files hold checksums scrambled, since a CRC is weak on data that contains CRCs.
static inline uint32_t crc32c_mask(uint32_t crc) {
  return (crc >> 15 | crc << 17) + 0xA282EAD8U;
}
