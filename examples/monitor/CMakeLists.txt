cmake_minimum_required(VERSION 3.25)
project(monitor LANGUAGES C CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(tally REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)

add_executable(plate plate.cpp)
target_link_libraries(plate PRIVATE tally::tally MPI::MPI_C)

enable_testing()
add_test(NAME plate COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:plate>
                            ${PROJECT_SOURCE_DIR}/diagnostics.tally)
