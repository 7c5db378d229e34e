// Times 30 diagnostics a step of a gas on a cube of cells: through the header-only library, and
// with one stock parallel_reduce each. Usage: bench_library [CELLS_ALONG_AN_EDGE [STEPS]]
//
// Under MPI each rank has such a cube. tally's time includes merging the ranks' rows, and the stock
// reductions' does not.

#include <tally/tally.hpp>
#ifdef TALLY_HAS_MPI
#include <tally/library/communicator.hpp>
#endif

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace bench {

using tally::Index;
using Space = Kokkos::DefaultExecutionSpace;
using Field = Kokkos::View<double***>;

/// Sums of all the quantities come first, then the least and the greatest of the first few.
constexpr int quantities = 18, bounded = 6, diagnostics = quantities + 2 * bounded;
constexpr auto all_diagnostics = std::make_integer_sequence<int, diagnostics>{};

struct Cell {
  double density, u, v, w, pressure;
};

template <int Diagnostic>
KOKKOS_FORCEINLINE_FUNCTION double quantity(Cell const& cell) {
  auto const [density, u, v, w, pressure] = cell;
  double const speed_squared = u * u + v * v + w * w;
  switch (Diagnostic < quantities ? Diagnostic : (Diagnostic - quantities) % bounded) {
    case 0: return density;
    case 1: return pressure;
    case 2: return u;
    case 3: return v;
    case 4: return w;
    case 5: return speed_squared;
    case 6: return density * u;
    case 7: return density * v;
    case 8: return density * w;
    case 9: return density * u * u;
    case 10: return density * v * v;
    case 11: return density * w * w;
    case 12: return density * u * v;
    case 13: return density * u * w;
    case 14: return density * v * w;
    case 15: return density * density;
    case 16: return pressure * pressure;
    default: return 2.5 * pressure + 0.5 * density * speed_squared;
  }
}

#ifdef TALLY_HAS_MPI
struct Ranks {
  Space space;
  tally::Communicator<Space> all{space, MPI_COMM_WORLD};
  tally::Workspace<Space, tally::Repeatable, tally::AcrossRanks> workspace{space, all};
  int rank = all.rank(), size = all.size();

  auto history(Index steps) const { return tally::History(space, steps, all); }
  void finish() const {
    all.merge();
    space.fence();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  static double merged(int diagnostic, double value) {
    MPI_Op const bound = diagnostic < quantities + bounded ? MPI_MIN : MPI_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, diagnostic < quantities ? MPI_SUM : bound,
                  MPI_COMM_WORLD);
    return value;
  }
};
#else
struct Ranks {
  Space space;
  tally::Workspace<Space> workspace{space};
  int rank = 0, size = 1;

  auto history(Index steps) const { return tally::History(space, steps); }
  void finish() const { space.fence(); }
  static double merged(int /*diagnostic*/, double value) { return value; }
};
#endif

struct Gas {
  Field density, u, v, w, pressure;
};

Gas make_gas(Space const& space, Index n, int rank) {
  tally::Workspace workspace(space);
  auto const field = [&](char const* name) { return Field(std::string(name), n, n, n); };
  Gas gas{field("density"), field("u"), field("v"), field("w"), field("pressure")};
  auto const start = KOKKOS_LAMBDA(Index i, Index j, Index k) {
    auto const noise = [&](Index seed) {
      return ((i + rank * n) * seed + j * j + k * k * seed) % 1009 / 1009.0;
    };
    return tally::terms(1 + noise(7), noise(11), noise(13) - 2, noise(17), 2 + noise(19));
  };
  tally::transform(space, workspace, tally::range_of(gas.u), start, gas.density, gas.u, gas.v,
                   gas.w, gas.pressure);
  return gas;
}

template <int... Diagnostics>
struct AllQuantities {
  Gas gas;

  KOKKOS_FUNCTION auto operator()(Index i, Index j, Index k) const {
    Cell const cell{gas.density(i, j, k), gas.u(i, j, k), gas.v(i, j, k), gas.w(i, j, k),
                    gas.pressure(i, j, k)};
    return tally::terms(quantity<Diagnostics>(cell)...);
  }
};

template <int Diagnostic, class Row>
auto operation(Row const& row) {
  if constexpr (Diagnostic < quantities)
    return tally::sum(row);
  else if constexpr (Diagnostic < quantities + bounded)
    return tally::min(row);
  else
    return tally::max(row);
}

using Columns = std::vector<tally::Column<double, 0>>;

template <int... Diagnostics>
void step_with_tally(Ranks& ranks, Gas const& gas, Columns const& columns, Index step,
                     std::integer_sequence<int, Diagnostics...> /*all*/) {
  tally::reduce(ranks.space, ranks.workspace, tally::range_of(gas.u),
                AllQuantities<Diagnostics...>{gas},
                operation<Diagnostics>(columns[Diagnostics].row(step))...);
}

/// In its best form: a flat index, no load of a field that it does not use, and a result that stays
/// on the device.
template <int Diagnostic>
struct OneQuantity {
  using Memory = Space::memory_space;
  using Reducer = std::conditional_t<
      (Diagnostic < quantities), Kokkos::Sum<double, Memory>,
      std::conditional_t<(Diagnostic < quantities + bounded), Kokkos::Min<double, Memory>,
                         Kokkos::Max<double, Memory>>>;
  double const *density, *u, *v, *w, *pressure;

  KOKKOS_FUNCTION void operator()(Index i, double& total) const {
    double const term = quantity<Diagnostic>({density[i], u[i], v[i], w[i], pressure[i]});
    if constexpr (Diagnostic < quantities)
      total += term;
    else if constexpr (Diagnostic < quantities + bounded)
      total = term < total ? term : total;
    else
      total = term > total ? term : total;
  }
};

template <int... Diagnostics>
void step_with_kokkos(Space const& space, Gas const& gas, Columns const& columns, Index step,
                      std::integer_sequence<int, Diagnostics...> /*all*/) {
  (Kokkos::parallel_reduce(
       "stock", Kokkos::RangePolicy<Space>(space, 0, gas.u.size()),
       OneQuantity<Diagnostics>{gas.density.data(), gas.u.data(), gas.v.data(), gas.w.data(),
                                gas.pressure.data()},
       typename OneQuantity<Diagnostics>::Reducer(columns[Diagnostics].row(step))),
   ...);
}

/// The best of three timings, after a step to warm up.
template <class Step>
double milliseconds_a_step(Ranks const& ranks, Index steps, Step const& step) {
  step(0);
  double best = HUGE_VAL;
  for (int trial = 0; trial < 3; ++trial) {
    ranks.finish();
    Kokkos::Timer const timer;
    for (Index i = 0; i < steps; ++i) step(i);
    ranks.finish();
    best = std::min(best, 1e3 * timer.seconds() / steps);
  }
  return best;
}

bool compare(Index n, Index steps) {
  Ranks ranks;
  Space const& space = ranks.space;
  Gas const gas = make_gas(space, n, ranks.rank);
  auto our_history = ranks.history(steps);
  tally::History stock_history(space, steps);
  Columns ours;
  Columns stock;
  for (int k = 0; k < diagnostics; ++k) {
    ours.push_back(our_history.add("tally_" + std::to_string(k)));
    stock.push_back(stock_history.add("stock_" + std::to_string(k)));
  }

  double const our_time = milliseconds_a_step(
      ranks, steps, [&](Index step) { step_with_tally(ranks, gas, ours, step, all_diagnostics); });
  double const stock_time = milliseconds_a_step(ranks, steps, [&](Index step) {
    step_with_kokkos(space, gas, stock, step, all_diagnostics);
  });
  if (ranks.rank == 0) {
    std::printf("%d diagnostics on %d x %ld^3 cells, %s with a concurrency of %d\n", diagnostics,
                ranks.size, n, Space::name(), space.concurrency());
    std::printf("tally %.3f ms a step, stock %.3f ms: %.2f times as fast\n", our_time, stock_time,
                stock_time / our_time);
  }

  tally::HostHistory const our_rows = our_history.to_host(), stock_rows = stock_history.to_host();
  for (int k = 0; k < diagnostics; ++k) {
    for (Index step = 0; step < steps; ++step) {
      double const got = our_rows[ours[k]](step),
                   expected = Ranks::merged(k, stock_rows[stock[k]](step));
      if (std::abs(got - expected) <= (k < quantities ? 1e-9 : 1e-15) * std::abs(expected))
        continue;
      std::printf("diagnostic %d of step %ld is %.17g, not %.17g\n", k, step, got, expected);
      return false;
    }
  }
  if (ranks.rank == 0) std::printf("all results agree\n");
  return true;
}

}  // namespace bench

int main(int count, char** words) try {
#ifdef TALLY_HAS_MPI
  MPI_Init(&count, &words);
  std::atexit([] { MPI_Finalize(); });
#endif
  Kokkos::ScopeGuard const kokkos(count, words);
  tally::Index const n = count > 1 ? std::atol(words[1]) : 256;
  tally::Index const steps = count > 2 ? std::atol(words[2]) : 10;
  if (n < 1 || steps < 1) throw tally::InputError("usage: bench_library [CELLS [STEPS]]");
  return bench::compare(n, steps) ? 0 : 1;
} catch (std::exception const& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
