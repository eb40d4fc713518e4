#include "format/bundle/crc32c.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#endif

#define CRC_BIT(crc) ((crc) >> 1 ^ ((crc) % 2U * 0x82F63B78U))
#define CRC_NIBBLE(crc) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(crc))))
#define CRC_ROW(first)                                                                             \
  CRC_NIBBLE(first), CRC_NIBBLE((first) + 1), CRC_NIBBLE((first) + 2), CRC_NIBBLE((first) + 3)

uint32_t crc32c_extend_portably(uint32_t crc, Str bytes) {
  static const uint32_t nibbles[] = {CRC_ROW(0U), CRC_ROW(4U), CRC_ROW(8U), CRC_ROW(12U)};
  crc = ~crc;
  for (size_t i = 0; i < bytes.size; i++) {
    crc ^= (uint8_t)bytes.data[i];
    crc = crc >> 4 ^ nibbles[crc % 16];
    crc = crc >> 4 ^ nibbles[crc % 16];
  }
  return ~crc;
}

#if defined(__x86_64__)
__attribute__((target("sse4.2"))) static uint32_t extend_with_sse(uint32_t crc, Str bytes) {
  uint64_t wide = ~crc, word;
  size_t at = 0;
  for (; bytes.size - at >= sizeof word; at += sizeof word) {
    memcpy(&word, bytes.data + at, sizeof word);
    wide = _mm_crc32_u64(wide, word);
  }
  for (crc = (uint32_t)wide; at < bytes.size; at++)
    crc = _mm_crc32_u8(crc, (uint8_t)bytes.data[at]);
  return ~crc;
}
#endif

uint32_t crc32c_extend(uint32_t crc, Str bytes) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) return extend_with_sse(crc, bytes);
#endif
  return crc32c_extend_portably(crc, bytes);
}
