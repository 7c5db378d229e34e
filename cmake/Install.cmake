# Installs the programs, the headers, every layer and the CMake package, and packs them with CPack.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# `tally` starts the others from its own folder. They keep the paths to libraries that are not
# the system's, such as the user's Kokkos.
set_target_properties(tally tally-device PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET tally PROPERTY EXPORT_NAME program)
install(TARGETS tally-device)
if(TARGET tally-nvrtc)
  set_property(TARGET tally-nvrtc PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tally-nvrtc)
endif()
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tally-plot TYPE BIN)
install(DIRECTORY lib/tally TYPE INCLUDE FILES_MATCHING PATTERN *.hpp PATTERN __pycache__ EXCLUDE)
install(FILES README.md TYPE DOC)
# Side by side, as the manual's links expect.
install(DIRECTORY docs examples inputs TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

if(TALLY_KOKKOS_OBJECT)
  install(FILES ${TALLY_KOKKOS_OBJECT} TYPE LIB)
  cmake_path(APPEND object $<INSTALL_PREFIX> ${CMAKE_INSTALL_LIBDIR} tally_kokkos_core.o)
  target_link_options(tally_kokkos_exports INTERFACE $<INSTALL_INTERFACE:$<${TALLY_IS_PROGRAM}:${object}>>)
endif()

get_property(layers TARGET tally_linked PROPERTY TALLY_LAYERS)
install(TARGETS tally_headers EXPORT tallyHeaders INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tally tally_linked tally_kokkos_exports ${layers} EXPORT tallyLinked)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tally)
install(EXPORT tallyHeaders NAMESPACE tally:: DESTINATION ${package})
install(EXPORT tallyLinked NAMESPACE tally:: DESTINATION ${package})
set(TALLY_HAS_KERNELS OFF)
if(TARGET tally::kokkoskernels)
  set(TALLY_HAS_KERNELS ON)
endif()
configure_file(cmake/tallyConfig.cmake.in package/tallyConfig.cmake @ONLY)
write_basic_package_version_file(package/tallyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/WrapKokkos.cmake ${PROJECT_BINARY_DIR}/package/tallyConfig.cmake
              ${PROJECT_BINARY_DIR}/package/tallyConfigVersion.cmake DESTINATION ${package})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ)
find_program(TALLY_DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(TALLY_FILE file)
if(TALLY_DPKG_SHLIBDEPS AND TALLY_FILE)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The tally developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Transform, reduce and repeat without leaving the device")
set(CPACK_PACKAGE_DESCRIPTION "tally fuses decks in NumPy's words into Kokkos kernels, and is a
library for the diagnostics of Kokkos simulations. This build runs on ${TALLY_BACKEND}.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For the compiled engine and `tally plot`; then for linking with the library.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, python3-cftime, python3-h5py, python3-matplotlib")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "cmake, libdeflate-dev, libfftw3-dev, libfmt-dev, libhdf5-dev, liblapacke-dev, libnetcdf-dev, libssl-dev, libzstd-dev, zlib1g-dev")
if(TARGET trilinos_kokkoscore)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libtrilinos-kokkos-dev")
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", libblas-dev, liblapack-dev, libtrilinos-kokkos-kernels-dev")
endif()
if(TALLY_HAS_MPI)
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", libopenmpi-dev, openmpi-bin")
endif()
include(CPack)
