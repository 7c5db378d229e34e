#include <tally/io/detail/netcdf_length.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/ops/shape.hpp>

#include <algorithm>

namespace tally::io::detail {
namespace {

constexpr Index padded(Index bytes) { return (bytes + 3) / 4 * 4; }

/// Walks a header of version 1, 2 or 5, for the library tells no variable's offset.
class HeaderWalk {
 public:
  explicit HeaderWalk(File const& file) : file_(file), version_(number(4) & 0xff) {}

  Index file_length() {
    Index const records = count();
    bool const is_streamed = records == (version_ == 5 ? -1 : 0xffffffff);
    for (Index i = list_length(); i > 0; --i) {
      skip(count(), 1);
      dimensions_.push_back(count());
    }
    skip_attributes();
    for (Index i = list_length(); i > 0; --i) add_variable();
    if (record_variables_ == 0 || records == 0 || is_streamed) return fixed_end_;
    // A lone record variable is not padded.
    Index const stride = record_variables_ == 1 ? last_record_bytes_ : record_bytes_;
    return std::max(fixed_end_, first_record_end_ + element_count({records - 1, stride}));
  }

 private:
  Index number(Index size) {
    if (position_ + size > buffer_start_ + std::ssize(buffer_)) {
      file_.require(position_ + size);
      buffer_ = file_.text(buffer_start_ = position_, 1 << 16);
    }
    std::uint64_t value = 0;
    for (Index i = 0; i < size; ++i)
      value = value << 8 | static_cast<unsigned char>(buffer_[position_++ - buffer_start_]);
    return static_cast<Index>(value);
  }

  Index count() { return number(version_ == 5 ? 8 : 4); }

  Index list_length() {
    number(4);  // What the list holds.
    return count();
  }

  Index type_size() {
    constexpr Index sizes[] = {1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    Index const type = number(4);
    require(type >= 1 && type <= std::ssize(sizes));
    return sizes[type - 1];
  }

  void skip(Index items, Index size) {
    require(items >= 0 && items < max_elements);
    position_ += padded(items * size);
  }

  void skip_attributes() {
    for (Index i = list_length(); i > 0; --i) {
      skip(count(), 1);
      Index const size = type_size();
      skip(count(), size);
    }
  }

  void add_variable() {
    skip(count(), 1);
    Shape shape;
    for (Index i = count(); i > 0; --i) {
      Index const dimension = count();
      require(dimension >= 0 && dimension < std::ssize(dimensions_));
      shape.push_back(dimensions_[dimension]);
    }
    bool const is_record = !shape.empty() && shape[0] == 0;
    if (is_record) shape[0] = 1;
    skip_attributes();
    Index const bytes = element_count(shape) * type_size();
    count();  // Its size, which overflows for a large variable.
    Index const offset = number(version_ == 1 ? 4 : 8);
    require(offset >= 0 && offset < max_elements && record_bytes_ < max_elements);
    Index& end = is_record ? first_record_end_ : fixed_end_;
    end = std::max(end, offset + bytes);
    if (!is_record) return;
    ++record_variables_;
    record_bytes_ += padded(last_record_bytes_ = bytes);
  }

  static void require(bool condition) {
    if (!condition) fail("the file is corrupt: its netCDF header is not valid");
  }

  File const& file_;
  std::string buffer_;
  Index position_ = 0, buffer_start_ = 0;
  Index version_;
  Shape dimensions_;
  Index fixed_end_ = 0, first_record_end_ = 0;
  Index record_variables_ = 0, record_bytes_ = 0, last_record_bytes_ = 0;
};

}  // namespace

void check_netcdf_length(File const& file) { file.require(HeaderWalk(file).file_length()); }

}  // namespace tally::io::detail
