tally_add_test(
  library
  SOURCES along_test.cpp bins_test.cpp body_test.cpp history_test.cpp labels_test.cpp main.cpp range_test.cpp
          reduce_test.cpp reproducible_test.cpp step_test.cpp write_test.cpp
  LIBRARIES tally::headers tally_library tally_io tally_trace)
set_property(TARGET test_library PROPERTY UNITY_BUILD_BATCH_SIZE 0)
tally_compile_with_kokkos(test_library)

# Under the sanitizers it would take a minute and a half to compile.
if(TALLY_HAS_MPI AND NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  tally_add_test(
    library_on_ranks
    SOURCES ranks_test.cpp
    LIBRARIES tally::headers tally_library tally_io tally_ranks tally_trace
    LAUNCHER ${MPIEXEC_EXECUTABLE} -n 4)
  tally_compile_with_kokkos(test_library_on_ranks)
  set_property(TEST library_on_ranks PROPERTY TIMEOUT 300)
endif()
