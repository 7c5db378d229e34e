#include <tally/plan/plan.hpp>

#include <fmt/format.h>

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
  if (sweep.residence)
    return fmt::format("the whole loop over {}, with its state in registers",
                       to_string(sweep.extents));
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
  if (count(Code::scatter) > 0)
    append(parts, counted(count(Code::scatter), "update in place", "updates in place"));
  if (!sweep.totals.empty()) {
    append(parts, counted(sweep.totals.size(), "reduction", "reductions") +
                      (sweep.across     ? " side by side"
                       : sweep.kept > 0 ? " along rows"
                                        : ""));
  }
  if (sweep.patches && !sweep.patches->row_totals.empty())
    append(parts,
           counted(sweep.patches->row_totals.size(), "reduction", "reductions") + " of held rows");
  if (sweep.patches && sweep.patches->shifts())
    append(parts, fmt::format("neighbours up to {} away", std::ranges::max(sweep.patches->reach)));
  if (!sweep.tables.empty())
    append(parts, counted(sweep.tables.size(), "table of bins", "tables of bins"));
  if (sweep.guard != none) append(parts, "in some iterations only");
  if (sweep.patches)
    return fmt::format("sweep of {} in patches: {}", to_string(graph::squeeze(sweep.extents)),
                       parts);
  return fmt::format("sweep of {}: {}", to_string(sweep.extents), parts);
}

std::string describe(Call const& call) {
  if (call.kind == Call::Kind::routine)
    return fmt::format("{} of {}", name_of(call.library.routine), to_string(call.shape));
  if (call.kind == Call::Kind::scan)
    return fmt::format("scan of {} along {}", to_string(Shape{call.m, call.k, call.n}), call.k);
  return fmt::format("{} product of {} and {}", call.matrix == none ? "dense" : "sparse",
                     to_string(Shape{call.m, call.k}),
                     to_string(call.n == 1 ? Shape{call.k} : Shape{call.k, call.n}));
}

std::string describe(Exchange const& exchange, graph::Graph const& graph) {
  std::set<std::string_view> means;
  for (Exchange::Item const& item : exchange.items) {
    if (auto const* const move = graph[item.node].as<graph::Move>())
      means.insert(move->to->is_repeated() ? "all-gather" : "messages");
    else
      means.insert(graph[item.node].as<graph::Merge>()->is_prefix ? "scan" : "all-reduce");
  }
  return fmt::format("exchange of {} between ranks, by {}",
                     counted(exchange.items.size(), "result", "results"),
                     fmt::join(means, " and "));
}

std::string describe(Pass const& pass, graph::Graph const& graph) {
  if (auto const* const sweep = std::get_if<Sweep>(&pass.work)) return describe(*sweep);
  if (auto const* const call = std::get_if<Call>(&pass.work)) return describe(*call);
  return describe(std::get<Exchange>(pass.work), graph);
}

/// The tree of steps, with each loop's body indented.
struct Outline {
  Plan const& plan;
  bool shows_buffers;

  std::string buffers_of(Effects const& effects) const {
    auto const list = [](std::set<int> const& buffers) {
      return buffers.empty() ? "nothing" : fmt::format("b{}", fmt::join(buffers, " b"));
    };
    return shows_buffers
               ? fmt::format("; reads {}; writes {}", list(effects.reads), list(effects.writes))
               : "";
  }

  std::string of(Block const& block, std::string const& indent) const {
    std::string text;
    for (int const id : block.passes) {
      Pass const& pass = plan.passes[id];
      if (!pass.apart.empty())
        text += fmt::format("{}  does not fuse with the next, because {}\n", indent, pass.apart);
      text += fmt::format("{0}pass {1}, {2}\n{0}  line{3} {4}; moves {5}{6}\n", indent, id + 1,
                          describe(pass, plan.program.graph), pass.lines.size() == 1 ? "" : "s",
                          ranges(pass.lines), format_bytes(pass.bytes), buffers_of(pass.effects));
    }
    return text;
  }

  std::string of(Loop const& loop, std::string const& indent) const {
    graph::Loop const& source = plan.source_of(loop);
    std::string length =
        (source.may_stop() ? "at most " : "") + counted(source.count, "iteration", "iterations");
    if (source.count == graph::endless)
      length = source.stepped ? "an iteration a step" : "until it stops";
    std::size_t passes = 0;
    std::string body;
    for (Step const& step : loop.body) {
      if (auto const* block = std::get_if<Block>(&step.work)) passes += block->passes.size();
      body += std::visit([&](auto const& work) { return of(work, indent + "  "); }, step.work);
    }
    if (loop.is_resident) {
      body += fmt::format("{}Resident, if the device has room for all its teams:\n{}", indent,
                          of(loop.fused, indent + "  "));
    } else if (!loop.fused.passes.empty()) {
      body +=
          fmt::format("{}Fused, {} iterations in {}{}{}:\n{}", indent, loop.fused.iterations,
                      counted(loop.fused.passes.size(), "pass", "passes"),
                      loop.fused.unless == graph::no_node ? "" : ", between those with more to do",
                      loop.fused.may_turn_back ? ", done again singly if one stops" : "",
                      of(loop.fused, indent + "  "));
    }
    std::string const inner =
        loop.is_innermost() ? "" : " and " + counted(loop.body.size() / 2, "loop", "loops");
    return fmt::format("{}Loop at line {}, {}, {}{} each{}:\n{}", indent, source.line, length,
                       counted(passes, "pass", "passes"), inner, buffers_of(plan.effects_of(loop)),
                       body);
  }
};

}  // namespace

std::string explain(Plan const& plan, bool shows_buffers) {
  std::string text;
  for (int id = 0; shows_buffers && id < std::ssize(plan.buffers); ++id) {
    Buffer const& buffer = plan.buffers[id];
    text += fmt::format(
        "b{}: {}, {} x {} {}{}\n", id, buffer.label(), buffer.rows, buffer.size,
        name_of(buffer.storage),
        buffer.allocation == none ? "" : fmt::format(", in memory {}", buffer.allocation));
  }
  Outline const outline{plan, shows_buffers};
  for (Step const& step : plan.steps) {
    if (auto const* loop = std::get_if<Loop>(&step.work))
      text += outline.of(*loop, "");
    else if (auto const& block = std::get<Block>(step.work); !block.passes.empty())
      text += "Once:\n" + outline.of(block, "  ");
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
