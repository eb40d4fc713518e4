# Each spec/c/*_test.c is one program, which sees the library's internal headers.

# An archive lets each test link only what it uses.
add_library(graft_internal STATIC $<TARGET_OBJECTS:graft_core>)
target_include_directories(graft_internal INTERFACE
                           $<TARGET_PROPERTY:graft_core,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(graft_internal INTERFACE PkgConfig::GRAFT_CORE PkgConfig::GRAFT_LUA
                      ${GRAFT_BLIS} m)

file(GLOB c_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/c/*_test.c)
foreach(source IN LISTS c_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE graft_internal)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/spec)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_executable(spec_lua spec/c/lua.c)
target_link_libraries(spec_lua PRIVATE PkgConfig::GRAFT_LUA)
set_target_properties(spec_lua PROPERTIES OUTPUT_NAME lua
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/spec)

# The examples of docs/embedding.md, which spec/embedding_spec.lua runs.
function(graft_example name source)
  add_executable(example_${name} docs/examples/${source})
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

graft_example(host host.c graft::graft)
graft_example(static_host host.c graft::static)
graft_example(custom_pass custom_pass.c graft::graft)
graft_example(lua_state lua_state.c graft::graft PkgConfig::GRAFT_LUA)

# For spec/bench/run.
add_executable(bench_warm spec/bench/warm.c)
target_link_libraries(bench_warm PRIVATE graft::graft)
set_target_properties(bench_warm PROPERTIES OUTPUT_NAME warm
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/spec)
