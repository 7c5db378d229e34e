// A plan's graph as text, a line for each node. Nodes are numbered as they appear, so that the text
// does not depend on the dead ones that lowering and rewriting leave in the graph.

#include <tally/graph/queries.hpp>
#include <tally/plan/plan.hpp>

#include <fmt/core.h>

namespace tally::plan {
namespace {

using graph::no_node;
using graph::NodeId;

/// The kind of a node, with what tells it from others on the same operands.
std::string kind_of(graph::Program const& program, graph::Node const& node) {
  constexpr std::array kinds{"constant", "counter", "position", "random", "input",
                             "carried",  "final",   "map",      "view",   "reshape",
                             "gather",   "scatter", "reduce",   "bins",   "scan",
                             "product",  "library", "merge",    "move"};
  static_assert(kinds.size() == std::variant_size_v<graph::Kind>);
#define TALLY_ROW(name, ...) #name,
  constexpr std::array reducers{TALLY_REDUCTIONS(TALLY_ROW)};
#undef TALLY_ROW
  std::string text = kinds[node.kind.index()];
  if (auto const* map = node.as<graph::Map>())
    return std::string(ops::signature(map->operation).name);
  if (auto const* constant = node.as<graph::Constant>()) return to_string(constant->value);
  if (auto const* input = node.as<graph::Input>())
    return text + " " + program.inputs[input->input].label;
  if (auto const* library = node.as<graph::Library>()) return name_of(library->routine);
  if (auto const* reduce = node.as<graph::Reduce>())
    return fmt::format("{} over {:#b}", reducers[static_cast<int>(reduce->reducer)], reduce->axes);
  if (auto const* view = node.as<graph::View>()) {
    for (auto const& [axis, start, step] : view->coordinates)
      text +=
          axis < 0 ? fmt::format("[{}]", start) : fmt::format("[{}{:+}*c{}]", start, step, axis);
  }
  return text;
}

class Printer {
 public:
  explicit Printer(Plan const& plan) : plan_(plan), program_(plan.program) {}

  std::string print_graph() {
    for (NodeId const id : live_nodes(program_)) blocks_[program_.graph[id].block].push_back(id);
    for (auto const& entry : blocks_) {
      for (NodeId const id : entry.second) names_.emplace(id, fmt::format("%{}", names_.size()));
    }
    print(program_.top, "");
    for (graph::Output const& save : program_.saves)
      line("", "save {} = {}", save.name, names_[save.value]);
    for (graph::Check const& check : program_.checks) line("", "fail if {}", names_[check.failed]);
    return text_;
  }

 private:
  template <class... Arguments>
  void line(std::string const& indent, fmt::format_string<Arguments...> format,
            Arguments&&... arguments) {
    text_ += indent + fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  void print_block(graph::Block block, std::string const& indent) {
    for (NodeId const id : blocks_[block]) {
      graph::Node const& node = program_.graph[id];
      std::string operands;
      for (NodeId const operand : node.operands) operands += " " + names_[operand];
      bool const is_kept = std::binary_search(plan_.hoisted.begin(), plan_.hoisted.end(), id);
      line(indent, "{} = {}{} : {}{}{}", names_[id], kind_of(program_, node), operands,
           name_of(node.type), node.is_scalar() ? "" : to_string(node.shape),
           is_kept ? ", kept" : "");
    }
  }

  void print(graph::Region const& region, std::string const& indent) {
    print_block(region.first, indent);
    for (int const index : region.loops) {
      graph::Loop const& loop = program_.loops[index];
      std::string const inner = indent + "  ";
      auto const when = [&](NodeId guard) {
        return guard == no_node ? "" : " if " + names_[guard];
      };
      line(indent, "loop of line {}{}{}", loop.line,
           loop.count == graph::endless ? "" : fmt::format(", count {}", loop.count),
           when(loop.enters));
      print(loop.body, inner);
      for (graph::Record const& record : loop.records)
        line(inner, "record {} = {}{}{}", record.name, names_[record.value],
             record.row == no_node ? "" : " in row " + names_[record.row], when(record.guard));
      for (NodeId const condition : loop.breaks) line(inner, "break{}", when(condition));
      for (graph::Carry const& carry : loop.carries) {
        if (names_.contains(carry.variable))
          line(inner, "carry {} in {}: first {}, next {}", carry.name, names_[carry.variable],
               names_[carry.initial], names_[carry.next]);
      }
      if (loop.goes_on != no_node) line(inner, "go on{}", when(loop.goes_on));
      print_block(loop.body.last + 1, indent);
    }
  }

  Plan const& plan_;
  graph::Program const& program_;
  std::map<graph::Block, std::vector<NodeId>> blocks_;
  std::unordered_map<NodeId, std::string> names_;
  std::string text_;
};

}  // namespace

std::string dump(Plan const& plan) {
  return plan.steps.empty() ? Printer(plan).print_graph() : explain(plan, true);
}

}  // namespace tally::plan
