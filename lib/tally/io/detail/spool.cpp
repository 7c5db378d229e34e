#include <tally/io/detail/spool.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace tally::io::detail {

Spool::Spool(std::filesystem::path const& neighbour, std::size_t capacity) : capacity_(capacity) {
  constexpr std::string_view suffix = ".tmp";
  std::string name = fmt::format("{}.XXXXXX{}", neighbour.string(), suffix);
  file_.reset(::fdopen(::mkstemps(name.data(), suffix.size()), "w+"));
  if (!file_ || ::unlink(name.c_str()) != 0 || std::setvbuf(file_.get(), nullptr, _IONBF, 0) != 0)
    fail("{}", system_message());
  void* const mapped = ::mmap(nullptr, capacity, PROT_READ, MAP_SHARED, ::fileno(file_.get()), 0);
  if (mapped == MAP_FAILED) fail("{}", system_message());
  mapped_.reset(static_cast<std::byte*>(mapped),
                [capacity](std::byte* first) { ::munmap(first, capacity); });
}

std::shared_ptr<std::byte const> Spool::keep(std::span<std::byte const> bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
    fail("{}", system_message());
  std::size_t const start = std::exchange(size_, size_ + bytes.size());
  std::size_t const page = start - start % ::sysconf(_SC_PAGESIZE);
  // The file keeps the content of these pages, so a neighbour that shares one loses nothing.
  auto const release = [mapped = mapped_, page, end = size_](std::byte const*) {
    ::madvise(mapped.get() + page, end - page, MADV_DONTNEED);
  };
  return {mapped_.get() + start, release};
}

}  // namespace tally::io::detail
