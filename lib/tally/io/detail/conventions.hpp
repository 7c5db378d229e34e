#pragma once

// The CF conventions, for every format that has attributes.

#include <tally/io/detail/reader.hpp>

namespace tally::io::detail {

/// A reader whose description has the encoding, quantity and storage that the attributes ask for.
/// It throws InputError for a uint64 that does not fit int64, unless that marks a missing value.
std::unique_ptr<Reader> interpret(std::unique_ptr<Reader> stored, Request const& request);

/// What netCDF gives to elements that were never written, if no attribute says.
long double default_fill(Storage storage, bool is_uint64);
/// An array of one element.
Array element_of(long double value, Storage storage);

/// Whether some elements include the encoding's unannounced fill value.
bool has_unannounced(Description const& description, std::span<std::byte const> elements);
/// Makes that a missing value if it `is_present`, and otherwise forgets it.
void announce(Description& description, bool is_present);

/// The float type that holds the decoded values exactly.
Storage decoded_storage(Description const& description);

/// A reader that applies the encoding itself, giving float32 or float64.
std::unique_ptr<Reader> decode(std::unique_ptr<Reader> reader, Storage storage);

/// An axis whose coordinate is the decoded content of a variable.
Axis make_axis(std::string name, std::unique_ptr<Reader> coordinate);

}  // namespace tally::io::detail
