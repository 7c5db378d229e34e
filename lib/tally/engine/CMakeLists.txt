# Only these sources include Kokkos, and so only they meet the GPU's compiler.
tally_add_layer(
  device SEPARATE
  SOURCES device.cpp interpret_across.cpp interpret_along.cpp scan.cpp skinny_product.cpp
          tiled_product.cpp $<IF:$<BOOL:${TALLY_GPU}>,backend_cuda.cpp,backend_host.cpp>
  PRIVATE tally::kokkos ${CMAKE_DL_LIBS})
tally_compile_with_kokkos(tally_device)
if(TARGET tally::kokkoskernels)
  target_sources(tally_device PRIVATE dense_product.cpp sparse_product.cpp)
  target_link_libraries(tally_device PRIVATE tally::kokkoskernels)
else()
  target_sources(tally_device PRIVATE no_products.cpp)
endif()

tally_add_layer(
  engine
  SOURCES assemble.cpp combine.cpp compiled_sweep.cpp engine.cpp exchange.cpp
  PUBLIC tally_compile tally_ranks
  PRIVATE tally_device ${CMAKE_DL_LIBS})
