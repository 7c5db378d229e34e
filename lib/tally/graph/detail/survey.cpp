#include <tally/graph/detail/survey.hpp>

namespace tally::graph::detail {

void survey(std::span<deck::Source const> sources, std::function<void(Context&)> const& lower) {
  constexpr std::size_t most_attempts = 40;
  constexpr int most_nodes = 1'000'000;  // Over all the attempts.
  Refusals refusals;
  for (int nodes = 0; refusals.statements.size() < most_attempts && nodes < most_nodes;) {
    Program program;
    Context context(program, sources);
    context.refusals = &refusals;
    try {
      lower(context);
      if (refusals.statements.empty()) return;
      break;
    } catch (DeckError const&) {
      throw;
    } catch (InputError const& error) {
      std::string const message = context.diagnostic(error.what());
      auto const* const raised = dynamic_cast<Raised const*>(&error);
      if (raised != nullptr && !raised->exception.empty() && !context.is_deck &&
          refusals.statements.empty())
        throw CheckError(message, raised->exception);
      if (*error.what() != '\0') refusals.messages.emplace(Place{context.place().at}, message);
      if (context.statement == nullptr || context.is_spent() ||
          !refusals.statements.insert(context.statement).second)
        break;
    }
    nodes += program.graph.size();
  }
  std::string all;
  for (auto const& entry : refusals.messages) all += (all.empty() ? "" : "\n") + entry.second;
  throw DeckError(all);
}

}  // namespace tally::graph::detail
