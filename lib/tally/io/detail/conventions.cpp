#include <tally/io/detail/conventions.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace tally::io::detail {
namespace {

using ops::Scalar;

constexpr double netcdf_default_fill = 9.969209968386869e36;
constexpr double infinity = std::numeric_limits<double>::infinity();

bool says_unsigned(Metadata const& metadata) {
  auto const found = metadata.texts.find("_Unsigned");
  return found != metadata.texts.end() && lower_case(found->second) == "true";
}

/// Some writers store these numbers as text.
std::vector<Scalar> numbers_of(Metadata const& metadata, std::string const& name) {
  if (auto const found = metadata.numbers.find(name); found != metadata.numbers.end())
    return found->second;
  auto const found = metadata.texts.find(name);
  if (found == metadata.texts.end()) return {};
  if (auto const value = parse_real(trim(found->second))) return {Scalar::of(*value)};
  fail("its attribute {} is {}, not a number; pass raw=True to read the values as stored", name,
       excerpt(found->second));
}

float round_to_half(double value) {
  constexpr int digits = 11;
  constexpr int least_exponent = -13;
  constexpr double greatest = 65504;
  int exponent = 0;
  std::frexp(value, &exponent);
  double const step = std::ldexp(1.0, std::max(exponent, least_exponent) - digits);
  double const rounded = std::nearbyint(value / step) * step;
  return static_cast<float>(std::abs(rounded) > greatest ? rounded * infinity : rounded);
}

/// The value that a deck sees if `number` is cast to the stored type. Integers wrap.
Scalar as_stored(Scalar number, Storage storage) {
  return visit(storage, [&](auto stored) {
    using Stored = decltype(stored);
    if constexpr (std::is_same_v<Stored, Half>)
      return Scalar::of(round_to_half(number.as<double>()));
    else if constexpr (std::is_floating_point_v<Stored>)
      return Scalar::of(number.as<Stored>());
    else
      return Scalar::of(widen(static_cast<Stored>(number.as<std::int64_t>())));
  });
}

void add_missing(Encoding& encoding, Storage storage, std::vector<Scalar> const& numbers) {
  bool const is_real = is_float(type_of(storage));
  for (Scalar const number : numbers) {
    auto const real = number.as<double>();
    if (is_real ? std::isnan(real) : !(std::abs(real) <= 0x1p63)) {
      // It equals no element. An open bound keeps the promise that masked integers become floats.
      if (!is_real && !encoding.valid_min) encoding.valid_min = -infinity;
      continue;
    }
    Scalar const value = as_stored(number, storage);
    if (std::count(encoding.missing.begin(), encoding.missing.end(), value) == 0)
      encoding.missing.push_back(value);
  }
}

void add_bounds(Encoding& encoding, Storage storage, Metadata const& metadata) {
  bool const wraps = says_unsigned(metadata) && is_integer(type_of(storage));
  auto const bound = [&](Scalar number) {
    return (wraps ? as_stored(number, storage) : number).as<double>();
  };
  for (char const* name : {"valid_min", "valid_range"}) {
    if (auto const given = numbers_of(metadata, name); !given.empty())
      encoding.valid_min = std::max(encoding.valid_min.value_or(-infinity), bound(given.front()));
  }
  for (char const* name : {"valid_max", "valid_range"}) {
    if (auto const given = numbers_of(metadata, name); !given.empty())
      encoding.valid_max = std::min(encoding.valid_max.value_or(infinity), bound(given.back()));
  }
}

template <class Stored, class Real>
void decode_elements(Encoding const& encoding, Stored const* stored, Index count, Real* out) {
  using Value = decltype(widen(Stored{}));
  std::vector<Value> missing;
  missing.reserve(encoding.missing.size());
  for (Scalar const number : encoding.missing) missing.push_back(number.as<Value>());
  double const least = encoding.valid_min.value_or(-infinity);
  double const greatest = encoding.valid_max.value_or(infinity);
  bool const is_packed = encoding.scale || encoding.offset;
  for (Index i = 0; i < count; ++i) {
    Value const value = widen(stored[i]);
    auto real = static_cast<double>(value);
    bool is_missing = real < least || real > greatest;
    for (Value const marker : missing) is_missing = is_missing || value == marker;
    if (is_packed) real = real * encoding.scale.value_or(1) + encoding.offset.value_or(0);
    out[i] = is_missing ? std::numeric_limits<Real>::quiet_NaN() : static_cast<Real>(real);
  }
}

class DecodingReader final : public Reader {
 public:
  DecodingReader(std::unique_ptr<Reader> stored, Storage storage) : stored_(std::move(stored)) {
    description = stored_->description;
    description.storage = storage;
    description.encoding = {};
  }

  void read(Slab const& slab, std::byte* out) const override {
    Description const& from = stored_->description;
    Index const count = element_count(slab.extent);
    stored_->read(slab, buffer_.reserve(count * size_of(from.storage)));
    share_work(count, size_of(description.storage), [&](Index begin, Index end) {
      visit(from.storage, [&](auto element) {
        auto const* const stored = reinterpret_cast<decltype(element)*>(buffer_.data()) + begin;
        if (description.storage == Storage::float32)
          decode_elements(from.encoding, stored, end - begin,
                          reinterpret_cast<float*>(out) + begin);
        else
          decode_elements(from.encoding, stored, end - begin,
                          reinterpret_cast<double*>(out) + begin);
      });
    });
  }

  Granule granule(int axis) const override { return stored_->granule(axis); }

 private:
  std::unique_ptr<Reader> stored_;
  mutable Buffer buffer_;
};

/// Whether an attribute would be wrong on a copy: it belongs to the format, names other variables,
/// or has been applied.
bool stays_behind(std::string const& name) {
  constexpr std::string_view names[] = {
      "CLASS",       "NAME",          "DIMENSION_LABELS", "bounds",     "climatology",
      "coordinates", "formula_terms", "missing_value",    "valid_min",  "valid_max",
      "valid_range", "scale_factor",  "add_offset",       "tally_kind", "dtype"};
  return name.starts_with('_') || std::count(std::begin(names), std::end(names), name) > 0;
}

}  // namespace

Encoding read_conventions(Metadata const& metadata, bool is_netcdf, StoredType& type) {
  Storage& storage = type.storage;
  if (says_unsigned(metadata)) {
    if (storage == Storage::int8) storage = Storage::uint8;
    if (storage == Storage::int16) storage = Storage::uint16;
    if (storage == Storage::int32) storage = Storage::uint32;
    if (storage == Storage::int64) type.is_uint64 = true;
  }
  Encoding encoding;
  std::vector<Scalar> fill = numbers_of(metadata, "_FillValue");
  if (fill.empty() && is_netcdf && is_float(type_of(storage)))
    fill = {Scalar::of(netcdf_default_fill)};
  add_missing(encoding, storage, fill);
  add_missing(encoding, storage, numbers_of(metadata, "missing_value"));
  add_bounds(encoding, storage, metadata);
  if (auto const scale = numbers_of(metadata, "scale_factor"); !scale.empty())
    encoding.scale = scale[0].as<double>();
  if (auto const offset = numbers_of(metadata, "add_offset"); !offset.empty())
    encoding.offset = offset[0].as<double>();
  return encoding;
}

std::unique_ptr<Reader> decode(std::unique_ptr<Reader> reader, Storage storage) {
  return std::make_unique<DecodingReader>(std::move(reader), storage);
}

Storage decoded_storage(Description const& description) {
  bool const is_packed = description.encoding.scale || description.encoding.offset;
  return type_of(description.storage) == Type::float32 && !is_packed ? Storage::float32
                                                                     : Storage::float64;
}

Axis make_axis(std::string name, std::unique_ptr<Reader> coordinate, Attributes attributes) {
  if (coordinate->description.encoding != Encoding{}) {
    Storage const storage = decoded_storage(coordinate->description);
    coordinate = decode(std::move(coordinate), storage);
  }
  std::erase_if(attributes, [](auto const& attribute) { return stays_behind(attribute.first); });
  return {std::move(name), read_whole(*coordinate), {}, std::move(attributes)};
}

}  // namespace tally::io::detail
