#pragma once

// The part of a Monitor that needs no Kokkos header.

#include <tally/compile/choice.hpp>
#include <tally/io/results.hpp>
#include <tally/ranks/communicator.hpp>

namespace tally::monitor {

struct Options {
  graph::Overrides parameters;  ///< As `name=value` on the command line.
  compile::EngineChoice engine = compile::EngineChoice::automatic;
  bool reproducible = false;
};

/// A View, without its type.
struct Binding {
  void const* data;
  Storage storage;
  int rank;
  Index extents[max_rank], strides[max_rank];
};

class Stepper {
 public:
  /// `space` is as for engine::Device.
  Stepper(void const* space, ranks::Communicator communicator, Options options);
  ~Stepper();
  Stepper(Stepper&&) noexcept;
  Stepper& operator=(Stepper&&) noexcept;

  void bind(std::string const& name, Binding const& binding);
  /// Without `text`, the deck is read from `path`.
  void load(std::filesystem::path const& path, std::optional<std::string> const& text);
  void step();
  bool has_stopped();
  io::Results results();
  void write(std::filesystem::path const& path);
  std::vector<std::string> warnings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally::monitor
