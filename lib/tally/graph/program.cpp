#include <tally/graph/program.hpp>

#include <tally/deck/source.hpp>

namespace tally::graph {

Index Program::most_iterations(int loop) const {
  if (loop == no_loop) return 1;
  Index const count = loops[loop].count, times = most_iterations(loops[loop].parent);
  return times > 0 && count > endless / times ? endless : count * times;
}

Loop& Program::open_loop(Loop loop) {
  int const index = static_cast<int>(loops.size());
  loop.parent = owners.back();
  body_of(loop.parent).loops.push_back(index);
  owners.push_back(index);
  loop.body = {last_block(), last_block()};
  loop.counter = graph.add(Counter{last_block(), loop.count}, Type::int64, {});
  return loops.emplace_back(std::move(loop));
}

void Program::close_loop() {
  int const parent = loops[owners.back()].parent;
  owners.push_back(parent);
  body_of(parent).last = last_block();
}

std::string Program::diagnostic(int line, std::string_view message) const {
  std::size_t start = 0;
  for (int k = 1; k < line; ++k) start = text.find('\n', start) + 1;
  std::size_t const first = std::min(text.find_first_not_of(" \t", start), text.size());
  return deck::Source{path.string(), text}.diagnostic(
      {std::max(line, 1), static_cast<int>(first - start) + 1, static_cast<int>(first)}, message);
}

}  // namespace tally::graph
