# The numerical promises forbid contracting a product and a sum into one rounding. The other two
# flags change no value, and let the compiler vectorise sqrt and selections.
set(TALLY_MATH_FLAGS -ffp-contract=off -fno-math-errno -fno-trapping-math)

function(tally_configure_target target)
  target_compile_options(
    ${target} PRIVATE ${TALLY_MATH_FLAGS} -Wall -Wextra -Wno-missing-field-initializers
                      $<$<BOOL:${TALLY_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# One folder of lib/tally, as the static library tally_NAME.
function(tally_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(tally_${name} STATIC ${layer_SOURCES})
  target_include_directories(tally_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>)
  target_link_libraries(tally_${name} PUBLIC ${layer_PUBLIC} PRIVATE ${layer_PRIVATE} fmt::fmt)
  tally_configure_target(tally_${name})
endfunction()
