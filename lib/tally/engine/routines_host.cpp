// The routines on a CPU: Boost's sort, FFTW and LAPACK.

#include <tally/engine/routines_host.hpp>

#include <tally/engine/solvers.hpp>
#include <tally/engine/sort_keys.hpp>
#include <tally/error.hpp>

#include <boost/sort/pdqsort/pdqsort.hpp>

#ifdef TALLY_HAS_FFTW
#include <fftw3.h>
#endif
#ifdef TALLY_HAS_LAPACKE
#define LAPACK_COMPLEX_CPP
#define HAVE_LAPACK_CONFIG_H
#include <lapacke.h>
#endif

namespace tally::engine {
namespace {

/// Kokkos 3 sorts neither stably nor by key, so each thread sorts whole lines.
template <class T>
Call argsort(Host const& space, std::string const& label, Shape const& shape) {
  using Entry = std::pair<std::uint64_t, Index>;
  Index const length = shape.back(), lines = element_count(shape) / length;
  auto const entries = std::make_shared<std::vector<Entry>>(lines * length);
  return [=](void const*, void const* operand, void* result) {
    Kokkos::parallel_for(label, Kokkos::RangePolicy<Host>(space, 0, lines), [&](Index line) {
      Entry* const own = entries->data() + line * length;
      T const* const keys = static_cast<T const*>(operand) + line * length;
      for (Index k = 0; k < length; ++k) own[k] = {sort_key(keys[k]), k};
      boost::sort::pdqsort_branchless(own, own + length, [](Entry const& a, Entry const& b) {
        return a.first == b.first ? a.second < b.second : a.first < b.first;
      });
      for (Index k = 0; k < length; ++k)
        static_cast<Index*>(result)[line * length + k] = own[k].second;
    });
  };
}

#ifdef TALLY_HAS_FFTW
/// FFTW's two precisions differ in their functions' names alone.
template <class Complex, auto make_plan, auto execute, auto destroy>
Call transform(RoutineShape const& call) {
  std::vector<int> const extents(call.shape.end() - 1 - call.axes, call.shape.end() - 1);
  auto const size = static_cast<int>(element_count({extents.begin(), extents.end()}));
  // A plan that is only estimated reads neither array, and is the same in every run.
  Complex from{}, to{};
  auto* const made =
      make_plan(call.axes, extents.data(), static_cast<int>(element_count(call.shape) / 2 / size),
                &from, nullptr, 1, size, &to, nullptr, 1, size,
                call.routine == ops::Routine::fft ? FFTW_FORWARD : FFTW_BACKWARD,
                FFTW_ESTIMATE | FFTW_UNALIGNED);
  std::shared_ptr<std::remove_pointer_t<decltype(made)>> const plan(made, destroy);
  return [plan](void const*, void const* operand, void* result) {
    execute(plan.get(), static_cast<Complex*>(const_cast<void*>(operand)),
            static_cast<Complex*>(result));
  };
}

Call fourier(RoutineShape const& call) {
  return call.type == Type::float32
             ? transform<fftwf_complex, fftwf_plan_many_dft, fftwf_execute_dft, fftwf_destroy_plan>(
                   call)
             : transform<fftw_complex, fftw_plan_many_dft, fftw_execute_dft, fftw_destroy_plan>(
                   call);
}
#else
Call fourier(RoutineShape const& /*call*/) {
  throw InputError("this build has no FFTW, which fft() needs: install libfftw3-dev, and rebuild");
}
#endif

#ifdef TALLY_HAS_LAPACKE
int solve_one(ops::Routine routine, Matrices const& matrices, double* a, int* pivots) {
  int const rows = matrices.rows, n = matrices.columns / 2;
  auto const column = [&](Index k) { return a + k * rows; };
  switch (routine) {
    case ops::Routine::solve:
      return LAPACKE_dgesv(LAPACK_COL_MAJOR, rows, matrices.columns - rows, a, rows, pivots,
                           column(rows), rows);
    case ops::Routine::cholesky: return LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', rows, a, rows);
    case ops::Routine::eigh:
      return LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', rows, a, rows, column(rows));
    default:
      return LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', rows, n, a, rows, column(2 * Index{n}), nullptr,
                            rows, column(n), rows);
  }
}

Call solver(Host const& space, std::string const& label, RoutineShape const& call) {
  Matrices const matrices(call.shape);
  auto const pivots = std::make_shared<std::vector<int>>(matrices.rows);
  return for_each_matrix(space, label, matrices, [=](double* matrix, int* status) {
    *status = solve_one(call.routine, matrices, matrix, pivots->data());
  });
}
#else
Call solver(Host const& /*space*/, std::string const& /*label*/, RoutineShape const& /*call*/) {
  throw InputError(
      "this build has no LAPACKE, which linalg needs: install liblapacke-dev, and rebuild");
}
#endif

}  // namespace

Call make_host_routine(Host const& space, std::string const& label, RoutineShape const& call) {
  switch (call.routine) {
    case ops::Routine::argsort:
      return (is_float(call.type) ? argsort<double> : argsort<Index>)(space, label, call.shape);
    case ops::Routine::fft:
    case ops::Routine::inverse_fft: return fourier(call);
    default: return solver(space, label, call);
  }
}

}  // namespace tally::engine
