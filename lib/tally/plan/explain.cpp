#include <tally/plan/plan.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::plan {
namespace {

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

void append(std::string& list, std::string_view item) {
  list += fmt::format("{}{}", list.empty() ? "" : ", ", item);
}

/// As `3, 5-8`.
std::string ranges(std::vector<int> const& lines) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1) ++last;
    append(text, first == last ? std::to_string(lines[first])
                               : fmt::format("{}-{}", lines[first], lines[last]));
  }
  return text;
}

std::string describe(Sweep const& sweep) {
  if (element_count(sweep.extents) == 1 && sweep.tables.empty()) return "scalars";
  auto const count = [&](Code code) {
    return std::count_if(sweep.elements.begin(), sweep.elements.end(),
                         [&](Instruction const& instruction) {
                           return instruction.code == code && !instruction.is_uniform;
                         });
  };
  std::string parts;
  if (count(Code::load) > 0) append(parts, counted(count(Code::load), "load", "loads"));
  if (count(Code::store) > 0) append(parts, counted(count(Code::store), "store", "stores"));
  if (!sweep.totals.empty()) {
    append(parts, counted(sweep.totals.size(), "reduction", "reductions") +
                      (sweep.across     ? " side by side"
                       : sweep.kept > 0 ? " along rows"
                                        : ""));
  }
  if (!sweep.tables.empty())
    append(parts, counted(sweep.tables.size(), "table of bins", "tables of bins"));
  if (sweep.guard != none) append(parts, "in some iterations only");
  return fmt::format("sweep of {}: {}", to_string(sweep.extents), parts);
}

std::string describe(Call const& call) {
  if (call.kind == Call::Kind::scan)
    return fmt::format("scan of {} along {}", to_string(Shape{call.m, call.k, call.n}), call.k);
  return fmt::format("{} product of {} and {}", call.matrix == none ? "dense" : "sparse",
                     to_string(Shape{call.m, call.k}),
                     to_string(call.n == 1 ? Shape{call.k} : Shape{call.k, call.n}));
}

std::string describe(Exchange const& exchange) {
  return "exchange of " + counted(exchange.items.size(), "result", "results") + " between ranks";
}

void describe(std::string& text, Plan const& plan, Schedule const& schedule) {
  for (int const id : schedule.passes) {
    Pass const& pass = plan.passes[id];
    if (!pass.apart.empty())
      text += fmt::format("    does not fuse with the next, because {}\n", pass.apart);
    text += fmt::format("  pass {}, {}\n    ", id + 1,
                        std::visit([](auto const& work) { return describe(work); }, pass.work));
    if (!pass.lines.empty())
      text += fmt::format("line{} {}; ", pass.lines.size() == 1 ? "" : "s", ranges(pass.lines));
    text += fmt::format("moves {}\n", format_bytes(pass.bytes));
  }
}

}  // namespace

std::string explain(Plan const& plan) {
  std::string text;
  for (Stage const& stage : plan.stages) {
    if (stage.loop == none) {
      if (!stage.plain.passes.empty()) text += "Once:\n";
      describe(text, plan, stage.plain);
      continue;
    }
    graph::Loop const& loop = plan.program.loops[stage.loop];
    text += fmt::format(
        "Loop at line {}, {}{}, {} each:\n", loop.line, loop.breaks.empty() ? "" : "at most ",
        loop.stepped ? "an iteration a step" : counted(loop.count, "iteration", "iterations"),
        counted(stage.plain.passes.size(), "pass", "passes"));
    describe(text, plan, stage.plain);
    if (stage.fused.passes.empty()) continue;
    text += fmt::format("Fused, {} iterations in {}:\n", stage.fused.iterations,
                        counted(stage.fused.passes.size(), "pass", "passes"));
    describe(text, plan, stage.fused);
  }
  std::string applied;
  for (Optimisation const optimisation : plan.applied)
    append(applied, optimisation_names[static_cast<int>(optimisation)]);
  return text + fmt::format("Device memory: {} in {}\nOptimisations: {}\n",
                            format_bytes(static_cast<double>(plan.device_bytes())),
                            counted(plan.allocations.size(), "buffer", "buffers"),
                            applied.empty() ? "none" : applied);
}

}  // namespace tally::plan
