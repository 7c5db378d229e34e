#include "trace.hpp"

#include <Kokkos_Core.hpp>

#ifdef TALLY_HAS_CUPTI
#include <cupti.h>
#endif

#include <stdexcept>
#include <string_view>

namespace tally::run {
namespace {

Trace current;

void watch_kokkos() {
  namespace tools = Kokkos::Tools::Experimental;
  auto const on_launch = [](char const* label, std::uint32_t, std::uint64_t*) {
    ++current.launches;
    current.labels.insert(label);
  };
  tools::set_begin_parallel_for_callback(on_launch);
  tools::set_begin_parallel_reduce_callback(on_launch);
  tools::set_begin_parallel_scan_callback(on_launch);
  tools::set_allocate_data_callback([](auto, char const* label, auto...) {
    ++current.allocations;
    current.views.insert(label);
  });
  tools::set_push_region_callback([](char const* label) { current.regions.insert(label); });
  tools::set_pop_region_callback([] {});
  tools::set_begin_deep_copy_callback([](auto...) { ++current.copies; });
  tools::set_begin_fence_callback([](auto...) { ++current.fences; });
}

#ifdef TALLY_HAS_CUPTI
void CUPTIAPI on_driver_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, void const* data) {
  auto const& call = *static_cast<CUpti_CallbackData const*>(data);
  if (call.callbackSite != CUPTI_API_ENTER) return;
  std::string_view const name = call.functionName;
  if (name.starts_with("cuLaunchKernel")) ++current.cuda_launches;
  if (name.starts_with("cuMemAlloc") || name.starts_with("cuMemHostAlloc"))
    ++current.cuda_allocations;
  if (name.starts_with("cuMemcpy") || name.starts_with("cuMemset")) ++current.cuda_copies;
  if (name.find("Synchronize") != name.npos)
    ++(name.starts_with("cuEvent") ? current.cuda_waits : current.cuda_fences);
}

void with_cuda_watched(std::function<void()> const& work) {
  CUpti_SubscriberHandle subscriber{};
  if (cuptiSubscribe(&subscriber, on_driver_call, nullptr) != CUPTI_SUCCESS ||
      cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) != CUPTI_SUCCESS) {
    throw std::runtime_error("CUPTI cannot trace this process");
  }
  work();
  cuptiUnsubscribe(subscriber);
}
constexpr bool has_cupti = true;
#else
void with_cuda_watched(std::function<void()> const& work) { work(); }
constexpr bool has_cupti = false;
#endif

}  // namespace

bool traces_cuda() { return has_cupti; }

void prepare_tracing() {
#if KOKKOS_VERSION >= 40000
  // By default Kokkos fences around each kernel for a tool's sake.
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_request_tool_settings_callback([](std::uint32_t, tools::ToolSettings* settings) {
    settings->requires_global_fencing = false;
  });
#endif
}

void unload_tools() { Kokkos::Tools::Experimental::set_callbacks({}); }

Trace record_trace(std::function<void()> const& work) {
  namespace tools = Kokkos::Tools::Experimental;
  auto const before = tools::get_callbacks();
  current = {};
  watch_kokkos();
  with_cuda_watched(work);
  tools::set_callbacks(before);
  return current;
}

}  // namespace tally::run
