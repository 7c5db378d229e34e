#include <tally/monitor/stepper.hpp>

#include <tally/error.hpp>
#include <tally/monitor/parts.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace tally::monitor {
namespace {

std::string describe(Options const& options) {
  constexpr char const* engines[] = {"automatic", "interpreted", "compiled"};
  std::string text;
  for (auto const& [name, value] :
       std::map<std::string, std::string>(options.parameters.rbegin(), options.parameters.rend()))
    text += fmt::format("{}={}, ", name, value);
  return fmt::format("{{{}{} engine{}}}", text, engines[static_cast<int>(options.engine)],
                     options.reproducible ? ", reproducible" : "");
}

void require_same_deck(graph::Program const& program, ranks::Communicator const& communicator) {
  std::string const& own = program.text;
  std::string const first = communicator.broadcast(own);
  communicator.together([&] {
    if (own == first) return;
    throw InputError(printable(
        fmt::format("the ranks' decks must agree, but line {} of {} is not as rank 0 has it",
                    1 + std::count(own.begin(), std::ranges::mismatch(own, first).in1, '\n'),
                    program.path.string())));
  });
}

graph::Node const& recorded_node(graph::Program const& program, std::string const& name) {
  std::string known;
  for (graph::Loop const& loop : program.loops) {
    for (graph::Record const& record : loop.records) {
      if (record.is_axis) continue;
      if (record.name == name) return program.graph[record.value];
      known += fmt::format("{}'{}'", known.empty() ? ": it has " : ", ", record.name);
    }
  }
  throw InputError(printable(fmt::format("the deck has no record '{}'{}", name, known)));
}

}  // namespace

Stepper::Stepper(void const* space, ranks::Communicator communicator, Options options)
    : parts_(std::make_unique<Parts>(space, std::move(communicator), std::move(options))) {}

Stepper::~Stepper() = default;
Stepper::Stepper(Stepper&&) noexcept = default;
Stepper& Stepper::operator=(Stepper&&) noexcept = default;

bool Stepper::bind(std::string const& name, Binding const& view, Placement const& placement) {
  Parts& parts = *parts_;
  auto const work = [&] {
    BoundView const& bound =
        bind_view(parts.views, name, view, placement, parts.execution != nullptr);
    if (parts.execution && bound.varying() == nullptr)
      parts.run().rebind(name, parts.execution->arrays.address_of(bound));
  };
  return parts.roll_call.alone(std::cref(work));
}

void Stepper::load(std::filesystem::path const& path, std::optional<std::string> const& text) {
  Parts& parts = *parts_;
  parts.roll_call.alone([&] { require_one_count(parts.views); });
  parts.roll_call.answer({"load"});
  if (parts.execution)
    throw InputError("the Monitor has a deck already: make another for a second");
  parts.roll_call.require_same("options", describe(parts.options));
  for (std::string const& view : common_descriptions(parts.views))
    parts.roll_call.require_same("Views", view);
  auto const lower = [&](graph::Externals const& externals) {
    graph::Program program;
    parts.communicator.together([&] {
      program = text ? graph::lower(*text, path, parts.options.parameters, &externals)
                     : graph::lower_file(path, parts.options.parameters, &externals);
    });
    require_same_deck(program, parts.communicator);
    return program;
  };
  parts.execution = std::make_unique<Execution>(parts.device, parts.communicator, parts.options,
                                                parts.views, lower);
  parts.deck_path = path;
  parts.deck_text = parts.program().text;
}

void Stepper::step(std::optional<double> time) {
  Parts& parts = *parts_;
  parts.begin_to_read({"step", {}, time}, [&] {
    if (!time && parts.execution->arrays.reads_time())
      throw InputError("the deck reads the time: call step(time), or bind a View as 'time'");
    parts.timeline.check(time);
  });
  if (time) parts.execution->arrays.set_time(*time);
  parts.run().step_once();
  parts.timeline.add(time);
  if (parts.flush_every > 0 && steps() % parts.flush_every == 0) parts.flush();
}

Index Stepper::steps() const { return parts_->timeline.steps(); }

bool Stepper::has_stopped() {
  parts_->begin({"has_stopped"});
  return parts_->run().has_stopped();
}

std::optional<io::Array> Stepper::latest_row(std::string const& name) {
  Parts& parts = *parts_;
  parts.begin({"latest", name});
  graph::Node const& node = recorded_node(parts.program(), name);
  std::optional<ranks::Bytes> row = parts.run().newest_row(name);
  if (io::Array const* const earlier = parts.history.newest_row(name); !row && earlier != nullptr)
    row = earlier->bytes;
  // A row may have no bytes, so a last one says that there is a row.
  std::string const text = parts.communicator.broadcast(
      row ? std::string(reinterpret_cast<char const*>(row->data()), row->size()) + '.' : "");
  if (text.empty()) return std::nullopt;
  auto const bytes = std::as_bytes(std::span(text)).first(text.size() - 1);
  return io::Array{storage_of(node.type), node.shape, {bytes.begin(), bytes.end()}};
}

double Stepper::latest(std::string const& name) {
  std::optional<io::Array> const row = latest_row(name);
  if (!row || element_count(row->shape) != 1) {
    throw InputError(printable(
        fmt::format("latest() gives one number, but the record '{}' has {}: call latest_row()",
                    name, row ? "rows of shape " + to_string(row->shape) : "no row yet")));
  }
  ops::Scalar number{type_of(row->storage), 0};
  std::memcpy(&number.bits, row->bytes.data(), row->bytes.size());
  return number.as<double>();
}

io::Results Stepper::results() {
  parts_->begin_to_read({"results"});
  io::Results all = parts_->results_so_far();
  parts_->run().with_first([&] { std::ranges::for_each(all.results, io::bring_in); });
  return all;
}

// Only the first rank's path counts.
void Stepper::write(std::filesystem::path const& path) {
  Parts& parts = *parts_;
  parts.begin_to_read({"write"});
  Index is_appended = 0;
  parts.on_first([&] { is_appended = parts.history.is_kept_in(path) ? 1 : 0; });
  parts.communicator.maximum({&is_appended, 1});
  if (is_appended != 0) parts.flush();
  io::Results const all = parts.results_so_far();
  parts.run().with_first([&] {
    if (is_appended != 0) return parts.history.cover_with(all);
    io::check_output(path, parts.input_files(), false, 0);
    io::write_results(path, all);
  });
}

std::vector<std::string> Stepper::warnings() const {
  Parts const& parts = *parts_;
  if (!parts.execution) return {};
  std::vector<std::string> all = parts.program().warnings;
  for (auto const& more : {parts.execution->warnings(), parts.history.warnings()})
    all.insert(all.end(), more.begin(), more.end());
  if (auto fault = parts.fault ? parts.fault : parts.run().first_fault())
    all.push_back(std::move(*fault));
  return all;
}

}  // namespace tally::monitor
