# Each spec/fuzz/*_fuzz.c is one libFuzzer program. scripts/fuzz builds and runs them.

if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "GRAFT_FUZZ needs clang: configure with -DCMAKE_C_COMPILER=clang")
endif()

target_compile_options(graft_core PRIVATE -fsanitize=fuzzer-no-link)

add_library(graft_fuzzed STATIC)
target_link_libraries(graft_fuzzed PUBLIC graft_core PkgConfig::GRAFT_LUA)

add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/fuzz/*_fuzz.c)
foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE graft_fuzzed)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(fuzzers ${name})
endforeach()
