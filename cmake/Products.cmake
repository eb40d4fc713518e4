# What is made of graft_core: the command, the libraries, the Lua module and the Grappler plugin.

set(public_header ${PROJECT_BINARY_DIR}/include/graft.h)
configure_file(src/graft.h ${public_header} COPYONLY)

# Links the core into `target`, which then exports only the symbols that match `pattern`.
function(graft_export_only target pattern)
  set(script ${GRAFT_GENERATED}/${target}.map)
  file(GENERATE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
  target_link_libraries(${target} PRIVATE graft_core)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
endfunction()

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(graft_command ${command_sources})
target_link_libraries(graft_command PRIVATE graft_core PkgConfig::GRAFT_LUA PkgConfig::GRAFT_EDIT)
if(NOT GRAFT_SANITIZE) # A sanitizer brings its own malloc.
  target_link_libraries(graft_command PRIVATE ${GRAFT_MIMALLOC})
endif()
set_target_properties(graft_command PROPERTIES OUTPUT_NAME graft EXPORT_NAME command)

add_library(graft_shared SHARED)
graft_export_only(graft_shared "graft_*")
target_link_libraries(graft_shared PRIVATE PkgConfig::GRAFT_LUA)
set_target_properties(graft_shared PROPERTIES OUTPUT_NAME graft EXPORT_NAME graft
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The archive holds the core as one object, whose inner names are local and so cannot clash with a
# host's.
set(merged_core ${GRAFT_GENERATED}/graft.o)
add_custom_command(
  OUTPUT ${merged_core}
  COMMAND ${CMAKE_LINKER} -r -o ${merged_core} $<TARGET_OBJECTS:graft_core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=graft_[a-z]* ${merged_core}
  DEPENDS graft_core $<TARGET_OBJECTS:graft_core>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(graft_static STATIC ${merged_core})
target_link_libraries(graft_static INTERFACE ${GRAFT_LUA_LDFLAGS} ${GRAFT_CORE_LIBRARY_FLAGS})
set_target_properties(graft_static PROPERTIES OUTPUT_NAME graft EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library graft_shared graft_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
endforeach()
add_executable(graft::command ALIAS graft_command)
add_library(graft::graft ALIAS graft_shared)
add_library(graft::static ALIAS graft_static)

add_library(graft_lua MODULE src/hosts/lua/module.c)
graft_export_only(graft_lua "luaopen_graft*")
# Unloading it with each Lua state would leak the buffers that BLIS keeps.
target_link_options(graft_lua PRIVATE LINKER:-z,nodelete)
set_target_properties(graft_lua PROPERTIES OUTPUT_NAME graft PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lua)

file(GLOB plugin_sources CONFIGURE_DEPENDS src/hosts/grappler/*.c)
add_library(graft_grappler MODULE ${plugin_sources})
graft_export_only(graft_grappler "TF_InitGraph; graft_grappler_loads")
target_link_libraries(graft_grappler PRIVATE PkgConfig::GRAFT_LUA ${CMAKE_DL_LIBS})
