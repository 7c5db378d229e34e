#include <tally/compile/source.hpp>

#include <tally/compile/patch_statements.hpp>
#include <tally/compile/resident_statements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tally::compile {
namespace {

using plan::Code;
using plan::none;

/// How many teams to fit on a multiprocessor, which caps the registers of each thread. They must
/// hold all of a tile's loads at once, and all the values that its statements keep.
int resident_teams(plan::Sweep const& sweep, Statements const& elements) {
  plan::Tiling const& tiling = sweep.tiling;
  if (sweep.patches) return tiling.teams_per_processor;
  Index bytes = 0;
  for (plan::Instruction const& instruction : sweep.elements) {
    if (instruction.code == Code::load && !instruction.is_uniform)
      bytes += size_of(instruction.type);
  }
  bytes = std::max<Index>({bytes, elements.kept_bytes(), 4});
  Index const registers = (sweep.kept > 0 ? 40 : 28) + bytes * tiling.packs * tiling.width / 4 +
                          sweep.words() * (sweep.across ? 3 * tiling.width : 2);

  // A whole reduction has one team for each slot, so only all or half of them fit evenly.
  int const quarters = registers <= 64 ? 4 : registers <= 80 && sweep.kept > 0 ? 3 : 2;
  return std::max(tiling.teams_per_processor * quarters / 4, 1);
}

std::string print_form(plan::Sweep const& sweep, Statements const& elements) {
  plan::Tiling const& tiling = sweep.tiling;
  kernels::Certainties const known = certainties_of(sweep);
  return fmt::format(
      "  static constexpr int rank = {}, kept = {}, packs = {}, width = {};\n"
      "  static constexpr int threads = {}, resident_teams = {};\n"
      "  static constexpr bool across = {}, specialises_full_tiles = is_gpu<Space>, spills = "
      "false;\n"
      "  static constexpr bool fills_warps = {}, always_shares = {}, never_shares = {};\n"
      "  static constexpr bool has_only_full_tiles = {};\n"
      "  using Arguments = FixedArguments<{}, {}, {}>;\n",
      sweep.extents.size(), sweep.kept, tiling.packs, tiling.width, tiling.threads,
      resident_teams(sweep, elements), sweep.across, known.fills_warps, known.always_shares,
      known.never_shares, known.has_only_full_tiles,
      std::min<Index>(std::ssize(sweep.accesses), closure_operands),
      std::min<Index>(std::ssize(sweep.constants), closure_operands), sweep.tables.size());
}

std::string print_totals(plan::Sweep const& sweep) {
  std::string members;
  std::string totals;
  std::string reducers;
  for (int first = 0; first < std::ssize(sweep.totals); first += plan::count_like(sweep, first)) {
    plan::Total const& total = sweep.totals[first];
    int const count = plan::count_like(sweep, first);
    members += fmt::format("  Totals<{}, {}, {}> t{};\n", reducer_name(total), count,
                           sweep.across ? "width" : "1", first);
    totals += fmt::format("    t{}.for_each({}, f);\n", first, total.word);
    reducers += fmt::format("    f({}{{}}, {}, {});\n", reducer_name(total), total.word, count);
  }
  if (sweep.patches && sweep.across) {
    std::string wholes;
    for (int k = 0; k < std::ssize(sweep.totals); ++k) {
      plan::Total const& total = sweep.totals[k];
      if (total.is_whole)
        wholes += fmt::format("    f({}{{}}, {}, {});\n", reducer_name(total), total.word,
                              total_name(sweep, k));
    }
    members += fmt::format(
        "  template <class F> TALLY_INLINE void for_each_whole_total(F&& f) {{\n{}  }}\n", wholes);
  }
  return fmt::format(
      "{}  template <class F> TALLY_INLINE void for_each_total(F&& f) {{\n{}  }}\n"
      "  template <class F> TALLY_INLINE void for_each_reducer(F&& f) {{\n{}  }}\n",
      members, totals, reducers);
}

std::string print_tables(plan::Sweep const& sweep, Statements const& elements) {
  std::string members;
  std::string calls;
  for (int k = 0; k < std::ssize(sweep.tables); ++k) {
    plan::Table const& table = sweep.tables[k];
    members += fmt::format("  Streak s{};\n", k);
    calls += fmt::format("    f(a.tables[{0}], s{0}, {1} ? row_of<Word>({2}, {3}) : nullptr);\n", k,
                         elements.value_or(table.guard, "true"), access_name(table.access),
                         elements.value_or(table.row, "0"));
  }
  return fmt::format("{}  template <class F> TALLY_INLINE void for_each_table(F&& f) {{\n{}  }}\n",
                     members, calls);
}

constexpr char const* references = "  Arguments const& a;\n  Context<TeamOf<Space>> const& c;\n";

std::string print_stage(plan::Plan const& plan, plan::Sweep const& stage, std::size_t number) {
  ResidentStatements const elements(plan, stage, stage.elements, 'u');
  ResidentStatements const epilogue(plan, stage, stage.epilogue, 'w');
  return fmt::format(
      "  struct Stage{0} {{\n  static constexpr int words = {1};\n{2}  Held& held;\n{3}{4}"
      "  TALLY_INLINE Stage{0}(Arguments const& arguments, Context<TeamOf<Space>> const& context, "
      "Held& state)\n"
      "      : a(arguments), c(context), held(state) {{}}\n"
      "  TALLY_INLINE bool active() const {{ return {5}; }}\n"
      "  template <class Tile> TALLY_INLINE void apply(Tile const& tile, int which) {{\n{6}  }}\n"
      "  template <class Tile> TALLY_INLINE void finish(Tile const& tile) {{\n{7}{8}  }}\n  }};\n",
      number, stage.words(), references, elements.members(), print_totals(stage),
      elements.value_or(stage.guard, "true"), elements.tiled(), epilogue.locals(),
      epilogue.tiled());
}

/// The inside of a Loop, as kernels/resident.hpp describes it.
std::string print_loop(plan::Plan const& plan, plan::Sweep const& sweep) {
  auto const& [stages, slots, tiles] = *sweep.residence;
  std::string text =
      print_form(sweep, {plan, sweep, sweep.elements, 'u'}) +
      fmt::format("  static constexpr int tiles = {};\n  struct Held {{\n    int stop;\n", tiles);
  for (std::size_t k = 0; k < slots.size(); ++k) {
    text += slots[k].is_scalar ? fmt::format("    {} k{};\n", type_name(slots[k].type), k)
                               : fmt::format("    Pack<{}, width> k{}[tiles][packs];\n",
                                             type_name(slots[k].type), k);
  }
  text += "  };\n";
  for (std::size_t k = 0; k < stages.size(); ++k) text += print_stage(plan, stages[k], k);
  auto const function = [&](char const* name, std::size_t first, std::size_t end) {
    text +=
        fmt::format("  template <class F> TALLY_INLINE static void {}(F const& run) {{\n", name);
    for (; first < end; ++first)
      text += fmt::format("    run(std::type_identity<Stage{}>{{}});\n", first);
    text += "  }\n";
  };
  function("enter", 0, 1);
  function("iterate", 1, stages.size() - 1);
  function("leave", stages.size() - 1, stages.size());
  return text;
}

/// The inside of a Body, as kernels/body.hpp describes it.
std::string print_body(plan::Plan const& plan, plan::Sweep const& sweep) {
  Statements const elements(plan, sweep, sweep.elements, 'u');
  Statements const epilogue(plan, sweep, sweep.epilogue, 'w');
  std::string const work =
      sweep.patches
          ? PatchStatements(plan, sweep).members()
          : fmt::format(
                "  template <class Tile> TALLY_INLINE void apply(Tile const& tile) {{\n{}  }}\n",
                elements.tiled());
  return print_form(sweep, elements) + references + elements.members() + print_totals(sweep) +
         print_tables(sweep, elements) +
         fmt::format(
             "  TALLY_INLINE Body(Arguments const& arguments, Context<TeamOf<Space>> const& "
             "context)\n"
             "      : a(arguments), c(context) {{}}\n"
             "  TALLY_INLINE bool active() const {{ return {}; }}\n"
             "{}"
             "  template <class Tile> TALLY_INLINE void finish(Tile const& tile) {{\n{}{}  }}\n",
             elements.value_or(sweep.guard, "true"), work, epilogue.locals(), epilogue.tiled());
}

}  // namespace

Bodies print_bodies(plan::Plan const& plan) {
  Bodies bodies;
  std::map<std::string, int> numbers;
  for (plan::Pass const& pass : plan.passes) {
    auto const* sweep = std::get_if<plan::Sweep>(&pass.work);
    bodies.of_pass.push_back(none);
    if (sweep == nullptr) continue;
    auto const [entry, is_new] =
        numbers.emplace((sweep->residence ? print_loop : print_body)(plan, *sweep), numbers.size());
    if (is_new) bodies.texts.push_back(entry->first);
    bodies.of_pass.back() = entry->second;
  }
  return bodies;
}

std::string entry_point(std::size_t number) { return fmt::format("tally_sweep_{}", number); }

std::string print_unit(std::span<std::string const> bodies) {
  std::string source =
      "#include <tally/kernels/generated.hpp>\n\n"
      "using namespace tally;\nusing namespace tally::kernels;\n";
  for (std::size_t k = 0; k < bodies.size(); ++k) {
    source += fmt::format(
        "\nnamespace {{\nnamespace sweep{0} {{\nstruct Body {{\n{1}}};\n}}\n}}\n"
        "TALLY_EXPORT({2}, sweep{0}::Body)\n",
        k, bodies[k], entry_point(k));
  }
  return source;
}

}  // namespace tally::compile
