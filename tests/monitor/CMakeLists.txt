tally_add_test(monitor SOURCES agreement_test.cpp monitor_test.cpp ranks_test.cpp restart_test.cpp varying_test.cpp
               LIBRARIES tally_monitor tally_trace tally::kokkos)
tally_compile_with_kokkos(test_monitor)
tally_export_kokkos(test_monitor)
if(NOT TALLY_HAS_MPI)
  return()
endif()

add_test(NAME monitor_on_ranks COMMAND ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_monitor>
                                       --gtest_filter=Ranks.*:AnyRanks.*)

set(simulation ${PROJECT_SOURCE_DIR}/examples/simulation)
add_executable(embers ${simulation}/embers.cpp)
target_link_libraries(embers PRIVATE tally_monitor tally::kokkos)
tally_configure_target(embers)
tally_compile_with_kokkos(embers)
tally_export_kokkos(embers)
add_test(NAME monitor_killed COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/kill_and_restart.py ${MPIEXEC_EXECUTABLE}
                                     $<TARGET_FILE:embers> ${simulation}/embers.tally $<TARGET_FILE:tally>)
set_tests_properties(monitor_on_ranks monitor_killed PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
