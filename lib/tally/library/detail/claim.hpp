#pragma once

// Keeps the ranks of one job from replacing one another's output, with no message between them.
//
// An output says which rank of which job wrote it, and no other rank of that job may replace it.
// From that test until the new output is in place, a rank holds a hidden file beside it, which only
// one can create.

#include <filesystem>
#include <optional>
#include <string>

namespace tally::detail {

class Claim {
 public:
  /// Throws InputError if another rank of this job has written `path`, or is writing it. It does
  /// nothing unless a launcher has started several ranks.
  explicit Claim(std::filesystem::path const& path);
  ~Claim();
  Claim(Claim const&) = delete;
  Claim& operator=(Claim const&) = delete;

  /// The output's `writer`, as in "rank 1 of job 5f3a09c2".
  std::string signature() const;

 private:
  void hold(std::filesystem::path const& file);
  void check_writer() const;
  bool is_of_this_job(std::filesystem::path const& file) const;
  [[noreturn]] void refuse_for(std::string const& rival) const;

  std::filesystem::path path_, held_;
  std::optional<int> rank_;
  std::string job_;
};

}  // namespace tally::detail
