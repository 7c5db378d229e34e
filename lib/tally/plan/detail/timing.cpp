#include <tally/plan/detail/timing.hpp>
namespace tally::plan::detail {
double seconds_to_run(Plan const& plan, Pass const& pass, int) { return pass.bytes / (plan.options.interpreted ? 2e9 : 1e10); }
double seconds_to_compile(Plan const&, int) { return 1; }
}
