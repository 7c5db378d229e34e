#pragma once

// What every fuzzer asks: any bytes are either accepted, or refused by an InputError that is safe
// to print. A crash, a sanitizer's report, any other exception or a broken `require` is a finding.

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace tally::fuzz {

inline void require(bool holds, char const* claim) {
  if (holds) return;
  std::fprintf(stderr, "It should hold that %s\n", claim);
  std::abort();
}

/// Whether `f` ran without being refused.
template <class F>
bool accepts(F const& f) {
  try {
    f();
    return true;
  } catch (InputError const& error) {
    for (std::string_view text = error.what(); !text.empty();) {
      Character const character = first_character(text);
      require(character.is_printable() || character.code == '\n', "a message is printable");
      text.remove_prefix(character.bytes);
    }
    return false;
  }
}

/// Each fuzzer defines it.
void try_input(std::string_view bytes);

}  // namespace tally::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(std::uint8_t const* data, std::size_t size) {
  tally::fuzz::try_input({reinterpret_cast<char const*>(data), size});
  return 0;
}
