cmake_minimum_required(VERSION 3.18)
project(graft VERSION 0.1.0 DESCRIPTION "Rewrites TensorFlow graphs without TensorFlow" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Core.cmake)

option(GRAFT_TESTS "Build the C tests" OFF)
if(GRAFT_TESTS)
  enable_testing()
  include(cmake/Tests.cmake)
endif()
