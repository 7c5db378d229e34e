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

void describe(std::string& text, Plan const& plan, Block const& block, std::string const& indent) {
  for (int const id : block.passes) {
    Pass const& pass = plan.passes[id];
    if (!pass.apart.empty())
      text += fmt::format("{}  does not fuse with the next, because {}\n", indent, pass.apart);
    text += fmt::format("{0}pass {1}, {2}\n{0}  ", indent, id + 1, summary_of(pass));
    if (!pass.lines.empty())
      text += fmt::format("line{} {}; ", pass.lines.size() == 1 ? "" : "s", ranges(pass.lines));
    text += fmt::format("moves {}\n", format_bytes(pass.bytes));
  }
}

void describe(std::string& text, Plan const& plan, Loop const& loop, std::string const& indent) {
  std::size_t passes = 0;
  std::string body;
  for (Step const& step : loop.body) {
    if (auto const* block = std::get_if<Block>(&step.work)) passes += block->passes.size();
    std::visit([&](auto const& work) { describe(body, plan, work, indent + "  "); }, step.work);
  }
  graph::Loop const& source = plan.source_of(loop);
  std::string const length = source.stepped ? "an iteration a step"
                             : source.count == graph::endless
                                 ? "until it stops"
                                 : (source.may_stop() ? "at most " : "") +
                                       counted(source.count, "iteration", "iterations");
  text += fmt::format(
      "{}Loop at line {}, {}, {}{} each:\n{}", indent, source.line, length,
      counted(passes, "pass", "passes"),
      loop.is_innermost() ? "" : " and " + counted(loop.body.size() / 2, "loop", "loops"), body);
  if (loop.fused.passes.empty()) return;
  text += fmt::format("{}Fused, {} iterations in {}:\n", indent, loop.fused.iterations,
                      counted(loop.fused.passes.size(), "pass", "passes"));
  describe(text, plan, loop.fused, indent + "  ");
}

}  // namespace

std::string summary_of(Pass const& pass) {
  return std::visit([](auto const& work) { return describe(work); }, pass.work);
}

std::string explain(Plan const& plan) {
  std::string text;
  for (Step const& step : plan.steps) {
    if (auto const* loop = std::get_if<Loop>(&step.work)) {
      describe(text, plan, *loop, "");
    } else if (auto const& block = std::get<Block>(step.work); !block.passes.empty()) {
      describe(text += "Once:\n", plan, block, "  ");
    }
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
