#include <tally/run/memory_check.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

namespace tally::run {

MemoryCheck::MemoryCheck(engine::Device const& device, plan::Plan const& plan,
                         Buffers const& buffers)
    : device_(device), plan_(plan), buffers_(buffers) {
  // Those that come into a loop die after the outermost such, and not in its first iteration.
  std::vector<std::vector<plan::Loop const*>> around(plan.passes.size() + 1);
  for (plan::Loop const* loop : plan::all<plan::Loop>(plan.steps)) {
    for (int pass = loop->start(); pass < loop->end(); ++pass) around[pass].push_back(loop);
  }
  for (int id = 0; id < std::ssize(plan.buffers); ++id) {
    plan::Life const& life = plan.buffers[id].life;
    if (plan.buffers[id].allocation == plan::none) continue;
    auto const& loops = around[life.last];
    auto const loop = std::find_if(loops.begin(), loops.end(), [&](plan::Loop const* each) {
      return each->start() > life.first;
    });
    if (loop == loops.end())
      dying_.emplace(life.last, id);
    else
      outliving_.emplace((*loop)->index, id);
    poison(id);
  }
  device.fence();
  buffers.read_inputs();
  std::set<int> seen;
  for (int pass = 0; pass < std::ssize(plan.passes); ++pass) {
    for (int const id : plan.passes[pass].effects.reads) {
      if (plan.buffers[id].role == plan::Role::input && seen.insert(id).second)
        inputs_.emplace(pass, std::pair{id, digest(id)});
    }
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

void MemoryCheck::before(int first, int end) const {
  for (auto input = inputs_.lower_bound(first); input != inputs_.lower_bound(end); ++input) {
    auto const [buffer, expected] = input->second;
    device_.fence();
    if (digest(buffer) == expected) continue;
    throw RunError(
        fmt::format("{} was overwritten before pass {}, its first use: this is a fault "
                    "of tally's, which --disable reuse-buffers may avoid",
                    plan_.buffers[buffer].name, input->first + 1));
  }
}

void MemoryCheck::after(int pass) const {
  for (auto [dead, end] = dying_.equal_range(pass); dead != end; ++dead) poison(dead->second);
}

void MemoryCheck::after(plan::Loop const& loop) const {
  for (auto [dead, end] = outliving_.equal_range(loop.index); dead != end; ++dead)
    poison(dead->second);
}

}  // namespace tally::run
