find_package(GTest REQUIRED)

# The GoogleTest program test_NAME.
function(tally_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
  tally_configure_target(test_${name})
  target_compile_definitions(test_${name} PRIVATE TALLY_INPUTS="${PROJECT_SOURCE_DIR}/inputs")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(folder ops deck io graph report plan compile kernels run)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

# The end-to-end tests need h5py, which on Debian only the system's Python has.
function(tally_has_test_modules result candidate)
  execute_process(COMMAND ${candidate} -c "import h5py, pytest, xdist" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(TALLY_PYTHON python3 VALIDATOR tally_has_test_modules REQUIRED)
add_test(NAME end_to_end COMMAND ${TALLY_PYTHON} -m pytest -q -n auto ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(end_to_end PROPERTIES ENVIRONMENT "TALLY=$<TARGET_FILE:tally>;OMP_NUM_THREADS=3" TIMEOUT 3000)
