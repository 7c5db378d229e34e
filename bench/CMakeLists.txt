add_executable(bench_native native/main.cpp)
target_link_libraries(bench_native PRIVATE tally::kokkos)
tally_compile_with_kokkos(bench_native)
tally_configure_target(bench_native)
if(TALLY_BACKEND STREQUAL Cuda)
  target_compile_definitions(bench_native PRIVATE TALLY_BENCH_CUB)
  # tally forgoes FMA to round as NumPy does. The peers have no such promise to keep, and nvcc
  # obeys the last of its flags, which is a source's own.
  if(Kokkos_CXX_COMPILER_ID STREQUAL NVIDIA)
    set_source_files_properties(library/main.cpp native/main.cpp PROPERTIES COMPILE_OPTIONS -fmad=true)
  endif()
endif()

# Built as a simulation would be: tally's own floating-point flags slow the stock loops down.
add_executable(bench_library library/main.cpp)
target_link_libraries(bench_library PRIVATE tally::headers)
tally_compile_with_kokkos(bench_library)
tally_enable_warnings(bench_library)
# tally_record_toolchain tests for this flag, in a CPU build.
if(TALLY_HAS_march_native)
  target_compile_options(bench_library PRIVATE -march=native)
endif()

if(TALLY_HAS_MPI)
  find_package(MPI QUIET COMPONENTS C)
  add_library(count_messages MODULE count_messages.cpp)
  foreach(target bench_library count_messages)
    target_link_libraries(${target} PRIVATE MPI::MPI_C)
    target_compile_definitions(${target} PRIVATE TALLY_HAS_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  endforeach()
  set_property(TARGET count_messages PROPERTY LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  tally_enable_warnings(count_messages)
endif()
