#pragma once

// The CF conventions, for HDF5 and classic netCDF alike.

#include <tally/io/detail/reader.hpp>

namespace tally::io::detail {

/// The attributes of an array. Numbers are int64 or float64.
struct Metadata {
  Attributes texts;
  std::map<std::string, std::vector<ops::Scalar>> numbers;
};

/// Changes `type` as `_Unsigned` would have it read. In a netCDF file, floats have a fill value
/// even where no attribute gives one.
Encoding read_conventions(Metadata const& metadata, bool is_netcdf, StoredType& type);

/// The float type that holds the decoded values exactly.
Storage decoded_storage(Description const& description);

/// A reader that applies the encoding itself, giving float32 or float64.
std::unique_ptr<Reader> decode(std::unique_ptr<Reader> reader, Storage storage);

/// An axis whose coordinate is the decoded content of a variable.
Axis make_axis(std::string name, std::unique_ptr<Reader> coordinate, Attributes attributes);

}  // namespace tally::io::detail
