# Compiler settings and dependencies.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla $<$<BOOL:${GRAFT_WERROR}>:-Werror>)
# Unlike gcc, clang also objects to a table's rows that leave their last fields zero.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-missing-field-initializers>)

# Pairing the halves of a Str in a vector register stalls each time they were stored one by one.
add_compile_options($<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize> -fno-plt)

# Kernels vectorize without these side effects, and round each step as TensorFlow's do.
add_compile_options(-fopenmp-simd -fno-trapping-math -fno-math-errno -ffp-contract=off)
# A loop that a sanitizer keeps from being vectorized is no fault.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)

# Intel's Skylake family does not cache the decoding of a jump that crosses a 32-byte boundary.
include(CheckCCompilerFlag)
check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries GRAFT_CAN_ALIGN_JUMPS)
if(GRAFT_CAN_ALIGN_JUMPS)
  add_compile_options(-Wa,-mbranches-within-32B-boundaries)
endif()

set(GRAFT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(GRAFT_SANITIZE)
  add_compile_options(-fsanitize=${GRAFT_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${GRAFT_SANITIZE})
  add_compile_definitions(GRAFT_SANITIZED)
endif()

# The results are cached, so their names must not be ones that an enclosing project uses.
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_search_module(GRAFT_LUA IMPORTED_TARGET lua5.4 lua-5.4 lua54 lua)
  pkg_check_modules(GRAFT_CORE IMPORTED_TARGET libprotobuf-c libisal snappy)
  pkg_check_modules(GRAFT_EDIT IMPORTED_TARGET libedit)
endif()
find_path(GRAFT_BLIS_INCLUDE_DIR blis.h PATH_SUFFIXES blis-serial blis)
find_library(GRAFT_BLIS blis)
find_library(GRAFT_MIMALLOC mimalloc)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_program(PROTOC_C protoc-c)
if(NOT (GRAFT_LUA_VERSION MATCHES "^5\\.4" AND GRAFT_CORE_FOUND AND GRAFT_EDIT_FOUND AND
        GRAFT_BLIS_INCLUDE_DIR AND GRAFT_BLIS AND GRAFT_MIMALLOC AND XXHASH_INCLUDE_DIR AND PROTOC_C))
  unset(GRAFT_LUA_FOUND CACHE) # It may have been another version.
  message(FATAL_ERROR "graft needs pkg-config, Lua 5.4, protobuf-c with its compiler, ISA-L, Snappy, "
                      "BLIS, xxHash, libedit and mimalloc. On Debian and Ubuntu, run:\n"
                      "  ${PROJECT_SOURCE_DIR}/scripts/install-missing")
endif()

# What the core links, in the form that an installed graft passes on to users of its archive.
set(GRAFT_CORE_LIBRARY_FLAGS ${GRAFT_CORE_LDFLAGS} -lblis -lm)
