#include <tally/io/draft.hpp>

#include <tally/io/detail/backlog.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/output_file.hpp>
#include <tally/io/detail/replacement.hpp>

#include <utility>

namespace tally::io {

using namespace detail;
namespace fs = std::filesystem;

struct Draft::State {
  std::span<Destination> places;
  Patience patience;
  Destination* place = places.data();
  std::optional<Destination> own;  ///< If it was given a path in their stead.
  std::mutex mutex;
  std::optional<Replacement> replacement;
  hdf5::Handle file;
  bool is_spoilt = false;  ///< Whether `finish` has failed half way.
  Written datasets;
  std::optional<Backlog> backlog;

  /// Calls `f`, and makes a RunError of any failure to write.
  template <class F>
  void writing(F const& f) const {
    try {
      f();
    } catch (InputError const& error) {
      throw RunError(
          printable(fmt::format("cannot write {}: {}", place->path().string(), error.what())));
    }
  }

  /// HDF5 recovers badly from a full disk, so it is better not to start without room.
  hid_t open(Index bytes) {
    if (!replacement) replacement.emplace(place->file());
    replacement->require_room(bytes);
    if (!file.is_open()) file = create_output(replacement->path());
    return file;
  }

  /// Opens the file at the first place that has room for `wanted` bytes, or else at the first of
  /// all.
  void choose_place(Index wanted) {
    for (place = places.data(); place != places.data() + places.size(); ++place) {
      try {
        return void(open(wanted));
      } catch (InputError const&) {
        replacement.reset();
      }
    }
    place = places.data();
  }

  void patiently(std::function<void()> const& attempt) const {
    for (;;) {
      try {
        return writing(attempt);
      } catch (RunError const& error) {
        if (!patience || !patience(error.what())) throw;
      }
    }
  }

  void await_room(Index bytes) const {
    patiently([&] { replacement->require_room(bytes + 2 * hdf5::FlatDataset::chunk_bytes); });
  }

  void write(hdf5::FlatDataset& dataset, Index offset, std::span<std::byte const> bytes) const {
    await_room(std::ssize(bytes));
    patiently([&] { dataset.write(offset, bytes); });
  }
};

class Draft::Dataset : public GrowingArray {
 public:
  Dataset(State& draft, Storage storage, Shape const& shape)
      : draft_(draft),
        flat_(draft.datasets.try_emplace(this, draft.file, storage, shape).first->second) {}

  void read(Index offset, std::span<std::byte> out) const override {
    draft_.backlog->clear();
    flat_.read(offset, out);
  }

  void write(Index offset, std::span<std::byte const> bytes) override {
    draft_.write(flat_, offset, bytes);
  }

  void write_behind(Index offset, std::span<std::byte const> bytes) override {
    draft_.await_room(std::ssize(bytes));
    draft_.writing([&] {
      draft_.backlog->add(bytes, [&draft = draft_, &flat = flat_, offset](auto copy) {
        draft.write(flat, offset, copy);
      });
    });
  }

 private:
  State& draft_;
  hdf5::FlatDataset& flat_;
};

Draft::Draft(std::span<Destination> places, Patience patience)
    : state_(new State{places, std::move(patience)}) {}

Draft::Draft(std::filesystem::path path) : state_(new State{}) {
  state_->places = {state_->place = &state_->own.emplace(std::move(path)), 1};
}

// A close that fails leaves HDF5 with identifiers of what it has freed.
Draft::~Draft() {
  state_->backlog.reset();
  hdf5::Lock const lock;
  if (state_->file.is_open() && H5Fflush(state_->file, H5F_SCOPE_LOCAL) < 0) state_->file.release();
}

std::shared_ptr<GrowingArray> Draft::add(Storage storage, Shape const& shape) {
  std::lock_guard const lock(state_->mutex);
  std::shared_ptr<Dataset> dataset;
  if (!state_->file.is_open()) state_->choose_place(most_held_bytes);
  state_->patiently([&] { state_->open(most_held_bytes); });
  state_->writing([&] {
    // A file of this size is now known to be allowed.
    if (!state_->backlog) state_->backlog.emplace(state_->replacement->path(), most_held_bytes);
    dataset = std::make_shared<Dataset>(*state_, storage, shape);
  });
  return dataset;
}

bool Draft::is_bound_for(Destination const& place) const {
  return state_->place == &place && !state_->is_spoilt;
}

void Draft::finish(Results const& results) {
  // Reading nothing waits for an array's backlog, whose thread needs the Lock.
  for (Result const& result : results.results) result.read(0, {});
  state_->writing([&] {
    write_output(results, state_->datasets, [&](Index bytes) {
      hid_t const file = state_->open(bytes);
      state_->is_spoilt = true;
      return file;
    });
    hdf5::locked([&] { return hdf5::check(H5Fflush(state_->file, H5F_SCOPE_LOCAL)); });
    state_->replacement->sync();
    hdf5::locked([&] {
      for (auto& entry : state_->datasets) entry.second.close();
      state_->file.close();
    });
    state_->replacement->commit(*state_->place);
  });
}

// All that can be is refused before the loop, so that no run is lost at its end.
void check_output(fs::path const& path, std::span<fs::path const> inputs, bool force, Index bytes) {
  fs::path const file = Destination(path).file();
  about("cannot write " + path.string(), [&] {
    std::error_code error;
    fs::file_status const status = fs::status(path, error);
    if (status.type() == fs::file_type::none) fail("{}", error.message());
    if (fs::is_directory(status)) fail("it is a directory");
    if (!path.has_filename()) fail("the output needs a file name");
    if (fs::exists(status)) {
      if (!fs::is_regular_file(status)) fail("it is not a regular file");
      for (fs::path const& input : inputs) {
        if (fs::equivalent(path, input, error))
          fail("it is an input of this run ({}); choose another name with -o", input.string());
      }
      if (!force && !is_output(path))
        fail("it exists and is not a tally output; pass --force to replace it");
    }
    Replacement const trial(file);
    try {
      trial.require_room(bytes);
    } catch (InputError const& lack) {
      fail("{}{}", lack.what(),
           fs::exists(status) ? "; the earlier file stays until the new one is whole, so move it "
                                "to a larger disk, and name that with -o"
                              : "");
    }
  });
}

void write_results(std::filesystem::path const& path, Results const& results) {
  Draft(path).finish(results);
}

void bring_in(Result& result) {
  if (!result.in_file) return;
  result.array.bytes.resize(element_count(result.array.shape) * size_of(result.array.storage));
  std::exchange(result.in_file, nullptr)->read(0, result.array.bytes);
}

void for_each_piece(Result const& result,
                    std::function<void(Index, std::span<std::byte>)> const& f) {
  constexpr Index piece_bytes = 8 << 20;
  Index const total = element_count(result.array.shape) * size_of(result.array.storage);
  std::vector<std::byte> piece;
  for (Index offset = 0; offset < total; offset += piece_bytes) {
    piece.resize(std::min(piece_bytes, total - offset));
    result.read(offset, piece);
    f(offset, piece);
  }
}

}  // namespace tally::io
