// A run can rest at the start of any block. These stop at every place where one does.

#include <tally/compile/choice.hpp>
#include <tally/run/run.hpp>

#include <gmock/gmock.h>

namespace tally::run {
namespace {

/// Each result's bytes, and then those of its rows' iterations.
std::map<std::string, std::vector<std::byte>> contents_of(io::Results const& results) {
  std::map<std::string, std::vector<std::byte>> contents{{results.status, {}}};
  for (io::Result const& result : results.results) {
    contents[result.name] = result.array.bytes;
    if (result.is_record) contents["rows of " + result.name] = result.axes[0]->coordinate->bytes;
  }
  return contents;
}

auto finish(Run& run) {
  while (run.step()) {
  }
  return contents_of(run.take_results());
}

class Checkpoints : public testing::TestWithParam<char const*> {};

TEST_P(Checkpoints, ResumeAnywhereToTheSameBits) {
  plan::Plan plan =
      compile::plan_for(graph::lower(GetParam(), TALLY_INPUTS "/deck.tally"),
                        {.engine = compile::EngineChoice::interpreted, .checks_memory = true});
  plan::size_rings(plan, 0);
  engine::Device device;
  run::Run whole(device, plan), pausing(device, plan);
  auto const expected = finish(whole);

  std::set<std::byte> blocks;
  while (pausing.step()) {
    io::Results checkpoint = pausing.checkpoint();
    blocks.insert(checkpoint.checkpoint->arrays.at(0).second.bytes.at(0));
    run::Run resumed(device, plan);
    resumed.resume(checkpoint);
    // A checkpoint that is made before anything has run again is the same one.
    EXPECT_EQ(resumed.checkpoint().checkpoint, checkpoint.checkpoint);
    ASSERT_EQ(finish(resumed), expected) << "from block " << std::to_integer<int>(*blocks.rbegin());
  }
  EXPECT_EQ(contents_of(pausing.take_results()), expected);
  EXPECT_EQ(std::ssize(blocks), plan.program.last_block());
}

INSTANTIATE_TEST_SUITE_P(Nests, Checkpoints,
                         testing::Values(R"(
x = uniform(50)
for i in range(4):
    y, before = x * 3, mean(x)
    while max(y) > 0.5 + i:
        y = roll(y, 1) * 0.7 + uniform(50) * 0.01
        if y[0] < y[1]: continue
        record(first=y[0], lowest=running_min(y))
    for k in range(i):
        z = cumsum(y) / 50
        y = y + z
        record(k=k, z=z)
        if k == 1: break
    x = roll(x, 2) + y
    record(change=mean(x) - before)
save(x=x)
)",
                                         R"(
def relax(u, tolerance):
    change = 1.0
    while change > tolerance:
        new = (roll(u, 1) + roll(u, -1) + 2 * u) / 4
        change, u = max(abs(new - u)), new
    return u
u = relax(uniform(16), 0.02)
n = 0
while n < 3:
    n += 1
    for frame in frames("detector_frames.h5", "frames"):
        u = u * 0.5 + mean(frame)
        if max(u) > 1e9: break
        record(each=u)
save(u=u, n=n)
)",
                                         R"(
def search(x):
    for j in range(4):
        while max(x) < 2 + j:
            x = x * 1.3
            if x[j] > 3: return x / 5, j
        if x[0] < x[j] / 4: break
    else:
        x = roll(x, 1)
    return x / 4, -1
x = uniform(9)
for i in range(6):
    x, where_found = search(roll(x, 4))
    record(found=where_found)
save(x=x)
)"));

}  // namespace
}  // namespace tally::run
