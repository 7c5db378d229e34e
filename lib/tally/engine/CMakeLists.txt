# Only these sources include Kokkos, and so only they meet the GPU's compiler.
if(TALLY_GPU)
  set(own gpu_interpreter/interpret_across.cpp gpu_interpreter/interpret_along.cpp)
else()
  set(own cpu_interpreter/moves.cpp cpu_interpreter/operations.cpp cpu_interpreter/program.cpp
          cpu_interpreter/sweep.cpp cpu_interpreter/totals.cpp)
endif()
if(TALLY_PATH STREQUAL cuda)
  list(APPEND own backend_cuda.cpp routines_cuda.cpp)
elseif(TALLY_PATH STREQUAL host)
  list(APPEND own backend_host.cpp routines_host.cpp)
else()
  list(APPEND own backend_portable.cpp routines_host.cpp routines_portable.cpp)
endif()
tally_add_layer(
  device SEPARATE
  SOURCES ${own} copy_boxes.cpp device.cpp scan.cpp skinny_product.cpp tiled_product.cpp
  PRIVATE tally::kokkos tally_plan ${CMAKE_DL_LIBS})
tally_compile_with_kokkos(tally_device)
if(NOT TALLY_PATH STREQUAL cuda)
  find_library(TALLY_FFTW fftw3)
  find_library(TALLY_FFTW_SINGLE fftw3f)
  find_library(TALLY_LAPACKE lapacke)
  if(TALLY_FFTW AND TALLY_FFTW_SINGLE)
    target_link_libraries(tally_device PRIVATE ${TALLY_FFTW} ${TALLY_FFTW_SINGLE})
    set_property(SOURCE routines_host.cpp APPEND PROPERTY COMPILE_DEFINITIONS TALLY_HAS_FFTW)
  endif()
  if(TALLY_LAPACKE)
    target_link_libraries(tally_device PRIVATE ${TALLY_LAPACKE})
    set_property(SOURCE routines_host.cpp APPEND PROPERTY COMPILE_DEFINITIONS TALLY_HAS_LAPACKE)
  endif()
endif()
if(TARGET tally::kokkoskernels)
  target_sources(tally_device PRIVATE dense_product.cpp sparse_product.cpp)
  target_link_libraries(tally_device PRIVATE tally::kokkoskernels)
else()
  target_sources(tally_device PRIVATE no_products.cpp)
endif()

tally_add_layer(
  engine
  SOURCES compiled_sweep.cpp engine.cpp exchanger.cpp states.cpp
  PUBLIC tally_compile tally_ranks
  PRIVATE tally_device ${CMAKE_DL_LIBS})
if(TALLY_GPU)
  target_sources(tally_engine PRIVATE gpu_interpreter/assemble.cpp)
endif()
