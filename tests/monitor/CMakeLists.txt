tally_add_test(monitor SOURCES agreement_test.cpp monitor_test.cpp LIBRARIES tally_monitor tally_trace tally::kokkos)
tally_compile_with_kokkos(test_monitor)
tally_export_kokkos(test_monitor)
if(TALLY_HAS_MPI)
  add_test(NAME monitor_on_ranks COMMAND ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_monitor>
                                         --gtest_filter=Ranks.*)
  set_tests_properties(monitor_on_ranks PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
endif()
