cmake_minimum_required(VERSION 3.25)
project(railyard VERSION 0.1.0 DESCRIPTION "LNet in user space" LANGUAGES C CXX)

option(RAILYARD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RAILYARD_WERROR "Treat warnings as errors" OFF)
set(RAILYARD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Rooms.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

# A room links only rooms that stand before it here.
foreach(room wire platform softportals conf selection health engine importer plugins services cluster conformance drill cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${room}/CMakeLists.txt)
    add_subdirectory(${room})
  endif()
endforeach()

if(RAILYARD_TESTS)
  enable_testing()
  foreach(room examples bench tests)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${room}/CMakeLists.txt)
      add_subdirectory(${room})
    endif()
  endforeach()
endif()
