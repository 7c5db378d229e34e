option(TALLY_BUILD_FUZZERS "Build the libFuzzer targets in place of the tests" OFF)
if(TALLY_BUILD_FUZZERS)
  add_subdirectory(fuzz)
  return()
endif()

# A user who only wants the program need not have the tests' tools.
set(severity WARNING)
if(TALLY_WARNINGS_AS_ERRORS)
  set(severity FATAL_ERROR)
endif()

find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  message(${severity} "No test will be built: GoogleTest and GoogleMock were not found.")
  return()
endif()


set(test_environment TALLY_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel_cache OMP_PROC_BIND=false OMP_WAIT_POLICY=passive)
if(TALLY_HAS_MPI)
  # These let Open MPI start more ranks than cores, and as root, as in a container.
  list(APPEND test_environment TALLY_MPIEXEC=${MPIEXEC_EXECUTABLE} OMPI_ALLOW_RUN_AS_ROOT=1
       OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
       PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
       OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct)
endif()

# The GoogleTest program test_NAME.
function(tally_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
  tally_configure_target(test_${name})
  target_compile_definitions(test_${name} PRIVATE TALLY_INPUTS="${PROJECT_SOURCE_DIR}/inputs")
  set_property(TARGET test_${name} PROPERTY UNITY_BUILD ON)
  target_compile_options(test_${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND test_${name})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${test_environment})
endfunction()

foreach(folder ops deck io graph plan kernels run monitor library install)
  add_subdirectory(${folder})
endforeach()

# The end-to-end tests need h5py, which on Debian only the system's Python has.
function(tally_has_test_modules result candidate)
  execute_process(COMMAND ${candidate} -c "import h5py, pytest, xdist" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(TALLY_PYTHON python3 VALIDATOR tally_has_test_modules)
if(NOT TALLY_PYTHON)
  message(${severity} "The end-to-end tests will not run: no python3 has h5py, pytest and xdist.")
  return()
endif()
add_test(NAME end_to_end COMMAND ${TALLY_PYTHON} -m pytest -q -n auto ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(end_to_end PROPERTIES ENVIRONMENT "TALLY=$<TARGET_FILE:tally>;TALLY_TEST_TOOL=$<TARGET_FILE:counting_tool>;${test_environment}" TIMEOUT 3000)

# Random decks are judged by NumPy 2, which Debian 12 lacks: scripts/build installs it.
function(tally_has_numpy_2 result candidate)
  execute_process(COMMAND ${candidate} -c "import h5py, pytest, scipy, xdist, numpy; assert numpy.__version__ >= '2'"
                  RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(TALLY_JUDGE python3 HINTS ${PROJECT_SOURCE_DIR}/build/judge/bin VALIDATOR tally_has_numpy_2)
if(NOT TALLY_JUDGE)
  message(${severity} "Random decks will not run: no python3 has NumPy 2, SciPy, h5py, pytest and xdist.")
  return()
endif()
add_test(NAME random_decks COMMAND ${TALLY_JUDGE} -m pytest -q -n auto ${CMAKE_CURRENT_SOURCE_DIR}/random)
set_tests_properties(random_decks PROPERTIES ENVIRONMENT "TALLY=$<TARGET_FILE:tally>;${test_environment}" TIMEOUT 3000)
