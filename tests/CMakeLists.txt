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
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;LAUNCHER")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
  tally_configure_target(test_${name})
  target_compile_definitions(test_${name} PRIVATE TALLY_INPUTS="${PROJECT_SOURCE_DIR}/inputs")
  set_property(TARGET test_${name} PROPERTY UNITY_BUILD ON)
  target_compile_options(test_${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${test_LAUNCHER} $<TARGET_FILE:test_${name}>)
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${test_environment})
endfunction()

foreach(folder ops deck io graph plan kernels run monitor library install)
  add_subdirectory(${folder})
endforeach()

function(tally_can_import result candidate)
  execute_process(COMMAND ${candidate} -c "import h5py, pytest, xdist; ${more}" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The pytest suite in a folder, for a python3 that can also run `more`. It is kept in `python`.
function(tally_add_python_test name folder python more)
  find_program(${python} python3 ${ARGN} VALIDATOR tally_can_import)
  if(NOT ${python})
    message(${severity} "The test ${name} will not run: no python3 can import h5py, pytest and xdist; ${more}")
    return()
  endif()
  add_test(NAME ${name} COMMAND ${${python}} -m pytest -q -n auto ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set(programs TALLY=$<TARGET_FILE:tally> TALLY_TEST_TOOL=$<TARGET_FILE:counting_tool>
               TALLY_TEST_DISK=$<TARGET_FILE:faulty_disk>)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${programs};${test_environment}" TIMEOUT 3000)
endfunction()

tally_add_python_test(end_to_end e2e TALLY_PYTHON "import numpy")
# Debian 12 lacks NumPy 2, so scripts/build installs it.
tally_add_python_test(random_decks random TALLY_JUDGE "import scipy, numpy.exceptions, numpy.strings"
                      HINTS ${PROJECT_SOURCE_DIR}/build/judge/bin)
if(TARGET tally_python)
  tally_add_python_test(python_package python TALLY_JUDGE "import scipy, numpy.exceptions, numpy.strings")
  if(TEST python_package)
    set_property(TEST python_package APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
                                                     TALLY_PYTHON=${TALLY_PYTHON})
  endif()
elseif(TALLY_BUILD_PYTHON)
  message(${severity} "The Python package will not be tested, since it is not built.")
endif()
