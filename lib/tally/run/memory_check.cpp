#include <tally/run/memory_check.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

namespace tally::run {

MemoryCheck::MemoryCheck(engine::Device const& device, plan::Plan const& plan,
                         Buffers const& buffers)
    : device_(device), plan_(plan), buffers_(buffers) {
  std::vector<bool> repeats(plan.passes.size() + 1);
  for (plan::Stage const& stage : plan.stages) {
    for (plan::Schedule const* schedule : {&stage.plain, &stage.fused}) {
      for (int const pass : schedule->passes) repeats[pass] = stage.loop != plan::none;
    }
  }
  for (int id = 0; id < std::ssize(plan.buffers); ++id) {
    plan::Buffer const& buffer = plan.buffers[id];
    if (buffer.allocation == plan::none) continue;
    bool const lasts = repeats[buffer.life.last] && buffer.role != plan::Role::temporary;
    (lasts ? outliving_ : dying_).emplace(buffer.life.last, id);
    poison(id);
  }
  device.fence();
  buffers.read_inputs();
  for (int const id : plan.inputs) {
    plan::Buffer const& buffer = plan.buffers[id];
    if (buffer.role == plan::Role::input && buffer.allocation != plan::none)
      inputs_.emplace(buffer.life.first_use, std::pair{id, digest(id)});
  }
}

void MemoryCheck::poison(int buffer) const {
  device_.fill(buffers_[buffer], plan_.allocations[plan_.buffers[buffer].allocation],
               std::byte{0xff});
}

std::size_t MemoryCheck::digest(int buffer) const {
  std::string bytes(plan_.buffers[buffer].row_bytes(), '\0');
  device_.download(bytes.data(), buffers_[buffer], std::ssize(bytes));
  return std::hash<std::string>{}(bytes);
}

void MemoryCheck::before(int pass) const {
  for (auto [input, end] = inputs_.equal_range(pass); input != end; ++input) {
    auto const [buffer, expected] = input->second;
    device_.fence();
    if (digest(buffer) == expected) continue;
    throw RunError(
        fmt::format("{} was overwritten before pass {}, its first use: this is a fault "
                    "of tally's, which --disable reuse-buffers may avoid",
                    plan_.buffers[buffer].label, pass + 1));
  }
}

void MemoryCheck::after(int pass) const {
  for (auto [dead, end] = dying_.equal_range(pass); dead != end; ++dead) poison(dead->second);
}

void MemoryCheck::after(plan::Stage const& loop) const {
  for (plan::Schedule const* schedule : {&loop.plain, &loop.fused}) {
    for (int const pass : schedule->passes) {
      for (auto [dead, end] = outliving_.equal_range(pass); dead != end; ++dead)
        poison(dead->second);
    }
  }
  device_.fence();
}

}  // namespace tally::run
