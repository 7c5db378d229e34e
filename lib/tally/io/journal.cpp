#include <tally/io/journal.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/output_file.hpp>
#include <tally/io/detail/replacement.hpp>

namespace tally::io {

using namespace detail;

struct Journal::State {
  Destination& destination;
  std::unique_ptr<Replacement> newer, older;
  Results last_rows;  ///< Which the older lacks.

  /// Calls `write` with a closed file's handle to open, and then publishes that file.
  void renew(std::unique_ptr<Replacement> copy, std::function<void(hdf5::Handle&)> const& write) {
    hdf5::Handle file;
    try {
      write(file);
      hdf5::locked([&] { return hdf5::check(H5Fflush(file, H5F_SCOPE_LOCAL)); });
    } catch (InputError const&) {
      // A close that fails leaves HDF5 with identifiers of what it has freed.
      hdf5::Lock const lock;
      if (file.is_open() && H5Fflush(file, H5F_SCOPE_LOCAL) < 0) file.release();
      throw;
    }
    hdf5::locked([&] { file.close(); });
    copy->publish(destination);
    older = std::exchange(newer, std::move(copy));
  }

  void writing(std::function<void()> const& work) const {
    try {
      work();
    } catch (InputError const& error) {
      throw RunError(
          printable(fmt::format("cannot write {}: {}", destination.path().string(), error.what())));
    }
  }
};

Journal::Journal(Destination& destination, Results const& records)
    : state_(new State{destination}) {
  state_->writing([&] {
    Replacement::remove_others(destination.file());
    auto copy = std::make_unique<Replacement>(destination.file());
    Replacement const& own = *copy;
    state_->renew(std::move(copy), [&](hdf5::Handle& file) {
      write_growing_output(records, [&](Index bytes) -> hid_t {
        own.require_room(bytes);
        return file = create_output(own.path());
      });
    });
  });
}

Journal::~Journal() = default;

void Journal::append(Results const& rows) {
  state_->writing([&] {
    // A reader that has had the older copy open since before the last rows keeps it as it is.
    std::unique_ptr<Replacement> copy = std::move(state_->older);
    std::vector<Results const*> lacking{&state_->last_rows, &rows};
    if (!copy || !copy->is_private()) {
      copy = std::make_unique<Replacement>(state_->destination.file());
      copy->copy(*state_->newer);
      lacking = {&rows};
    }
    Replacement const& own = *copy;
    state_->renew(std::move(copy), [&](hdf5::Handle& file) {
      append_to_output(lacking, [&](Index bytes) -> hid_t {
        own.require_room(bytes);
        return file = reopen_output(own.path());
      });
    });
  });
  state_->last_rows = rows;
}

Results Journal::read() const { return read_results(state_->newer->path(), 0); }

}  // namespace tally::io
