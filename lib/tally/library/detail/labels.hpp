#pragma once

#include <string>

namespace tally::detail {

/// What Kokkos Tools see of a call. Its caller's label is empty if it gave none.
struct Labels {
  std::string const& given;

  std::string const& of_kernel() const {
    static std::string const usual = "tally::reduce";
    return given.empty() ? usual : given;
  }

  std::string of(char const* phase) const {
    return (given.empty() ? "tally" : given) + "::" + phase;
  }
};

}  // namespace tally::detail
