// NumPy's .npy format, versions 1 to 3.

#include <tally/io/detail/numpy/npy.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <boost/spirit/home/x3.hpp>

#include <bit>
#include <charconv>

namespace tally::io::detail {
namespace numpy {
namespace {

constexpr Index longest_header = 1 << 20;

/// Nothing unless it is a number.
std::optional<StoredType> stored_type(std::string_view code) {
  if (code.size() != 3 || !has_any_of(code.substr(0, 1), "<>|=")) return {};
  bool const is_big = code[0] == '>' || (code[0] != '<' && std::endian::native == std::endian::big);
  return StoredType::of(code[1], code[2] - '0', is_big);
}

[[noreturn]] void refuse_type(std::string_view code) {
  if (code.size() >= 2 && code[1] == 'O')
    fail("it holds pickled Python objects, which tally does not read; save a numeric array");
  fail("its type is {}; tally reads bools, integers, and floats of 16 to 64 bits", excerpt(code));
}

Index bytes_of(Npy::Field const& field) {
  std::string_view const code = field.code;
  std::int32_t size = 0;
  if (code.size() < 3 || code[1] == 'O' ||
      std::from_chars(code.begin() + 2, code.end(), size).ec != std::errc{})
    refuse_type(code);
  return element_count({element_count(field.shape), size, code[1] == 'U' ? 4 : 1});
}

Shape reversed(Shape const& shape) { return {shape.rbegin(), shape.rend()}; }

/// An array in Fortran's order lies in the file as its transpose would in C's.
class TransposingReader final : public Adapter {
 public:
  explicit TransposingReader(std::unique_ptr<Reader> stored) : Adapter(std::move(stored)) {
    description.shape = reversed(description.shape);
  }

  void read(Slab const& slab, std::byte* out) const override {
    Shape const& extent = slab.extent;
    Index const size = size_of(description.storage);
    Buffer transposed;
    inner_->read({reversed(slab.start), reversed(extent)},
                 transposed.reserve(element_count(extent) * size));
    copy_block_in_parallel(extent, size, transposed.data(), reversed(strides_of(reversed(extent))),
                           out, strides_of(extent));
  }

  Granule granule(int axis) const override {
    return inner_->granule(static_cast<int>(description.shape.size()) - 1 - axis);
  }
};

/// A field of records, which are read as bytes along one more axis.
class FieldReader final : public Adapter {
 public:
  FieldReader(std::unique_ptr<Reader> records, Index offset, StoredType type, Shape const& own)
      : Adapter(std::move(records)),
        rank_(description.shape.size() - 1),
        offset_(offset),
        type_(type) {
    description.storage = type.storage;
    description.shape.pop_back();
    description.shape.insert(description.shape.end(), own.begin(), own.end());
    metadata.is_uint64 = type.is_uint64;
    check_shape(description.shape);
  }

  void read(Slab const& slab, std::byte* out) const override {
    read_nested(slab, description.shape, rank_, type_.size(), out,
                [&](Slab outer, Index bytes, std::byte* to) {
                  outer.start.push_back(offset_);
                  outer.extent.push_back(bytes);
                  inner_->read(outer, to);
                });
    make_native(type_, out, element_count(slab.extent));
  }

  Granule granule(int axis) const override {
    return axis < rank_ ? inner_->granule(axis) : Granule{};
  }

 private:
  Index rank_, offset_;
  StoredType type_;
};

class NpyFile final : public Container {
 public:
  explicit NpyFile(std::filesystem::path const& path) : array_(std::make_shared<File>(path)) {}

  Listing list() const override { return {"NumPy", array_.entries("")}; }

  std::unique_ptr<Reader> open(Request const& request) const override {
    return array_.open(request.dataset.value_or(""));
  }

 private:
  Npy array_;
};

}  // namespace

Npy::Npy(std::shared_ptr<Bytes const> bytes) : bytes_(std::move(bytes)) {
  bytes_->require(12);
  std::string const start = bytes_->text(0, 12);
  if (!start.starts_with("\x93NUMPY")) fail("the file is corrupt: an array's signature is missing");
  auto const version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail("it is .npy version {}, and tally reads 1 to 3", +version);
  Index const offset = version == 1 ? 10 : 12, length = little_endian(start.substr(8, offset - 8));
  if (length > longest_header) fail("the file is corrupt: its header claims {} bytes", length);
  bytes_->require(data_offset_ = offset + length);
  parse_header(bytes_->text(offset, length));
  check_shape(shape_);
}

/// The header is a Python dictionary with three keys. Python 2 put an `L` after each extent.
void Npy::parse_header(std::string const& text) {
  namespace x3 = boost::spirit::x3;
  std::optional<Shape> shape;
  std::optional<bool> is_fortran;
  Shape* open_shape = nullptr;
  auto const start_shape = [&](auto&) { open_shape = &shape.emplace(); };
  auto const start_own_shape = [&](auto&) { open_shape = &fields_.back().shape; };
  auto const add_extent = [&](auto& match) { open_shape->push_back(_attr(match)); };
  auto const add_plain = [&](auto& match) { fields_ = {{"", _attr(match)}}; };
  auto const add_field = [&](auto& match) { fields_.push_back({_attr(match)}); };
  auto const set_code = [&](auto& match) { fields_.back().code = _attr(match); };
  auto const set_order = [&](auto& match) { is_fortran = _attr(match); };
  auto const refuse_nesting = [](auto&) {
    fail("its fields have fields or titles; save each as an array of its own");
  };
  auto const quoted = [](auto inner) {
    return x3::lexeme[('"' >> inner >> '"') | ('\'' >> inner >> '\'')];
  };
  auto const word = [&](auto action) { return quoted((*~x3::char_("'\""))[action]); };
  auto const key = [&](char const* name) { return quoted(x3::lit(name)) >> ':'; };
  auto const extents = -((x3::int64[add_extent] >> -x3::lit('L')) % ',' >> -x3::lit(',')) >> ')';
  auto const nested = x3::char_("([")[refuse_nesting];
  auto const field = '(' >> (word(add_field) | nested) >> ',' >> (word(set_code) | nested) >>
                     -(',' >> x3::lit('(')[start_own_shape] >> extents) >> ')';
  auto const truth = x3::symbols<bool>{{"True", true}, {"False", false}};
  auto const entry = (key("descr") >> (word(add_plain) | ('[' >> field % ',' >> ']'))) |
                     (key("fortran_order") >> truth[set_order]) |
                     (key("shape") >> x3::lit('(')[start_shape] >> extents);
  auto const dictionary = '{' >> *(entry >> -x3::lit(',')) >> '}';
  if (!x3::phrase_parse(text.begin(), text.end(), dictionary, x3::char_(" \t\r\n")) ||
      fields_.empty() || !shape || !is_fortran)
    fail("the file is corrupt: its header is {}", excerpt(trim(text)));
  shape_ = *shape;
  is_fortran_ = *is_fortran && shape_.size() > 1;
}

std::vector<Entry> Npy::entries(std::string const& name) const {
  std::vector<Entry> entries;
  for (Field const& field : fields_) {
    if (field.name.empty() && fields_.size() > 1) continue;  // It is padding.
    auto const type = stored_type(field.code);
    Shape shape = shape_;
    shape.insert(shape.end(), field.shape.begin(), field.shape.end());
    entries.push_back(
        {.name = name.empty() || field.name.empty() ? name + field.name : name + '/' + field.name,
         .shape = shape,
         .type = type ? type->name() : field.code,
         .is_numeric = type.has_value()});
  }
  return entries;
}

std::unique_ptr<Reader> Npy::open(std::string const& name) const {
  bool const is_plain = fields_.size() == 1 && fields_[0].name.empty();
  if (is_plain && !name.empty()) fail("it is one array, with no fields; leave out '{}'", name);
  auto const field = std::ranges::find(fields_, name, &Field::name);
  if (!is_plain && (name.empty() || field == fields_.end())) {
    std::vector<std::string> names;
    for (Entry const& entry : entries("")) names.push_back(entry.name);
    fail("it holds a structured array; name one of its fields: {}", join(names));
  }
  auto const type = stored_type(field->code);
  if (!type) refuse_type(field->code);

  Shape stored = is_fortran_ ? reversed(shape_) : shape_;
  std::unique_ptr<Reader> reader;
  if (is_plain) {
    reader = open_contiguous(bytes_, data_offset_, stored, *type);
  } else {
    if (is_fortran_ && !field->shape.empty())
      fail("it is in Fortran's order, and its field is not");
    Index offset = 0, size = 0;
    for (auto each = fields_.begin(); each != fields_.end(); size += bytes_of(*each++)) {
      if (each == field) offset = size;
      element_count({size});
    }
    stored.push_back(size);
    reader = std::make_unique<FieldReader>(
        open_contiguous(bytes_, data_offset_, stored, {Storage::uint8}), offset, *type,
        field->shape);
  }
  return is_fortran_ ? std::make_unique<TransposingReader>(std::move(reader)) : std::move(reader);
}

std::string Npy::text() const {
  std::string characters = bytes_->text(data_offset_, 64);
  std::erase(characters, '\0');
  return characters;
}

}  // namespace numpy

std::unique_ptr<Container> open_npy(std::filesystem::path const& path) {
  return std::make_unique<numpy::NpyFile>(path);
}

}  // namespace tally::io::detail
