#include "format/bundle/crc32c.h"

#include <isa-l/crc.h>

enum { LONGEST_RUN = 1 << 30 }; // ISA-L counts bytes in an int.

uint32_t crc32c_extend(uint32_t crc, Str bytes) {
  for (size_t size; bytes.size; bytes = str_drop(bytes, size)) {
    size = bytes.size < LONGEST_RUN ? bytes.size : LONGEST_RUN;
    crc = ~crc32_iscsi((unsigned char *)bytes.data, (int)size, ~crc);
  }
  return crc;
}
