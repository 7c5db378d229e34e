#include "command_line.hpp"
#include "messages.hpp"

#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>
#include <tally/ranks/world.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <iostream>
#include <optional>
#include <thread>

namespace tally::app {
namespace {

void add_parameters(Arguments& arguments, std::vector<std::string> const& words) {
  for (std::string const& word : words) {
    auto const equals = word.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw InputError("a parameter is written name=value, not '" + word + "'");
    arguments.parameters.emplace_back(word.substr(0, equals), word.substr(equals + 1));
  }
}

double not_negative(std::string const& option, double value) {
  if (!std::isfinite(value) || value < 0)
    throw InputError(fmt::format("{} must be finite and not negative, unlike {}", option, value));
  return value;
}

void disable(Arguments& arguments, std::string const& name) {
  arguments.request.disabled.insert(plan::find_optimisation(name).value());
}

CLI::App* add_command(CLI::App& app, Arguments& arguments, Command command, char const* name,
                      char const* summary, char const* example) {
  return app.add_subcommand(name, summary)
      ->footer(std::string("Example:\n  tally ") + name + example)
      ->callback([&arguments, command] { arguments.command = command; });
}

void add_deck_options(CLI::App& command, Arguments& arguments) {
  using Words = std::vector<std::string>;
  command.add_option("deck", arguments.deck, "The deck")->required()->type_name("FILE");
  command
      .add_option_function<Words>(
          "parameters", [&](Words const& words) { add_parameters(arguments, words); },
          "Values for its parameters, each as name=value")
      ->type_name("");
  command
      .add_option("-o,--output", arguments.output,
                  "The HDF5 file to write; by default the deck's name with .h5")
      ->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--engine",
          [&](std::string const& name) {
            if (name != "auto")
              arguments.request.engine = name == "compiled" ? compile::EngineChoice::compiled
                                                            : compile::EngineChoice::interpreted;
          },
          "The default, auto, compiles when there is enough work to repay it")
      ->check(CLI::IsMember({"auto", "interpreted", "compiled"}))
      ->type_name("NAME");
  command.add_flag_callback(
      "--no-fuse-iterations",
      [&] {
        disable(arguments, "fuse-iterations");
        disable(arguments, "reside-loops");
      },
      "Make a pass, and a launch, for every iteration");
  command
      .add_option_function<Words>(
          "--disable",
          [&](Words const& names) {
            for (auto const& name : names) disable(arguments, name);
          },
          "Switch optimisations off")
      ->check(
          CLI::IsMember(Words(plan::optimisation_names.begin(), plan::optimisation_names.end())))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAME");
  command.add_flag("--reproducible", arguments.request.reproducible,
                   "Give the same bits on any device, engine, and number of threads or ranks");
  command
      .add_option_function<double>(
          "--checkpoint-every",
          [&](double seconds) {
            arguments.checkpoint_seconds = not_negative("--checkpoint-every", seconds);
          },
          "Write a checkpoint this often; by default 600, and 0 for never")
      ->type_name("SECONDS");
  command.add_flag("--resume", arguments.resume,
                   "Go on from the output's checkpoint, if it has one");
  command
      .add_option("--split-from", arguments.request.rank.split_from,
                  "Under MPI, split arrays of at least this many elements; by default 4096")
      ->check(CLI::Range(Index{1}, max_elements).description(""))
      ->type_name("ELEMENTS");
  command
      .add_option_function<std::uint64_t>(
          "--history-memory",
          [&](std::uint64_t bytes) {
            arguments.request.history_bytes = std::min<std::uint64_t>(bytes, INT64_MAX);
          },
          "Give the history this much of the device, such as 2GB; by default, most of what is free")
      ->transform(CLI::AsSizeValue(true).description(""))
      // The last transform comes first, before a minus sign can wrap round.
      ->transform([](std::string size) {
        if (size.find('-') == std::string::npos) return size;
        throw CLI::ValidationError("it must be a size such as 2GB, and not negative");
      })
      ->type_name("SIZE");
  command.add_flag("--check-memory", arguments.request.checks_memory,
                   "Poison each buffer outside its life, and verify the inputs; for testing tally");
  command.add_flag("--force", arguments.force, "Replace the output even if tally did not write it");
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and errors");
}

/// What a run would learn from MPI, and a Monitor from its Views.
void add_planning_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--external", arguments.externals,
                  "An array of a Monitor's deck, such as u=float64[64,64] or x=float32[n=500,3]")
      ->allow_extra_args(false)
      ->type_name("ARRAY");
  command.add_option("--ranks", arguments.request.rank.count, "Plan for this many MPI ranks")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
}

void add_commands(CLI::App& app, Arguments& arguments) {
  auto const add_deck_command = [&](Command command, char const* name, char const* summary,
                                    char const* example) {
    CLI::App* const added = add_command(app, arguments, command, name, summary, example);
    add_deck_options(*added, arguments);
    if (command != Command::run) add_planning_options(*added, arguments);
    return added;
  };
  add_deck_command(Command::run, "run", "Run a deck, and write its results to HDF5",
                   " inputs/iterate.tally n=5000 -o sums.h5");
  add_deck_command(Command::check, "check", "Check a deck and the files that it names",
                   " inputs/iterate.tally n=5000");
  CLI::App* const explain =
      add_deck_command(Command::explain, "explain", "Show the passes that a deck becomes",
                       " inputs/twenty.tally --engine compiled");
  explain
      ->add_option("--after", arguments.after,
                   "Print the graph or the steps as this phase of planning leaves them")
      ->check(CLI::IsMember(plan::phase_names()))
      ->type_name("PHASE")
      ->excludes(
          explain->add_flag("--source", arguments.source, "Print the C++ of its kernels instead"));
  add_deck_command(Command::compile, "compile", "Compile a deck's kernels into the cache",
                   " inputs/logistic.tally");
  add_command(app, arguments, Command::functions, "functions",
              "List the functions that a deck can call", "")
      ->add_flag("--table", arguments.table,
                 "Print the manual's table, with methods and Python's own");
  add_command(app, arguments, Command::info, "info",
              "Show the version, back end, device, compiler and cache", "");
}

void add_tolerance(CLI::App& command, Arguments& arguments, std::string const& name,
                   double report::Tolerance::*part, char const* summary) {
  auto const set = [&arguments, name, part](double value) {
    if (!arguments.tolerance) arguments.tolerance = report::Tolerance{};
    (*arguments.tolerance).*part = not_negative(name, value);
  };
  command.add_option_function<double>(name, set, summary)->type_name("NUMBER");
}

void add_report_commands(CLI::App& app, Arguments& arguments) {
  auto const add = [&](Command command, char const* name, char const* summary, char const* example,
                       char const* file) {
    CLI::App* const added = add_command(app, arguments, command, name, summary, example);
    added->add_option("file", arguments.file, file)->required()->type_name("FILE");
    return added;
  };
  add(Command::show, "show", "Summarise an output, or list the arrays of an input",
      " heat.h5 change", "An output, or any file that a deck can load")
      ->add_option_function<std::string>(
          "name", [&](std::string const& name) { arguments.names = {name}; },
          "A result of the output, to print its values")
      ->type_name("");
  add(Command::export_csv, "export", "Print an output as CSV, a row an iteration",
      " heat.h5 change heat > heat.csv", "An output")
      ->add_option("names", arguments.names, "The results to print; by default every record")
      ->type_name("");

  CLI::App& diff = *add(Command::diff, "diff", "Compare two outputs, bitwise or within a tolerance",
                        " cpu.h5 gpu.h5 --rtol 1e-6", "An output");
  diff.add_option("other", arguments.second_file, "The output to compare it with")
      ->required()
      ->type_name("FILE");
  add_tolerance(diff, arguments, "--rtol", &report::Tolerance::relative,
                "Allow this fraction of the second file's value");
  add_tolerance(diff, arguments, "--atol", &report::Tolerance::absolute,
                "Allow this much, on top of that");

  CLI::App& plot = *add(Command::plot, "plot", "Draw an output, or several overlaid",
                        " coarse.h5 fine.h5 change -o change.png", "An output");
  plot.add_option("more", arguments.names,
                  "Further outputs, and the results to draw; by default all")
      ->type_name("");
  plot.add_option("-x,--against", arguments.against,
                  "What to draw records against: time, iteration or another record")
      ->type_name("NAME");
  plot.add_option("-o,--output", arguments.output, "The picture to write: PNG, SVG or PDF")
      ->required()
      ->type_name("FILE");
}

/// Bad usage is found before MPI starts. If all ranks share it, the first one's exit makes the
/// launcher end the others while they wait here, and so it is told once.
void let_the_first_rank_speak() {
  if (ranks::launched_rank() > 0) std::this_thread::sleep_for(std::chrono::seconds(5));
}

/// Returns an exit status if there is nothing more to do.
std::optional<int> parse(int count, char** words, Arguments& arguments) {
  CLI::App app("tally runs loops of transforms and reductions wholly on the device.", "tally");
  app.set_version_flag("--version", std::string("tally ") + compile::this_build().version);
  app.require_subcommand(0, 1);
  app.footer(
      "Options that start with --kokkos- go to Kokkos.\n\nExample:\n  tally run "
      "inputs/iterate.tally n=5000 -o sums.h5");
  app.failure_message([](CLI::App const*, CLI::Error const& error) {
    return "tally: error: " + printable(error.what()) + " (see --help)\n";
  });
  add_commands(app, arguments);
  add_report_commands(app, arguments);

  std::vector<char*> own;
  for (char* const word : std::span(words, count)) {
    if (std::string_view(word).starts_with("--kokkos-"))
      arguments.kokkos.emplace_back(word);
    else
      own.push_back(word);
  }
  try {
    app.parse(static_cast<int>(own.size()), own.data());
  } catch (CLI::ParseError const& error) {
    let_the_first_rank_speak();
    return app.exit(error) == 0 ? 0 : 2;
  } catch (InputError const&) {
    let_the_first_rank_speak();
    throw;
  }
  if (!app.get_subcommands().empty()) return std::nullopt;
  std::cerr << app.help();
  return 2;
}

/// A file would get the number of a closed stream, and with it every message. Standard output is
/// opened so that writes still fail.
void occupy_closed_streams() {
  for (int const stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (::fcntl(stream, F_GETFD) < 0)
      ::open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
}

}  // namespace

int dispatch(int count, char** words, std::function<int(Arguments const&)> const& command) {
  occupy_closed_streams();
  try {
    io::take_charge_of_hdf5();
    Arguments arguments;
    auto const early = parse(count, words, arguments);
    int const status = early ? *early : command(arguments);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    int const failed = print_error(RunError("cannot write to standard output"));
    return status != 0 ? status : failed;
  } catch (std::exception const& error) {
    return print_error(error);
  }
}

}  // namespace tally::app
