#include <tally/io/detail/json.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

namespace tally::io::detail {
namespace {

/// Removes and returns the text before the first `stop` outside strings, and drops the `stop`.
std::string_view take_until(std::string_view& text, char stop) {
  std::size_t end = 0;
  for (bool in_string = false; end < text.size() && (in_string || text[end] != stop); ++end) {
    if (text[end] == '"') in_string = !in_string;
    if (text[end] == '\\') ++end;
  }
  std::string_view const taken = trim(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return taken;
}

std::string_view inside(std::string_view text, char open, char close) {
  if (text.size() < 2 || text.front() != open || text.back() != close)
    fail("its parameters are not a JSON object");
  return text.substr(1, text.size() - 2);
}

}  // namespace

// The names are identifiers, so they need no escapes.
std::string to_json(Members const& members) {
  std::string text;
  for (auto const& [name, value] : members)
    text += fmt::format(R"({}"{}": {})", text.empty() ? "" : ", ", name, value);
  return '{' + text + '}';
}

Members from_json(std::string_view text) {
  Members members;
  for (text = trim(inside(trim(text), '{', '}')); !text.empty();) {
    std::string_view const name = inside(take_until(text, ':'), '"', '"');
    members.emplace_back(name, take_until(text, ','));
  }
  return members;
}

}  // namespace tally::io::detail
