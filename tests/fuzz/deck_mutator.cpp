// Few changes to a deck's bytes get past its parser. These change whole words, which reaches the
// rest.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t capacity, unsigned seed);
// NOLINTEND(readability-identifier-naming)

namespace {

using Words = std::vector<std::string>;

Words split(char const* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Words const functions = split(R"(zeros ones full zeros_like full_like arange linspace array uniform
  normal where clip minimum sqrt abs sign isnan sum prod mean min max argmax nanargmin nanmax var
  nanstd any count_nonzero average norm dot running_sum running_var running_min bincount histogram
  histogram2d reshape ravel transpose roll stack concatenate unravel_index cumsum len int bool float32
  int32 int64 range enumerate zip frames load)");

/// `$` stands for the word that is replaced.
Words const values = split(R"(0 1 -1 2 3 7 -0.0 0.5 nan inf 1e308 True None ... () [] '' int32 bool
  2**24 2**31 2**47 2**62 9223372036854775807 (-9223372036854775807-1) zeros(0) ones((2,0)) arange(3)
  'poisson.mtx' -$ ~$ ($,) ($,$) [$,1] ($<1) ($@$) ($**2) ($//0) ($%3) ($<<63) ($*$) ($+1) $.T $.shape
  $.size $[0] $[-1] $[1:] $[::-1] $[::2] $[None] $[:,None] $[...,0] $[$] $[$>0] $,$ $,1 $,axis=0
  $,axis=-1 $,axis=(0,1) $,keepdims=True $,where=$>0 $,ddof=1 $,weights=$ $,length=3 $,dtype=int32
  $,3,(0,1))");

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void replace_word(std::string& deck, std::minstd_rand& random) {
  auto const one_of = [&](Words const& words) { return words[random() % words.size()]; };
  auto first = std::find_if(deck.begin() + random() % deck.size(), deck.end(), is_word);
  while (first != deck.begin() && is_word(first[-1])) --first;
  auto const last = std::find_if_not(first, deck.end(), is_word);
  std::string const pattern = last != deck.end() && *last == '(' ? one_of(functions)
                              : random() % 4 == 0                ? one_of(functions) + "($)"
                                                                 : one_of(values);
  std::string replacement;
  for (char const c : pattern)
    replacement += c == '$' ? std::string(first, last) : std::string(1, c);
  deck.replace(first, last, replacement);
}

}  // namespace

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  std::minstd_rand random(seed);
  if (size > 0 && random() % 8 != 0) {
    std::string deck(data, data + size);
    replace_word(deck, random);
    if (deck.size() <= capacity) return std::copy(deck.begin(), deck.end(), data) - data;
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
