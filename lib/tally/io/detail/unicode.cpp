// A text file's encoding shows in its byte-order mark, or else in its bytes. iconv converts it.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/unicode.hpp>

#include <iconv.h>

#include <algorithm>
#include <memory>

namespace tally::io::detail {
namespace {

using namespace std::string_view_literals;

struct Charset {
  char const* name;  ///< As iconv knows it.
  std::size_t unit;  ///< The bytes of an ASCII character.
};

constexpr Charset latin_1{"ISO-8859-1", 1};

Charset charset_of(std::string_view start) {
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv))
    return {"UTF-32", 4};
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return {"UTF-16", 2};
  // With no mark, UTF-16 shows by the zero byte in each ASCII character.
  std::size_t zeros[2] = {};
  for (std::size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0 ? 1 : 0;
  if (4 * std::max(zeros[0], zeros[1]) <= start.size()) return latin_1;
  return {zeros[0] > zeros[1] ? "UTF-16BE" : "UTF-16LE", 2};
}

/// A unit that is no character, such as half of a pair in a title, becomes U+FFFD.
std::string to_utf8(std::string bytes, Charset charset) {
  iconv_t opened = ::iconv_open("UTF-8", charset.name);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) fail("iconv cannot read {}", charset.name);
  std::unique_ptr<void, int (*)(iconv_t)> const converter(opened, ::iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data(), *to = text.data();
  std::size_t left = bytes.size(), room = text.size();
  while (::iconv(opened, &from, &left, &to, &room) != 0 && left >= charset.unit) {
    from += charset.unit;
    left -= charset.unit;
    to = Utf8::encode(0xFFFD, to);
    room -= Utf8::width(0xFFFD);
  }
  text.resize(to - text.data());
  return text;
}

bool is_utf8(std::string_view text) {
  while (int const bytes = first_character(text).bytes) text.remove_prefix(bytes);
  return text.empty();
}

void require_text(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    fail("it is not HDF5, netCDF, .npy, Matrix Market or a text table: it has zero bytes in it");
}

}  // namespace

std::string start_of_text(std::string const& start) {
  Charset const charset = charset_of(start);
  std::string text = charset.unit > 1 ? to_utf8(start, charset) : start;
  return text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string read_text(std::filesystem::path const& path) {
  // The start is enough to refuse a large binary file.
  std::string const start = read_unpacked(path, 4096);
  Charset const charset = charset_of(start);
  require_text(start_of_text(start));

  std::string text = read_unpacked(path);
  if (text.size() % charset.unit != 0) fail("the file is truncated: it ends inside a character");
  if (charset.unit > 1) text = to_utf8(std::move(text), charset);
  while (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (!is_utf8(text)) text = to_utf8(std::move(text), latin_1);
  if (text.ends_with('\x1a')) text.pop_back();  // DOS's end-of-file mark.
  require_text(text);
  return text;
}

}  // namespace tally::io::detail
