#pragma once

// Ownership, locking and error handling for HDF5's C API.

#include <tally/ops/shape.hpp>

#include <hdf5.h>

#include <filesystem>
#include <utility>

namespace tally::io::detail::hdf5 {

/// Held around every call into HDF5 or netCDF, which are not thread-safe in all builds. It also
/// keeps HDF5 from printing its error stack, without changing that for a host program. It nests,
/// and must not be held while waiting for workers.
class Lock {
 public:
  Lock();
  Lock(Lock const&) = delete;
  Lock& operator=(Lock const&) = delete;
  ~Lock();
};

/// Holds the Lock for one step, where the next may wait for workers.
auto locked(auto const& step) {
  Lock const lock;
  return step();
}

/// Throws InputError with the innermost cause on HDF5's error stack.
[[noreturn]] void fail_with_cause();

/// Passes on any result but a negative one, which is how HDF5 reports failure.
template <class Status>
Status check(Status status) {
  if (status < 0) fail_with_cause();
  return status;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  /// Throws InputError if the call that returned `id` failed.
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  /// Closes now and reports failure, which a destructor cannot.
  void close();

  /// Leaves it open for good.
  void release() { id_ = H5I_INVALID_HID; }

  bool is_open() const { return id_ >= 0; }
  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// The text from a function like `H5Iget_name`, which `get(buffer, size)` calls.
template <class Get>
std::string get_text(Get const& get) {
  std::string text(check(get(nullptr, 0)), '\0');
  check(get(text.data(), text.size() + 1));
  return text;
}

/// For the file, groups and datasets of an output: they keep the order of creation, and no times.
Handle creation_properties(hid_t kind);

/// Makes a list of access properties work on a file system that has no locks.
void forgo_locking(hid_t access);

/// To read. It may be a file that a writer is adding to in SWMR mode.
/// HDF5 reaches such a file through a link or a virtual dataset only from one that
/// `follows_writers`.
Handle open_file(std::filesystem::path const& path, bool follows_writers = false);

/// Whether an object's file was opened in that way.
bool is_growing(hid_t object);

/// The file that holds an object: behind an external link, not the one that was opened.
std::filesystem::path file_of(hid_t object);

/// An object's address in its file.
hobj_ref_t reference_to(hid_t object);

/// A callback for links or attributes, which appends each name to a `std::vector<std::string>`.
template <class Info>
herr_t collect_name(hid_t, char const* name, Info const*, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

/// A dataspace; a scalar one for an empty shape.
Handle make_space(Shape const& shape);

/// Has `transfer`, which is H5Dread or H5Dwrite, move a box of a dataset, row-major in memory. It
/// takes the Lock.
void move_box(auto transfer, hid_t dataset, hid_t memory_type, Shape const& start,
              Shape const& extent, auto* data) {
  Lock const lock;
  Handle const box(H5Dget_space(dataset));
  std::vector<hsize_t> const first(start.begin(), start.end()), count(extent.begin(), extent.end());
  if (!extent.empty())
    check(H5Sselect_hyperslab(box, H5S_SELECT_SET, first.data(), nullptr, count.data(), nullptr));
  check(transfer(dataset, memory_type, make_space(extent), box, H5P_DEFAULT, data));
}

/// A dataset's shape. A null dataspace reads as (0,).
Shape shape_of(hid_t dataset);

}  // namespace tally::io::detail::hdf5
