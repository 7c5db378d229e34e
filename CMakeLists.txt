cmake_minimum_required(VERSION 3.22)
project(tally VERSION 0.1.0 LANGUAGES C CXX)

option(TALLY_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TALLY_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(fmt REQUIRED)
include(cmake/Targets.cmake)

foreach(folder ops deck io graph report)
  if(EXISTS ${PROJECT_SOURCE_DIR}/lib/tally/${folder}/CMakeLists.txt)
    add_subdirectory(lib/tally/${folder})
  endif()
endforeach()

if(TALLY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
