cmake_minimum_required(VERSION 3.18)

file(STRINGS src/graft.h version_line REGEX "^#define GRAFT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(graft VERSION ${version} DESCRIPTION "Rewrites TensorFlow graphs without TensorFlow"
        LANGUAGES C)

string(COMPARE EQUAL ${PROJECT_SOURCE_DIR} ${CMAKE_SOURCE_DIR} is_top_level)
if(is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(GRAFT_TESTS "Build the C tests" OFF)
option(GRAFT_WERROR "Treat the compiler's warnings as errors" ${GRAFT_TESTS})
option(GRAFT_INSTALL "Add graft's files to those that get installed" ${is_top_level})
option(GRAFT_WHEEL "Install the libraries as the Python wheel holds them" OFF)

include(cmake/Settings.cmake)
include(cmake/Core.cmake)
include(cmake/Products.cmake)

if(GRAFT_INSTALL AND TARGET graft_command)
  include(cmake/Install.cmake)
endif()

if(GRAFT_WHEEL)
  include(cmake/Wheel.cmake)
endif()

if(GRAFT_TESTS)
  enable_testing()
  include(cmake/Tests.cmake)
endif()

option(GRAFT_FUZZ "Build the fuzzers, with clang" OFF)
if(GRAFT_FUZZ)
  include(cmake/Fuzz.cmake)
endif()
