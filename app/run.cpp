#include "commands.hpp"
#include "terminal.hpp"

#include <tally/compile/cache.hpp>
#include <tally/compile/source.hpp>
#include <tally/error.hpp>

#include <csignal>

namespace tally::app {
namespace {

namespace fs = std::filesystem;

volatile std::sig_atomic_t caught_signal = 0;

/// The first signal ends the run in good order, and a second kills it.
void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (int const signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

std::vector<fs::path> input_files(graph::Program const& program) {
  std::vector<fs::path> files{program.path};
  for (graph::Feed const& feed : program.inputs) {
    auto const& own = (feed.source ? feed.source->description() : feed.frames->description()).files;
    files.insert(files.end(), own.begin(), own.end());
  }
  for (auto const& matrix : program.matrices) files.push_back(matrix->file);
  return files;
}

/// A plan, ready to run on the engine that was chosen or, failing that, on the interpreter.
class Job {
 public:
  Job(engine::Device& device, graph::Program const& program, Arguments const& arguments)
      : plan_(compile::plan_for(program, arguments.engine, arguments.disabled)) {
    run::require_memory(device, plan_);
    if (!plan_.options.interpreted) {
      try {
        compile::CachedLibrary const library(compile::generate_source(plan_));
        if (!library.complaint().empty())
          warn("the kernels are not cached, because " + library.complaint());
        run_.emplace(device, plan_, library.path());
        return;
      } catch (compile::CompileError const& error) {
        if (arguments.engine == compile::EngineChoice::compiled)
          throw InputError(error.what() + std::string("; --engine interpreted needs none"));
        warn(error.what() + std::string("; interpreting instead"));
        plan_ = compile::plan_for(program, compile::EngineChoice::interpreted, arguments.disabled);
      }
    }
    run_.emplace(device, plan_);
  }

  run::Run& run() { return *run_; }

 private:
  plan::Plan plan_;
  std::optional<run::Run> run_;
};

/// Returns why a frame could not be read, if that is what ended the run.
std::optional<std::string> drive(run::Run& run, bool quiet) {
  ProgressLine line(quiet);
  std::optional<std::string> failure;
  try {
    while (caught_signal == 0 && run.step()) line.update(run.progress());
  } catch (InputError const& error) {
    failure = error.what();
  }
  run.interrupt();
  return failure;
}

}  // namespace

int run_deck(Arguments const& arguments) {
  graph::Program const program = graph::lower_file(arguments.deck, arguments.parameters);
  fs::path const output = arguments.output.empty()
                              ? arguments.deck.filename().replace_extension(".h5")
                              : arguments.output;
  engine::Runtime const runtime(arguments.kokkos);
  engine::Device device;
  io::check_output(output, input_files(program), arguments.force, 0);
  Job job(device, program, arguments);
  io::check_output(output, {}, arguments.force, run::least_result_bytes(program));

  catch_signals();
  auto const failure = drive(job.run(), arguments.quiet);
  io::Results const results = job.run().take_results();
  io::write_results(output, results);
  if (!arguments.quiet) print_summary(output, results, job.run().progress());
  if (failure) throw RunError(*failure);
  return results.status == "interrupted" ? 128 + caught_signal : 0;
}

}  // namespace tally::app
