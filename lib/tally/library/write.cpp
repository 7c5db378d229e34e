#include <tally/library/write.hpp>

#include <tally/formulas/even_bins.hpp>
#include <tally/io/results.hpp>
#include <tally/library/detail/claim.hpp>

#include <numeric>

namespace tally {
namespace {

/// As a deck's histogram has it.
std::shared_ptr<io::Axis const> axis_of(BinRange const& range, Index count) {
  formulas::EvenBins<double> const even(range.low, range.high, static_cast<double>(count));
  std::vector<double> centres, bounds;
  for (Index k = 0; k < count; ++k) {
    double const low = even.edge(k), high = k + 1 < count ? even.edge(k + 1) : range.high;
    centres.push_back(low / 2 + high / 2);
    bounds.insert(bounds.end(), {low, high});
  }
  io::Array pairs = io::Array::of(bounds);
  pairs.shape = {count, 2};
  return std::make_shared<io::Axis>(io::Axis{"bin", io::Array::of(centres), std::move(pairs)});
}

io::Result record_of(HostColumn const& column, std::shared_ptr<io::Axis const> const& rows) {
  auto const* const first = static_cast<std::byte const*>(column.data);
  Index const bytes = element_count(column.shape) * size_of(column.type);
  io::Result record{
      column.name, {storage_of(column.type), column.shape, {first, first + bytes}}, {rows}, true};
  record.axes.resize(column.shape.size() - column.bins.size());
  for (BinRange const& range : column.bins)
    record.axes.push_back(axis_of(range, column.shape[record.axes.size()]));
  return record;
}

void write_here(std::filesystem::path const& path, HostHistory const& history) {
  detail::Claim const claim(path);
  std::error_code unreadable;  // Writing will then say why.
  if (exists(path, unreadable) && !(is_regular_file(path, unreadable) && io::is_output(path)))
    detail::refuse("write", path.string(), " exists and is not a tally output");

  std::vector<Index> iterations(history.rows);
  std::iota(iterations.begin(), iterations.end(), 0);
  auto const rows = std::make_shared<io::Axis>(io::Axis{"iteration", io::Array::of(iterations)});

  io::Results results{.status = "complete",
                      .tally_version = TALLY_VERSION,
                      .backend = history.backend,
                      .device = history.device,
                      .engine = "library",
                      .ranks = history.channel ? history.channel->size() : 1,
                      .writer = claim.signature()};
  for (HostColumn const& column : history.columns)
    results.results.push_back(record_of(column, rows));
  io::write_results(path, results);
}

}  // namespace

void write(std::filesystem::path const& path, HostHistory const& history) {
  detail::Channel* const channel = history.channel.get();
  auto const write_once = [&] {
    if (channel == nullptr || channel->rank() == 0) write_here(path, history);
  };
  // Rank 0 has all the results, so they can be saved even after a failure, or after MPI's end.
  if (channel == nullptr || !channel->is_open()) return write_once();
  bool is_one_path = false;
  try {
    is_one_path = channel->agree("write", detail::Digest().add_bytes(path.string()));
  } catch (std::runtime_error const&) {
    write_once();
    throw;
  }
  if (!is_one_path)
    detail::refuse("write", "the ranks write one file, but not all of them name ", path.string());
  channel->together("write", write_once);
}

}  // namespace tally
