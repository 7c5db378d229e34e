#pragma once

#include <tally/graph/reducer.hpp>
#include <tally/kernels/reducers.hpp>

namespace tally::engine {

/// Calls `f` with the kernels' reducer of that name.
template <class F>
TALLY_INLINE void visit_reducer(graph::Reducer reducer, Type type, F&& f) {
  if (reducer == graph::Reducer::deviations) return f(kernels::Deviations{});
  if (reducer == graph::Reducer::binned_sum) return f(kernels::BinnedSum{});
  visit(type, [&]<class T>(T) TALLY_INLINED {
    switch (reducer) {
      case graph::Reducer::sum: return f(kernels::Sum<T>{});
      case graph::Reducer::product: return f(kernels::Product<T>{});
      case graph::Reducer::minimum: return f(kernels::Extreme<T, false>{});
      case graph::Reducer::maximum: return f(kernels::Extreme<T, true>{});
      case graph::Reducer::argmin: return f(kernels::Locate<T, false>{});
      default: return f(kernels::Locate<T, true>{});
    }
  });
}

}  // namespace tally::engine
