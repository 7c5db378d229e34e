// The public calls that open one file. Each puts its name before what a reader throws.

#include <tally/io/source.hpp>

#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/triplets.hpp>

namespace tally::io {
namespace {

using namespace detail;

class ReaderSource final : public Source {
 public:
  ReaderSource(std::unique_ptr<Reader> reader, std::string subject)
      : reader_(std::move(reader)), subject_(std::move(subject)) {
    for (int i = 0; i < std::ssize(description().shape); ++i)
      reader_->description.axes.push_back(share(reader_->axis(i)));
    if (description().encoding.unannounced) announce(reader_->description, holds_unannounced());
    for (std::string& warning : reader_->description.warnings)
      warning = printable(fmt::format("{}: {}", subject_, warning));
  }

  Description const& description() const override { return reader_->description; }

  void read(std::span<std::byte> out, std::optional<Rows> some) const override {
    Rows const rows = some.value_or(all_rows(description().shape));
    if (std::ssize(out) < bytes_in(rows))
      throw std::length_error("Source::read: the buffer is too small");
    about(subject_, [&] { read_rows(rows, out.data()); });
  }

 private:
  Index bytes_in(Rows rows) const {
    return count_in(description().shape, rows) * size_of(description().storage);
  }

  void read_rows(Rows rows, std::byte* out) const {
    if (bytes_in(rows) > 0) reader_->read(Slab::all_of(description().shape).cut(0, rows), out);
  }

  bool holds_unannounced() const {
    constexpr Index piece_bytes = 64 << 20;
    Rows const all = all_rows(description().shape);
    if (bytes_in(all) == 0) return false;
    Index const alignment = all.count > 1 ? reader_->granule(0).alignment : 1;
    Index const step = (piece_bytes / bytes_in({0, 1}) / alignment + 1) * alignment;
    std::vector<std::byte> piece;
    for (Index first = 0; first < all.count; first += step) {
      Rows const rows{first, std::min(step, all.count - first)};
      piece.resize(bytes_in(rows));
      read_rows(rows, piece.data());
      if (has_unannounced(description(), piece)) return true;
    }
    return false;
  }

  std::unique_ptr<Reader> reader_;
  std::string subject_;
};

class FrameSource final : public Source {
 public:
  explicit FrameSource(std::shared_ptr<Frames> frames)
      : frames_(std::move(frames)), description_(frames_->description()) {
    description_.shape.erase(description_.shape.begin());
    description_.axes.erase(description_.axes.begin());
  }

  Description const& description() const override { return description_; }

  void read(std::span<std::byte> out, std::optional<Rows> rows) const override {
    frames_->read(0, 1, out, rows);
  }

 private:
  std::shared_ptr<Frames> frames_;
  Description description_;
};

}  // namespace

std::shared_ptr<Source> open_source(Request const& request, OpenTables* tables) {
  std::string const subject = subject_of(request.path, request.dataset);
  std::string const stamp = stamp_of(request.path);
  auto reader =
      about(request.path.string(), [&] { return open_container(request, tables)->open(request); });
  return about(subject, [&] {
    Stamps stamps = stamps_of(*reader, {request.path, stamp});
    reader = watch(interpret(std::move(reader), request), std::move(stamps));
    auto& files = reader->description.files;
    std::erase(files, request.path);
    files.insert(files.begin(), request.path);
    return std::make_shared<ReaderSource>(std::move(reader), subject);
  });
}

std::shared_ptr<Source> make_source(Array array) {
  return std::make_shared<ReaderSource>(make_reader(std::move(array)), "an array in memory");
}

std::shared_ptr<Source> make_source(std::shared_ptr<Frames> frames) {
  return std::make_shared<FrameSource>(std::move(frames));
}

std::shared_ptr<SparseMatrix> read_sparse(Request const& request) {
  Format format{};
  try {
    format = format_of(request.path);
  } catch (InputError const&) {
    return nullptr;  // What is wrong with such a file is for `open_source` to say.
  }
  auto matrix = about(subject_of(request.path, request.dataset), [&] {
    if (format == Format::hdf5) return read_hdf5_sparse(request);
    if (request.dataset) return std::optional<SparseMatrix>();
    if (format == Format::npz) return read_npz_sparse(request.path);
    return format == Format::matrix_market ? read_matrix_market(request.path) : std::nullopt;
  });
  if (!matrix) return nullptr;
  matrix->file = request.path;
  return std::make_shared<SparseMatrix>(std::move(*matrix));
}

Listing list_file(std::filesystem::path const& path) {
  Listing listing = about(path.string(), [&] { return open_container({path})->list(); });
  for (Entry& entry : listing.entries)
    for (std::string* text : {&entry.name, &entry.type, &entry.compression, &entry.link})
      *text = printable(*text);
  return listing;
}

}  // namespace tally::io
