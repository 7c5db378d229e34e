#include <tally/io/detail/elements.hpp>

#include <tally/io/detail/workers.hpp>

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <bit>

namespace tally::io::detail {
namespace {

constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

template <class Word>
void swap_bytes(std::byte* data, Index count) {
  for (Index i = 0; i < count; ++i, data += sizeof(Word)) {
    Word word;
    std::memcpy(&word, data, sizeof word);
    boost::endian::endian_reverse_inplace(word);
    std::memcpy(data, &word, sizeof word);
  }
}

/// One axis of a copy; strides are in bytes.
struct Step {
  Index extent, from, to;
};

template <Index Bytes>
void copy_runs(Step step, std::byte const* from, std::byte* to) {
  for (Index i = 0; i < step.extent; ++i)
    std::memcpy(to + i * step.to, from + i * step.from, Bytes);
}

void copy_steps(Step const* step, Step const* end, Index run, std::byte const* from,
                std::byte* to) {
  if (step == end) {
    std::memcpy(to, from, run);
    return;
  }
  switch (step + 1 == end ? run : 0) {
    case 1: return copy_runs<1>(*step, from, to);
    case 2: return copy_runs<2>(*step, from, to);
    case 4: return copy_runs<4>(*step, from, to);
    case 8: return copy_runs<8>(*step, from, to);
    default:
      for (Index i = 0; i < step->extent; ++i)
        copy_steps(step + 1, end, run, from + i * step->from, to + i * step->to);
  }
}

}  // namespace

std::optional<StoredType> StoredType::of(char kind, Index size, bool is_big_endian) {
  constexpr std::pair<char, Storage> rows[] = {
      {'b', Storage::boolean}, {'i', Storage::int8},    {'i', Storage::int16},
      {'i', Storage::int32},   {'i', Storage::int64},   {'u', Storage::uint8},
      {'u', Storage::uint16},  {'u', Storage::uint32},  {'u', Storage::int64},
      {'f', Storage::float16}, {'f', Storage::float32}, {'f', Storage::float64}};
  for (auto const& [letter, storage] : rows)
    if (letter == kind && size_of(storage) == size)
      return StoredType{storage, size > 1 && is_big_endian != host_is_big_endian,
                        kind == 'u' && size == 8};
  return {};
}

std::string StoredType::name() const {
  bool const is_big_endian = size() > 1 && is_swapped != host_is_big_endian;
  return std::string(is_big_endian ? "big-endian " : "") +
         (is_uint64 ? "uint64" : name_of(storage));
}

void make_native(StoredType type, std::byte* data, Index count) {
  if (type.storage == Storage::boolean) {
    for (Index i = 0; i < count; ++i) data[i] = static_cast<std::byte>(data[i] != std::byte{0});
  }
  switch (type.is_swapped ? type.size() : 0) {
    case 2: swap_bytes<std::uint16_t>(data, count); break;
    case 4: swap_bytes<std::uint32_t>(data, count); break;
    case 8: swap_bytes<std::uint64_t>(data, count); break;
    default: break;
  }
}

void copy_block(Shape const& extent, Index element_size, std::byte const* from,
                Shape const& from_strides, std::byte* to, Shape const& to_strides) {
  Step steps[max_rank + 1];
  Step* end = steps;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] == 0) return;
    if (extent[axis] > 1)
      *end++ = {extent[axis], from_strides[axis] * element_size, to_strides[axis] * element_size};
  }
  Index run = element_size;
  while (end != steps && end[-1].from == run && end[-1].to == run) run *= (--end)->extent;
  copy_steps(steps, end, run, from, to);
}

void copy_block_in_parallel(Shape const& extent, Index element_size, std::byte const* from,
                            Shape const& from_strides, std::byte* to, Shape const& to_strides) {
  Index const count = element_count(extent);
  if (count <= 1) return copy_block(extent, element_size, from, from_strides, to, to_strides);
  // Cutting the longest axis gives the most tasks, and tiles a transposition for the cache.
  auto const axis = std::max_element(extent.begin(), extent.end()) - extent.begin();
  share_work(extent[axis], count / extent[axis] * element_size, [&](Index begin, Index end) {
    Shape part = extent;
    part[axis] = end - begin;
    copy_block(part, element_size, from + begin * from_strides[axis] * element_size, from_strides,
               to + begin * to_strides[axis] * element_size, to_strides);
  });
}

}  // namespace tally::io::detail
