// An .npz file: a zip archive of .npy files.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/numpy/npy.hpp>
#include <tally/io/detail/numpy/zip.hpp>
#include <tally/io/detail/triplets.hpp>

namespace tally::io::detail {
namespace numpy {
namespace {

class NpzFile final : public Container {
 public:
  explicit NpzFile(std::filesystem::path const& path) : file_(std::make_shared<File>(path)) {
    constexpr std::string_view suffix = ".npy";
    for (ZipMember const& member : list_zip(*file_)) {
      if (member.name.ends_with(suffix))
        members_[member.name.substr(0, member.name.size() - suffix.size())] = member;
    }
    if (members_.empty())
      fail("it is a zip archive with no arrays; unpack it, or save a spreadsheet as CSV");
  }

  Listing list() const override {
    Listing listing{"NumPy archive"};
    for (auto const& [name, member] : members_) {
      for (Entry& entry : array(name).entries(name)) {
        entry.compression = member.is_compressed() ? "deflate" : "";
        listing.entries.push_back(std::move(entry));
      }
    }
    return listing;
  }

  std::unique_ptr<Reader> open(Request const& request) const override {
    std::string name = request.dataset ? *request.dataset : only_array(), field;
    if (std::size_t const slash = name.rfind('/'); !has(name) && slash != std::string::npos) {
      field = name.substr(slash + 1);
      name.resize(slash);
    }
    if (!has(name)) fail_missing(request.dataset.value_or(name));
    return about(fmt::format("dataset '{}'", name), [&] { return array(name).open(field); });
  }

  std::optional<SparseMatrix> sparse() const {
    if (!has("format") || !has("shape") || !has("data")) return {};
    std::string const format = array("format").text();
    Shape const shape = vector<Index>("shape");
    if ((format != "csr" && format != "csc" && format != "coo") || shape.size() != 2)
      fail("it is a sparse array in the form '{}'; save a matrix with tocsr()", format);
    auto const values = vector<double>("data");
    if (format != "coo") {
      return CompressedLines{vector<Index>("indptr"), vector<Index>("indices"), values,
                             format == "csc", shape}
          .matrix();
    }

    auto const rows = vector<Index>("row"), columns = vector<Index>("col");
    if (rows.size() != values.size() || columns.size() != values.size())
      fail("its row, col and data differ in length");
    Triplets triplets(shape[0], shape[1]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (rows[i] < 0 || rows[i] >= shape[0] || columns[i] < 0 || columns[i] >= shape[1])
        fail("its entry {} is out of range for the shape {}", i, to_string(shape));
      triplets.add(rows[i], columns[i], values[i]);
    }
    return std::move(triplets).compress();
  }

 private:
  bool has(std::string const& name) const { return members_.contains(name); }

  Npy array(std::string const& name) const {
    if (!has(name)) fail("it is missing");
    return Npy(open_member(file_, members_.at(name)));
  }

  template <class T>
  std::vector<T> vector(std::string const& name) const {
    return about(name, [&] { return read_vector<T>(*array(name).open()); });
  }

  std::shared_ptr<File const> file_;
  std::map<std::string, ZipMember> members_;
};

}  // namespace
}  // namespace numpy

std::unique_ptr<Container> open_npz(std::filesystem::path const& path) {
  return std::make_unique<numpy::NpzFile>(path);
}

std::optional<SparseMatrix> read_npz_sparse(std::filesystem::path const& path) {
  return numpy::NpzFile(path).sparse();
}

}  // namespace tally::io::detail
