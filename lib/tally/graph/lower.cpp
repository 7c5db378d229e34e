#include <tally/graph/program.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/quantities.hpp>
#include <tally/graph/detail/statements/statements.hpp>
#include <tally/graph/detail/stepped/stepped.hpp>
#include <tally/graph/detail/survey.hpp>
#include <tally/unicode.hpp>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace tally::graph {

namespace {

/// A deck is not run again if a list outgrows its room, so it starts with more.
constexpr Index deck_room = 16;

Program lower_once(std::string text, std::filesystem::path const& path, Overrides const& overrides,
                   Externals const* externals) {
  deck::Source source{path.string(), std::move(text)};
  deck::Imports imports;
  deck::Block const deck = deck::parse(source, &imports);
  detail::check_overrides(deck, overrides);

  Program program;
  detail::survey({&source, 1}, [&](detail::Context& context) {
    context.program.path = path;
    context.externals = externals;
    context.imports = imports;
    context.room = deck_room;
    detail::Statements(context, deck, overrides).lower(deck);
    if (!context.refusals->statements.empty()) return;
    if (externals != nullptr && !context.program.is_stepped())
      detail::refuse("a Monitor's deck needs a last loop that reads 'for i in steps():'");
    for (std::string& warning : detail::finish_warnings(context))
      context.program.warnings.push_back(std::move(warning));
    detail::describe_outputs(context);
    program = std::move(context.program);
  });
  program.text = std::move(source.text);
  if (program.is_stepped()) {
    detail::warn_of_ghost_rows(program);
    detail::hold_loaded_values(program);
  }
  return program;
}

}  // namespace

Program lower(std::string text, std::filesystem::path const& path, Overrides const& overrides,
              Externals const* externals) {
  Program program = lower_once(std::move(text), path, overrides, externals);
  if (auto const roomier =
          externals != nullptr ? detail::with_more_room(program, *externals) : std::nullopt)
    detail::require_same_state(program, lower_once(program.text, path, overrides, &*roomier));
  return program;
}

Program lower_file(std::filesystem::path const& path, Overrides const& overrides,
                   Externals const* externals) {
  auto const close = [](std::FILE* file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> const file(std::fopen(path.c_str(), "rb"), close);
  // One byte past the limit is enough to refuse a deck, however large the file.
  std::string text(deck::max_bytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    char const* const cause = std::strerror(errno);
    detail::refuse("cannot read the deck '{}': {}", printable(path.string()), cause);
  }
  text.shrink_to_fit();
  return lower(std::move(text), path, overrides, externals);
}

}  // namespace tally::graph
