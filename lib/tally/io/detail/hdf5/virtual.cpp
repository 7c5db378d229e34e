// HDF5 takes a source that it cannot open for missing, and gives the fill value. So a read that
// uses up the process's descriptors is done again, in halves.

#include <tally/io/detail/hdf5/virtual.hpp>

#include <tally/io/detail/errors.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <set>

namespace tally::io::detail::hdf5 {
namespace {

/// Several, since other threads may have closed some meanwhile.
bool has_spare_descriptors() {
  int spare[8];
  for (int& descriptor : spare) descriptor = ::open("/", O_RDONLY | O_CLOEXEC | O_PATH);
  bool const has_all = std::ranges::min(spare) >= 0;
  for (int const descriptor : spare)
    if (descriptor >= 0) ::close(descriptor);
  return has_all;
}

/// The axis of the slab along which the most sources start.
int axis_to_halve(hid_t dataset, Slab const& slab) {
  Handle const properties(H5Dget_create_plist(dataset));
  std::size_t count = 0;
  check(H5Pget_virtual_count(properties, &count));
  std::vector<std::set<hsize_t>> starts(slab.extent.size());
  for (std::size_t i = 0; i < count; ++i) {
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (H5Sget_select_bounds(Handle(H5Pget_virtual_vspace(properties, i)), low, high) < 0) continue;
    for (std::size_t axis = 0; axis < starts.size(); ++axis)
      if (Index(low[axis]) >= slab.start[axis] &&
          Index(low[axis]) < slab.start[axis] + slab.extent[axis])
        starts[axis].insert(low[axis]);
  }
  int best = -1;
  for (int axis = 0; axis < std::ssize(starts); ++axis)
    if (slab.extent[axis] > 1 && (best < 0 || starts[axis].size() > starts[best].size()))
      best = axis;
  if (best < 0) fail("too many files are open to read its sources; raise `ulimit -n`");
  return best;
}

}  // namespace

void VirtualDataset::read(hid_t memory_type, Slab const& slab, std::byte* out) const {
  Lock const lock;
  Handle dataset = open();
  auto const size = static_cast<Index>(H5Tget_size(memory_type));
  std::exception_ptr failure;
  try {
    move_box(H5Dread, dataset, memory_type, slab.start, slab.extent, out);
  } catch (InputError const&) {
    failure = std::current_exception();
  }
  bool const is_whole = has_spare_descriptors();
  dataset.close();
  if (is_whole && failure) std::rethrow_exception(failure);
  if (is_whole) return;

  int const axis = axis_to_halve(open(), slab);
  Index const half = slab.extent[axis] / 2;
  Shape const strides = strides_of(slab.extent);
  for (Rows const rows : {Rows{0, half}, Rows{half, slab.extent[axis] - half}}) {
    Slab const part = slab.cut(axis, {slab.start[axis] + rows.first, rows.count});
    std::vector<std::byte> bytes(element_count(part.extent) * size);
    read(memory_type, part, bytes.data());
    copy_block(part.extent, size, bytes.data(), strides_of(part.extent),
               out + rows.first * strides[axis] * size, strides);
  }
}

}  // namespace tally::io::detail::hdf5
