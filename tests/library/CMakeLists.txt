tally_add_test(
  library
  SOURCES along_test.cpp bins_test.cpp body_test.cpp history_test.cpp labels_test.cpp main.cpp reduce_test.cpp
          reproducible_test.cpp step_test.cpp
  LIBRARIES tally::headers tally_library tally_io tally_trace)
tally_compile_with_kokkos(test_library)
