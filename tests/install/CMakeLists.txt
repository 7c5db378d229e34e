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
set_tests_properties(install PROPERTIES ENVIRONMENT "${test_environment}"
                                        ENVIRONMENT_MODIFICATION PATH=path_list_append:${tools})
