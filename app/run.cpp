#include "commands.hpp"
#include "messages.hpp"
#include "output.hpp"
#include "signals.hpp"
#include "terminal.hpp"

#include <tally/error.hpp>
#include <tally/io/host_memory.hpp>
#include <tally/ranks/world.hpp>
#include <tally/report/format.hpp>
#include <tally/run/job.hpp>
#include <tally/run/result_sizes.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <charconv>

namespace tally::app {
namespace {

/// Copies that MPI has not joined would each do all the work, and write one file. An output whose
/// last number is its rank shows that they are meant to run apart.
void refuse_stray_copy(ranks::Communicator const& communicator,
                       std::filesystem::path const& output) {
  auto const rank = ranks::rank_among_copies();
  if (!rank || communicator.size() > 1) return;
  std::string const name = output.stem();
  std::size_t const end = name.find_last_of("0123456789") + 1;
  std::size_t const start = name.substr(0, end).find_last_not_of("0123456789") + 1;
  if (int number = -1;
      std::from_chars(name.data() + start, name.data() + end, number).ec == std::errc{} &&
      number == *rank)
    return;
  throw InputError(
#ifdef TALLY_HAS_MPI
      "a launcher has started several copies, but MPI has not joined them: use the mpirun of the "
      "MPI that tally was built with, or srun --mpi=pmix"
#else
      "a launcher has started several copies, but this build has no MPI"
#endif
      "; to run them apart, set TALLY_MPI=0 and give each its own -o");
}

graph::Program read_program(Arguments const& arguments, ranks::Communicator const& communicator) {
  graph::Program program;
  communicator.together([&] { program = graph::lower_file(arguments.deck, arguments.parameters); });
  std::string own = program.text + arguments.output.string();
  for (auto const& parameter : program.parameters) own += '\n' + parameter.second;
  std::string const first = communicator.broadcast(own);
  communicator.together([&] {
    if (own == first) return;
    throw InputError(
        "the ranks differ in their decks, parameters or outputs; set TALLY_MPI=0 to let each run "
        "on its own");
  });
  return program;
}

/// One `tally run`, on one rank.
class Execution {
 public:
  Execution(Arguments const& arguments, ranks::Communicator const& communicator)
      : arguments_(arguments),
        communicator_(communicator),
        speaks_(communicator.is_first() && !arguments.quiet),
        program_(read_program(arguments, communicator)),
        request_(arguments.request),
        output_(arguments, program_, communicator) {}

  int run() {
    refuse_stray_copy(communicator_, output_.path());
    output_.require_replaceable();
    auto earlier = arguments_.resume ? output_.read_earlier() : std::nullopt;
    if (earlier && !earlier->checkpoint) {
      if (speaks_) fmt::print("{} is finished already\n", printable(output_.path().string()));
      return 0;
    }
    if (earlier) request_ = run::as_before(request_, *earlier);
    if (communicator_.is_first()) warn_of_differences(program_);
    if (request_.reproducible && communicator_.is_first()) warn_of_irreproducible_lines(program_);

    output_.prepare_for_checkpoints();
    job_.emplace(program_, request_, communicator_);
    communicator_.together([&] {
      runtime_.emplace(arguments_.kokkos);
      device_.emplace();
    });
    Index const free_bytes = io::free_host_bytes();
    start();
    require_room(free_bytes);

    catch_signals();  // From here on, there may be a draft to finish.
    if (!earlier) output_.keep_checkpoint_aside();
    job_->run().spill_to(output_.new_draft());
    if (earlier) resume(std::move(*earlier));
    auto failure = drive();
    if (signal_ == 0 && job_->run().has_failed_trial()) {
      if (speaks_) say("starting again: the run is long enough to compile\n");
      start();
      job_->run().spill_to(output_.new_draft());
      failure = drive();
    }
    run::Run& run = job_->run();
    io::Results results = run.take_results();
    std::string summary;
    run.with_first([&] {
      summary = summary_of(results, run.progress());
      output_.write(results, request_);
    });
    if (speaks_)
      say(fmt::format("wrote {} ({})\n{}", printable(output_.written().string()), results.status,
                      summary));
    if (auto const fault = run.first_fault()) warn_once(*fault);
    communicator_.together([&] {
      if (auto const detour = output_.detour(results); detour && communicator_.is_first())
        throw RunError(failure ? *failure + "; " + *detour : *detour);
      if (failure) throw RunError(*failure);
    });
    return results.status == "interrupted" ? 128 + signal_ : 0;
  }

 private:
  using Time = std::chrono::steady_clock;

  void warn_once(std::string const& message) const {
    if (communicator_.is_first()) warn(message);
  }

  void start() {
    job_->start(*device_, {}, [&](int sweeps) {
      if (speaks_) say("compiling " + report::format_count(sweeps, "sweep") + '\n');
    });
    for (std::string const& warning : job_->warnings()) warn_once(warning);
  }

  /// `free_bytes` is what the host had before the run took its memory.
  void require_room(Index free_bytes) {
    run::ResultSizes const sizes = run::least_result_sizes(program_, communicator_.size());
    output_.require_room(sizes.on_disk);
    Index const left =
        free_bytes - (engine::Device::is_gpu() ? 0 : job_->run().plan().device_bytes());
    communicator_.together([&] {
      if (!communicator_.is_first() || sizes.in_memory <= left) return;
      throw InputError(fmt::format(
          "the results need {} of the host's memory to be written, but {} will be free; save less, "
          "or record in fewer iterations",
          format_bytes(static_cast<double>(sizes.in_memory)),
          format_bytes(static_cast<double>(std::max<Index>(left, 0)))));
    });
  }

  void resume(io::Results earlier) {
    auto const machine = [](std::string const& backend, std::string const& device, int ranks) {
      return fmt::format("{} x {} ({})", ranks, device, backend);
    };
    std::string const before = machine(earlier.backend, earlier.device, earlier.ranks);
    std::string const now =
        machine(engine::Device::backend(), device_->name(), communicator_.size());
    communicator_.together(
        [&] { while_resuming(output_.path(), [&] { job_->run().resume(std::move(earlier)); }); });
    if (before != now) {
      warn_once(
          fmt::format("bits may differ from an uninterrupted run's: the device, threads or ranks "
                      "were {}, and are {}",
                      before, now));
    }
  }

  /// Returns why a frame could not be read, if that is what ended the run.
  std::optional<std::string> drive() {
    run::Run& run = job_->run();
    ProgressLine line(!speaks_);
    std::optional<std::string> failure;
    std::chrono::duration<double> const interval(arguments_.checkpoint_seconds);
    try {
      for (auto written = Time::now(); signal_ == 0 && run.step(); line.update(run.progress())) {
        Index news[] = {caught_signal(),
                        interval.count() > 0 && Time::now() - written >= interval ? 1 : 0};
        communicator_.maximum(news);
        signal_ = static_cast<int>(news[0]);
        if (signal_ != 0 || news[1] == 0) continue;
        write_checkpoint();
        written = Time::now();
      }
    } catch (InputError const& error) {
      failure = error.what();
    }
    if (signal_ != 0 || failure) run.interrupt();
    return failure;
  }

  /// The run is worth more than a checkpoint, so it goes on without one.
  void write_checkpoint() {
    io::Results results;
    try {
      results = job_->run().checkpoint();
    } catch (std::bad_alloc const&) {
      if (communicator_.size() > 1) throw;  // The others are waiting for it.
      return warn("going on without a checkpoint: there is no memory for one");
    }
    try {
      job_->run().with_first([&] { output_.write_checkpoint(results, request_); });
    } catch (std::runtime_error const& error) {
      warn_once(std::string("going on without a checkpoint: ") + error.what());
    }
  }

  Arguments const& arguments_;
  ranks::Communicator const& communicator_;
  bool speaks_;
  graph::Program program_;
  compile::Request request_;
  Output output_;
  std::optional<engine::Runtime> runtime_;
  std::optional<engine::Device> device_;
  std::optional<run::Job> job_;
  int signal_ = 0;  ///< That any rank has caught.
};

}  // namespace

int run_deck(Arguments const& arguments) {
  ranks::World const world;
  ranks::Communicator const& communicator = world.communicator();
  try {
    return Execution(arguments, communicator).run();
  } catch (std::exception const& error) {
    if (communicator.size() > 1 && !ranks::is_shared(error))
      ranks::World::abort(print_error(error));
    return communicator.is_first() ? print_error(error) : exit_status(error);
  }
}

}  // namespace tally::app
