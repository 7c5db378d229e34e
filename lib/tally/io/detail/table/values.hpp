#pragma once

#include <tally/io/detail/table/grid.hpp>

#include <memory>

namespace tally::io::detail::table {

/// The numbers of a grid. What all its columns have in common is worked out once.
class Values {
 public:
  explicit Values(Grid const& grid);
  ~Values();

  /// Some columns, row-major, as int64 if `are_integers` and otherwise as float64. With
  /// `ignores_flags`, rows may differ in the words after their last number. Throws InputError,
  /// naming the line, for a row of another width, and for a cell that is not a number or could be
  /// two.
  Array read(std::vector<std::size_t> const& columns, bool are_integers, bool ignores_flags,
             std::vector<std::string>& warnings);

 private:
  struct Evidence;

  void check_widths(bool ignores_flags);
  Evidence evidence_of(std::size_t begin, std::size_t end) const;
  bool uses_decimal_comma(Evidence const& own);

  Grid const& grid_;
  bool has_one_width_ = false;
  std::unique_ptr<Evidence> all_;
};

}  // namespace tally::io::detail::table
