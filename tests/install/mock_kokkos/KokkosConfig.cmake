# What CMake sees of a Kokkos for the device MOCK_DEVICE. It is enough to configure, and not to build.
set(Kokkos_VERSION 4.7.0)
set(Kokkos_ENABLE_SERIAL ON)
set(Kokkos_ENABLE_${MOCK_DEVICE} ON)
add_library(Kokkos::kokkoscore INTERFACE IMPORTED)
target_include_directories(Kokkos::kokkoscore INTERFACE ${CMAKE_CURRENT_LIST_DIR})
target_compile_options(Kokkos::kokkoscore INTERFACE $<$<COMPILE_LANGUAGE:CXX>:--for-${MOCK_DEVICE}>)
add_library(Kokkos::kokkos INTERFACE IMPORTED)
target_link_libraries(Kokkos::kokkos INTERFACE Kokkos::kokkoscore)
