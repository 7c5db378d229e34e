file(GLOB paths CONFIGURE_DEPENDS numpy/*.tally)
set(files "")
foreach(path IN LISTS paths)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND files "{\"${name}\", R\"library(${text})library\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(library_files.cpp.in library_files.cpp @ONLY)
set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/library_files.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

tally_add_layer(
  graph
  SOURCES cadence.cpp
          external.cpp
          function.cpp
          graph.cpp
          lower.cpp
          program.cpp
          split.cpp
          detail/bounds.cpp
          detail/context.cpp
          detail/coordinates.cpp
          detail/dtype.cpp
          detail/folding.cpp
          detail/library.cpp
          detail/quantities.cpp
          detail/results.cpp
          detail/survey.cpp
          detail/value.cpp
          detail/builtins/array_primitives.cpp
          detail/builtins/bins.cpp
          detail/builtins/elementwise.cpp
          detail/builtins/externals.cpp
          detail/builtins/files.cpp
          detail/builtins/frames.cpp
          detail/builtins/labels.cpp
          detail/builtins/later_primitives.cpp
          detail/builtins/makers.cpp
          detail/builtins/object_primitives.cpp
          detail/builtins/products.cpp
          detail/builtins/reductions.cpp
          detail/builtins/running.cpp
          detail/builtins/shapes.cpp
          detail/builtins/signatures.cpp
          detail/expressions/arithmetic.cpp
          detail/expressions/attributes.cpp
          detail/expressions/calls.cpp
          detail/expressions/evaluator.cpp
          detail/expressions/functions.cpp
          detail/expressions/indexing.cpp
          detail/expressions/indexed_writes.cpp
          detail/expressions/names.cpp
          detail/expressions/operators.cpp
          detail/expressions/parts.cpp
          detail/expressions/ufuncs.cpp
          detail/objects/instances.cpp
          detail/objects/later.cpp
          detail/objects/lists.cpp
          detail/objects/memory.cpp
          detail/objects/ragged.cpp
          detail/objects/structure.cpp
          detail/python/alias_references.cpp
          detail/python/alias_trace.cpp
          detail/python/plain_numbers.cpp
          detail/python/result_types.cpp
          detail/python/stretched_numbers.cpp
          detail/python/warnings.cpp
          detail/stepped/ghost_rows.cpp
          detail/stepped/state.cpp
          detail/statements/assignments.cpp
          detail/statements/carried.cpp
          detail/statements/carried_objects.cpp
          detail/statements/carried_states.cpp
          detail/statements/growth.cpp
          detail/statements/iterators.cpp
          detail/statements/loops.cpp
          detail/statements/nest.cpp
          detail/statements/parameters.cpp
          detail/statements/sequences.cpp
          detail/statements/statements.cpp
          detail/statements/unrolling.cpp
          detail/statements/variables.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/library_files.cpp
  PUBLIC tally_io tally_ops
  PRIVATE tally_deck)
# Two cores can share it.
set_property(TARGET tally_graph PROPERTY UNITY_BUILD_BATCH_SIZE 34)
