find_package(GTest REQUIRED)

# The GoogleTest program test_NAME.
function(tally_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main fmt::fmt)
  tally_configure_target(test_${name})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(folder ops deck io graph report plan compile kernels run)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
