#include <tally/engine/compiled_sweep.hpp>

#include <tally/engine/shared_library.hpp>

namespace tally::engine {
namespace {

/// As a member `T[count]` lies, which has one element at least.
template <class T>
void append(std::vector<kernels::Word>& closure, T const* values, std::size_t count) {
  static_assert(alignof(T) == sizeof(kernels::Word));
  std::size_t const start = closure.size();
  closure.resize(start + std::max<std::size_t>(count, 1) * (sizeof(T) / alignof(T)));
  if (count > 0) std::memcpy(&closure[start], values, count * sizeof(T));
}

}  // namespace

CompiledSweep load_sweep(Device const& device, compile::EntryPoint const& entry) {
  if (entry.route == compile::Route::direct) return device.load_direct(entry.file, entry.name);
  auto* const queue =
      load_function<void(void const* space, std::string const& label, kernels::Policy const& sizes,
                         void const* closure)>(entry.file, entry.name);
  return [&device, queue](std::string const& label, kernels::Policy const& sizes,
                          void const* closure, bool together) {
    if (together)
      return device.launch_together([&] { queue(device.space(), label, sizes, closure); });
    queue(device.space(), label, sizes, closure);
    return true;
  };
}

void pack_closure(std::vector<kernels::Word>& closure, kernels::Launch const& launch,
                  std::span<kernels::Access const> accesses,
                  std::span<kernels::Word const> constants, std::span<kernels::Table const> tables,
                  kernels::OperandArrays const& device) {
  constexpr std::size_t most = kernels::closure_operands;
  closure.clear();
  append(closure, &launch, 1);
  append(closure, accesses.data(), std::min(accesses.size(), most));
  append(closure, constants.data(), std::min(constants.size(), most));
  append(closure, tables.data(), tables.size());
  append(closure, &device, 1);
}

}  // namespace tally::engine
