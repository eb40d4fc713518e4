# graft_core: everything under src/ but the command and the hosts. It links no Lua; each product
# supplies one.

set(GRAFT_GENERATED ${PROJECT_BINARY_DIR}/generated)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli|hosts)/")

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/*.proto)
set(schema_outputs)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  list(APPEND schema_outputs ${GRAFT_GENERATED}/proto/${name}.pb-c.c
       ${GRAFT_GENERATED}/proto/${name}.pb-c.h)
endforeach()
if(schemas)
  file(MAKE_DIRECTORY ${GRAFT_GENERATED}/proto)
  add_custom_command(
    OUTPUT ${schema_outputs}
    COMMAND ${PROTOC_C} -I ${PROJECT_SOURCE_DIR}/proto --c_out=${GRAFT_GENERATED}/proto ${schemas}
    DEPENDS ${schemas} VERBATIM)
endif()
add_custom_command(
  OUTPUT ${GRAFT_GENERATED}/tags.inc
  COMMAND ${CMAKE_COMMAND} "-DSCHEMAS=${schemas}" -DOUTPUT=${GRAFT_GENERATED}/tags.inc -P
          ${PROJECT_SOURCE_DIR}/cmake/Tags.cmake
  DEPENDS ${schemas} ${PROJECT_SOURCE_DIR}/cmake/Tags.cmake VERBATIM)

# Writes generated/<list>.inc, with a line ENTRY(name) for each name.c directly in `folder`, so
# that adding a pass, a report or a command is adding a file.
function(graft_list_files list folder)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.c)
  list(TRANSFORM files REPLACE ".*/(.*)\\.c$" "ENTRY(\\1)\n")
  list(SORT files)
  string(JOIN "" lines ${files})
  file(GENERATE OUTPUT ${GRAFT_GENERATED}/${list}.inc CONTENT "${lines}")
endfunction()

graft_list_files(passes src/*/passes)
graft_list_files(reports src/reports)
graft_list_files(bindings src/script/bindings)

# lua/ and rules/ are compiled in, so that an installed graft needs no data files.
file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/lua/graft/*.lua ${PROJECT_SOURCE_DIR}/rules/*.lua)
list(TRANSFORM lua_files PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE lua_paths)
add_custom_command(
  OUTPUT ${GRAFT_GENERATED}/embedded.inc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${lua_files}" -DOUTPUT=${GRAFT_GENERATED}/embedded.inc -P
          cmake/Embed.cmake
  DEPENDS ${lua_paths} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)

add_library(graft_core OBJECT ${core_sources} ${schema_outputs} ${GRAFT_GENERATED}/tags.inc
            ${GRAFT_GENERATED}/embedded.inc)
target_include_directories(graft_core PUBLIC ${PROJECT_SOURCE_DIR}/src ${GRAFT_LUA_INCLUDE_DIRS})
target_include_directories(graft_core SYSTEM PUBLIC ${GRAFT_GENERATED} ${XXHASH_INCLUDE_DIR}
                           ${GRAFT_BLIS_INCLUDE_DIR})
target_link_libraries(graft_core PUBLIC PkgConfig::GRAFT_CORE ${GRAFT_BLIS} m)
