# Finds Kokkos and Kokkos Kernels, unless a parent project has them. It defines what
# WrapKokkos.cmake does, and:
#
#   TALLY_GPU        whether the default execution space, TALLY_BACKEND, is a GPU
#   TALLY_PATH       which back-end files serve it: cuda, host or portable
#   TALLY_KOKKOS_*   how to compile against this Kokkos later

if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos REQUIRED)
endif()
# Kernels must be the one built on this Kokkos, so a distribution's is no match for a user's own.
if(TARGET trilinos_kokkoscore)
  find_package(KokkosKernels QUIET)
elseif(Kokkos_DIR AND NOT TARGET Kokkos::kokkoskernels)
  find_package(KokkosKernels 4.3 QUIET NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH HINTS ${Kokkos_DIR}/..)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/WrapKokkos.cmake)

foreach(device OPENMPTARGET OPENACC)
  if(Kokkos_ENABLE_${device})
    message(FATAL_ERROR "tally runs on Kokkos's CUDA, HIP, SYCL and host back ends; this Kokkos has ${device}.")
  endif()
endforeach()
set(found_in ${Kokkos_DIR})
if(NOT found_in)
  set(found_in "the parent project")
endif()
set(TALLY_GPU ON)
if(TALLY_BACKEND STREQUAL Cuda)
  set(TALLY_PATH cuda)
elseif(TALLY_BACKEND MATCHES "HIP|SYCL")
  set(TALLY_PATH portable)
  message(STATUS "tally is untested with ${TALLY_BACKEND}: see docs/building.md")
else()
  set(TALLY_GPU OFF)
  set(TALLY_PATH host)
endif()
if(TALLY_PORTABLE)
  set(TALLY_PATH portable)
endif()
if(TALLY_REQUIRE_CUDA AND NOT TALLY_BACKEND STREQUAL Cuda)
  unset(Kokkos_DIR CACHE)
  message(FATAL_ERROR "The Kokkos in ${found_in} has no CUDA back end. "
                      "Set Kokkos_ROOT to one that has: see docs/building.md.")
endif()
message(STATUS "tally uses the ${TALLY_BACKEND} back end of the Kokkos in ${found_in}, on the ${TALLY_PATH} path")
if(NOT TARGET tally::kokkoskernels)
  message(STATUS "Kokkos Kernels was not found: decks that multiply by sparse matrices will be refused")
endif()

if(TARGET trilinos_kokkoscore)
  set(TALLY_KOKKOS_INCLUDES ${Kokkos_INCLUDE_DIRS})
else()
  # A parent project's Kokkos names folders both for its build and for its installation.
  get_target_property(folders ${TALLY_KOKKOS_CORE} INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" folders "${folders}")
  string(GENEX_STRIP "${folders}" TALLY_KOKKOS_INCLUDES)
endif()

set(TALLY_KOKKOS_COMPILER ${CMAKE_CXX_COMPILER})
set(TALLY_KOKKOS_FLAGS "")
set(TALLY_KOKKOS_MATH_FLAGS "")
if(TALLY_BACKEND STREQUAL Cuda AND "${Kokkos_CXX_COMPILER_ID}${KOKKOS_CXX_COMPILER_ID}" MATCHES NVIDIA)
  if(Kokkos_NVCC_WRAPPER)
    set(TALLY_KOKKOS_COMPILER ${Kokkos_NVCC_WRAPPER} -ccbin ${CMAKE_CXX_COMPILER})
  endif()
  find_package(CUDAToolkit QUIET)
  # nvcc contracts on its own. Loaded kernels must share the program's CUDA runtime.
  set(TALLY_KOKKOS_MATH_FLAGS -fmad=false)
  set(TALLY_KOKKOS_FLAGS ${TALLY_KOKKOS_MATH_FLAGS} -cudart shared)
endif()
if(Kokkos_ENABLE_OPENMP)
  list(APPEND TALLY_KOKKOS_FLAGS ${OpenMP_CXX_FLAGS})
endif()
get_target_property(options ${TALLY_KOKKOS_CORE} INTERFACE_COMPILE_OPTIONS)
if(options)
  string(REGEX REPLACE "\\$<\\$<COMPILE_LANGUAGE:[A-Z]+>:([^>]*)>" "\\1" options "${options}")
  list(APPEND TALLY_KOKKOS_FLAGS ${options})
endif()

# For a target whose sources include Kokkos.
function(tally_compile_with_kokkos target)
  target_compile_options(${target} PRIVATE ${TALLY_KOKKOS_MATH_FLAGS})
  if(Kokkos_COMPILE_LAUNCHER)
    # Kokkos's launcher takes ccache for the compiler, and then leaves nvcc out.
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER "")
  endif()
endfunction()

# Compiled kernels may call any part of Kokkos core in the program that loads them. These are link
# options, so that tally::tally can carry them to a user's program.
add_library(tally_kokkos_exports INTERFACE)
set(TALLY_IS_PROGRAM $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
target_link_options(tally_kokkos_exports INTERFACE $<${TALLY_IS_PROGRAM}:LINKER:--export-dynamic>)
if("-cudart" IN_LIST TALLY_KOKKOS_FLAGS)
  target_link_options(tally_kokkos_exports INTERFACE "SHELL:-cudart shared")
endif()
get_target_property(type ${TALLY_KOKKOS_CORE} TYPE)
if(type STREQUAL STATIC_LIBRARY)
  # nvcc moves --whole-archive behind the libraries, but leaves an object file alone.
  set(TALLY_KOKKOS_OBJECT ${PROJECT_BINARY_DIR}/tally_kokkos_core.o)
  add_custom_command(
    OUTPUT ${TALLY_KOKKOS_OBJECT}
    COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:${TALLY_KOKKOS_CORE}> -o ${TALLY_KOKKOS_OBJECT}
    DEPENDS $<TARGET_FILE:${TALLY_KOKKOS_CORE}>
    VERBATIM)
  add_custom_target(tally_kokkos_object DEPENDS ${TALLY_KOKKOS_OBJECT})
  add_dependencies(tally_kokkos_exports tally_kokkos_object)
  target_link_options(tally_kokkos_exports INTERFACE
                      $<BUILD_INTERFACE:$<${TALLY_IS_PROGRAM}:${TALLY_KOKKOS_OBJECT}>>)
  set_property(TARGET tally_kokkos_exports PROPERTY INTERFACE_LINK_DEPENDS
                                                    $<BUILD_INTERFACE:${TALLY_KOKKOS_OBJECT}>)
endif()

# For a program that loads compiled kernels.
function(tally_export_kokkos target)
  target_link_libraries(${target} PRIVATE tally_kokkos_exports)
endfunction()
