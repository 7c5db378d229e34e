#pragma once

// An output whose records grow. Its name always holds a closed, plain file with every row that has
// been added, whenever the process is killed.
//
// HDF5 cannot change a file atomically, so there are two hidden copies, and the name is a hard link
// to the newer. New rows go to the other, which then takes the name. Each row is thus written
// twice, and never again.

#include <tally/io/destination.hpp>
#include <tally/io/results.hpp>

namespace tally::io {

class Journal {
 public:
  /// Writes the first rows of some records, in place of what the destination may replace. That must
  /// outlive it. Throws RunError.
  Journal(Destination& destination, Results const& records);
  /// Removes the hidden copies.
  ~Journal();

  /// Adds rows to the same records, and takes their `status`, `loop_seconds` and `steps`. Throws
  /// RunError, after which the output is as it was, and the call can be made again.
  void append(Results const& rows);

  /// All rows. They stay in the file, and must be let go before the next `append`.
  Results read() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally::io
