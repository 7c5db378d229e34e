# The numerical promises forbid contracting a product and a sum into one rounding. The other two
# flags change no value, and let the compiler vectorise sqrt and selections.
set(TALLY_MATH_FLAGS -ffp-contract=off -fno-math-errno -fno-trapping-math)

# Only readers and kernels need the best code. The rest builds in half the time without it.
function(tally_configure_target target)
  if(NOT target MATCHES "^(tally_io|tally_device|bench_.*)$")
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  target_compile_options(
    ${target} PRIVATE ${TALLY_MATH_FLAGS} -Wall -Wextra -Wno-missing-field-initializers
                      $<$<BOOL:${TALLY_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# One folder of lib/tally, as the static library tally_NAME. Its sources are compiled as one, which
# is several times quicker, unless they are SEPARATE.
function(tally_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "SEPARATE" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(tally_${name} STATIC ${layer_SOURCES})
  target_include_directories(tally_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>)
  target_link_libraries(tally_${name} PUBLIC ${layer_PUBLIC} PRIVATE ${layer_PRIVATE} fmt::fmt)
  tally_configure_target(tally_${name})
  if(NOT layer_SEPARATE)
    set_target_properties(tally_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()
