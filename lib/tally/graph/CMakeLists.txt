tally_add_layer(
  graph
  SOURCES cadence.cpp
          graph.cpp
          lower.cpp
          queries.cpp
          detail/aliases.cpp
          detail/arithmetic.cpp
          detail/assignments.cpp
          detail/bins.cpp
          detail/call.cpp
          detail/context.cpp
          detail/differences.cpp
          detail/elementwise.cpp
          detail/evaluator.cpp
          detail/externals.cpp
          detail/facts.cpp
          detail/files.cpp
          detail/functions.cpp
          detail/indexing.cpp
          detail/iterables.cpp
          detail/loops.cpp
          detail/makers.cpp
          detail/numbers.cpp
          detail/numpy_results.cpp
          detail/operators.cpp
          detail/parameters.cpp
          detail/products.cpp
          detail/reductions.cpp
          detail/references.cpp
          detail/running.cpp
          detail/shapes.cpp
          detail/statements.cpp
          detail/stretched.cpp
          detail/value.cpp
          detail/variables.cpp
  PUBLIC tally_io tally_ops
  PRIVATE tally_deck)
