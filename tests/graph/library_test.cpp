#include <tally/graph/detail/library.hpp>

#include <gtest/gtest.h>

namespace {

using tally::deck::Statement;
namespace detail = tally::graph::detail;

TEST(Library, EachDefinitionParsesAsInItsWholeFile) {
  auto const size_of = [](Statement const& definition) {
    int expressions = 0;
    tally::deck::walk_expressions(definition, [&](auto const&) { ++expressions; });
    return expressions;
  };
  std::multiset<std::pair<std::string, int>> whole, apart;
  for (detail::LibraryFile const& file : detail::library_files()) {
    for (Statement const& own :
         tally::deck::parse({file.name, file.text, tally::deck::library_source})) {
      if (own.kind == Statement::Kind::definition) whole.emplace(own.text, size_of(own));
    }
  }
  std::set<Statement const*> definitions;
  for (auto const& entry : detail::library()) definitions.insert(&entry.second.definition());
  for (Statement const* own : definitions) apart.emplace(own->text, size_of(*own));
  EXPECT_EQ(apart, whole);
}

}  // namespace
