#include "output.hpp"

#include <tally/error.hpp>

#include <fmt/core.h>

namespace tally::app {

Output::Output(Arguments const& arguments, graph::Program const& program,
               ranks::Communicator communicator)
    : arguments_(arguments),
      program_(program),
      communicator_(std::move(communicator)),
      path_(arguments.output.empty() ? arguments.deck.filename().replace_extension(".h5")
                                     : arguments.output),
      provenance_(program) {}

void Output::require_replaceable() const {
  communicator_.together([&] {
    if (!communicator_.is_first()) return;
    auto inputs = run::input_files(program_);
    inputs.push_back(program_.path);
    io::check_output(path_, inputs, arguments_.force, 0);
  });
}

void Output::require_room(Index bytes) const {
  communicator_.together([&] {
    if (communicator_.is_first()) io::check_output(path_, {}, arguments_.force, bytes);
  });
}

std::optional<io::Results> Output::read_earlier() {
  bool const exists =
      communicator_.is_first() && std::filesystem::exists(path_) && io::is_output(path_);
  if (communicator_.broadcast(exists ? "exists" : "").empty()) return std::nullopt;
  std::optional<io::Results> earlier;
  communicator_.together([&] {
    while_resuming(path_, [&] {
      earlier = io::read_results(path_, io::most_held_bytes);
      earlier->checkpoint = io::read_checkpoint(path_);
      if (communicator_.is_first())
        provenance_.require_same(*earlier, arguments_.request.reproducible);
    });
  });
  if (earlier->status == "interrupted" && !earlier->checkpoint) return std::nullopt;
  return earlier;
}

void Output::write_checkpoint(io::Results& results, compile::Request const& request) {
  io::Draft copy(path_);
  finish(copy, results, request);
}

void Output::write(io::Results& results, compile::Request const& request) {
  finish(draft_.value(), results, request);
}

void Output::finish(io::Draft& draft, io::Results& results, compile::Request const& request) {
  communicator_.together([&] {
    if (!communicator_.is_first()) return;
    if (results.checkpoint) provenance_.add_to(*results.checkpoint, request);
    draft.finish(results);
  });
}

void while_resuming(std::filesystem::path const& output, std::function<void()> const& f) {
  try {
    f();
  } catch (InputError const& error) {
    throw InputError(fmt::format("cannot resume {}: {}; leave out --resume to start again",
                                 output.string(), error.what()));
  }
}

}  // namespace tally::app
