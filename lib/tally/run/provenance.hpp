#pragma once

// What a run started from, which a resumed one must start from too.

#include <tally/compile/choice.hpp>
#include <tally/io/results.hpp>

#include <thread>

namespace tally::run {

/// The files that a program reads, but for its deck. Each is listed once.
std::vector<std::filesystem::path> input_files(graph::Program const& program);

class Provenance {
 public:
  /// Notes the size and time of each input, and reads none.
  explicit Provenance(graph::Program const& program);

  /// Starts to read the inputs on an idle core, since they may be gone by the time of a checkpoint.
  void look_ahead();

  void add_to(io::Checkpoint& checkpoint, compile::Request const& request);

  /// Throws InputError, naming what differs, unless an output is of this deck, these parameters
  /// and, as far as it has a checkpoint to tell, these inputs.
  void require_same(io::Results const& earlier, bool reproducible);

 private:
  /// A line for each input.
  std::vector<std::string> fingerprints();
  void take_fingerprints(std::stop_token const& stop);

  graph::Program const& program_;
  std::vector<std::filesystem::path> files_;
  std::vector<std::string> stamps_;
  std::vector<std::string> fingerprints_;  ///< Empty where none has been taken.
  std::jthread reader_;
};

/// The request, with the engine, the optimisations and the order of arrays of this checkpoint.
compile::Request as_before(compile::Request request, io::Results const& earlier);

}  // namespace tally::run
