// Recognising a file by its content.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>

namespace tally::io::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1a\n";

/// The signature follows a user block of 512 bytes times a power of two, or none.
bool is_hdf5(File const& file) {
  for (Index offset = 0; offset < file.size(); offset = offset == 0 ? 512 : 2 * offset)
    if (file.text(offset, 8) == hdf5_signature) return true;
  return false;
}

/// Files that people may well try, and what to do about each.
void refuse_known_formats(std::string_view start) {
  constexpr std::pair<std::string_view, char const*> formats[] = {
      {"BZh91AY", "compressed with bzip2; unpack it first"},
      {"\xfd\x37zXZ", "compressed with xz; unpack it first"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file; save it as CSV"},
      {"\x0e\x03\x13\x01", "an HDF4 file; convert it with h4toh5"},
      {"MATLAB 5.0", "an older MATLAB file; save it with -v7.3"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"}};
  for (auto const& format : formats)
    if (start.starts_with(format.first)) fail("it is {}", format.second);
}

/// Some programs write one percent sign, and some a space after them.
bool has_banner(std::string_view text) {
  std::size_t const name = std::min(text.find_first_not_of(" \t\r\n%"), text.size());
  return has_any_of(text.substr(0, name), "%") &&
         lower_case(text.substr(name)).starts_with("matrixmarket");
}

Format format_by(std::string const& start, File const& file) {
  if (start.starts_with("\x93NUMPY")) return Format::npy;
  if (start.starts_with("PK\x03\x04")) return Format::npz;
  for (std::string_view const signature : {"CDF\x01"sv, "CDF\x02"sv, "CDF\x05"sv})
    if (start.starts_with(signature)) return Format::netcdf;
  refuse_known_formats(start);
  if (start.starts_with(hdf5_signature) || is_hdf5(file)) return Format::hdf5;
  return has_banner(start_of_text(start)) ? Format::matrix_market : Format::text;
}

}  // namespace

Format format_of(std::filesystem::path const& path) {
  File const file(path);
  if (file.size() == 0) fail("the file is empty");
  std::string const start = read_unpacked(path, 256);
  Format const format = format_by(start, file);
  if (format != Format::text && format != Format::matrix_market && file.text(0, 2) == "\x1f\x8b")
    fail("it is compressed with gzip, and is not text; unpack it first");
  return format;
}

std::shared_ptr<Container> open_container(Request const& request, OpenTables* tables) {
  std::filesystem::path const& path = request.path;
  if (tables != nullptr && tables->contains(path)) return tables->at(path);
  Format const format = format_of(path);
  if (format != Format::text && (request.layout != TableLayout{} || !request.columns.empty()))
    fail("it is not a text table, and has no header, lines or columns to choose");
  switch (format) {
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
    case Format::npz: return open_npz(path);
    case Format::matrix_market: return open_matrix_market(path);
    default:
      if (tables == nullptr) return open_table(path);
      return tables->emplace(path, open_table(path)).first->second;
  }
}

}  // namespace tally::io::detail
