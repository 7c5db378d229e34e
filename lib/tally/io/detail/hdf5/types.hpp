#pragma once

// HDF5's datatypes and ours. Callers hold the Lock.

#include <tally/io/detail/elements.hpp>
#include <tally/io/detail/hdf5/handle.hpp>

namespace tally::io::detail::hdf5 {

/// The type, if it is laid out as one of ours and so needs no conversion by the library.
std::optional<StoredType> plain_type(hid_t type);

/// What the library can convert any other number to: a 12-bit integer, say, or a long double.
std::optional<StoredType> converted_type(hid_t type);

/// `uint16`, `big-endian float32`, `string`.
std::string type_name(hid_t type);

/// Bools are int8. There is none for float16.
hid_t native_type(StoredType type);

}  // namespace tally::io::detail::hdf5
