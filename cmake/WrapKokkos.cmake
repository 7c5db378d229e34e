# Hides what differs between versions of Kokkos's targets. The build and the installed package both
# include it, once Kokkos and perhaps Kokkos Kernels are known. It defines:
#
#   tally::kokkos           Kokkos
#   TALLY_BACKEND           its default execution space
#   tally::kokkoskernels    Kokkos Kernels, if it is there

if(TARGET trilinos_kokkoscore)
  set(TALLY_KOKKOS_CORE trilinos_kokkoscore)
  set(TALLY_KOKKOS_KERNELS trilinos_kokkoskernels)
else()
  set(TALLY_KOKKOS_CORE Kokkos::kokkoscore)
  set(TALLY_KOKKOS_KERNELS Kokkos::kokkoskernels)
endif()

# An installed Kokkos sets these variables, and so do the options of one in a parent project.
set(TALLY_BACKEND Serial)
if(Kokkos_ENABLE_CUDA)
  set(TALLY_BACKEND Cuda)
elseif(Kokkos_ENABLE_HIP)
  set(TALLY_BACKEND HIP)
elseif(Kokkos_ENABLE_SYCL)
  set(TALLY_BACKEND SYCL)
elseif(Kokkos_ENABLE_OPENMP)
  set(TALLY_BACKEND OpenMP)
elseif(Kokkos_ENABLE_THREADS)
  set(TALLY_BACKEND Threads)
endif()

if(NOT TARGET tally::kokkos)
  add_library(tally::kokkos INTERFACE IMPORTED)
  if(TARGET trilinos_kokkoscore)
    # Trilinos's Kokkos::kokkos names the wrong include folder.
    target_include_directories(tally::kokkos INTERFACE ${Kokkos_INCLUDE_DIRS})
    target_link_libraries(tally::kokkos INTERFACE trilinos_kokkoscontainers trilinos_kokkoscore)
  else()
    target_link_libraries(tally::kokkos INTERFACE Kokkos::kokkos)
  endif()
endif()
if(TARGET ${TALLY_KOKKOS_KERNELS} AND NOT TARGET tally::kokkoskernels)
  add_library(tally::kokkoskernels INTERFACE IMPORTED)
  target_link_libraries(tally::kokkoskernels INTERFACE ${TALLY_KOKKOS_KERNELS})
endif()
