// The exact texts matter: checkpoints that earlier versions wrote hold them.

#include "files.hpp"

#include <tally/io/source.hpp>

#include <utime.h>

namespace tally::io::test {
namespace {

using Fingerprint = Files;

TEST_F(Fingerprint, OfASmallFileIsOfAllItsContent) {
  EXPECT_EQ(fingerprint(write("a", "123456789")), "9 bytes, crc32 cbf43926");
  EXPECT_EQ(fingerprint(write("a", "")), "0 bytes, crc32 00000000");
  std::string const content(200'000, 'a');
  EXPECT_NE(fingerprint(write("a", content + "a")), fingerprint(write("b", content + "b")));
  EXPECT_THAT(refusal([&] { fingerprint(folder / "absent"); }), HasSubstr("absent: no such file"));
}

TEST_F(Fingerprint, OfALargeFileIsOfSamplesAndItsTime) {
  fs::path const path = write("a", "");
  auto const modified_at = [&](time_t time) {
    utimbuf const times{time, time};
    EXPECT_EQ(utime(path.c_str(), &times), 0);
    return fingerprint(path);
  };
  fs::resize_file(path, 300'000'000);
  std::string const original = modified_at(1000);
  EXPECT_EQ(original, "300000000 bytes, modified 1000, sampled crc32 0fa4a230");
  EXPECT_NE(modified_at(1001), original);
  std::fstream(path).seekp(-1, std::ios::end) << 'x';
  EXPECT_NE(modified_at(1000), original);
}

}  // namespace
}  // namespace tally::io::test
