#include <tally/io/json.hpp>

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <nlohmann/json.hpp>

#include <regex>

namespace tally::io {

using Json = nlohmann::ordered_json;

std::string scalar_to_json(ops::Scalar value) {
  auto const real = value.as<double>();
  if (!std::isfinite(real)) return std::isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity";
  return visit(value.type, [&](auto type) { return Json(value.as<decltype(type)>()).dump(); });
}

std::string text_to_json(std::string_view text) {
  std::string valid;
  for (; !text.empty(); text.remove_prefix(std::max(first_character(text).bytes, 1)))
    Utf8::encode(first_character(text).code, std::back_inserter(valid));
  return Json(valid).dump();
}

std::vector<std::pair<std::string, std::string>> members_of_json(std::string const& text) {
  // Python's spellings pass the parser as `{"bare": "NaN"}`. The quote that they follow ends a
  // name, since one that starts a string follows a space, and one within a string a backslash.
  std::regex const bare(R"(([^ \\]": ?)(NaN|-?Infinity))");
  std::vector<std::pair<std::string, std::string>> members;
  try {
    Json const object = Json::parse(std::regex_replace(text, bare, R"($1{"bare": "$2"})"));
    for (auto const& [name, value] : object.get_ref<Json::object_t const&>())
      members.emplace_back(
          name, value.is_primitive() ? value.dump() : value.at("bare").get<std::string>());
  } catch (Json::exception const&) {
    throw InputError("its parameters are not a JSON object of numbers, bools and strings");
  }
  return members;
}

}  // namespace tally::io
