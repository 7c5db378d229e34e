// The routines on a GPU: CUB's sort, cuFFT and cuSOLVER. The last two take long to load, so that is
// left until a program needs them.

#include <tally/engine/shared_library.hpp>
#include <tally/engine/solvers.hpp>
#include <tally/engine/sort_keys.hpp>
#include <tally/error.hpp>

#include <cufft.h>
#include <cusolverDn.h>
#include <cub/device/device_radix_sort.cuh>

#include <bit>

#define TALLY_LOADED(library, major, function) \
  loaded<decltype(function)>("lib" library ".so." + std::to_string(major), #function)
#define TALLY_CUFFT(function) TALLY_LOADED("cufft", CUFFT_VER_MAJOR, function)
#define TALLY_CUSOLVER(function) TALLY_LOADED("cusolver", CUSOLVER_VER_MAJOR, function)

namespace tally::engine {
namespace {

using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
using Key = std::uint64_t;

/// A library's function, which throws in place of returning a status.
template <class Function>
auto loaded(std::string const& library, char const* name) {
  Function* function = nullptr;
  try {
    function = load_function<Function>(library, name);
  } catch (compile::CompileError const&) {
    throw InputError("this program needs " + library + ", which the loader cannot find");
  }
  return [function, name](auto... arguments) {
    if (int const status = function(arguments...); status != 0)
      throw RunError(std::string(name) + " has failed with status " + std::to_string(status));
  };
}

template <class T>
Kokkos::View<T*, Space> allocate(Space const& space, std::string const& label, Index count) {
  return Kokkos::View<T*, Space>(Kokkos::view_alloc(space, label, Kokkos::WithoutInitializing),
                                 count);
}

template <class T>
struct MakeKeys {
  T const* elements;
  Key *keys, *places;

  KOKKOS_FUNCTION void operator()(Index k) const { keys[k] = sort_key(elements[k]), places[k] = k; }
};

/// Of places in the whole array: their lines, or their places in those.
struct Divide {
  Key const* places;
  Key* parts;
  Key length;
  bool takes_lines;

  KOKKOS_FUNCTION void operator()(Index k) const {
    parts[k] = takes_lines ? places[k] / length : places[k] % length;
  }
};

/// Kokkos's sort allocates and waits, which a graph of launches cannot hold, and neither can CUB's
/// sort of segments. So all elements are sorted together, and then, stably, by their lines.
template <class T>
Call argsort(Space const& space, std::string const& label, Shape const& shape) {
  Index const count = element_count(shape), length = shape.back();
  auto const sort = [=](void* room, std::size_t& bytes, Key* keys, Key* from, Key* to, int bits) {
    if (cub::DeviceRadixSort::SortPairs(room, bytes, keys, keys + count, from, to, count, 0, bits,
                                        space.cuda_stream()) != cudaSuccess)
      throw RunError("CUB could not sort");
  };
  std::size_t needed = 0;
  sort(nullptr, needed, nullptr, nullptr, nullptr, 64);
  auto const room = allocate<char>(space, label, static_cast<Index>(needed));
  auto const words = allocate<Key>(space, label, 3 * count);
  return [=](void const*, void const* operand, void* result) {
    Key *const keys = words.data(), *const places = keys + 2 * count;
    auto* const order = static_cast<Key*>(result);
    backend::forbid_early_start();
    std::size_t bytes = needed;
    Range const all(space, 0, count);
    Kokkos::parallel_for(label, all, MakeKeys<T>{static_cast<T const*>(operand), keys, places});
    sort(room.data(), bytes, keys, places, order, 64);
    if (count == length) return;
    Kokkos::parallel_for(label, all, Divide{order, keys, Key(length), true});
    sort(room.data(), bytes, keys, order, places, std::bit_width(Key(count / length)));
    Kokkos::parallel_for(label, all, Divide{places, order, Key(length), false});
  };
}

Call fourier(Space const& space, RoutineShape const& call) {
  std::vector<int> extents(call.shape.end() - 1 - call.axes, call.shape.end() - 1);
  auto const size = static_cast<int>(element_count({extents.begin(), extents.end()}));
  bool const is_single = call.type == Type::float32;
  cufftHandle handle{};
  TALLY_CUFFT(cufftPlanMany)
  (&handle, call.axes, extents.data(), nullptr, 1, size, nullptr, 1, size,
   is_single ? CUFFT_C2C : CUFFT_Z2Z, static_cast<int>(element_count(call.shape) / 2 / size));
  std::shared_ptr<void> const owner(
      nullptr, [handle, destroy = TALLY_CUFFT(cufftDestroy)](void*) { destroy(handle); });
  TALLY_CUFFT(cufftSetStream)(handle, space.cuda_stream());
  int const direction = call.routine == ops::Routine::fft ? CUFFT_FORWARD : CUFFT_INVERSE;
  auto const queue = [&]<class Complex>(Complex, auto execute) -> Call {
    return [owner, handle, direction, execute](void const*, void const* operand, void* result) {
      backend::forbid_early_start();
      execute(handle, static_cast<Complex*>(const_cast<void*>(operand)),
              static_cast<Complex*>(result), direction);
    };
  };
  return is_single ? queue(cufftComplex{}, TALLY_CUFFT(cufftExecC2C))
                   : queue(cufftDoubleComplex{}, TALLY_CUFFT(cufftExecZ2Z));
}

Call solver(Space const& space, std::string const& label, RoutineShape const& call) {
  cusolverDnHandle_t handle = nullptr;
  TALLY_CUSOLVER(cusolverDnCreate)(&handle);
  std::shared_ptr<cusolverDnContext> const owner(handle, TALLY_CUSOLVER(cusolverDnDestroy));
  TALLY_CUSOLVER(cusolverDnSetStream)(handle, space.cuda_stream());

  Matrices const matrices(call.shape);
  int const rows = matrices.rows, n = matrices.columns / 2;
  auto const column = [rows](double* matrix, Index k) { return matrix + k * rows; };
  constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
  constexpr auto vectors = CUSOLVER_EIG_MODE_VECTOR;
  int size = 0;
  // `solve` takes the matrix, its workspace and its status.
  auto const with_room = [&](auto solve) {
    return for_each_matrix(space, label, matrices,
                           [owner, solve, room = allocate<double>(space, label, size)](
                               double* a, int* status) { solve(a, room.data(), status); });
  };
  switch (call.routine) {
    case ops::Routine::solve:
      TALLY_CUSOLVER(cusolverDnDgetrf_bufferSize)(handle, rows, rows, nullptr, rows, &size);
      return with_room(
          [=, pivots = allocate<int>(space, label, rows + 1),
           factor = TALLY_CUSOLVER(cusolverDnDgetrf),
           solve = TALLY_CUSOLVER(cusolverDnDgetrs)](double* a, double* room, int* status) {
            factor(handle, rows, rows, a, rows, room, pivots.data(), status);
            solve(handle, CUBLAS_OP_N, rows, matrices.columns - rows, a, rows, pivots.data(),
                  column(a, rows), rows, pivots.data() + rows);
          });
    case ops::Routine::cholesky:
      TALLY_CUSOLVER(cusolverDnDpotrf_bufferSize)(handle, lower, rows, nullptr, rows, &size);
      return with_room(
          [=, factor = TALLY_CUSOLVER(cusolverDnDpotrf)](double* a, double* room, int* status) {
            factor(handle, lower, rows, a, rows, room, size, status);
          });
    case ops::Routine::eigh:
      TALLY_CUSOLVER(cusolverDnDsyevd_bufferSize)
      (handle, vectors, lower, rows, nullptr, rows, nullptr, &size);
      return with_room(
          [=, solve = TALLY_CUSOLVER(cusolverDnDsyevd)](double* a, double* room, int* status) {
            solve(handle, vectors, lower, rows, a, rows, column(a, rows), room, size, status);
          });
    default:
      TALLY_CUSOLVER(cusolverDnDgesvd_bufferSize)(handle, rows, n, &size);
      return with_room(
          [=, solve = TALLY_CUSOLVER(cusolverDnDgesvd)](double* a, double* room, int* status) {
            solve(handle, 'O', 'S', rows, n, a, rows, column(a, 2 * n), nullptr, rows, column(a, n),
                  rows, room, size, nullptr, status);
          });
  }
}

}  // namespace

Call make_routine(void const* space, std::string const& label, RoutineShape const& call) {
  backend::select(instance(space));
  switch (call.routine) {
    case ops::Routine::argsort:
      return (is_float(call.type) ? argsort<double> : argsort<Index>)(instance(space), label,
                                                                      call.shape);
    case ops::Routine::fft:
    case ops::Routine::inverse_fft: return fourier(instance(space), call);
    default: return solver(instance(space), label, call);
  }
}

}  // namespace tally::engine
