#include <tally/graph/program.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/parameters.hpp>
#include <tally/graph/detail/statements.hpp>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace tally::graph {

Program lower(std::string text, std::filesystem::path const& path, Overrides const& overrides) {
  deck::Source source{path.string(), std::move(text)};
  deck::Block const deck = deck::parse(source);
  detail::check_overrides(deck, overrides);

  Program program;
  program.path = path;
  detail::Context context(program, source);
  try {
    detail::Statements(context, deck, overrides).lower(deck);
  } catch (DeckError const&) {
    throw;
  } catch (InputError const& error) {
    throw DeckError(context.diagnostic(error.what()));
  }
  program.text = std::move(source.text);
  return program;
}

Program lower_file(std::filesystem::path const& path, Overrides const& overrides) {
  auto const close = [](std::FILE* file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> const file(std::fopen(path.c_str(), "rb"), close);
  // One byte past the limit is enough to refuse a deck, however large the file.
  std::string text(deck::max_bytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    char const* const cause = std::strerror(errno);
    detail::refuse("cannot read the deck '{}': {}", deck::printable(path.string()), cause);
  }
  text.shrink_to_fit();
  return lower(std::move(text), path, overrides);
}

}  // namespace tally::graph
