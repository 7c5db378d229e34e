// Applying an encoding on the host, for coordinates and for files that no one kernel could decode.

#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tally::io::detail {
namespace {

template <class Stored, class Real>
void decode_elements(Encoding const& encoding, Stored const* stored, Index count, Real* out) {
  using Value = decltype(widen(Stored{}));
  std::vector<Value> missing;
  missing.reserve(encoding.missing.size() + 1);
  for (ops::Scalar const number : encoding.missing) missing.push_back(number.as<Value>());
  if (encoding.unannounced) missing.push_back(encoding.unannounced->as<Value>());
  double const least = encoding.valid_min.value_or(-HUGE_VAL);
  double const greatest = encoding.valid_max.value_or(HUGE_VAL);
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

class DecodingReader final : public Adapter {
 public:
  DecodingReader(std::unique_ptr<Reader> stored, Storage storage) : Adapter(std::move(stored)) {
    description.storage = storage;
    description.encoding = {};
  }

  void read(Slab const& slab, std::byte* out) const override {
    Description const& from = inner_->description;
    Index const count = element_count(slab.extent);
    Buffer buffer;
    inner_->read(slab, buffer.reserve(count * size_of(from.storage)));
    share_work(count, size_of(description.storage), [&](Index begin, Index end) {
      visit(from.storage, [&](auto element) {
        auto const* const stored = reinterpret_cast<decltype(element)*>(buffer.data()) + begin;
        if (description.storage == Storage::float32)
          decode_elements(from.encoding, stored, end - begin,
                          reinterpret_cast<float*>(out) + begin);
        else
          decode_elements(from.encoding, stored, end - begin,
                          reinterpret_cast<double*>(out) + begin);
      });
    });
  }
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

bool has_unannounced(Description const& description, std::span<std::byte const> elements) {
  auto const& marker = description.encoding.unannounced;
  return marker && visit(description.storage, [&]<class Stored>(Stored element) {
           auto const wanted = marker->as<decltype(widen(element))>();
           auto const* const first = reinterpret_cast<Stored const*>(elements.data());
           return std::count_if(first, first + elements.size() / sizeof element,
                                [&](Stored const& own) { return widen(own) == wanted; }) > 0;
         });
}

void announce(Description& description, bool is_present) {
  auto const marker = std::exchange(description.encoding.unannounced, std::nullopt);
  if (!marker || !is_present) return;
  description.encoding.missing.push_back(*marker);
  if (size_of(description.storage) > 1) return;
  description.warnings.push_back(
      "netCDF takes the byte " + ops::to_string(*marker) +
      " for a missing value, so it is read as NaN; if it is data, pass raw=True");
}

std::unique_ptr<Reader> decode(std::unique_ptr<Reader> reader, Storage storage) {
  return std::make_unique<DecodingReader>(std::move(reader), storage);
}

Storage decoded_storage(Description const& description) {
  bool const is_packed = description.encoding.scale || description.encoding.offset;
  return type_of(description.storage) == Type::float32 && !is_packed ? Storage::float32
                                                                     : Storage::float64;
}

Axis make_axis(std::string name, std::unique_ptr<Reader> coordinate) {
  coordinate = interpret(std::move(coordinate), {});
  Attributes attributes = coordinate->metadata.texts;
  std::erase_if(attributes, [](auto const& attribute) { return stays_behind(attribute.first); });
  Description const& own = coordinate->description;
  Array values = read_whole(*coordinate);
  if (own.encoding.makes_floats() || has_unannounced(own, values.bytes)) {
    Storage const storage = decoded_storage(own);
    values = read_whole(*decode(std::move(coordinate), storage));
  }
  return {std::move(name), std::move(values), {}, std::move(attributes)};
}

}  // namespace tally::io::detail
