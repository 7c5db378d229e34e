cmake_minimum_required(VERSION 3.25)
project(simulation LANGUAGES C CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(tally REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)

add_executable(embers embers.cpp)
target_link_libraries(embers PRIVATE tally::tally MPI::MPI_C)

enable_testing()
add_test(NAME embers COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:embers>
                             ${PROJECT_SOURCE_DIR}/embers.tally 60)
