// Where an attribute does not fit its array's type, this follows the netCDF4 package, and for a
// valid range of packed values, netCDF's guide.

#include <tally/io/detail/conventions.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace tally::io::detail {
namespace {

using ops::Scalar;

constexpr double infinity = std::numeric_limits<double>::infinity();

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

/// An int64, or the bits of a uint64.
Index wrapped(long double value) {
  if (value > INT64_MAX) value -= 0x1p64L;
  return std::abs(value) <= INT64_MAX ? static_cast<Index>(value) : INT64_MIN;
}

/// Some writers store numbers as text, such as `0, 100` or `-999.f`.
std::optional<Numbers> parse_numbers(std::string text) {
  std::ranges::replace_if(
      text,
      [](char c) {
        return has_any_of(",;[]()", {&c, 1});
      },
      ' ');
  Numbers numbers;
  for (std::string_view rest = text; !trim(rest).empty();) {
    std::string_view const word = take_word(rest);
    auto value = parse_real(word);
    if (!value && word.ends_with('f')) value = parse_real(word.substr(0, word.size() - 1));
    if (!value) return {};
    numbers.values.push_back(*value);
    numbers.is_real = numbers.is_real || has_any_of(word, ".");
  }
  return numbers;
}

/// Makes a description say what the attributes do.
class Conventions {
 public:
  Conventions(Metadata& metadata, Description& description)
      : metadata_(metadata), description_(description), encoding_(description.encoding) {
    Storage& storage = description.storage;
    if (lower_case(text_of(metadata.texts, "_Unsigned")) == "true" && !is_real()) {
      was_signed_ = !metadata.is_uint64 && range().first < 0;
      storage = StoredType::of('u', size_of(storage), false)->storage;
      metadata.is_uint64 = storage == Storage::int64;
    }
    encoding_.scale = factor("scale_factor");
    encoding_.offset = factor("add_offset");
    Numbers const fill = numbers("_FillValue");
    for (long double const value : fill.values) add_missing(value);
    for (long double const value : numbers("missing_value").values) add_missing(value);
    add_bounds();
    if (fill.values.empty() && metadata.has_default_fill && !was_signed_) add_default_fill();
  }

 private:
  bool is_real() const { return is_float(type_of(description_.storage)); }

  /// Of the stored integers.
  std::pair<long double, long double> range() const {
    if (metadata_.is_uint64) return {0, UINT64_MAX};
    return visit(description_.storage, []<class T>(T) -> std::pair<long double, long double> {
      if constexpr (std::is_integral_v<T>)
        return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
      else
        return {-infinity, infinity};
    });
  }

  std::optional<Numbers> find(std::string const& name) const {
    auto const found = metadata_.numbers.find(name);
    return found != metadata_.numbers.end() ? found->second
                                            : parse_numbers(text_of(metadata_.texts, name));
  }

  void pass_over(std::string const& name, std::string const& reason) {
    description_.warnings.push_back(
        fmt::format("its attribute {} {}, so it masks nothing", name, reason));
  }

  Numbers numbers(std::string const& name) {
    auto const found = find(name);
    if (!found) pass_over(name, "is " + excerpt(metadata_.texts[name]) + " and not a number");
    return found.value_or(Numbers{});
  }

  std::optional<double> factor(std::string const& name) const {
    auto const found = find(name);
    if (!found || (found->values.size() > 1 && metadata_.texts.contains(name))) {
      fail("its attribute {} is {}, not a number; pass raw=True to read the values as stored", name,
           excerpt(metadata_.texts[name]));
    }
    if (found->values.empty()) return {};
    if (std::ranges::adjacent_find(found->values, std::not_equal_to()) != found->values.end())
      fail("its attribute {} has several values; pass raw=True to read the values as stored", name);
    return static_cast<double>(found->values[0]);
  }

  /// A number as it would be stored, but for what is out of range.
  long double as_stored(long double value) const {
    Storage const storage = description_.storage;
    if (was_signed_ && value < 0 && -2 * value <= range().second + 1)
      return value + range().second + 1;
    long double const rounded = storage == Storage::float16   ? round_to_half(double(value))
                                : storage == Storage::float32 ? static_cast<float>(value)
                                                              : value;
    return std::isinf(rounded) ? value : rounded;
  }

  /// Nothing if no element can equal it.
  std::optional<Scalar> marker_for(long double given) const {
    long double const value = as_stored(given);
    Type const type = type_of(description_.storage);
    if (type == Type::float64 && !std::isnan(value)) return Scalar::of(static_cast<double>(value));
    if (type == Type::float32 && static_cast<float>(value) == value)
      return Scalar::of(static_cast<float>(value));
    if (is_real() || value != std::floor(value) || value < range().first || value > range().second)
      return {};
    return visit(type, [&]<class T>(T) { return Scalar::of(static_cast<T>(wrapped(value))); });
  }

  void add_missing(long double value) {
    auto const marker = marker_for(value);
    // An open bound keeps the promise that masked integers become floats.
    if (!marker && !is_real() && !encoding_.valid_min) encoding_.valid_min = -infinity;
    if (marker && std::ranges::count(encoding_.missing, *marker) == 0)
      encoding_.missing.push_back(*marker);
  }

  void add_default_fill() {
    long double const value = default_fill(description_.storage, metadata_.is_uint64);
    if (is_real() || encoding_.makes_floats())
      add_missing(value);
    else
      encoding_.unannounced = marker_for(value);
  }

  /// CF wants the bounds of packed integers to be packed. Floats say that they are not, unless
  /// they are whole numbers that the integers can hold and the unpacked values cannot reach.
  bool is_unpacked(Numbers const& bounds) const {
    if (is_real() || !bounds.is_real || !(encoding_.scale || encoding_.offset)) return false;
    auto const fits = [&](long double value) {
      return value >= range().first && value <= range().second;
    };
    return std::ranges::all_of(bounds.values, [&](auto value) { return fits(packed(value)); }) ||
           std::ranges::any_of(bounds.values, [&](auto value) {
             return value != std::floor(value) || !fits(as_stored(value));
           });
  }

  long double packed(long double value) const {
    return std::round((value - encoding_.offset.value_or(0)) / encoding_.scale.value_or(1));
  }

  void add_bounds() {
    Numbers const both = numbers("valid_range");
    if (both.values.size() == 2)
      narrow("valid_range", both.values[0], both.values[1], is_unpacked(both));
    else if (!both.values.empty())
      pass_over("valid_range", "is not a pair");

    Numbers ends = numbers("valid_min");
    Numbers const top = numbers("valid_max");
    long double const low = ends.values.empty() ? -infinity : ends.values.front();
    long double const high = top.values.empty() ? infinity : top.values.back();
    ends.values.insert(ends.values.end(), top.values.begin(), top.values.end());
    ends.is_real = ends.is_real || top.is_real;
    if (!ends.values.empty()) narrow("valid_max", low, high, is_unpacked(ends));
  }

  void narrow(std::string const& name, long double low, long double high, bool unpacked) {
    for (long double* end : {&low, &high}) *end = unpacked ? packed(*end) : as_stored(*end);
    if (unpacked && encoding_.scale.value_or(1) < 0) std::swap(low, high);
    if (low > high) return pass_over(name, "leaves no value valid");
    if (low > -infinity || high == infinity)
      encoding_.valid_min = std::max<double>(encoding_.valid_min.value_or(-infinity), double(low));
    if (high < infinity)
      encoding_.valid_max = std::min<double>(encoding_.valid_max.value_or(infinity), double(high));
  }

  Metadata& metadata_;
  Description& description_;
  Encoding& encoding_;
  bool was_signed_ = false;  ///< Whether `_Unsigned` has changed the storage.
};

class InterpretedReader final : public Adapter {
 public:
  InterpretedReader(std::unique_ptr<Reader> stored, Request const& request)
      : Adapter(std::move(stored)) {
    if (request.raw) return;
    Conventions const applied(metadata, description);
    // A byte's fill value comes with a warning, and so is still worth looking for.
    if (request.type && is_float(*request.type) && size_of(description.storage) > 1)
      announce(description, true);
    for (char const* name : {"units", "long_name", "standard_name", "calendar"})
      if (metadata.texts.contains(name)) description.quantity[name] = metadata.texts[name];
  }

  void read(Slab const& slab, std::byte* out) const override {
    inner_->read(slab, out);
    if (!metadata.is_uint64) return;
    Encoding const& encoding = description.encoding;
    for (Index const value : std::span(reinterpret_cast<Index*>(out), element_count(slab.extent))) {
      if (value < 0 && Scalar::of(value) != encoding.unannounced &&
          std::ranges::count(encoding.missing, Scalar::of(value)) == 0)
        fail("the uint64 value {} does not fit in int64", static_cast<std::uint64_t>(value));
    }
  }
};

}  // namespace

std::unique_ptr<Reader> interpret(std::unique_ptr<Reader> stored, Request const& request) {
  return std::make_unique<InterpretedReader>(std::move(stored), request);
}

long double default_fill(Storage storage, bool is_uint64) {
  switch (storage) {
    case Storage::int8: return INT8_MIN + 1;
    case Storage::int16: return INT16_MIN + 1;
    case Storage::int32: return INT32_MIN + 1;
    case Storage::int64: return is_uint64 ? UINT64_MAX - 1.0L : INT64_MIN + 2.0L;
    case Storage::uint8: return UINT8_MAX;
    case Storage::uint16: return UINT16_MAX;
    case Storage::uint32: return UINT32_MAX;
    default: return 9.969209968386869e36;
  }
}

Array element_of(long double value, Storage storage) {
  Array array{storage, {}, std::vector<std::byte>(size_of(storage))};
  visit(storage, [&]<class T>(T element) {
    if constexpr (std::is_floating_point_v<T>)
      element = static_cast<T>(value);
    else if constexpr (std::is_integral_v<T>)
      element = static_cast<T>(wrapped(value));
    std::memcpy(array.bytes.data(), &element, sizeof element);
  });
  return array;
}

}  // namespace tally::io::detail
