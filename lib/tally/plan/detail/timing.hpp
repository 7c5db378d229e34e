#pragma once

#include <tally/plan/plan.hpp>

namespace tally::plan::detail {

/// Of one launch or, for a resident loop, of one iteration.
double seconds_to_run(Plan const& plan, Pass const& pass, int threads);
/// With an empty cache, from the first sweep's start to the last one's end.
double seconds_to_compile(Plan const& plan, int threads);

}  // namespace tally::plan::detail
