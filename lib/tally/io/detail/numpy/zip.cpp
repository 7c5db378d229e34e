#include <tally/io/detail/numpy/zip.hpp>

#include <tally/io/detail/errors.hpp>

#include <zlib.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace tally::io::detail::numpy {
namespace {

void require_sound(bool condition) {
  if (!condition) fail("the file is truncated or corrupt: its zip directory is not valid");
}

/// One of the format's records: a signature, and numbers at fixed places.
class Record {
 public:
  Record(File const& file, Index offset, Index size, std::string_view signature) {
    require_sound(offset >= 0 && offset <= file.size());
    bytes_ = file.text(offset, size);
    require_sound(std::ssize(bytes_) == size && bytes_.starts_with(signature));
  }

  Index operator()(std::size_t offset, std::size_t width) const {
    return little_endian(std::string_view(bytes_).substr(offset, width));
  }

 private:
  std::string bytes_;
};

/// Sizes and offsets that need more than 32 bits are in an extra field, in this order.
void widen(ZipMember& member, std::string_view extra) {
  while (extra.size() >= 4 && little_endian(extra.substr(0, 2)) != 1)
    extra.remove_prefix(std::min<std::size_t>(4 + little_endian(extra.substr(2, 2)), extra.size()));
  std::size_t next = 4;
  for (Index* const number : {&member.size, &member.packed_size, &member.header_offset}) {
    if (*number != UINT32_MAX) continue;
    require_sound(next + 8 <= extra.size());
    *number = little_endian(extra.substr(std::exchange(next, next + 8), 8));
    require_sound(*number >= 0 && *number < Index{1} << 60);
  }
}

class StoredMember final : public Bytes {
 public:
  StoredMember(std::shared_ptr<File const> file, Index start, Index size)
      : file_(std::move(file)), start_(start), size_(size) {
    file_->require(start + size);
  }

  Index size() const override { return size_; }
  void read(Index offset, Index bytes, void* out) const override {
    file_->read(start_ + offset, bytes, out);
  }

 private:
  std::shared_ptr<File const> file_;
  Index start_, size_;
};

/// It keeps its place, and so needs no memory for what it has passed.
class DeflatedMember final : public Bytes {
 public:
  DeflatedMember(std::shared_ptr<Bytes const> packed, ZipMember member)
      : packed_(std::move(packed)), member_(std::move(member)) {
    constexpr Index greatest_ratio = 1032;  // Of deflate.
    require_sound(member_.size / greatest_ratio <= packed_->size());
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~DeflatedMember() override { inflateEnd(&stream_); }

  Index size() const override { return member_.size; }
  bool is_sequential() const override { return true; }

  void read(Index offset, Index bytes, void* out) const override {
    std::lock_guard const lock(mutex_);
    if (offset < position()) {
      inflateReset(&stream_);
      stream_.avail_in = checksum_ = 0;
    }
    for (std::vector<Bytef> passed; position() < offset; unpack(passed.data(), std::ssize(passed)))
      passed.resize(std::min(offset - position(), piece_bytes));
    for (Index done = 0; done < bytes; done += piece_bytes)
      unpack(static_cast<Bytef*>(out) + done, std::min(bytes - done, piece_bytes));
    if (position() == member_.size && static_cast<Index>(checksum_) != member_.checksum)
      fail("the file is corrupt: the checksum of {} is wrong", member_.name);
  }

 private:
  static constexpr Index piece_bytes = 1 << 18;

  Index position() const { return static_cast<Index>(stream_.total_out); }

  void unpack(Bytef* out, Index bytes) const {
    stream_.next_out = out;
    stream_.avail_out = static_cast<uInt>(bytes);
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        input_ = packed_->text(static_cast<Index>(stream_.total_in), piece_bytes);
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = static_cast<uInt>(input_.size());
      }
      int const status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out > 0))
        fail("the file is corrupt: {} cannot be unpacked", member_.name);
    }
    checksum_ = crc32_z(checksum_, out, bytes);
  }

  std::shared_ptr<Bytes const> packed_;
  ZipMember member_;
  mutable std::mutex mutex_;
  mutable z_stream stream_{};
  mutable std::string input_;
  mutable uLong checksum_ = 0;
};

}  // namespace

std::vector<ZipMember> list_zip(File const& file) {
  constexpr Index end_bytes = 22, locator_bytes = 20, entry_bytes = 46, longest_comment = 65535;
  Index const tail = std::max<Index>(file.size() - end_bytes - longest_comment, 0);
  std::size_t const found = file.text(tail, file.size()).rfind("PK\5\6");
  require_sound(found != std::string::npos);
  Index const last = tail + static_cast<Index>(found);
  Record const end(file, last, end_bytes, "PK\5\6");
  Index count = end(10, 2), offset = end(16, 4);
  if (last >= locator_bytes && file.text(last - locator_bytes, 4) == "PK\6\7") {
    Record const wide(file, Record(file, last - locator_bytes, locator_bytes, "")(8, 8), 56,
                      "PK\6\6");
    count = wide(32, 8), offset = wide(48, 8);
  }
  std::vector<ZipMember> members;
  while (std::ssize(members) < count) {
    Record const entry(file, offset, entry_bytes, "PK\1\2");
    Index const name = offset + entry_bytes, extra = name + entry(28, 2);
    members.push_back({file.text(name, entry(28, 2)), entry(8, 2), entry(10, 2), entry(16, 4),
                       entry(24, 4), entry(20, 4), entry(42, 4)});
    widen(members.back(), file.text(extra, entry(30, 2)));
    offset = extra + entry(30, 2) + entry(32, 2);
  }
  return members;
}

std::shared_ptr<Bytes const> open_member(std::shared_ptr<File const> file,
                                         ZipMember const& member) {
  constexpr Index header_bytes = 30;
  if ((member.flags & 1) != 0 || (member.is_compressed() && member.method != Z_DEFLATED))
    fail("{} is encrypted, or compressed otherwise than NumPy does it; unpack it first",
         member.name);
  Record const header(*file, member.header_offset, header_bytes, "PK\3\4");
  Index const start = member.header_offset + header_bytes + header(26, 2) + header(28, 2);
  auto stored = std::make_shared<StoredMember>(std::move(file), start, member.packed_size);
  if (!member.is_compressed()) return stored;
  return std::make_shared<DeflatedMember>(std::move(stored), member);
}

}  // namespace tally::io::detail::numpy
