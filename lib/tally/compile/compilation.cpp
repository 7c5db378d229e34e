#include <tally/compile/compilation.hpp>

#include <tally/compile/source.hpp>

#include <algorithm>

namespace tally::compile {

Compilation::Compilation(plan::Plan const& plan) {
  Bodies const bodies = print_bodies(plan);
  body_of_pass_ = bodies.of_pass;
  sweeps_ = static_cast<int>(bodies.texts.size());
  // Kokkos's headers take longer to read than all the sweeps to compile, so they are read once.
  if (toolchain_.route() == Route::kokkos) sweeps_in_unit_ = sweeps_;
  for (int first = 0; first < sweeps_; first += sweeps_in_unit_)
    units_.push_back({print_unit(std::span(bodies.texts).subspan(first, sweeps_in_unit_))});
  for (Unit& unit : units_) {
    unit.file = cache_.find(unit.source).value_or("");
    if (unit.file.empty()) queue_.push_back(&unit);
  }
  missing_ = static_cast<int>(queue_.size()) * sweeps_in_unit_;
  if (queue_.empty()) return;

  // The longest go first, so that the cores finish together.
  std::ranges::sort(queue_, std::greater{}, [](Unit const* unit) { return unit->source.size(); });
  try {
    std::filesystem::path const& workshop = cache_.open_workshop();
    toolchain_.furnish(workshop);
    while (std::ssize(workers_) < std::min<Index>(usable_cores(), std::ssize(queue_)))
      workers_.emplace_back([this, &workshop] { work(workshop); });
  } catch (CompileError const&) {
    failure_ = std::current_exception();
  }
}

Compilation::~Compilation() { stop_.request_stop(); }

void Compilation::work(std::filesystem::path const& workshop) {
  try {
    for (std::size_t k = taken_++; k < queue_.size() && !stop_.stop_requested(); k = taken_++) {
      auto& [source, file] = *queue_[k];
      file = cache_.keep(
          toolchain_.compile(source, workshop / std::to_string(k), stop_.get_token()), source);
    }
  } catch (...) {
    // The first failure stops the other compilers, whose own are then beside the point.
    if (stop_.request_stop()) failure_ = std::current_exception();
  }
}

void Compilation::wait() {
  workers_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

EntryPoint Compilation::entry_point_of(int pass) const {
  int const body = body_of_pass_[pass];
  return {toolchain_.route(), units_[body / sweeps_in_unit_].file,
          entry_point(body % sweeps_in_unit_)};
}

}  // namespace tally::compile
