# The numerical promises forbid contracting a product and a sum into one rounding. The other two
# flags change no value, and let the compiler vectorise sqrt and selections.
set(TALLY_MATH_FLAGS -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
  list(PREPEND TALLY_MATH_FLAGS -fp-model=precise)  # Its default is fast.
endif()

function(tally_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${TALLY_WARNINGS_AS_ERRORS}>:-Werror>)
  # Under the sanitizers, GCC gives this warning falsely, in <regex> for one.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Sanitize>:-Wno-maybe-uninitialized>)
  endif()
endfunction()

# Only readers and kernels need the best code. The rest builds in half the time without it.
function(tally_configure_target target)
  if(NOT target MATCHES "^(tally_io|tally_device|bench_.*)$")
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  # Under the sanitizers even that more than doubles the time, and only kernels repay it.
  if(NOT target STREQUAL tally_device)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Sanitize>:-Og>)
  endif()
  target_compile_options(${target} PRIVATE ${TALLY_MATH_FLAGS})
  tally_enable_warnings(${target})
endfunction()

# What users link: the header-only library, and everything. Neither passes on tally's own flags.
add_library(tally_headers INTERFACE)
add_library(tally::headers ALIAS tally_headers)
set_property(TARGET tally_headers PROPERTY EXPORT_NAME headers)
target_include_directories(tally_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>)
target_compile_features(tally_headers INTERFACE cxx_std_20)
target_link_libraries(tally_headers INTERFACE tally::kokkos)

add_library(tally_linked INTERFACE)
add_library(tally::tally ALIAS tally_linked)
set_property(TARGET tally_linked PROPERTY EXPORT_NAME tally)
target_link_libraries(tally_linked INTERFACE tally_headers tally_kokkos_exports)

# All that is installed, and the Python package. It is what scripts/run builds.
add_custom_target(tally_for_users)

# One folder of lib/tally, as the static library tally_NAME, which is installed as part of
# tally::tally. Its sources are compiled as one, which is several times quicker, unless they are
# SEPARATE.
function(tally_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "SEPARATE" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(tally_${name} STATIC ${layer_SOURCES})
  target_include_directories(tally_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>)
  target_link_libraries(tally_${name} PUBLIC ${layer_PUBLIC} PRIVATE ${layer_PRIVATE} fmt::fmt
                                      $<BUILD_INTERFACE:Boost::headers>)
  tally_configure_target(tally_${name})
  target_link_libraries(tally_linked INTERFACE tally_${name})
  add_dependencies(tally_for_users tally_${name})
  set_property(TARGET tally_linked APPEND PROPERTY TALLY_LAYERS tally_${name})
  if(NOT layer_SEPARATE)
    set_target_properties(tally_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()
