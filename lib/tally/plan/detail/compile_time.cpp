// A sweep's compile time is a sum over a few kinds of code, each at its own rate. The rates are
// fitted to measurements, as docs/performance.md says.

#include <tally/plan/detail/timing.hpp>

#include <numeric>
#include <set>

namespace tally::plan::detail {
namespace {

struct Contents {
  enum Kind {
    units,
    patches,
    forms,     ///< Beyond one, where it is not certain whether teams share outputs.
    reducers,  ///< Different ones.
    state_words,
    unrolled,  ///< Instructions, for each element of each form of a tile.
    staged,    ///< Instructions in patches.
    accesses,
    divisions,
    functions,
    draws_and_bins,
    kinds
  };
  std::array<double, kinds> counts{};
  std::set<std::pair<kernels::Reduction, Type>> seen;

  void add(Sweep const& sweep, int copies) {
    counts[state_words] += sweep.words();
    for (Total const& total : sweep.totals)
      counts[reducers] += seen.emplace(total.reducer, total.type).second ? 1 : 0;
    for (Instruction const& instruction : sweep.elements) {
      if (instruction.is_uniform) continue;
      Code const code = instruction.code;
      counts[unrolled] += copies;
      counts[staged] += sweep.patches ? 1 : 0;
      if (code == Code::uniform || code == Code::normal || code == Code::bin)
        counts[draws_and_bins] += 1;
      else if (instruction.has_access())
        counts[accesses] += 1;
      else if (int const cost = sweep.cost_of(instruction); code == Code::apply && cost > 2)
        counts[cost < ops::library_cost ? divisions : functions] += 1;
    }
  }
};

/// In milliseconds: for a CPU, and for a GPU.
constexpr double compile_rates[2][Contents::kinds] = {
    {180, 230, 310, 190, 10, 0.012, 4, 4.8, 0.3, 21, 94},
    {250, 190, 0, 210, 25, 0.34, 0.45, 18, 60, 47, 120}};

double seconds_to_compile(Sweep const& sweep, bool gpu) {
  kernels::Certainties const known = certainties_of(sweep);
  int const forms = sweep.patches || known.always_shares || known.never_shares ? 1 : 2;
  int const copies =
      sweep.tiling.packs * sweep.tiling.width * forms * (gpu && !known.has_only_full_tiles ? 2 : 1);
  Contents contents{{1, sweep.patches ? 1.0 : 0, forms - 1.0}, {}};
  contents.add(sweep, copies);
  if (sweep.residence) {
    for (Sweep const& stage : sweep.residence->stages) contents.add(stage, copies);
  }
  return 1e-3 * std::inner_product(contents.counts.begin(), contents.counts.end(),
                                   compile_rates[gpu ? 1 : 0], 0.0);
}

}  // namespace

double seconds_to_compile(Plan const& plan, int threads) {
  bool const gpu = plan.options.machine.gpu;
  std::set<double> each;  // Sweeps that take the same time are taken to be the same.
  for (Pass const& pass : plan.passes) {
    if (auto const* const sweep = std::get_if<Sweep>(&pass.work))
      each.insert(seconds_to_compile(*sweep, gpu));
  }
  // The machine's own count would let a job's allotment of cores change its results.
  int const cores = gpu ? 8 : std::max(threads, 2);
  return each.empty() ? 0 : std::max(*each.rbegin(), std::reduce(each.begin(), each.end()) / cores);
}

}  // namespace tally::plan::detail
