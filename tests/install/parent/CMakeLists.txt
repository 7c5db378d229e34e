# A project that has Kokkos already, and takes tally as a subdirectory. The test only configures it,
# since building it would build all of tally again.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Kokkos REQUIRED)
add_subdirectory(${TALLY_SOURCE} tally)
if(TARGET test_io OR TARGET bench_native OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "tally added its tests, its benchmark or its build type to the parent.")
endif()

foreach(part headers tally)
  add_executable(with_${part} ${TALLY_SOURCE}/examples/header_only/diffusion.cpp)
  target_link_libraries(with_${part} PRIVATE tally::${part})
endforeach()
