#include <tally/compile/toolchain.hpp>

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

namespace tally::compile {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> command() {
  std::vector<std::string> words(this_build().command.begin(), this_build().command.end());
  std::erase(words, "");
  words[0] = compiler();
  return words;
}

/// Kernels are built for this very processor, and a home folder may be shared with others.
std::string describe_processor() {
  std::ifstream file("/proc/cpuinfo");
  std::string text;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (line.starts_with("model name") || line.starts_with("flags") || line.starts_with("Features"))
      text += line;
  }
  return text;
}

void write_file(fs::path const& path, std::string_view text) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream file(path);
  if (!(file << text).flush())
    throw CompileError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

/// As one word for the shell, whatever it holds.
std::string shell_word(std::string const& text) {
  return '\'' + boost::replace_all_copy(text, "'", R"('\'')") + '\'';
}

std::string first_error(fs::path const& log) {
  std::ifstream file(log);
  std::string last = "it printed nothing";
  for (std::string line; std::getline(file, line);) {
    if (line.find("error") != std::string::npos) return line;
    if (!line.empty()) last = line;
  }
  return last;
}

}  // namespace

std::string compiler() {
  char const* const chosen = std::getenv("TALLY_CXX");
  if (chosen == nullptr || *chosen == 0) return this_build().command[0];
  return std::strchr(chosen, '/') == nullptr ? chosen : fs::absolute(chosen).string();
}

std::string describe_toolchain() {
  std::string text =
      fmt::format("{}\n{}\n", this_build().kokkos, this_build().gpu ? "" : describe_processor());
  for (std::string const& word : command()) text += word + '\n';
  for (Header const& header : this_build().headers) text += header.text;
  return text;
}

fs::path build_library(std::string const& source, fs::path const& folder) {
  for (Header const& header : this_build().headers) write_file(folder / header.path, header.text);
  write_file(folder / "kernels.cpp", source);
  // Relative names keep the folder's own name away from compiler wrappers, which are shell scripts.
  std::string line = "cd " + shell_word(folder) + " && exec";
  for (std::string const& word : command()) line += ' ' + shell_word(word);
  line += " -I. kernels.cpp -o kernels.so >log 2>&1";
  // Unlike `system`, this leaves SIGINT to end the program.
  std::FILE* const child = ::popen(line.c_str(), "re");
  if (child == nullptr)
    throw CompileError(
        fmt::format("cannot start the compiler {}: {}", compiler(), std::strerror(errno)));
  if (::pclose(child) != 0)
    throw CompileError(
        fmt::format("the compiler {} failed: {}", compiler(), first_error(folder / "log")));
  return folder / "kernels.so";
}

}  // namespace tally::compile
