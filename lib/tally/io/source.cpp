#include <tally/io/source.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io {
namespace {

using namespace detail;

class ReaderSource final : public Source {
 public:
  ReaderSource(std::unique_ptr<Reader> reader, std::string subject)
      : reader_(std::move(reader)),
        subject_(std::move(subject)),
        description_(reader_->description) {
    for (int i = 0; i < std::ssize(description_.shape); ++i)
      description_.axes.push_back(share(reader_->axis(i)));
  }

  Description const& description() const override { return description_; }

  void read(std::span<std::byte> out) const override { read(all_rows(description_.shape), out); }

  void read(Rows rows, std::span<std::byte> out) const override {
    Index const bytes = count_in(description_.shape, rows) * size_of(description_.storage);
    if (std::ssize(out) < bytes) throw std::length_error("Source::read: the buffer is too small");
    if (bytes == 0) return;
    Slab const slab = Slab::all_of(description_.shape).cut(0, rows);
    about(subject_, [&] { reader_->read(slab, out.data()); });
  }

 private:
  std::unique_ptr<Reader> reader_;
  std::string subject_;
  Description description_;
};

}  // namespace

std::shared_ptr<Source> open_source(Request const& request) {
  return about(request.path.string(), [&] {
    return std::make_shared<ReaderSource>(
        open_container(request.path)->open(request.dataset, request.raw),
        subject_of(request.path, request.dataset));
  });
}

std::shared_ptr<Source> make_source(Array array) {
  return std::make_shared<ReaderSource>(make_reader(std::move(array)), "an array in memory");
}

}  // namespace tally::io
