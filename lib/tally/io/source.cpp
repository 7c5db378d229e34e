// The public calls that open one file. Each puts its name before what a reader throws.

#include <tally/io/source.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>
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
  }

  Description const& description() const override { return reader_->description; }

  void read(std::span<std::byte> out, std::optional<Rows> some) const override {
    Rows const rows = some.value_or(all_rows(description().shape));
    Index const bytes = count_in(description().shape, rows) * size_of(description().storage);
    if (std::ssize(out) < bytes) throw std::length_error("Source::read: the buffer is too small");
    if (bytes == 0) return;
    Slab const slab = Slab::all_of(description().shape).cut(0, rows);
    about(subject_, [&] { reader_->read(slab, out.data()); });
  }

 private:
  std::unique_ptr<Reader> reader_;
  std::string subject_;
};

}  // namespace

std::shared_ptr<Source> open_source(Request const& request) {
  return about(request.path.string(), [&] {
    auto reader = open_container(request.path)->open(request.dataset, request.raw);
    auto& files = reader->description.files;
    std::erase(files, request.path);
    files.insert(files.begin(), request.path);
    return std::make_shared<ReaderSource>(std::move(reader),
                                          subject_of(request.path, request.dataset));
  });
}

std::shared_ptr<Source> make_source(Array array) {
  return std::make_shared<ReaderSource>(make_reader(std::move(array)), "an array in memory");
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
    bool const is_market = format == Format::matrix_market && !request.dataset;
    return is_market ? read_matrix_market(request.path) : std::nullopt;
  });
  if (!matrix) return nullptr;
  matrix->file = request.path;
  return std::make_shared<SparseMatrix>(std::move(*matrix));
}

Listing list_file(std::filesystem::path const& path) {
  Listing listing = about(path.string(), [&] { return open_container(path)->list(); });
  for (Entry& entry : listing.entries)
    for (std::string* text : {&entry.name, &entry.type, &entry.compression, &entry.link})
      *text = printable(*text);
  return listing;
}

}  // namespace tally::io
