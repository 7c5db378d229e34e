cmake_minimum_required(VERSION 3.25)
project(header_only LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(tally REQUIRED COMPONENTS headers)

enable_testing()
foreach(program diffusion recipes)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE tally::headers)
  add_test(NAME ${program} COMMAND ${program})
endforeach()

find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE tally::headers MPI::MPI_CXX)
  add_test(NAME ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:ranks>)
endif()
