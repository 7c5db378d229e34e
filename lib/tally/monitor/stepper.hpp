#pragma once

// The part of a Monitor that needs no Kokkos header. monitor.hpp says what each call does.

#include <tally/compile/choice.hpp>
#include <tally/io/results.hpp>
#include <tally/monitor/binding.hpp>
#include <tally/ranks/communicator.hpp>

namespace tally::monitor {

struct Options {
  graph::Overrides parameters = {};  ///< As `name=value` on the command line.
  compile::EngineChoice engine = compile::EngineChoice::automatic;
  bool reproducible = false;
};

class Stepper {
 public:
  /// `space` is as for engine::Device.
  Stepper(void const* space, ranks::Communicator communicator, Options options);
  ~Stepper();
  Stepper(Stepper&&) noexcept;
  Stepper& operator=(Stepper&&) noexcept;

  /// Returns false if it has refused the View, and left that for the next common call to throw.
  bool bind(std::string const& name, Binding const& view, Placement const& placement);
  /// Without `text`, the deck is read from `path`.
  void load(std::filesystem::path const& path, std::optional<std::string> const& text);
  void step(std::optional<double> time);
  Index steps() const;

  bool has_stopped();
  std::optional<io::Array> latest_row(std::string const& name);
  double latest(std::string const& name);
  io::Results results();
  void write(std::filesystem::path const& path);
  std::vector<std::string> warnings() const;

  // In restart.cpp.

  void append_to(std::filesystem::path const& path, Index every);
  void flush();
  void checkpoint(std::optional<Index> keep);
  void restart(Index step);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tally::monitor
