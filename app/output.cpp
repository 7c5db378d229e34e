#include "output.hpp"
#include "messages.hpp"

#include <tally/error.hpp>

#include <fmt/core.h>

#include <sys/resource.h>

namespace tally::app {
namespace {

rlimit file_size_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit;
}

rlimit const first_limit = file_size_limit();

}  // namespace

Output::Output(Arguments const& arguments, graph::Program const& program,
               ranks::Communicator communicator)
    : arguments_(arguments),
      program_(program),
      communicator_(std::move(communicator)),
      path_(arguments.output.empty() ? arguments.deck.filename().replace_extension(".h5")
                                     : arguments.output),
      provenance_(program),
      places_{io::Destination(path_)} {
  // A batch system may clear the temporary folder after the job, so that comes last.
  std::error_code error;
  std::string const here = std::filesystem::current_path(error);
  for (char const* const folder : std::initializer_list<char const*>{
           here.c_str(), std::getenv("HOME"), std::getenv("TMPDIR"), "/tmp"}) {
    if (folder != nullptr && *folder != 0)
      places_.emplace_back(
          folder / path_.stem().concat(".rescued").concat(path_.extension().string()), false);
  }
}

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
      earlier->checkpoint = io::read_checkpoint(path_, io::most_held_bytes);
      if (communicator_.is_first())
        provenance_.require_same(*earlier, arguments_.request.reproducible);
    });
  });
  if (earlier->status == "interrupted" && !earlier->checkpoint) return std::nullopt;
  return earlier;
}

void Output::prepare_for_checkpoints() {
  if (communicator_.is_first()) provenance_.look_ahead();
}

void Output::keep_checkpoint_aside() {
  communicator_.together([&] {
    if (!communicator_.is_first() || !io::is_checkpoint(path_)) return;
    warn(fmt::format(
        "{0} was a checkpoint, and is kept as {1}; to go on with that run, add --resume -o {1}",
        path_.string(), places_[0].set_aside("checkpoint").string()));
  });
}

io::Draft& Output::new_draft() {
  return draft_.emplace(places_,
                        [this](std::string const& failure) { return wait_for_room(failure); });
}

void Output::write_checkpoint(io::Results& results, compile::Request const& request) {
  provenance_.add_to(results.checkpoint.value(), request);
  std::filesystem::path const before = places_[0].path();
  io::Draft({places_.data(), 1}).finish(results);
  if (places_[0].path() != before)
    warn(fmt::format("another file has appeared as {}, so this run goes on in {}", before.string(),
                     places_[0].path().string()));
}

void Output::write(io::Results& results, compile::Request const& request) {
  if (results.checkpoint) provenance_.add_to(*results.checkpoint, request);
  auto const succeeds = [&](io::Destination& place) { return try_to_write(results, place); };
  while (std::ranges::none_of(places_, succeeds))
    if (!wait_for_room(failure_)) throw RunError(failure_ + "; no other folder has room either");
}

bool Output::try_to_write(io::Results const& results, io::Destination& place) {
  try {
    if (draft_->is_bound_for(place))
      draft_->finish(results);
    else
      io::Draft({&place, 1}).finish(results);
    written_ = &place;
    return true;
  } catch (RunError const& error) {
    if (&place == places_.data()) failure_ = error.what();
    return false;
  }
}

bool Output::wait_for_room(std::string const& failure) {
  constexpr std::chrono::seconds pause(1);
  constexpr std::chrono::minutes longest(10);
  // Nobody can raise a limit that the job was started with.
  if (failure.find("ulimit -f") != std::string::npos &&
      file_size_limit().rlim_cur == first_limit.rlim_max)
    return false;
  std::lock_guard const lock(mutex_);
  auto const now = std::chrono::steady_clock::now();
  if (now - last_wait_ > 30 * pause) {
    wait_began_ = now;
    warn(fmt::format("{}; the write is retried for {} minutes, so make room", failure,
                     longest.count()));
  }
  std::this_thread::sleep_for(pause);
  last_wait_ = now;
  return now - wait_began_ < longest;
}

std::optional<std::string> Output::detour(io::Results const& results) const {
  if (written_ == nullptr || written() == path_) return std::nullopt;
  return fmt::format(
      "{0}, so the results are in {1}{2}",
      written_ == places_.data() ? "another file has appeared as " + path_.string() : failure_,
      written().string(),
      results.checkpoint ? "; to go on from there, add --resume -o " + written().string() : "");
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
