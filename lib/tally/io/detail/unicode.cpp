#include <tally/io/detail/unicode.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/unicode.hpp>

#include <algorithm>

namespace tally::io::detail {
namespace {

using namespace std::string_view_literals;

struct CodeUnit {
  std::size_t size = 1;
  bool is_big_endian = false;
};

CodeUnit code_unit_of(std::string_view start) {
  if (start.starts_with("\xff\xfe\0\0"sv)) return {4, false};
  if (start.starts_with("\0\0\xfe\xff"sv)) return {4, true};
  if (start.starts_with("\xff\xfe")) return {2, false};
  if (start.starts_with("\xfe\xff")) return {2, true};
  // With no mark, UTF-16 shows by the zero byte in each ASCII character.
  std::size_t zeros[2] = {};
  for (std::size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0 ? 1 : 0;
  if (4 * std::max(zeros[0], zeros[1]) > start.size()) return {2, zeros[0] > zeros[1]};
  return {};
}

void append_utf8(std::string& text, std::uint32_t code) {
  int const trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[trailing] | code >> (6 * trailing));
  for (int i = trailing; i-- > 0;) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

/// One-byte units are Latin-1.
std::string to_utf8(std::string_view bytes, CodeUnit unit) {
  auto const code_at = [&](std::size_t offset) {
    std::uint32_t code = 0;
    for (std::size_t i = 0; i < unit.size; ++i) {
      std::size_t const byte = unit.is_big_endian ? i : unit.size - 1 - i;
      code = code << 8 | static_cast<unsigned char>(bytes[offset + byte]);
    }
    return code;
  };
  std::string text;
  for (std::size_t i = 0; i + unit.size <= bytes.size(); i += unit.size) {
    std::uint32_t code = code_at(i);
    if (unit.size == 2 && code >> 10 == 0x36 && i + 4 <= bytes.size() &&
        code_at(i + 2) >> 10 == 0x37) {
      i += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (code_at(i) & 0x3ff));
    }
    append_utf8(text, code > 0x10ffff ? 0xfffd : code);
  }
  return text;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    std::size_t const length = first_character(text).bytes;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

void require_text(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    fail("it is not HDF5, netCDF, .npy, Matrix Market or a text table: it has zero bytes in it");
}

}  // namespace

std::string read_text(std::filesystem::path const& path) {
  File const file(path);
  // The start is enough to refuse a large binary file.
  std::string const start = file.text(0, 4096);
  CodeUnit const unit = code_unit_of(start);
  require_text(to_utf8(start, unit));

  std::string text = file.text(0, file.size());
  if (text.size() % unit.size != 0) fail("the file is truncated: it ends inside a character");
  if (unit.size > 1) text = to_utf8(text, unit);
  while (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (unit.size == 1 && !is_utf8(text)) text = to_utf8(text, unit);
  if (text.ends_with('\x1a')) text.pop_back();  // DOS's end-of-file mark.
  require_text(text);
  return text;
}

}  // namespace tally::io::detail
