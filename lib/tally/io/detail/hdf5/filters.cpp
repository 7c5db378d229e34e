#include <tally/io/detail/hdf5/filters.hpp>

#include <tally/io/detail/errors.hpp>

#include <boost/endian/conversion.hpp>
#ifdef TALLY_HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif
#ifdef TALLY_HAVE_ZSTD
#include <zstd.h>
#endif

#include <algorithm>
#include <memory>

namespace tally::io::detail::hdf5 {
namespace {

using Input = std::span<std::byte const>;
using Output = std::span<std::byte>;

constexpr H5Z_filter_t zstandard = 32015;

[[noreturn]] void fail_corrupt(char const* cause) { fail("the file is corrupt: {}", cause); }

std::size_t undo_deflate(Input in, Output out, std::size_t) {
#ifdef TALLY_HAVE_LIBDEFLATE
  thread_local std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> const
      state(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  std::size_t size = 0;
  bool const is_good = libdeflate_zlib_decompress(state.get(), in.data(), in.size(), out.data(),
                                                  out.size(), &size) == LIBDEFLATE_SUCCESS;
#else
  uLongf size = out.size();
  bool const is_good = uncompress(reinterpret_cast<Bytef*>(out.data()), &size,
                                  reinterpret_cast<Bytef const*>(in.data()), in.size()) == Z_OK;
#endif
  if (!is_good) fail_corrupt("a chunk's deflate stream is damaged");
  return size;
}

/// With `width` a compile-time constant, the compiler vectorises it.
template <class Width>
void interleave(std::byte const* __restrict in, std::size_t count, Width width,
                std::byte* __restrict out) {
  for (std::size_t i = 0; i < count; ++i)
    for (std::size_t plane = 0; plane < width; ++plane)
      out[i * width + plane] = in[plane * count + i];
}

template <std::size_t N>
using Constant = std::integral_constant<std::size_t, N>;

std::size_t undo_shuffle(Input in, Output out, std::size_t width) {
  if (width == 0 || in.size() > out.size()) fail_corrupt("a chunk has the wrong size");
  std::size_t const count = in.size() / width;
  switch (width) {
    case 2: interleave(in.data(), count, Constant<2>{}, out.data()); break;
    case 4: interleave(in.data(), count, Constant<4>{}, out.data()); break;
    case 8: interleave(in.data(), count, Constant<8>{}, out.data()); break;
    default: interleave(in.data(), count, width, out.data());
  }
  Input const rest = in.subspan(count * width);
  std::copy(rest.begin(), rest.end(), out.data() + count * width);
  return in.size();
}

/// Of big-endian 16-bit words, in one's complement arithmetic.
std::uint32_t fletcher32(Input data) {
  constexpr std::size_t block = 1 << 20;  // Short enough that the sums stay within 64 bits.
  auto const fold = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xffff + 1; };
  auto const byte = [&](std::size_t i) { return std::to_integer<std::uint64_t>(data[i]); };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t i = 0; i < data.size();) {
    for (std::size_t const end = std::min(i + block, data.size()); i < end; i += 2) {
      low += byte(i) << 8 | (i + 1 < end ? byte(i + 1) : 0);
      high += low;
    }
    low = fold(low);
    high = fold(high);
  }
  return static_cast<std::uint32_t>(high << 16 | low);
}

std::size_t undo_fletcher32(Input in, Output out, std::size_t) {
  if (in.size() < 4 || in.size() - 4 > out.size()) fail_corrupt("a chunk has the wrong size");
  Input const data = in.first(in.size() - 4);
  auto const stored =
      boost::endian::load_little_u32(reinterpret_cast<unsigned char const*>(&in[data.size()]));
  std::uint32_t const sum = fletcher32(data);
  // Before 1.6.3, HDF5 stored each half with its bytes swapped.
  std::uint32_t const old_sum = (sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU);
  if (stored != sum && stored != old_sum) fail_corrupt("a chunk fails its fletcher32 checksum");
  std::copy(data.begin(), data.end(), out.data());
  return data.size();
}

#ifdef TALLY_HAVE_ZSTD
std::size_t undo_zstandard(Input in, Output out, std::size_t) {
  std::size_t const size = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
  if (ZSTD_isError(size) != 0) fail_corrupt("a chunk's Zstandard stream is damaged");
  return size;
}

/// For the reads that go through HDF5, such as those of virtual datasets. Zero means failure.
std::size_t zstandard_callback(unsigned flags, std::size_t, unsigned const*, std::size_t size,
                               std::size_t* capacity, void** buffer) {
  auto const original = ZSTD_getFrameContentSize(*buffer, size);
  if ((flags & H5Z_FLAG_REVERSE) == 0 || original >= ZSTD_CONTENTSIZE_ERROR) return 0;
  void* out = H5allocate_memory(original, false);
  bool const is_good = out != nullptr && ZSTD_decompress(out, original, *buffer, size) == original;
  if (is_good) {
    std::swap(out, *buffer);
    *capacity = original;
  }
  H5free_memory(out);
  return is_good ? original : 0;
}
#else
constexpr Undo undo_zstandard = nullptr;
#endif

/// `name` is the one that the file gives it.
Filter filter_for(H5Z_filter_t id, char const* name) {
  static Filter const known[] = {
      {H5Z_FILTER_DEFLATE, "deflate", undo_deflate},
      {H5Z_FILTER_SHUFFLE, "shuffle", undo_shuffle},
      {H5Z_FILTER_FLETCHER32, "fletcher32", undo_fletcher32},
      {H5Z_FILTER_SZIP, "szip", {}, "use an HDF5 built with libaec, as Debian's libhdf5-dev is"},
      {307, "bzip2", {}, "install the Debian package hdf5-filter-plugin"},
      {32000, "LZF", {}, "install the Debian package hdf5-plugin-lzf"},
      {32001, "Blosc", {}, "install the Debian package hdf5-filter-plugin-blosc-serial"},
      {32004, "LZ4", {}, "install the Debian package hdf5-filter-plugin"},
      {32008, "bitshuffle", {}, "install the Debian package bitshuffle"},
      {32013, "ZFP", {}, "install the Debian package hdf5-filter-plugin-zfp-serial"},
      {zstandard, "Zstandard", undo_zstandard,
       "install the Debian package libzstd-dev and rebuild tally"}};
  Filter const* const found = std::ranges::find(known, id, &Filter::id);
  return found != std::end(known) ? *found : Filter{id, *name != 0 ? name : "unnamed"};
}

}  // namespace

std::vector<Filter> filters_of(hid_t creation_properties) {
  std::vector<Filter> filters;
  for (int i = 0, count = check(H5Pget_nfilters(creation_properties)); i < count; ++i) {
    unsigned flags = 0;
    unsigned parameter = 0;
    std::size_t parameters = 1;
    char name[64] = {};
    H5Z_filter_t const id = check(H5Pget_filter2(creation_properties, i, &flags, &parameters,
                                                 &parameter, sizeof name - 1, name, nullptr));
    filters.emplace_back(filter_for(id, name)).first_parameter = parameter;
  }
  return filters;
}

void require_filter(Filter const& filter) {
  if (H5Zfilter_avail(filter.id) > 0) return;
#ifdef TALLY_HAVE_ZSTD
  // Debian 12 packages no plug-in for it.
  if (filter.id == zstandard) {
    static H5Z_class2_t const decoder = {H5Z_CLASS_T_VERS, zstandard, 0,       1,
                                         "Zstandard",      nullptr,   nullptr, zstandard_callback};
    check(H5Zregister(&decoder));
    return;
  }
#endif
  fail(
      "it needs the HDF5 filter {} (number {}), which is not installed; {}, or set "
      "HDF5_PLUGIN_PATH to a folder that has the plug-in",
      filter.name, filter.id, filter.remedy);
}

}  // namespace tally::io::detail::hdf5
