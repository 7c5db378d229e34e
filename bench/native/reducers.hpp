#pragma once
// The two libraries behind one call: sum a body over [0, count) into device memory, without
// waiting.

#include "bodies.hpp"

#ifdef TALLY_BENCH_CUB
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_for.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#endif

#include <functional>
#include <memory>
#include <stdexcept>

namespace tally::bench {

using Space = Kokkos::DefaultExecutionSpace;

template <class Body>
struct Accumulate {
  Body body;

  KOKKOS_FUNCTION void operator()(Index k, typename Body::Value& total) const { total += body(k); }
};

struct StockKokkos {
  Space space;

  template <class Body>
  void sum(Index count, Body body, typename Body::Value* total) const {
    Kokkos::View<typename Body::Value, Space::memory_space> const result(total);
    Kokkos::parallel_reduce("tally::bench::sum", Kokkos::RangePolicy<Space>(space, 0, count),
                            Accumulate<Body>{body}, result);
  }
};

#ifdef TALLY_BENCH_CUB

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Returns what replays the launches that `queue` makes.
inline std::function<void()> capture(Space const& space, std::function<void()> const& queue) {
  cudaStream_t const stream = space.cuda_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  queue();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  check(cudaGraphDestroy(graph));
  std::shared_ptr<CUgraphExec_st> const owner(executable, cudaGraphExecDestroy);
  return [owner, stream] { check(cudaGraphLaunch(owner.get(), stream)); };
}

struct RowStart {
  Index columns;

  KOKKOS_FUNCTION Index operator()(Index row) const { return row * columns; }
};

class Cub {
 public:
  explicit Cub(Space const& space)
      : stream_(space.cuda_stream()), scratch_("tally::bench::scratch", scratch_bytes) {}

  template <class Body>
  void sum(Index count, Body body, typename Body::Value* total) const {
    reduce(over(body), count, typename Body::Value{}, total);
  }

  /// CUB vectorises its loads only when `terms` is a plain pointer.
  template <class Terms, class Value>
  void reduce(Terms terms, Index count, Value start, Value* total) const {
    std::size_t bytes = scratch_bytes;
    check(cub::DeviceReduce::Reduce(scratch_.data(), bytes, terms, total, count,
                                    cuda::std::plus<>{}, start, stream_));
  }

  template <class Real>
  void sum_rows(Index rows, Index columns, Shifted<Real> body, Real* totals) const {
    std::size_t bytes = scratch_bytes;
    auto const starts = over(RowStart{columns});
    check(cub::DeviceSegmentedReduce::Sum(scratch_.data(), bytes, over(body), totals, rows, starts,
                                          starts + 1, stream_));
  }

  template <class Body>
  void for_each(Index count, Body body) const {
    check(cub::DeviceFor::Bulk(count, body, stream_));
  }

 private:
  /// Far more than any of these calls needs. CUB returns an error if it is too little.
  static constexpr std::size_t scratch_bytes = 16 << 20;

  template <class Body>
  static auto over(Body body) {
    return thrust::make_transform_iterator(thrust::counting_iterator<Index>(0), body);
  }

  cudaStream_t stream_;
  Kokkos::View<char*, Space::memory_space> scratch_;
};

#endif

}  // namespace tally::bench
