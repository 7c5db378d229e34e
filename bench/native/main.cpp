// The CUB and stock Kokkos peers, as a worker: see harness/workers.py for the replies. A request is
//   PEER KIND DTYPE ROWS COLUMNS AXIS BLOCK STRIDE FILE

#include "reducers.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

namespace tally::bench {
namespace {

constexpr double window_seconds = 0.03;
[[maybe_unused]] constexpr Index launch_bound_elements = 1 << 22;

struct Request {
  std::string peer, kind, dtype, file;
  Index rows = 0, columns = 0, axis = 0, block = 0, stride = 0;

  Index count() const { return rows * columns; }
};

template <class Real>
using Array = Kokkos::View<Real*, Space::memory_space>;

/// The same rule as in peers/worker.py.
double seconds_a_call(Space const& space, std::function<void()> const& call) {
  auto const time = [&](int repeats) {
    auto const start = std::chrono::steady_clock::now();
    for (int k = 0; k < repeats; ++k) call();
    space.fence();
    std::chrono::duration<double> const taken = std::chrono::steady_clock::now() - start;
    return taken.count() / repeats;
  };
  double const once = time(1);
  if (once > 3 * window_seconds) return once;
  int const repeats = static_cast<int>(std::ceil(window_seconds / once));
  return std::min({once, time(repeats), time(repeats)});
}

template <class Real>
class Peer {
 public:
  explicit Peer(Space const& space) : space_(space) {}

  void answer(Request const& request) {
    request_ = request;
    load();
    x_ = Array<Real>("tally::bench::x", request.count());
    history_ = Array<Real>("tally::bench::history", request.block * twenty);
    out_ = {};
    if (request.kind == "copy") return time_copy();
    if (request.peer == "kokkos") return time_reduction("parallel_reduce", StockKokkos{space_});
#ifdef TALLY_BENCH_CUB
    Cub const cub(space_);
    if (request.kind == "means") return time_means(cub);
    time_reduction("transform iterator", cub);
    if (request.kind == "sum") {
      time("pointer", [&](int i) {
        cub.reduce(x_.data(), request.count(), Real(i) * request.count(), history_.data() + i);
      });
    }
#else
    throw std::runtime_error("this build has no CUB");
#endif
  }

 private:
  auto first_elements(Index count) const { return Kokkos::subview(input_, std::pair(0, count)); }

  /// Jobs that follow one another often read the same file, so the last one stays on the device.
  void load() {
    if (request_.file == loaded_ && std::ssize(input_) >= request_.count()) return;
    loaded_.clear();
    input_ = Array<Real>("tally::bench::input", request_.count());
    auto const host = Kokkos::create_mirror_view(input_);
    auto const bytes = static_cast<std::streamsize>(host.size() * sizeof(Real));
    std::ifstream file(request_.file, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(host.data()), bytes)) {
      throw std::runtime_error("cannot read the input");
    }
    Kokkos::deep_copy(input_, host);
    loaded_ = request_.file;
  }

  void time_copy() {
    time("deep_copy",
         [&](int) { Kokkos::deep_copy(space_, x_, first_elements(request_.count())); });
  }

  template <class Reducer>
  void time_reduction(std::string const& form, Reducer const& reducer) {
    Index const count = request_.count();
    Real* const x = x_.data();
    Real* const history = history_.data();
    if (request_.kind == "sum") {
      time(form, [&](int i) { reducer.sum(count, Shifted<Real>{x, Real(i), 1}, history + i); });
    } else if (request_.kind == "logistic") {
      time(form, [&](int i) { reducer.sum(count, Logistic<Real>{x}, history + i); });
    } else if (request_.kind == "feedback") {
      time(form, [&](int i) {
        Real const* const earlier = history + (i + request_.block - 1) % request_.block;
        reducer.sum(count, Feedback<Real>{x, earlier, Real(1) / count}, history + i);
      });
    } else if (request_.kind == "twenty") {
      time(form, [&](int i) {
        Twenty<Real> body{x, {}};
        for (int d = 0; d < twenty; ++d) body.centres.each[d] = Real(0.001 * i + 0.05 * d);
        reducer.sum(count, body, reinterpret_cast<Sums<Real>*>(history) + i);
      });
    }
  }

#ifdef TALLY_BENCH_CUB
  /// CUB has nothing for a few long columns, and then no form is reported.
  void time_means(Cub const& cub) {
    bool const along_rows = request_.axis == 1;
    Index const results = along_rows ? request_.rows : request_.columns;
    Index const length = request_.count() / results;
    out_ = Array<Real>("tally::bench::out", results);
    auto const term = [&](int i) {
      return Shifted<Real>{x_.data(), Real(i % 4), Real(1) / length};
    };
    if (results == 1) {
      return time("transform iterator", [&](int i) { cub.sum(length, term(i), out_.data()); });
    }
    if (along_rows && length >= 100) {
      time("segmented", [&](int i) { cub.sum_rows(results, length, term(i), out_.data()); });
    }
    if (length <= 128) {
      time("a thread each", [&](int i) {
        cub.for_each(results, SerialMean<Real>{term(i), out_.data(), length,
                                               along_rows ? length : 1, along_rows ? 1 : results});
      });
    }
  }
#endif

  void reset() {
    Kokkos::deep_copy(x_, first_elements(request_.count()));
    if (request_.kind != "feedback") return;
    // The history is a ring, whose last row stands before its first.
    StockKokkos{space_}.sum(request_.count(),
                            Shifted<Real>{x_.data(), 0, Real(1) / request_.count()},
                            history_.data() + request_.block - 1);
  }

  void time(std::string const& form, std::function<void(int)> const& iteration) {
    auto const block = [&] {
      for (int i = 0; i < request_.block; ++i) iteration(i);
    };
    report(form, block);
#ifdef TALLY_BENCH_CUB
    if (request_.count() <= launch_bound_elements) report(form + ", graph", capture(space_, block));
#endif
  }

  void report(std::string const& form, std::function<void()> const& block) {
    reset();
    block();
    space_.fence();
    std::ostringstream reply;
    reply.precision(17);
    reply << R"({"form": ")" << form << R"(", "history": )" << sample(history_, 1) << R"(, "out": )"
          << sample(out_, request_.stride) << R"(, "seconds": )";
    reply << seconds_a_call(space_, block) / request_.block << '}';
    std::cout << reply.str() << std::endl;
  }

  static std::string sample(Array<Real> const& array, Index stride) {
    constexpr Index most = 8 * twenty;
    std::ostringstream text;
    text.precision(17);
    for (Index k = 0; k < std::ssize(array) && k / stride < most; k += stride) {
      Real value = 0;
      Kokkos::deep_copy(value, Kokkos::subview(array, k));
      text << (k == 0 ? "" : ", ");
      if (std::isfinite(value)) {
        text << value;
      } else {
        text << "NaN";
      }
    }
    return '[' + text.str() + ']';
  }

  Space space_;
  Request request_;
  std::string loaded_;
  Array<Real> input_, x_, history_, out_;
};

void serve(Space const& space) {
  Peer<float> narrow(space);
  Peer<double> wide(space);
  Request request;
  while (std::cin >> request.peer >> request.kind >> request.dtype >> request.rows >>
             request.columns >> request.axis >> request.block >> request.stride >> std::ws &&
         std::getline(std::cin, request.file)) {
    if (request.dtype == "float64") {
      wide.answer(request);
    } else {
      narrow.answer(request);
    }
    std::cout << "{}" << std::endl;
  }
}

}  // namespace
}  // namespace tally::bench

// After a failure the device's state is unknown, so the process ends and the harness starts
// another.
int main(int count, char** words) try {
  Kokkos::ScopeGuard const kokkos(count, words);
#ifdef TALLY_BENCH_CUB
  // The default stream cannot be captured.
  cudaStream_t stream = nullptr;
  tally::bench::check(cudaStreamCreate(&stream));
  tally::bench::serve(Kokkos::Cuda(stream));
#else
  tally::bench::serve({});
#endif
} catch (std::exception const& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
