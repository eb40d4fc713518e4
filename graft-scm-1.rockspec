-- In a checkout: luarocks --lua-version 5.4 make
rockspec_format = "3.0"
package = "graft"
version = "scm-1"
source = { url = "git+file://." }
description = { summary = "Rewrites TensorFlow graphs without TensorFlow" }
dependencies = { "lua >= 5.4, < 5.5" }
external_dependencies = {
  PROTOBUF_C = { header = "protobuf-c/protobuf-c.h" },
  ISAL = { header = "isa-l/crc.h" },
  SNAPPY = { header = "snappy-c.h" },
  XXHASH = { header = "xxhash.h" },
}
build = {
  type = "command",
  build_command = "cmake -S . -B build-rock && cmake --build build-rock -j 4 --target graft_lua",
  install = { lib = { graft = "build-rock/lua/graft.so" } },
}
