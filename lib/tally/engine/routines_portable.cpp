// The routines on a device whose libraries tally does not know: the host's, on a copy.

#include <tally/engine/routines_host.hpp>

namespace tally::engine {

Call make_routine(void const* space, std::string const& label, RoutineShape const& call) {
  using OnHost = Kokkos::View<char*, Kokkos::HostSpace>;
  // Every routine's result has as many bytes as its operand.
  Index const bytes = element_count(call.shape) * size_of(call.type);
  OnHost const from(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), bytes);
  OnHost const to(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), bytes);
  return [=, device = instance(space), routine = make_host_routine(Host(), label, call)](
             void const*, void const* operand, void* result) {
    Kokkos::deep_copy(device, from,
                      Unmanaged<char const*>(static_cast<char const*>(operand), bytes));
    kernels::fence(device, "tally::routine_on_host");
    routine(nullptr, from.data(), to.data());
    kernels::fence(Host(), "tally::routine_on_host");
    Kokkos::deep_copy(device, Unmanaged<char*>(static_cast<char*>(result), bytes), to);
  };
}

}  // namespace tally::engine
