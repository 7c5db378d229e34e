# A sanitised library links only into sanitised programs, and nobody would package it.
if(NOT TALLY_INSTALL OR NOT PROJECT_IS_TOP_LEVEL OR CMAKE_BUILD_TYPE STREQUAL Sanitize)
  return()
endif()

set(warnings "-Wall -Wextra $<$<BOOL:${TALLY_WARNINGS_AS_ERRORS}>:-Werror>")
add_test(NAME install
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
                 -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                 "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} ${warnings}")
cmake_path(GET CMAKE_COMMAND PARENT_PATH tools)
add_test(NAME other_devices COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_devices ${PROJECT_SOURCE_DIR}
                                    -G ${CMAKE_GENERATOR})
set_tests_properties(install other_devices PROPERTIES ENVIRONMENT "${test_environment}"
                     ENVIRONMENT_MODIFICATION PATH=path_list_append:${tools})

# These two files define all that backend_host.cpp does, so the linker leaves that in its library.
if(TALLY_PATH STREQUAL host)
  set(engine ${PROJECT_SOURCE_DIR}/lib/tally/engine)
  tally_add_test(
    portable
    SOURCES portable_test.cpp ${engine}/backend_portable.cpp ${engine}/routines_portable.cpp
    LIBRARIES tally_device tally_compile tally::kokkos)
endif()
