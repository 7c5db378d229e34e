// NumPy's .npy format, versions 1 to 3.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>

#include <boost/spirit/home/x3.hpp>

#include <bit>

namespace tally::io::detail {
namespace {

constexpr Index longest_header = 1 << 20;

struct Header {
  StoredType type;
  Shape shape;
  bool is_fortran = false;
  Index data_offset = 0;
};

StoredType parse_type(std::string_view code) {
  if (code.size() >= 2 && code[1] == 'O')
    fail("it holds pickled Python objects, which tally does not read; save a numeric array");
  if (code.size() == 3 && std::string_view("<>|=").find(code[0]) != std::string_view::npos) {
    bool const is_big =
        code[0] == '>' || (code[0] != '<' && std::endian::native == std::endian::big);
    if (auto const type = StoredType::of(code[1], code[2] - '0', is_big)) return *type;
  }
  fail("its type is {}; tally reads bools, integers, and floats of 16 to 64 bits", excerpt(code));
}

/// The header is a Python dictionary with three keys. Python 2 put an `L` after each extent.
Header parse_header(std::string const& text) {
  namespace x3 = boost::spirit::x3;
  std::optional<std::string> type;
  std::optional<Shape> shape;
  std::optional<bool> is_fortran;
  auto const into = [](auto& place) { return [&place](auto& match) { place = _attr(match); }; };
  auto const start_shape = [&](auto&) { shape.emplace(); };
  auto const add_extent = [&](auto& match) { shape->push_back(_attr(match)); };
  auto const refuse_fields = [](auto&) {
    fail("it holds a structured array; save each field as an array of its own");
  };
  auto const quoted = [](auto inner) {
    return x3::lexeme[('"' >> inner >> '"') | ('\'' >> inner >> '\'')];
  };
  auto const key = [&](char const* name) { return quoted(x3::lit(name)) >> ':'; };
  auto const code = quoted((*~x3::char_("'\""))[into(type)]) | x3::lit('[')[refuse_fields];
  auto const extents = (x3::int64[add_extent] >> -x3::lit('L')) % ',' >> -x3::lit(',');
  auto const truth = x3::symbols<bool>{{"True", true}, {"False", false}};
  auto const entry = (key("descr") >> code) | (key("fortran_order") >> truth[into(is_fortran)]) |
                     (key("shape") >> x3::lit('(')[start_shape] >> -extents >> ')');
  auto const dictionary = '{' >> *(entry >> -x3::lit(',')) >> '}';
  if (!x3::phrase_parse(text.begin(), text.end(), dictionary, x3::char_(" \t\r\n")) || !type ||
      !shape || !is_fortran)
    fail("the file is corrupt: its header is {}", excerpt(trim(text)));
  return {parse_type(*type), *shape, *is_fortran};
}

Header read_header(std::filesystem::path const& path) {
  File const file(path);
  unsigned char start[12];
  file.require(sizeof start);
  file.read(0, sizeof start, start);
  int const version = start[6];
  if (version < 1 || version > 3) fail("it is .npy version {}, and tally reads 1 to 3", version);
  Index const offset = version == 1 ? 10 : 12;
  Index length = 0;
  for (Index i = offset; i-- > 8;) length = length << 8 | start[i];
  if (length > longest_header) fail("the file is corrupt: its header claims {} bytes", length);
  file.require(offset + length);
  Header header = parse_header(file.text(offset, length));
  check_shape(header.shape);
  header.data_offset = offset + length;
  return header;
}

Shape reversed(Shape const& shape) { return {shape.rbegin(), shape.rend()}; }

/// An array in Fortran's order lies in the file as its transpose would in C's.
class TransposingReader final : public Reader {
 public:
  explicit TransposingReader(std::unique_ptr<Reader> stored) : stored_(std::move(stored)) {
    description = {stored_->description.storage, reversed(stored_->description.shape)};
  }

  void read(Slab const& slab, std::byte* out) const override {
    Shape const& extent = slab.extent;
    Index const size = size_of(description.storage);
    Buffer transposed;
    stored_->read({reversed(slab.start), reversed(extent)},
                  transposed.reserve(element_count(extent) * size));
    copy_block_in_parallel(extent, size, transposed.data(), reversed(strides_of(reversed(extent))),
                           out, strides_of(extent));
  }

  Granule granule(int axis) const override {
    return stored_->granule(static_cast<int>(description.shape.size()) - 1 - axis);
  }

 private:
  std::unique_ptr<Reader> stored_;
};

class NpyFile final : public Container {
 public:
  explicit NpyFile(std::filesystem::path const& path) : path_(path), header_(read_header(path)) {}

  Listing list() const override {
    return {"NumPy", {{.shape = header_.shape, .type = header_.type.name(), .is_numeric = true}}};
  }

  std::unique_ptr<Reader> open(std::optional<std::string> const& name, bool) const override {
    if (name) fail("an .npy file holds one array, with no name; leave out '{}'", *name);
    auto const& [type, shape, is_fortran, offset] = header_;
    if (!is_fortran || shape.size() <= 1) return open_contiguous(path_, offset, shape, type);
    return std::make_unique<TransposingReader>(
        open_contiguous(path_, offset, reversed(shape), type));
  }

 private:
  std::filesystem::path path_;
  Header header_;
};

}  // namespace

std::unique_ptr<Container> open_npy(std::filesystem::path const& path) {
  return std::make_unique<NpyFile>(path);
}

}  // namespace tally::io::detail
