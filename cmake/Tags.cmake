# Run with -P. Writes OUTPUT, a C enum with the wire tag of each field in the SCHEMAS.
#
# A tag is named after its innermost message and its field: NODE_DEF_INPUT. A comment that holds
# nothing but a name in capitals replaces the message's part, or the whole name of a field's tag.
# A repeated number has the tag of one unpacked item.

set(lines)
foreach(schema IN LISTS SCHEMAS)
  file(READ ${schema} text)
  string(REGEX REPLACE "[][;]" "" text "${text}") # These mean something in a CMake list.
  string(REPLACE "\n" ";" schema_lines "${text}")
  list(APPEND lines ${schema_lines})
endforeach()

set(enums ${lines})
list(FILTER enums INCLUDE REGEX "^ *enum ")
list(TRANSFORM enums REPLACE "^ *enum ([A-Za-z0-9]+).*" "\\1")
list(JOIN enums "|" enums)

function(wire_type type result)
  if(type MATCHES "^([su]?int(32|64)|bool|([a-z]+\\.)?(${enums}))$")
    set(${result} VARINT PARENT_SCOPE)
  elseif(type MATCHES "^(float|s?fixed32)$")
    set(${result} FIXED32 PARENT_SCOPE)
  elseif(type MATCHES "^(double|s?fixed64)$")
    set(${result} FIXED64 PARENT_SCOPE)
  else()
    set(${result} BYTES PARENT_SCOPE)
  endif()
endfunction()

set(tags "")
set(scopes) # For each open brace, the prefix of the tags inside it.
set(prefix NONE)
foreach(line IN LISTS lines)
  set(name "")
  if(line MATCHES "// ([A-Z0-9_]+)$")
    set(name ${CMAKE_MATCH_1})
  endif()
  string(REGEX REPLACE " *//.*" "" line "${line}")

  if(line MATCHES "^ *(message|enum|oneof) ([A-Za-z0-9_]+) {$")
    list(APPEND scopes ${prefix})
    if(name)
      set(prefix ${name})
    elseif(CMAKE_MATCH_1 STREQUAL message)
      string(REGEX REPLACE "([a-z0-9])([A-Z])" "\\1_\\2" prefix ${CMAKE_MATCH_2})
    endif()
  elseif(line MATCHES "^ *}$")
    list(POP_BACK scopes prefix)
  elseif(line MATCHES "([A-Za-z0-9.>]+) ([a-z0-9_]+) = ([0-9]+)")
    set(number ${CMAKE_MATCH_3})
    if(NOT name)
      string(TOUPPER ${prefix}_${CMAKE_MATCH_2} name)
    endif()
    wire_type(${CMAKE_MATCH_1} type)
    string(APPEND tags "  ${name} = ${type}_TAG(${number}),\n")
  endif()
endforeach()
file(WRITE ${OUTPUT} "enum {\n${tags}};\n")
