// What `tally check` does: parse, lower and plan.

#include "fuzz.hpp"

#include <tally/deck/syntax.hpp>
#include <tally/plan/plan.hpp>

namespace tally::fuzz {
namespace {

/// With no slash in any string, a deck can name only the files beside it.
bool stays_in_its_folder(deck::Block const& block) {
  bool stays = true;
  auto const inspect = [&](deck::Expression const& part) {
    if (part.kind == deck::Expression::Kind::string && part.text.find('/') != std::string::npos)
      stays = false;
  };
  deck::walk(block, [&](deck::Statement const& statement) {
    deck::walk(statement.value, inspect);
    for (deck::Expression const& target : statement.targets) deck::walk(target, inspect);
  });
  return stays;
}

}  // namespace

void try_input(std::string_view bytes) {
  accepts([&] {
    std::string const text(bytes);
    if (!stays_in_its_folder(deck::parse({"deck", text}))) return;
    plan::Options const options{
        .machine = bytes.size() % 2 == 0 ? plan::cpu_machine : plan::gpu_machine,
        .interpreted = bytes.size() % 4 < 2};
    plan::make_plan(graph::lower(text, TALLY_INPUTS "/deck"), options);
  });
}

}  // namespace tally::fuzz
