// What can be refused before the loop, so that no run is lost at its end.

#include <tally/io/results.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/layout.hpp>
#include <tally/io/detail/replacement.hpp>
#include <tally/io/detail/text.hpp>

namespace tally::io {

using namespace detail;
namespace fs = std::filesystem;

std::optional<std::string> refuse_name(std::string const& name) {
  if (name.empty()) return "a result needs a name";
  auto const refuse = [&](std::string const& reason) {
    return printable(fmt::format("a result cannot be called {}: {}", excerpt(name), reason));
  };
  if (name == "iteration") return refuse("the output keeps the loop's index under that name");
  if (name.size() > longest_name) return refuse(fmt::format("the limit is {} bytes", longest_name));
  if (name.starts_with("_nc4_non_coord_")) return refuse("netCDF reserves that prefix");
  if (printable(name) != name) return refuse("it has a control character or is not UTF-8");
  for (char const c : name) {
    if (is_ascii(c) && !is_letter(c) && !is_digit(c) && c != '_')
      return refuse("a name has only letters, digits and underscores");
  }
  return {};
}

void check_output(fs::path const& path, std::span<fs::path const> inputs, bool force, Index bytes) {
  about("cannot write " + path.string(), [&] {
    std::error_code error;
    fs::file_status const status = fs::status(path, error);
    if (status.type() == fs::file_type::none) fail("{}", error.message());
    if (fs::is_directory(status)) fail("it is a directory");
    if (!path.has_filename()) fail("the output needs a file name");
    if (fs::exists(status)) {
      if (!fs::is_regular_file(status)) fail("it is not a regular file");
      for (fs::path const& input : inputs) {
        if (fs::equivalent(path, input, error))
          fail("it is an input of this run ({}); choose another name with -o", input.string());
      }
      if (!force && !is_output(path))
        fail("it exists and is not a tally output; pass --force to replace it");
    }
    Replacement(path).require_room(bytes);
  });
}

}  // namespace tally::io
