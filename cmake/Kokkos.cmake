# Finds Kokkos and Kokkos Kernels, and hides what differs between their versions. It defines:
#
#   tally::kokkos, tally::kokkoskernels   targets; the second only where Kernels is found
#   TALLY_BACKEND, TALLY_GPU              the default execution space, and whether it is a GPU
#   TALLY_KOKKOS_*                        how to compile against this Kokkos later

find_package(Kokkos REQUIRED)
add_library(tally_kokkos INTERFACE)
add_library(tally::kokkos ALIAS tally_kokkos)

if(TARGET trilinos_kokkoscore)
  # Trilinos's Kokkos::kokkos names the wrong include folder.
  set(kokkos_core trilinos_kokkoscore)
  set(TALLY_KOKKOS_INCLUDES ${Kokkos_INCLUDE_DIRS})
  target_include_directories(tally_kokkos SYSTEM INTERFACE ${TALLY_KOKKOS_INCLUDES})
  target_link_libraries(tally_kokkos INTERFACE trilinos_kokkoscontainers trilinos_kokkoscore)
else()
  set(kokkos_core Kokkos::kokkoscore)
  get_target_property(TALLY_KOKKOS_INCLUDES ${kokkos_core} INTERFACE_INCLUDE_DIRECTORIES)
  target_link_libraries(tally_kokkos INTERFACE Kokkos::kokkos)
endif()

set(TALLY_BACKEND Serial)
foreach(backend Threads OpenMP Cuda)
  string(TOUPPER ${backend} device)
  if(device IN_LIST Kokkos_DEVICES)
    set(TALLY_BACKEND ${backend})
  endif()
endforeach()
foreach(device HIP SYCL OPENMPTARGET OPENACC)
  if(device IN_LIST Kokkos_DEVICES)
    message(FATAL_ERROR "tally runs on Kokkos's CUDA and host back ends; this Kokkos has ${device}.")
  endif()
endforeach()
string(COMPARE EQUAL ${TALLY_BACKEND} Cuda TALLY_GPU)
if(TALLY_REQUIRE_CUDA AND NOT TALLY_GPU)
  set(found_in ${Kokkos_DIR})
  unset(Kokkos_DIR CACHE)
  message(FATAL_ERROR "The Kokkos in ${found_in} has no CUDA back end. "
                      "Set Kokkos_ROOT to one that has: see docs/building.md.")
endif()
message(STATUS "tally uses the ${TALLY_BACKEND} back end of the Kokkos in ${Kokkos_DIR}")

# Kernels must be the one built on this Kokkos, so a distribution's is no match for a user's own.
if(TARGET trilinos_kokkoscore)
  find_package(KokkosKernels QUIET)
  set(kokkos_kernels trilinos_kokkoskernels)
else()
  find_package(KokkosKernels 4.3 QUIET NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH HINTS ${Kokkos_DIR}/..)
  set(kokkos_kernels Kokkos::kokkoskernels)
endif()
if(TARGET ${kokkos_kernels})
  add_library(tally_kokkoskernels INTERFACE)
  add_library(tally::kokkoskernels ALIAS tally_kokkoskernels)
  target_link_libraries(tally_kokkoskernels INTERFACE ${kokkos_kernels})
else()
  message(STATUS "Kokkos Kernels was not found: decks that multiply matrices will be refused")
endif()

set(TALLY_KOKKOS_COMPILER ${CMAKE_CXX_COMPILER})
set(TALLY_KOKKOS_FLAGS "")
if(TALLY_GPU AND Kokkos_CXX_COMPILER_ID STREQUAL NVIDIA)
  if(Kokkos_NVCC_WRAPPER)
    set(TALLY_KOKKOS_COMPILER ${Kokkos_NVCC_WRAPPER} -ccbin ${CMAKE_CXX_COMPILER})
  endif()
  # nvcc contracts on its own. Loaded kernels must share the program's CUDA runtime.
  set(TALLY_KOKKOS_FLAGS -fmad=false -cudart shared)
  target_compile_options(tally_kokkos INTERFACE -fmad=false)
  target_link_options(tally_kokkos INTERFACE "SHELL:-cudart shared")
endif()
if(OPENMP IN_LIST Kokkos_DEVICES)
  list(APPEND TALLY_KOKKOS_FLAGS ${OpenMP_CXX_FLAGS})
endif()
get_target_property(options ${kokkos_core} INTERFACE_COMPILE_OPTIONS)
if(options)
  string(REGEX REPLACE "\\$<\\$<COMPILE_LANGUAGE:[A-Z]+>:([^>]*)>" "\\1" options "${options}")
  list(APPEND TALLY_KOKKOS_FLAGS ${options})
endif()

# For a target whose sources include Kokkos.
function(tally_compile_with_kokkos target)
  if(Kokkos_COMPILE_LAUNCHER)
    # Kokkos's launcher takes ccache for the compiler, and then leaves nvcc out.
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER "")
  endif()
endfunction()

# For a program that loads compiled kernels, which may call any part of Kokkos core.
function(tally_export_kokkos target)
  set_property(TARGET ${target} PROPERTY ENABLE_EXPORTS ON)
  get_target_property(type ${kokkos_core} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    # nvcc reorders --whole-archive and the libraries, but leaves an object file alone.
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}_kokkos_core.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:${kokkos_core}> -o ${object}
      DEPENDS $<TARGET_FILE:${kokkos_core}>)
    target_sources(${target} PRIVATE ${object})
  endif()
endfunction()
