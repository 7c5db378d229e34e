#include <tally/io/draft.hpp>

#include <tally/io/detail/backlog.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/output_file.hpp>
#include <tally/io/detail/replacement.hpp>

namespace tally::io {

using namespace detail;
namespace fs = std::filesystem;

struct Draft::State {
  std::filesystem::path path;
  std::mutex mutex;
  std::optional<Replacement> replacement;
  hdf5::Handle file;
  Written datasets;
  std::optional<Backlog> backlog;

  /// Calls `f`, and makes a RunError of any failure to write.
  template <class F>
  void writing(F const& f) const {
    try {
      about("cannot write " + path.string(), f);
    } catch (InputError const& error) {
      throw RunError(error.what());
    }
  }

  /// HDF5 recovers badly from a full disk, so it is better not to start without room.
  hid_t open(Index bytes) {
    if (!replacement) replacement.emplace(path);
    replacement->require_room(bytes);
    if (!file.is_open()) file = create_output(replacement->path());
    return file;
  }

  void write(hdf5::FlatDataset& dataset, Index offset, std::span<std::byte const> bytes) const {
    writing([&] {
      hdf5::Lock const lock;
      replacement->require_room(std::ssize(bytes) + 2 * hdf5::FlatDataset::chunk_bytes);
      dataset.write(offset, bytes);
    });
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

Draft::Draft(std::filesystem::path path) : state_(new State{std::move(path)}) {}

Draft::~Draft() = default;

std::shared_ptr<GrowingArray> Draft::add(Storage storage, Shape const& shape) {
  std::lock_guard const lock(state_->mutex);
  std::shared_ptr<Dataset> dataset;
  state_->writing([&] {
    state_->open(most_held_bytes);
    // A file of this size is now known to be allowed.
    if (!state_->backlog) state_->backlog.emplace(state_->replacement->path(), most_held_bytes);
    dataset = std::make_shared<Dataset>(*state_, storage, shape);
  });
  return dataset;
}

void Draft::finish(Results const& results) {
  // Reading nothing waits for an array's backlog, whose thread needs the Lock.
  for (Result const& result : results.results) result.read(0, {});
  state_->writing([&] {
    write_output(results, state_->datasets, [&](Index bytes) { return state_->open(bytes); });
    hdf5::locked([&] {
      for (auto& entry : state_->datasets) entry.second.close();
      state_->file.close();
    });
    state_->replacement->commit();
  });
}

// All that can be is refused before the loop, so that no run is lost at its end.
void check_output(fs::path const& path, std::span<fs::path const> inputs, bool force, Index bytes) {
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
    Replacement(path).require_room(bytes);
  });
}

void write_results(std::filesystem::path const& path, Results const& results) {
  Draft(path).finish(results);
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
