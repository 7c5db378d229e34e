// Recognising a file by its content.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/unicode.hpp>

namespace tally::io::detail {
namespace {

using namespace std::string_view_literals;

/// The signature follows a user block of 512 bytes times a power of two, or none.
bool is_hdf5(File const& file) {
  for (Index offset = 0; offset < file.size(); offset = offset == 0 ? 512 : 2 * offset)
    if (file.text(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  return false;
}

/// Files that people may well try, and what to do about each.
void refuse_known_formats(std::string_view start) {
  constexpr std::pair<std::string_view, char const*> formats[] = {
      {"\x1f\x8b", "compressed with gzip; unpack it first"},
      {"\xfd\x37zXZ", "compressed with xz; unpack it first"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
      {"PK\x03\x04", "a zip archive; unpack an .npz file, or save a spreadsheet as CSV"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file; save it as CSV"},
      {"\x0e\x03\x13\x01", "an HDF4 file; convert it with h4toh5"},
      {"MATLAB 5.0", "an older MATLAB file; save it with -v7.3"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"}};
  for (auto const& format : formats)
    if (start.starts_with(format.first)) fail("it is {}", format.second);
}

}  // namespace

Format format_of(std::filesystem::path const& path) {
  File const file(path);
  if (file.size() == 0) fail("the file is empty");
  std::string const bytes = file.text(0, 64);
  std::string_view start = bytes;
  if (start.starts_with("\x93NUMPY")) return Format::npy;
  for (std::string_view const signature : {"CDF\x01"sv, "CDF\x02"sv, "CDF\x05"sv})
    if (start.starts_with(signature)) return Format::netcdf;
  refuse_known_formats(start);
  if (is_hdf5(file)) return Format::hdf5;
  if (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
  return lower_case(trim(start)).starts_with("%%matrixmarket") ? Format::matrix_market
                                                               : Format::text;
}

std::unique_ptr<Container> open_container(std::filesystem::path const& path) {
  switch (format_of(path)) {
    case Format::hdf5: return open_hdf5(path);
#ifdef TALLY_HAVE_NETCDF
    case Format::netcdf: return open_netcdf(path);
#else
    case Format::netcdf:
      fail(
          "it is classic netCDF, and tally was built without the netCDF library; install the "
          "Debian package libnetcdf-dev and rebuild, or convert the file with `nccopy -4`");
#endif
    case Format::npy: return open_npy(path);
    case Format::matrix_market: return open_matrix_market(path);
    default: return open_table(path);
  }
}

}  // namespace tally::io::detail
