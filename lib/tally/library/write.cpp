#include <tally/library/write.hpp>

#include <tally/io/results.hpp>

#include <numeric>

namespace tally {

void write(std::filesystem::path const& path, HostHistory const& history) {
  std::error_code unreadable;  // Writing will then say why.
  if (exists(path, unreadable) && !(is_regular_file(path, unreadable) && io::is_output(path)))
    detail::refuse("write", path.string(), " exists and is not a tally output");

  std::vector<Index> iterations(history.rows);
  std::iota(iterations.begin(), iterations.end(), 0);
  auto const axis = std::make_shared<io::Axis>(io::Axis{"iteration", io::Array::of(iterations)});

  io::Results results{.status = "complete",
                      .tally_version = TALLY_VERSION,
                      .backend = history.backend,
                      .device = "unknown",
                      .engine = "library"};
  for (HostColumn const& column : history.columns) {
    auto const* const first = static_cast<std::byte const*>(column.data);
    Index const bytes = element_count(column.shape) * size_of(column.type);
    io::Result& result = results.results.emplace_back(
        io::Result{column.name,
                   {storage_of(column.type), column.shape, {first, first + bytes}},
                   {axis},
                   true});
    result.axes.resize(column.shape.size());
  }
  io::write_results(path, results);
}

}  // namespace tally
