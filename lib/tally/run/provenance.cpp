#include <tally/run/provenance.hpp>

#include <tally/error.hpp>
#include <tally/io/source.hpp>
#include <tally/run/checkpoint.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <sys/resource.h>
#include <unistd.h>

#include <sstream>

namespace tally::run {
namespace {

namespace fs = std::filesystem;

/// A signal must be answered soon, so past this the inputs are known by their stamps alone.
constexpr std::uintmax_t most_fingerprinted_bytes = 256 << 20;

std::vector<std::string> lines_of(std::string const& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace

std::vector<fs::path> input_files(graph::Program const& program) {
  std::vector<fs::path> files;
  std::set<fs::path> known;
  auto const add = [&](fs::path const& file) {
    if (known.insert(file).second) files.push_back(file);
  };
  for (graph::Feed const& feed : program.inputs) {
    for (fs::path const& file : feed.description().files) add(file);
  }
  for (auto const& matrix : program.matrices) add(matrix->file);
  return files;
}

Provenance::Provenance(graph::Program const& program)
    : program_(program), files_(input_files(program)), fingerprints_(files_.size()) {
  std::uintmax_t bytes = 0;
  for (fs::path const& file : files_) {
    stamps_.push_back(io::stamp_of(file));
    std::error_code error;
    if (std::uintmax_t const size = fs::file_size(file, error); !error) bytes += size;
  }
  if (bytes > most_fingerprinted_bytes) fingerprints_ = stamps_;
}

void Provenance::look_ahead() {
  if (std::ranges::count(fingerprints_, "") == 0) return;
  reader_ = std::jthread([this](std::stop_token const& stop) {
    constexpr int lowest_priority = 19;
    ::setpriority(PRIO_PROCESS, ::gettid(), lowest_priority);
    take_fingerprints(stop);
  });
}

void Provenance::take_fingerprints(std::stop_token const& stop) {
  for (std::size_t k = 0; k < files_.size() && !stop.stop_requested(); ++k) {
    if (!fingerprints_[k].empty()) continue;
    try {
      std::string const fingerprint = io::fingerprint(files_[k], stop);
      if (io::stamp_of(files_[k]) == stamps_[k]) fingerprints_[k] = fingerprint;
    } catch (InputError const&) {
      continue;  // It is known by its stamp, until it can be read.
    }
  }
}

std::vector<std::string> Provenance::fingerprints() {
  reader_ = {};
  take_fingerprints({});
  std::vector<std::string> lines = fingerprints_;
  for (std::size_t k = 0; k < lines.size(); ++k)
    if (lines[k].empty()) lines[k] = stamps_[k];
  return lines;
}

void Provenance::add_to(io::Checkpoint& checkpoint, compile::Request const& request) {
  std::string& inputs = checkpoint.attributes["inputs"];
  for (std::string const& line : fingerprints()) inputs += line + '\n';
  std::string& disabled = checkpoint.attributes["disabled"];
  for (plan::Optimisation const optimisation : request.disabled)
    disabled += fmt::format("{}\n", plan::optimisation_names[static_cast<int>(optimisation)]);
  checkpoint.attributes["began_on"] = request.began_on_gpu ? "gpu" : "cpu";
}

void Provenance::require_same(io::Results const& earlier, bool reproducible) {
  if (earlier.deck != program_.text) throw InputError("the deck has changed");
  std::map<std::string, std::string> before(earlier.parameters.begin(), earlier.parameters.end());
  for (auto const& [name, value] : program_.parameters) {
    if (before[name] == value) continue;
    throw InputError(printable(
        fmt::format("the parameter '{}' has changed from {} to {}", name, before[name], value)));
  }
  if (earlier.reproducible != reproducible)
    throw InputError(
        fmt::format("it was run {} --reproducible", reproducible ? "without" : "with"));
  if (!earlier.checkpoint) return;

  std::vector<std::string> const inputs =
      lines_of(io::text_of(earlier.checkpoint->attributes, "inputs"));
  if (inputs.size() != files_.size()) {
    throw InputError(fmt::format("the number of input files has changed from {} to {}, so {}",
                                 inputs.size(), files_.size(),
                                 inputs.size() > files_.size() ? "bring back those that are missing"
                                                               : "move the new ones away"));
  }
  std::vector<std::string> const now = fingerprints();
  for (std::size_t k = 0; k < files_.size(); ++k) {
    if (inputs[k] != now[k] && inputs[k] != stamps_[k])
      throw InputError(printable(fmt::format("the input {} has changed", files_[k].string())));
  }
}

compile::Request as_before(compile::Request request, io::Results const& earlier) {
  request.engine = earlier.engine == "compiled" ? compile::EngineChoice::compiled
                                                : compile::EngineChoice::interpreted;
  if (earlier.checkpoint.value().attributes.contains(trial_attribute))
    request.engine = compile::EngineChoice::automatic;
  request.resumes = true;
  std::string const began_on = io::text_of(earlier.checkpoint.value().attributes, "began_on");
  request.began_on_gpu = began_on.empty() ? earlier.backend == "Cuda" : began_on == "gpu";
  request.disabled.clear();
  for (std::string const& name :
       lines_of(io::text_of(earlier.checkpoint.value().attributes, "disabled"))) {
    if (auto const optimisation = plan::find_optimisation(name))
      request.disabled.insert(*optimisation);
  }
  return request;
}

}  // namespace tally::run
