find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

tally_add_layer(
  io
  SOURCES array.cpp
          calendar.cpp
          coordinates.cpp
          destination.cpp
          draft.cpp
          fingerprint.cpp
          frames.cpp
          host_memory.cpp
          journal.cpp
          json.cpp
          not_finite.cpp
          picks.cpp
          read_results.cpp
          rows.cpp
          source.cpp
          thread_pool.cpp
          units.cpp
          detail/backlog.cpp
          detail/contiguous.cpp
          detail/conventions.cpp
          detail/decoding.cpp
          detail/elements.cpp
          detail/file.cpp
          detail/formats.cpp
          detail/joined_labels.cpp
          detail/layout.cpp
          detail/matrix_market.cpp
          detail/natural_order.cpp
          detail/output_file.cpp
          detail/picking.cpp
          detail/reader.cpp
          detail/replacement.cpp
          detail/stack.cpp
          detail/text.cpp
          detail/triplets.cpp
          detail/unicode.cpp
          detail/workers.cpp
          detail/hdf5/attributes.cpp
          detail/hdf5/chunks.cpp
          detail/hdf5/container.cpp
          detail/hdf5/dataset.cpp
          detail/hdf5/dependencies.cpp
          detail/hdf5/dialects.cpp
          detail/hdf5/filters.cpp
          detail/hdf5/flat_dataset.cpp
          detail/hdf5/handle.cpp
          detail/hdf5/members.cpp
          detail/hdf5/sparse.cpp
          detail/hdf5/types.cpp
          detail/hdf5/virtual.cpp
          detail/numpy/npy.cpp
          detail/numpy/npz.cpp
          detail/numpy/zip.cpp
          detail/table/advice.cpp
          detail/table/cells.cpp
          detail/table/container.cpp
          detail/table/delimiter.cpp
          detail/table/doubts.cpp
          detail/table/grid.cpp
          detail/table/values.cpp
  PUBLIC tally_ops
  PRIVATE HDF5::HDF5 Threads::Threads ZLIB::ZLIB $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# These have heavy headers, which the rest need not see.
set_property(SOURCE json.cpp thread_pool.cpp calendar.cpp detail/numpy/npy.cpp detail/table/cells.cpp
             PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# Links a library where it is found, and then defines TALLY_HAVE_NAME. Distributions ship these three
# with CMake packages that are missing or disagree on names, so the files are looked for directly.
# Further arguments are the sources that need it.
function(tally_io_use name header library)
  option(TALLY_USE_${name} "Use lib${library} where it is found" ON)
  find_path(TALLY_${name}_INCLUDE_DIR ${header})
  find_library(TALLY_${name}_LIBRARY ${library})
  if(TALLY_USE_${name} AND TALLY_${name}_INCLUDE_DIR AND TALLY_${name}_LIBRARY)
    message(STATUS "Using ${TALLY_${name}_LIBRARY}")
    target_include_directories(tally_io SYSTEM PRIVATE ${TALLY_${name}_INCLUDE_DIR})
    target_link_libraries(tally_io PRIVATE ${TALLY_${name}_LIBRARY})
    target_compile_definitions(tally_io PRIVATE TALLY_HAVE_${name})
    target_sources(tally_io PRIVATE ${ARGN})
  else()
    message(STATUS "Building without lib${library}")
  endif()
endfunction()

tally_io_use(NETCDF netcdf.h netcdf detail/netcdf.cpp)
tally_io_use(LIBDEFLATE libdeflate.h deflate)
tally_io_use(ZSTD zstd.h zstd)
