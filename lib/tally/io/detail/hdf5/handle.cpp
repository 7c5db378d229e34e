#include <tally/io/detail/hdf5/handle.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/source.hpp>

#include <sys/file.h>

#include <mutex>

namespace tally::io::detail::hdf5 {
namespace {

constexpr char const* locking_variable = "HDF5_USE_FILE_LOCKING";

/// Constant-initialised, so it is ready before any constructor runs.
struct {
  std::recursive_mutex mutex;
  int depth = 0;
  H5E_auto2_t printer = nullptr;
  void* printer_data = nullptr;
} library;

/// The text between `before` and the next `after`; empty if `before` is absent.
std::string between(std::string const& text, std::string const& before, char after) {
  std::size_t const found = text.find(before);
  if (found == std::string::npos) return {};
  std::size_t const start = found + before.size();
  return text.substr(start, text.find(after, start) - start);
}

std::string innermost_cause() {
  std::string cause;
  auto const keep_first = [](unsigned, H5E_error2_t const* error, void* data) -> herr_t {
    auto& first = *static_cast<std::string*>(data);
    if (first.empty() && error->desc != nullptr) first = error->desc;
    return 0;
  };
  if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause) < 0) return {};
  return cause;
}

[[noreturn]] void fail_being_written() {
  fail(
      "a program is writing it, or was killed while doing so; if none is, run `h5clear -s` on it "
      "or set {}=FALSE",
      locking_variable);
}

}  // namespace

Lock::Lock() {
  library.mutex.lock();
  if (library.depth++ > 0) return;
  if (H5Eget_auto2(H5E_DEFAULT, &library.printer, &library.printer_data) < 0)
    library.printer = nullptr;
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() {
  if (--library.depth == 0) {
    // Errors left on a worker's stack would keep the library from closing at exit.
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, library.printer, library.printer_data);
  }
  library.mutex.unlock();
}

void fail_with_cause() {
  std::string const cause = innermost_cause();
  if (cause.starts_with("truncated file")) {
    fail("the file is truncated: it has {} bytes and needs {}", between(cause, "eof = ", ','),
         between(cause, "stored_eof = ", ','));
  }
  if (cause.starts_with("unable to lock file") || cause.find("already open") != std::string::npos)
    fail_being_written();
  if (std::string const system = between(cause, "error message = '", '\''); !system.empty())
    fail("{}", system);
  fail("the file is corrupt, or uses what this HDF5 library lacks ({})", cause);
}

Handle::~Handle() {
  if (!is_open()) return;
  Lock const lock;
  H5Idec_ref(id_);
}

void Handle::close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

Handle creation_properties(hid_t kind) {
  constexpr unsigned order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Handle creation(H5Pcreate(kind));
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(creation, order));
  check(H5Pset_attr_creation_order(creation, order));
  check(H5Pset_obj_track_times(creation, false));
  return creation;
}

void forgo_locking([[maybe_unused]] hid_t access) {
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  check(H5Pset_file_locking(access, false, true));
#endif
}

// tally takes HDF5's lock in its stead, so as to go on where the file system has none.
Handle open_file(std::filesystem::path const& path, bool follows_writers) {
  char const* const choice = std::getenv(locking_variable);
  bool const locks = choice == nullptr || std::string_view(choice) != "FALSE";
  auto const is_held = [&](int descriptor) {
    return locks && ::flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  };
  if (is_held(File(path).descriptor())) fail_being_written();
  Handle const access(H5Pcreate(H5P_FILE_ACCESS));
  forgo_locking(access);
  hid_t id = follows_writers ? H5I_INVALID_HID : H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (follows_writers || (id < 0 && innermost_cause().find("already open") != std::string::npos))
    id = H5Fopen(path.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access);
  Handle file(id);
  if (void* own = nullptr; H5Pget_driver(access) == H5FD_SEC2 &&
                           H5Fget_vfd_handle(file, access, &own) >= 0 &&
                           is_held(*static_cast<int*>(own)))
    fail_being_written();
  return file;
}

bool is_growing(hid_t object) {
  unsigned intent = 0;
  check(H5Fget_intent(Handle(H5Iget_file_id(object)), &intent));
  return (intent & H5F_ACC_SWMR_READ) != 0;
}

std::filesystem::path file_of(hid_t object) {
  return get_text([&](char* text, std::size_t size) { return H5Fget_name(object, text, size); });
}

hobj_ref_t reference_to(hid_t object) {
  hobj_ref_t reference{};
  check(H5Rcreate(&reference, object, ".", H5R_OBJECT, H5I_INVALID_HID));
  return reference;
}

Handle make_space(Shape const& shape) {
  if (shape.empty()) return Handle(H5Screate(H5S_SCALAR));
  std::vector<hsize_t> const extents(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Shape shape_of(hid_t dataset) {
  Handle const space(H5Dget_space(dataset));
  if (check(H5Sget_simple_extent_type(space)) == H5S_NULL) return {0};
  std::vector<hsize_t> extents(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return {extents.begin(), extents.end()};
}

}  // namespace tally::io::detail::hdf5

void tally::io::take_charge_of_hdf5() {
  // It crashes at exit if it has failed to close a file, as on a full disk.
  H5dont_atexit();
  // Only this reaches the files that it opens by itself: those of links and virtual datasets. It
  // takes 0 for FALSE, and open_file does not.
  ::setenv(detail::hdf5::locking_variable, "0", 0);
}
