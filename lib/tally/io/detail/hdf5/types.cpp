#include <tally/io/detail/hdf5/types.hpp>

#include <tally/io/detail/errors.hpp>

namespace tally::io::detail::hdf5 {
namespace {

/// As h5py writes bools.
bool is_bool(hid_t enumeration) {
  if (H5Tget_size(enumeration) != 1 || check(H5Tget_nmembers(enumeration)) != 2) return false;
  std::int8_t no = 1;
  std::int8_t yes = 0;
  return H5Tenum_valueof(enumeration, "FALSE", &no) >= 0 &&
         H5Tenum_valueof(enumeration, "TRUE", &yes) >= 0 && no == 0 && yes != 0;
}

bool is_ieee(hid_t type) {
  std::size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
  check(H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits));
  std::size_t const bits = 8 * H5Tget_size(type);
  std::size_t const expected = bits == 16 ? 5 : bits == 32 ? 8 : 11;
  return sign == bits - 1 && exponent_bits == expected && mantissa == 0 &&
         mantissa_bits == sign - expected && H5Tget_ebias(type) == (1U << (expected - 1)) - 1;
}

char integer_kind(hid_t type) { return check(H5Tget_sign(type)) == H5T_SGN_NONE ? 'u' : 'i'; }

}  // namespace

std::optional<StoredType> plain_type(hid_t type) {
  char kind = 'u';
  switch (check(H5Tget_class(type))) {
    case H5T_ENUM:
      return is_bool(type) ? StoredType{Storage::boolean} : plain_type(Handle(H5Tget_super(type)));
    case H5T_INTEGER: kind = integer_kind(type); break;
    case H5T_FLOAT: kind = 'f'; break;
    case H5T_BITFIELD: break;
    default: return {};
  }
  std::size_t const size = H5Tget_size(type);
  H5T_order_t const order = check(H5Tget_order(type));
  if (H5Tget_precision(type) != 8 * size || order == H5T_ORDER_VAX) return {};
  if (kind == 'f' && !is_ieee(type)) return {};
  return StoredType::of(kind, static_cast<Index>(size), order == H5T_ORDER_BE);
}

std::optional<StoredType> converted_type(hid_t type) {
  H5T_class_t const kind = check(H5Tget_class(type));
  std::size_t const size = H5Tget_size(type);
  if (kind == H5T_FLOAT) return StoredType{size <= 4 ? Storage::float32 : Storage::float64};
  if (kind != H5T_INTEGER || size > 8) return {};
  bool const is_unsigned = integer_kind(type) == 'u';
  if (size < 4 || (size == 4 && !is_unsigned)) return StoredType{Storage::int32};
  return StoredType{Storage::int64, false, is_unsigned};
}

std::string type_name(hid_t type) {
  if (auto const plain = plain_type(type)) return plain->name();
  switch (check(H5Tget_class(type))) {
    case H5T_INTEGER: return fmt::format("{}-bit integer", H5Tget_precision(type));
    case H5T_FLOAT: return fmt::format("{}-bit float", H5Tget_precision(type));
    case H5T_STRING: return "string";
    case H5T_COMPOUND: return "compound";
    case H5T_REFERENCE: return "reference";
    case H5T_VLEN: return "variable-length";
    case H5T_ARRAY: return "array";
    default: return "opaque";
  }
}

hid_t native_type(StoredType type) {
  switch (type.storage) {
    case Storage::boolean:
    case Storage::int8: return H5T_NATIVE_INT8;
    case Storage::uint8: return H5T_NATIVE_UINT8;
    case Storage::int16: return H5T_NATIVE_INT16;
    case Storage::uint16: return H5T_NATIVE_UINT16;
    case Storage::int32: return H5T_NATIVE_INT32;
    case Storage::uint32: return H5T_NATIVE_UINT32;
    case Storage::int64: return type.is_uint64 ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
    case Storage::float32: return H5T_NATIVE_FLOAT;
    case Storage::float64: return H5T_NATIVE_DOUBLE;
    default: return H5I_INVALID_HID;
  }
}

}  // namespace tally::io::detail::hdf5
